//! How a copy treats the files and folders that tools install, generate or cache.

use std::path::Path;

use serde::{Deserialize, Serialize};

pub use crate::ecosystems::is_python_environment;
use crate::ecosystems::{self, is_listed};

/// How a folder that is not copied reaches commands.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Lending {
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
/// where git ignores them.
pub fn lending(folder: &Path, name: &str, ignored: bool) -> Option<Lending> {
    let holds_packages = ecosystems::ALL
        .iter()
        .any(|ecosystem| (ecosystem.holds_packages)(folder, ignored));
    if holds_packages || (ignored && is_listed(name, |ecosystem| ecosystem.package_folders)) {
        return Some(Lending::Packages);
    }
    if is_listed(name, |ecosystem| ecosystem.incremental_folders)
        && (ignored || folder.join("CACHEDIR.TAG").exists())
    {
        return Some(Lending::Incremental);
    }
    if ignored && is_listed(name, |ecosystem| ecosystem.output_folders) {
        return Some(Lending::Output);
    }
    None
}

pub fn is_cache(name: &str) -> bool {
    is_listed(name, |ecosystem| ecosystem.caches)
}

/// Whether builds need this ignored folder, which is small enough to copy.
pub fn is_generated(name: &str) -> bool {
    is_listed(name, |ecosystem| ecosystem.generated_folders) || is_package_metadata(name)
}

pub fn is_package_metadata(name: &str) -> bool {
    is_listed(name, |ecosystem| ecosystem.metadata_folders)
}

/// Whether builds need this ignored file, or this symlink to a folder kept elsewhere.
pub fn is_build_input(name: &str, is_symlink: bool) -> bool {
    is_listed(name, |ecosystem| ecosystem.build_inputs)
        || is_native_module(name)
        || (is_symlink && is_listed(name, |ecosystem| ecosystem.package_links))
}

/// Whether a new folder is what a build leaves beside its manifest, though git does not ignore it.
pub fn is_new_output(folder: &Path, name: &str) -> bool {
    ecosystems::ALL
        .iter()
        .filter(|ecosystem| ecosystem.output_beside_manifest.contains(&name))
        .flat_map(|ecosystem| ecosystem.manifests)
        .any(|manifest| folder.with_file_name(manifest).exists())
}

pub fn is_native_module(path: &str) -> bool {
    is_listed(path, |ecosystem| ecosystem.native_modules)
}

pub fn is_native_source(path: &str) -> bool {
    is_listed(path, |ecosystem| ecosystem.native_sources)
}

/// Whether a change to this file leaves build output as good as it was.
pub fn is_outside_builds(path: &str) -> bool {
    let words = ["test", "tests", "spec"];
    path.ends_with(".md")
        || path.ends_with(".rst")
        || path
            .split(['/', '.', '_'])
            .any(|word| words.contains(&word))
}
