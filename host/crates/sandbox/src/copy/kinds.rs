//! How a copy treats the files and folders that tools install, generate or cache.

use std::path::Path;

use ignore::WalkBuilder;
use serde::{Deserialize, Serialize};

use languages::ecosystems::{
    self, FileKind, builds, classify, compiled_files, is_listed, packages, toolchains,
};
pub use languages::ecosystems::{is_python_environment, names_dependencies};

/// Tools write to these among installed packages, and make them anew if they are missing.
pub const TOOL_CACHES: &[&str] = &[
    ".cache",
    ".vite",
    ".vite-temp",
    ".vitest",
    ".tmp",
    "__pycache__",
];

/// How a folder that is not copied reaches commands.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum MountKind {
    /// Installed packages. What a command writes there is thrown away after it.
    Packages,
    /// Like packages, but searched for secrets, since it may hold anything.
    Included,
    /// Output of a tool that rebuilds what is out of date before it tests. Each lane keeps its own.
    Incremental,
    /// Output that tests may use without rebuilding it, so it is withheld from a verification once
    /// its sources change.
    Output,
}

/// How commands get the folder, if it is of a known kind. Names that sources use too count only
/// where git ignores them and a tool fills them.
pub fn mount_kind(folder: &Path, name: &str, ignored: bool) -> Option<MountKind> {
    let holds_packages = packages()
        .filter_map(|packages| packages.is_folder)
        .any(|is_folder| is_folder(folder, ignored));
    let is_filled = || ignored && ecosystems::is_made_by_a_tool(folder, name);
    if holds_packages
        || (packages().any(|packages| is_listed(name, packages.folders)) && is_filled())
    {
        return Some(MountKind::Packages);
    }
    let is_named = builds().any(|builds| is_listed(name, builds.incremental_folders));
    let is_marked = builds()
        .flat_map(|builds| builds.marks)
        .any(|mark| folder.join(mark).exists());
    let is_beside_manifest =
        builds()
            .flat_map(|builds| builds.beside_manifest)
            .any(|&(manifest, build)| {
                ignored && name == build && folder.with_file_name(manifest).exists()
            });
    if (is_named && (ignored || folder.join("CACHEDIR.TAG").exists()))
        || is_marked
        || is_beside_manifest
    {
        return Some(MountKind::Incremental);
    }
    if builds().any(|builds| is_listed(name, builds.output_folders)) && is_filled() {
        return Some(MountKind::Output);
    }
    None
}

/// A mount point cannot be removed, and some tools' `clean` insists on that.
pub fn can_be_mount_point(build_folder: &Path) -> bool {
    let mut manifests = builds().flat_map(|builds| builds.cleaning_manifests);
    !manifests.any(|manifest| build_folder.with_file_name(manifest).exists())
}

pub fn is_cache(name: &str) -> bool {
    builds().any(|builds| is_listed(name, builds.caches))
}

/// Whether builds need this ignored folder, which is small enough to copy.
pub fn is_generated(folder: &Path, name: &str) -> bool {
    builds().any(|builds| is_listed(name, builds.generated_folders))
        && ecosystems::holds_generated_code(folder)
}

pub fn is_package_metadata(name: &str) -> bool {
    packages().any(|packages| is_listed(name, packages.metadata_folders))
}

/// Whether builds need this ignored file, or this symlink to a folder kept elsewhere.
pub fn is_build_input(name: &str, is_symlink: bool) -> bool {
    builds().any(|builds| is_listed(name, builds.inputs))
        || is_native_module(name)
        || (is_symlink && packages().any(|packages| is_listed(name, packages.links)))
}

/// Whether a new folder is what a build leaves beside its manifest, though git does not ignore it.
pub fn is_new_output(folder: &Path, name: &str) -> bool {
    toolchains()
        .filter(|toolchain| {
            let builds = toolchain.builds.as_ref();
            builds.is_some_and(|builds| builds.output_beside_manifest.contains(&name))
        })
        .flat_map(|toolchain| toolchain.manifests.names)
        .any(|manifest| folder.with_file_name(manifest).exists())
}

pub fn is_native_module(path: &str) -> bool {
    compiled_files().any(|files| is_listed(path, files.native_modules))
}

pub fn is_native_source(path: &str) -> bool {
    compiled_files().any(|files| is_listed(path, files.native_sources))
}

/// Whether `changed` paths may have outdated the project's `output` folder, which is taken to be
/// built from the folder that holds it. Old output can earn a false pass, so a doubt means yes.
pub fn is_stale(project: &Path, output: &str, changed: &[String]) -> bool {
    let package = output.rfind('/').map_or("", |slash| &output[..=slash]);
    let mut tests_changed = false;
    let mut documents = Vec::new();
    for path in changed.iter().filter_map(|path| path.strip_prefix(package)) {
        match classify(path) {
            FileKind::Test => tests_changed = true,
            FileKind::Document => documents.push(Path::new(path).file_stem()),
            _ => return true,
        }
    }
    let output = project.join(output);
    if (!tests_changed && documents.is_empty()) || !output.exists() {
        return false;
    }

    // Some builds take in tests or documents too, which shows in the names that they write.
    for entry in WalkBuilder::new(&output).standard_filters(false).build() {
        let Ok(entry) = entry else {
            return true;
        };
        let built = entry.path().strip_prefix(&output).unwrap_or(entry.path());
        let is_test = tests_changed && classify(&built.to_string_lossy()).may_be_test();
        if is_test || documents.contains(&built.file_stem()) {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_is_stale_unless_the_change_is_surely_no_part_of_it() {
        for (built, changed, expected) in [
            ("a.js", "core/src/a.ts", true),
            ("a.js", "core/src/spec_parser.py", true),
            ("a.js", "core/src/spec/parser.ts", true),
            ("a.js", "core/src/openapi_spec.ts", true),
            ("a.js", "core/src/prompts/system.md", true),
            ("a.js", "core/package.json", true),
            ("a.js", "app/src/a.ts", false),
            ("a.js", "core/src/a.test.ts", false),
            ("a.js", "core/tests/helper.ts", false),
            ("a.js", "core/README.md", false),
            ("a.test.js", "core/src/new.test.ts", true),
            ("test_utils.py", "core/src/test_utils.py", true),
            ("guide/index.html", "core/docs/guide.md", true),
        ] {
            let project = tempfile::tempdir().unwrap();
            base::testing::write_file(&project.path().join("core/dist"), built, "");
            let found = is_stale(project.path(), "core/dist", &[changed.to_owned()]);
            assert_eq!(found, expected, "{changed} beside {built}");
        }
    }

    #[test]
    fn folders_are_known_by_name_only_where_git_ignores_them() {
        for (path, is_ignored, expected) in [
            ("node_modules", false, Some(MountKind::Packages)),
            (".yarn/cache", true, Some(MountKind::Packages)),
            ("vendor", true, Some(MountKind::Packages)),
            ("vendor", false, None),
            ("target", true, Some(MountKind::Incremental)),
            ("target", false, None),
            ("lib", true, Some(MountKind::Output)),
            ("lib", false, None),
            ("deps", true, None),
        ] {
            let project = tempfile::tempdir().unwrap();
            for manifest in ["package.json", "composer.json"] {
                base::testing::write_file(project.path(), manifest, "{}");
            }
            let name = path.rsplit('/').next().unwrap();
            let found = mount_kind(&project.path().join(path), name, is_ignored);
            assert_eq!(found, expected, "{path}");
        }
    }
}
