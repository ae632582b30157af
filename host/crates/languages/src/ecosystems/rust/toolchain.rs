//! Cargo and rustup.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::ecosystems::linters::{Given, Linter};
use crate::ecosystems::lists::patterns;
use crate::ecosystems::project_root::ProjectRoot;
use crate::ecosystems::toolchain::{
    Builds, CompiledFiles, Guess, Installation, ManifestLayout, Manifests, Programs, ToolVariables,
    Toolchain, USUAL_OUTPUT,
};

pub static TOOLCHAIN: Toolchain = Toolchain {
    test_command: Guess::Obvious {
        find: test_command,
        other_signs: &[],
        tests_its_parts: true,
        tests_only_itself: false,
    },
    programs: Programs {
        wrappers: &[],
        prefixes: &[],
        interpreters: &[],
        task_files: &[],
        chores: &[
            "cargo build",
            "cargo check",
            "cargo clippy",
            "cargo fmt",
            "cargo vet",
        ],
        many_steps: &[],
        native_linters: &[],
    },
    linters: &[Linter {
        program: "clippy",
        command: "cargo clippy --quiet --all-targets --message-format short -- -D warnings",
        signs: &[
            ("clippy.toml", ""),
            (".clippy.toml", ""),
            ("Cargo.toml", "lints.clippy]"),
        ],
        extensions: &["rs"],
        is_given: Given::Nothing,
    }],
    manifests: Manifests {
        names: &[MANIFEST],
        only_dependencies: &[],
        layout: Some(ManifestLayout {
            name: MANIFEST,
            test_settings: &[
                "/test",
                "/lib/test",
                "/lib/doctest",
                "/lib/harness",
                "/package/autotests",
                "/profile/test",
                "/workspace/default-members",
            ],
            dependencies: &[
                "/dependencies",
                "/dev-dependencies",
                "/build-dependencies",
                "/workspace/dependencies",
            ],
        }),
        dependency_files: patterns![r"(^|/)(Cargo\.(toml|lock)|rust-toolchain(\.toml)?)$"],
        lock_files: patterns![],
        dependency_lines: &[],
        build_scripts: &[],
    },
    packages: None,
    builds: Some(Builds {
        incremental_folders: &["target"],
        marks: &[],
        beside_manifest: &[(MANIFEST, "target")],
        cleaning_manifests: &[],
        output_folders: &[],
        output_beside_manifest: USUAL_OUTPUT,
        common_folders: &[("vendor", &[MANIFEST])],
        generated_folders: &[],
        inputs: &["Cargo.lock"],
        caches: &[],
    }),
    compiled: Some(CompiledFiles {
        native_modules: &[],
        native_sources: &["*.rs"],
        sources: &[],
        objects: &["*.d", "*.rlib", "*.rmeta"],
    }),
    installation: Some(Installation {
        home_toolchains: &[".rustup", ".cargo/bin"],
        home_caches: &[".cargo/registry", ".cargo/git"],
        home_settings: &[],
        moved_folders: &[],
        located_toolchains: Some(located_toolchains),
        located_caches: Some(located_caches),
        located_secrets: None,
        beside_bin: &[],
        launcher_folders: &[],
    }),
    variables: Some(ToolVariables {
        locations: &["RUSTUP_HOME"],
        // Cargo's home folder is no location, since it holds credentials too.
        passed: &["CARGO_HOME", "RUSTUP_TOOLCHAIN", "RUSTFLAGS"],
        indexes: &[],
        // Cargo rebuilds everything if its home folder moves.
        home_folders: &[("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")],
        offline: &[("CARGO_NET_OFFLINE", "true")],
        for_home: None,
        for_temp: None,
        in_copy: None,
    }),
};

pub const MANIFEST: &str = "Cargo.toml";

fn test_command(root: &ProjectRoot) -> Option<String> {
    if !root.has(MANIFEST) {
        return None;
    }
    if root.read(MANIFEST).contains("[workspace]") {
        return Some("cargo test --workspace".to_owned());
    }
    Some("cargo test".to_owned())
}

fn cargo_home(home: &Path) -> PathBuf {
    match env::var_os("CARGO_HOME") {
        Some(path) => path.into(),
        None => home.join(".cargo"),
    }
}

fn located_toolchains(home: &Path, _: &Path) -> Vec<PathBuf> {
    let cargo_home = cargo_home(home);
    let mut paths = vec![cargo_home.join("bin")];
    // Cargo finds no downloaded crate without the mirror that this file names, but old versions
    // kept tokens in it too.
    let config = cargo_home.join("config.toml");
    if fs::read_to_string(&config).is_ok_and(|text| !text.lines().any(sets_token)) {
        paths.push(config);
    }
    paths
}

fn sets_token(line: &str) -> bool {
    let Some((keys, _value)) = line.rsplit_once('=') else {
        return false;
    };
    keys.split('=').any(|key| key.trim_end().ends_with("token"))
}

fn located_caches(home: &Path, _: &Path) -> Vec<PathBuf> {
    let cargo_home = cargo_home(home);
    vec![cargo_home.join("registry"), cargo_home.join("git")]
}
