//! What tools call the files and folders that they install, generate or cache.

use std::path::Path;

use serde::{Deserialize, Serialize};

/// How a folder that is not copied reaches commands.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Lending {
    /// Installed packages. What a command writes there is thrown away after it.
    Packages,
    /// Like packages, but searched for secrets, since it may hold anything.
    Included,
    /// Output of a tool that rebuilds what is out of date before it tests. Each lane keeps its own.
    Incremental,
    /// Output that tests may use without rebuilding it, so it is withheld from a verification once its sources change.
    Output,
}

const PACKAGES: &[&str] = &[
    "vendor",
    "bower_components",
    "Pods",
    "deps",
    "__pypackages__",
    ".bundle",
    ".dart_tool",
];
const INCREMENTAL: &[&str] = &["target", "_build", ".build"];
const OUTPUT: &[&str] = &["dist", "build", "out", "lib", "esm", "cjs"];
const GENERATED: &[&str] = &[
    "generated",
    "__generated__",
    "gen",
    ".svelte-kit",
    ".nuxt",
    ".astro",
    ".react-router",
];

#[rustfmt::skip]
const CACHES: &[&str] = &[
    "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox", "htmlcov", ".nyc_output",
    ".turbo", ".parcel-cache", ".vite", ".next", ".gradle", ".coverage", ".eslintcache", ".DS_Store",
];

#[rustfmt::skip]
const BUILD_INPUTS: &[&str] = &[
    "_version.py", "version.py", "__version__.py", "Cargo.lock", "uv.lock", "poetry.lock", "pdm.lock", "package-lock.json",
    "pnpm-lock.yaml", "yarn.lock", "go.work", "go.work.sum", "Gemfile.lock", "composer.lock", "pubspec.lock", ".pnp.cjs",
    ".pnp.loader.mjs", ".python-version", ".nvmrc", ".tool-versions",
];
const BUILD_INPUT_ENDINGS: &[&str] = &[
    "_pb2.py",
    "_pb2_grpc.py",
    ".pb.go",
    ".gen.ts",
    ".g.dart",
    "-env.d.ts",
];

const MANIFESTS: &[&str] = &[
    "package.json",
    "pyproject.toml",
    "setup.py",
    "Cargo.toml",
    "pom.xml",
    "build.gradle",
];

pub fn is_cache(name: &str) -> bool {
    CACHES.contains(&name)
        || name.starts_with(".coverage.")
        || name.ends_with(".pyc")
        || name.ends_with(".tsbuildinfo")
}

pub fn is_python_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").exists()
}

/// How the folder is lent, if it is of a known kind. Names that sources use too count only where git ignores them.
pub fn lending(folder: &Path, name: &str, ignored: bool) -> Option<Lending> {
    let in_yarn = || {
        folder
            .parent()
            .is_some_and(|parent| parent.ends_with(".yarn"))
    };
    if name == "node_modules"
        || is_python_environment(folder)
        || ignored && (PACKAGES.contains(&name) || in_yarn())
    {
        Some(Lending::Packages)
    } else if INCREMENTAL.contains(&name) && (ignored || folder.join("CACHEDIR.TAG").exists()) {
        Some(Lending::Incremental)
    } else {
        (ignored && OUTPUT.contains(&name)).then_some(Lending::Output)
    }
}

/// Whether builds need this ignored folder, which is small enough to copy.
pub fn is_generated(name: &str) -> bool {
    GENERATED.contains(&name) || is_package_metadata(name)
}

pub fn is_package_metadata(name: &str) -> bool {
    name.ends_with(".egg-info")
}

/// Whether builds need this ignored file, or this symlink to a folder kept elsewhere.
pub fn is_build_input(name: &str, is_symlink: bool) -> bool {
    BUILD_INPUTS.contains(&name)
        || BUILD_INPUT_ENDINGS
            .iter()
            .any(|ending| name.ends_with(ending))
        || is_native_module(name)
        || is_symlink && [".venv", "venv", "node_modules"].contains(&name)
}

/// Whether a new folder is what a build leaves beside its manifest, in a project that does not ignore it.
pub fn is_new_output(folder: &Path, name: &str) -> bool {
    ["dist", "build", "target", "coverage"].contains(&name)
        && MANIFESTS
            .iter()
            .any(|manifest| folder.with_file_name(manifest).exists())
}

pub fn is_native_module(path: &str) -> bool {
    has_extension(path, &["so", "dylib", "node"])
}

pub fn is_native_source(path: &str) -> bool {
    has_extension(
        path,
        &[
            "c", "cc", "cpp", "cxx", "h", "hpp", "pyx", "pxd", "rs", "f90",
        ],
    )
}

/// Whether a change to this file leaves build output as good as it was.
pub fn is_outside_builds(path: &str) -> bool {
    let words = ["test", "tests", "spec"];
    has_extension(path, &["md", "rst"])
        || path
            .split(['/', '.', '_'])
            .any(|word| words.contains(&word))
}

fn has_extension(path: &str, extensions: &[&str]) -> bool {
    path.rsplit_once('.')
        .is_some_and(|(_, extension)| extensions.contains(&extension))
}
