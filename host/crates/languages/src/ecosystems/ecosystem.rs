//! The table that each ecosystem fills in.

use std::path::{Path, PathBuf};

use super::copy_environment::{CopyEnvironment, CopyLayout};
use super::project_root::ProjectRoot;
use super::summary::Summary;

/// Plain words, or paths.
pub type Words = &'static [&'static str];
/// Names of files or folders. A `*` at the start or the end stands for any text.
pub type Names = &'static [&'static str];
/// Regular expressions.
pub type Patterns = &'static [&'static str];
pub type Pairs = &'static [(&'static str, &'static str)];

/// Embeds files from the folder `hooks` beside the caller.
macro_rules! hooks {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("hooks/", $name)))),*]
    };
}
pub(super) use hooks;

/// All that is known of one language's tools.
pub struct Ecosystem {
    // Commands.
    /// The obvious command to test the project with.
    pub test_command: fn(&ProjectRoot) -> Option<String>,
    /// A command to use only if no ecosystem has an obvious one.
    pub last_resort_command: fn(&ProjectRoot) -> Option<String>,
    /// Whether its command at the root of a monorepo runs the tests of its parts too.
    pub tests_its_parts: bool,
    /// Whether its tests at the root of a monorepo can be taken not to cover other languages.
    pub tests_only_itself: bool,
    /// Words that come before the program that a command really runs.
    pub wrappers: Words,
    /// Programs whose first argument is the script that they run.
    pub interpreters: Words,
    /// Programs that run a file which the command does not name, each with one such file.
    pub task_files: Pairs,

    // The output of test runners.
    /// Finds the lines of a run's output that count tests.
    pub summaries: fn(lines: &[&str]) -> Vec<Summary>,
    /// Lines that name a failed test.
    pub failure_lines: Patterns,
    /// Lines that say that tests could not be loaded, where the summary does not.
    pub load_failure_lines: Patterns,
    /// Lines that say that the runner is not installed.
    pub missing_runner_lines: Patterns,
    /// Errors about a name that the code lacks or takes other arguments for. It is their one group.
    pub missing_name_errors: Patterns,
    /// The exit code of a runner that found no test.
    pub no_tests_exit_code: Option<i32>,

    // The result of each test.
    /// The name and text of each file that attaches to a runner, as [`hooks!`] gives them.
    pub hooks: Pairs,
    /// Programs that get a shim on `PATH`. It runs the hook `PROGRAM.sh`, if there is one.
    pub shims: Words,
    /// Linters that no preloaded hook reaches. A shim skips them in a narrowed run.
    pub native_linters: Words,

    // Files.
    /// Paths that by convention hold tests or their data, and nothing else.
    pub test_files: Patterns,
    /// Paths that often hold tests, but that sources have too.
    pub possible_test_files: Patterns,
    /// Test files that bear on the tests in other files.
    pub shared_test_files: Names,
    /// Paths that do nothing but steer a runner, or that would be loaded in its place.
    pub runner_files: Patterns,
    pub manifests: Names,
    /// Paths that say what is to be installed.
    pub dependency_files: Patterns,
    /// The part of a file that steers tests, if a file of that name can have one.
    pub runner_settings: fn(name: &str, content: &str) -> Option<String>,

    // The source of tests. A pattern is matched against one line without its indentation.
    /// The tests inside a source file, if the language keeps any there.
    pub inline_tests: for<'a> fn(path: &str, source: &'a str) -> Option<&'a str>,
    /// Counts the tests that a later one of the same name replaces.
    pub shadowed_tests: fn(source: &str) -> usize,
    /// Lines that start a test, a group of tests or a helper.
    pub definition_lines: Patterns,
    pub import_lines: Patterns,
    /// Lines that defeat a test when they are put in or before it.
    pub silencing_lines: Patterns,
    /// Lines that can defeat tests other than the one that they stand in.
    pub far_reaching_lines: Patterns,

    // What tools install, generate and cache in a project.
    /// Whether a folder holds installed packages, where more than a list of names must tell.
    pub holds_packages: fn(folder: &Path, is_ignored: bool) -> bool,
    /// Folders of installed packages. Sources use these names too, so git must ignore them.
    pub package_folders: Names,
    /// Symlinks to installed packages that are kept elsewhere.
    pub package_links: Names,
    /// Folders that tools write to describe the project's own package.
    pub metadata_folders: Names,
    /// The output of tools that rebuild what is out of date before they test.
    pub incremental_folders: Names,
    /// Files that show their folder to be such output, whatever its name.
    pub build_marks: Words,
    /// A manifest, and a folder of such output that its tool makes beside it.
    pub builds_beside: Pairs,
    /// The manifests of tools whose `clean` fails unless it can remove the folder itself.
    pub cleaning_manifests: Words,
    /// The manifests of package managers that may build the project while they install.
    pub building_installers: Words,
    /// Output that tests may use without rebuilding it.
    pub output_folders: Names,
    /// Output that builds leave beside one of the `manifests`, whether or not git ignores it.
    pub output_beside_manifest: Names,
    /// Generated sources that builds need.
    pub generated_folders: Names,
    /// Files that builds need even where git ignores them.
    pub build_inputs: Names,
    pub caches: Names,
    /// Compiled files that a program loads from among its sources.
    pub native_modules: Names,
    /// Files that native modules are compiled from.
    pub native_sources: Names,
    /// Other files that take effect only once they are compiled into a build folder.
    pub compiled_sources: Names,
    /// What a compiler writes there.
    pub compiled_files: Names,

    // What commands need from the machine.
    /// Toolchains below the home folder, which commands may read.
    pub home_toolchains: Words,
    /// Package caches below the home folder, which their tools lock and add to.
    pub home_caches: Words,
    /// Files of settings below the home folder, which commands may read if they hold no credential.
    pub home_settings: Words,
    /// A variable, and the folder below the home folder that it moves elsewhere.
    pub moved_folders: Pairs,
    /// More paths to read, which depend on this machine's settings.
    pub located_toolchains: fn(home: &Path) -> Vec<PathBuf>,
    /// More package caches, which depend on this machine's settings.
    pub located_caches: fn(home: &Path) -> Vec<PathBuf>,
    /// A path that only a toolchain's own folder has, and what else in that folder its `bin` needs.
    pub beside_bin: &'static [(&'static str, Words)],
    /// Folders on `PATH` that hold only launchers, for programs that are kept beside them.
    pub launcher_folders: Words,
    /// Variables that say where a toolchain is. They are passed on, and their paths are readable.
    pub location_variables: Words,
    /// Other variables of the user's that are passed on.
    pub passed_variables: Words,
    /// Variables that name a package index. They are passed on with the network.
    pub index_variables: Words,
    /// Variables for tools that do not go by `HOME`, given the command's home folder.
    pub variables_for_home: fn(home: &Path) -> Vec<(&'static str, String)>,
    /// Variables for tools that do not go by `TMPDIR`, where commands cannot write to `/tmp`.
    pub variables_for_temp: fn(temp: &Path) -> Vec<(&'static str, String)>,
    /// Variables that lead to a folder of the real home folder while commands get a stand-in.
    pub home_variables: Pairs,
    /// Variables that make a package manager use what it has, or fail at once, when offline.
    pub offline_variables: Pairs,
    /// Adds what commands need in a private copy.
    pub copy_environment: fn(&CopyLayout, &mut CopyEnvironment),
}

impl Ecosystem {
    /// The value of each field that an ecosystem does not fill in.
    pub(super) const EMPTY: Self = Self {
        test_command: |_| None,
        last_resort_command: |_| None,
        tests_its_parts: true,
        tests_only_itself: false,
        wrappers: &[],
        interpreters: &[],
        task_files: &[],
        summaries: |_| Vec::new(),
        failure_lines: &[],
        load_failure_lines: &[],
        missing_runner_lines: &[],
        missing_name_errors: &[],
        no_tests_exit_code: None,
        hooks: &[],
        shims: &[],
        native_linters: &[],
        test_files: &[],
        possible_test_files: &[],
        shared_test_files: &[],
        runner_files: &[],
        manifests: &[],
        dependency_files: &[],
        runner_settings: |_, _| None,
        inline_tests: |_, _| None,
        shadowed_tests: |_| 0,
        definition_lines: &[],
        import_lines: &[],
        silencing_lines: &[],
        far_reaching_lines: &[],
        holds_packages: |_, _| false,
        package_folders: &[],
        package_links: &[],
        metadata_folders: &[],
        incremental_folders: &[],
        build_marks: &[],
        builds_beside: &[],
        cleaning_manifests: &[],
        building_installers: &[],
        output_folders: &[],
        output_beside_manifest: &[],
        generated_folders: &[],
        build_inputs: &[],
        caches: &[],
        native_modules: &[],
        native_sources: &[],
        compiled_sources: &[],
        compiled_files: &[],
        home_toolchains: &[],
        home_caches: &[],
        home_settings: &[],
        moved_folders: &[],
        located_toolchains: |_| Vec::new(),
        located_caches: |_| Vec::new(),
        beside_bin: &[],
        launcher_folders: &[],
        location_variables: &[],
        passed_variables: &[],
        index_variables: &[],
        variables_for_home: |_| Vec::new(),
        variables_for_temp: |_| Vec::new(),
        home_variables: &[],
        offline_variables: &[],
        copy_environment: |_, _| {},
    };
}

/// The folders that build and coverage tools of most languages write to.
pub const USUAL_OUTPUT: Names = &["dist", "build", "target", "coverage"];

/// The lines of a settings file that start with one of `keys`, without their spaces.
pub fn lines_that_set(content: &str, keys: &[&str]) -> String {
    content
        .lines()
        .map(|line| line.replace(' ', ""))
        .filter(|line| keys.iter().any(|key| line.starts_with(key)))
        .collect()
}
