//! The tools that install, build and start a project, and what they need from the machine.

use std::path::{Path, PathBuf};

use super::copy_environment::{CopyEnvironment, CopyLayout};
use super::linters::Linter;
use super::lists::{Names, Pairs, Patterns, Words};
use super::project_root::ProjectRoot;

/// The folders that build and coverage tools of most languages write to.
pub const USUAL_OUTPUT: Names = &["dist", "build", "target", "coverage"];

type FindCommand = fn(&ProjectRoot) -> Option<String>;
type LocatePaths = fn(home: &Path, project: &Path) -> Vec<PathBuf>;
type VariablesFor = fn(folder: &Path) -> Vec<(&'static str, String)>;

pub struct Toolchain {
    pub test_command: Guess,
    pub programs: Programs,
    pub manifests: Manifests,
    pub linters: &'static [Linter],
    pub packages: Option<Packages>,
    pub builds: Option<Builds>,
    pub compiled: Option<CompiledFiles>,
    pub installation: Option<Installation>,
    pub variables: Option<ToolVariables>,
}

/// How the command that tests a project is found.
pub enum Guess {
    None,
    Obvious {
        find: FindCommand,
        /// Files besides the manifests that show a folder to be a part of a monorepo.
        other_signs: Names,
        /// Whether the command at the root of a monorepo runs the tests of its parts too.
        tests_its_parts: bool,
        /// Whether the tests at the root of a monorepo can be taken not to cover other languages.
        tests_only_itself: bool,
    },
    /// It is used only if no toolchain has an obvious command.
    LastResort(FindCommand),
}

/// What the words of a command mean. An entry may have several words, such as `uv run`.
pub struct Programs {
    /// Single words that may come before the program that a command really runs.
    pub wrappers: Words,
    /// Words that surely do nothing but start the program after them.
    pub prefixes: Words,
    /// Programs whose first argument is the script that they run.
    pub interpreters: Words,
    /// Programs that run a file which the command does not name, each with one such file.
    pub task_files: Pairs,
    /// Commands that start no test runner.
    pub chores: Words,
    /// Programs that may go on with other work after they have run tests.
    pub many_steps: Words,
    /// Linters that no preloaded hook reaches. A shim skips them in a narrowed run.
    pub native_linters: Words,
}

/// The files that describe a package.
pub struct Manifests {
    pub names: Names,
    /// Manifests that cannot steer tests.
    pub only_dependencies: Names,
    pub layout: Option<ManifestLayout>,
    /// Paths that say what is to be installed.
    pub dependency_files: Patterns,
    /// Paths that only list the versions of dependencies.
    pub lock_files: Patterns,
    /// A file of lines, and what in each names a dependency as its one group.
    pub dependency_lines: Pairs,
    /// Files whose commands may fill any folder that they name.
    pub build_scripts: Words,
}

/// The parts of a manifest in JSON or TOML, as JSON pointers.
pub struct ManifestLayout {
    pub name: &'static str,
    pub test_settings: Words,
    /// Tables whose keys name dependencies, or lists of them. A last `/*` stands for each member.
    pub dependencies: Words,
}

/// What package managers install in a project.
pub struct Packages {
    /// Whether a folder holds installed packages, where more than a list of names must tell.
    pub is_folder: Option<fn(folder: &Path, is_ignored: bool) -> bool>,
    /// Folders of installed packages. Sources use these names too, so git must ignore them.
    pub folders: Names,
    /// Symlinks to installed packages that are kept elsewhere.
    pub links: Words,
    /// Folders that tools write to describe the project's own package.
    pub metadata_folders: Names,
    /// The manifests of package managers that may build the project while they install.
    pub building_installers: Words,
    /// Errors about a package that is not installed. It is their one group.
    pub missing_errors: Patterns,
}

/// What tools generate and cache in a project.
pub struct Builds {
    /// The output of tools that rebuild what is out of date before they test.
    pub incremental_folders: Names,
    /// Files that show their folder to be such output, whatever its name.
    pub marks: Words,
    /// A manifest, and a folder of such output that its tool makes beside it.
    pub beside_manifest: Pairs,
    /// The manifests of tools whose `clean` fails unless it can remove the folder itself.
    pub cleaning_manifests: Words,
    /// Output that tests may use without rebuilding it.
    pub output_folders: Names,
    /// Output that builds leave beside a manifest, whether or not git ignores it.
    pub output_beside_manifest: Words,
    /// Folders whose names people also give to their own, and the manifests of the tools that
    /// fill them.
    pub common_folders: &'static [(&'static str, Words)],
    /// Generated sources that builds need.
    pub generated_folders: Names,
    /// Files that builds need even where git ignores them.
    pub inputs: Names,
    pub caches: Names,
}

/// What compilers read and write.
pub struct CompiledFiles {
    /// Compiled files that a program loads from among its sources.
    pub native_modules: Names,
    /// Files that native modules are compiled from.
    pub native_sources: Names,
    /// Other files that take effect only once they are compiled into a build folder.
    pub sources: Names,
    /// What a compiler writes there.
    pub objects: Names,
}

/// Where the tools and their caches are on the machine.
pub struct Installation {
    /// Toolchains below the home folder, which commands may read.
    pub home_toolchains: Words,
    /// Package caches below the home folder, which their tools lock and add to.
    pub home_caches: Words,
    /// Files of settings below the home folder, which commands may read if they hold no credential.
    pub home_settings: Words,
    /// A variable, and the folder below the home folder that it moves elsewhere.
    pub moved_folders: Pairs,
    /// More paths to read, which depend on this machine's settings.
    pub located_toolchains: Option<LocatePaths>,
    /// More package caches, which depend on this machine's settings.
    pub located_caches: Option<LocatePaths>,
    /// What lies among all those, and may hold credentials.
    pub located_secrets: Option<LocatePaths>,
    /// A path that only a toolchain's own folder has, and what else in that folder its `bin` needs.
    pub beside_bin: &'static [(&'static str, Words)],
    /// Folders on `PATH` that hold only launchers, for programs that are kept beside them.
    pub launcher_folders: Words,
}

/// The environment variables that the tools need.
pub struct ToolVariables {
    /// Variables that say where a toolchain is. They are passed on, and their paths are readable.
    pub locations: Words,
    /// Other variables of the user's that are passed on.
    pub passed: Words,
    /// Variables that name a package index. They are passed on with the network.
    pub indexes: Words,
    /// Variables that lead to a folder of the real home folder while commands get a stand-in.
    pub home_folders: Pairs,
    /// Variables that make a package manager use what it has, or fail at once, when offline.
    pub offline: Pairs,
    /// Variables for tools that do not go by `HOME`, given the command's home folder.
    pub for_home: Option<VariablesFor>,
    /// Variables for tools that do not go by `TMPDIR`, where commands cannot write to `/tmp`.
    pub for_temp: Option<VariablesFor>,
    /// Adds what commands need in a private copy.
    pub in_copy: Option<fn(&CopyLayout, &mut CopyEnvironment)>,
}

impl Toolchain {
    pub(super) fn obvious_command(&self, root: &ProjectRoot) -> Option<String> {
        match self.test_command {
            Guess::Obvious { find, .. } => find(root),
            Guess::None | Guess::LastResort(_) => None,
        }
    }

    pub(super) fn last_resort_command(&self, root: &ProjectRoot) -> Option<String> {
        match self.test_command {
            Guess::LastResort(find) => find(root),
            Guess::None | Guess::Obvious { .. } => None,
        }
    }
}
