//! Rust: Cargo and nextest.

pub mod nextest;
pub mod results;
pub mod targets;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use regex::Regex;

use super::ecosystem::{Ecosystem, USUAL_OUTPUT, hooks, lines_that_set};
use super::project_root::ProjectRoot;
use super::summary::{self, Counts};
use base::text::pattern;

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    test_command,

    summaries: |lines| summary::find(lines, count),
    failure_lines: &[r"^test .* FAILED$", r"^\s*FAIL \["],

    missing_runner_lines: &[r"^error: toolchain .* is not installed"],
    missing_name_errors: &[
        r"cannot find [a-z ,]+ `(\w+)`",
        r"unresolved imports? `(?:\w+::)*(\w+)`",
        r"no [a-z ]+ named `(\w+)`",
    ],
    hooks: hooks!["cargo.sh"],
    shims: &["cargo"],

    possible_test_files: &[r"(^|/)tests?([_-][^/]*)?\.rs$"],
    runner_files: &[r"(^|/)(\.cargo/config(\.toml)?|\.config/nextest\.toml)$"],
    manifests: &[MANIFEST],
    dependency_files: &[r"(^|/)(Cargo\.(toml|lock)|rust-toolchain(\.toml)?)$"],
    runner_settings,

    inline_tests,
    definition_lines: &[r"^(pub )?(async )?fn ", r"^mod "],
    import_lines: &[r"^use "],
    far_reaching_lines: &[r"^#!\[cfg", r"\bprocess::exit\("],

    incremental_folders: &["target"],
    builds_beside: &[(MANIFEST, "target")],
    output_beside_manifest: USUAL_OUTPUT,
    build_inputs: &["Cargo.lock"],
    native_sources: &["*.rs"],
    compiled_files: &["*.d", "*.rlib", "*.rmeta"],

    home_toolchains: &[".rustup", ".cargo/bin"],
    home_caches: &[".cargo/registry", ".cargo/git"],
    located_toolchains,
    located_caches,
    location_variables: &["RUSTUP_HOME"],
    // Cargo's home folder is no location, since it holds credentials too.
    passed_variables: &["CARGO_HOME", "RUSTUP_TOOLCHAIN", "RUSTFLAGS"],
    // Cargo rebuilds everything if its home folder moves.
    home_variables: &[("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")],
    offline_variables: &[("CARGO_NET_OFFLINE", "true")],
    ..Ecosystem::EMPTY
};

const MANIFEST: &str = "Cargo.toml";
const TEST_KEYS: &[&str] = &[
    "test=",
    "doctest=",
    "autotests=",
    "harness=",
    "default-members=",
];

static SUMMARY: LazyLock<Regex> = pattern!(r"^test result: |^\s*Summary \[.* tests? run:");
static TEST_MODULE: LazyLock<Regex> =
    pattern!(r"#\[cfg\(test\)\](\s*(#\[.*\]|//.*))*\s*(pub(\(\w+\))? )?mod \w+\s*\{");

fn test_command(root: &ProjectRoot) -> Option<String> {
    if !root.has(MANIFEST) {
        return None;
    }
    if root.read(MANIFEST).contains("[workspace]") {
        return Some("cargo test --workspace".to_owned());
    }
    Some("cargo test".to_owned())
}

fn count(line: &str) -> Option<Counts> {
    if !SUMMARY.is_match(line) {
        return None;
    }
    Some(Counts::from_words(line))
}

fn runner_settings(name: &str, content: &str) -> Option<String> {
    if name != MANIFEST {
        return None;
    }
    Some(lines_that_set(content, TEST_KEYS))
}

/// The text from the first test module to the brace, in the first column, that closes the last.
fn inline_tests<'a>(path: &str, source: &'a str) -> Option<&'a str> {
    if !path.ends_with(".rs") {
        return None;
    }
    let first = TEST_MODULE.find(source)?.start();
    let last = TEST_MODULE.find_iter(source).last()?.start();
    let end = match source[last..].find("\n}") {
        Some(offset) => last + offset + "\n}".len(),
        None => source.len(),
    };
    Some(&source[first..end])
}

fn cargo_home(home: &Path) -> PathBuf {
    match env::var_os("CARGO_HOME") {
        Some(path) => path.into(),
        None => home.join(".cargo"),
    }
}

fn located_toolchains(home: &Path) -> Vec<PathBuf> {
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

fn located_caches(home: &Path) -> Vec<PathBuf> {
    let cargo_home = cargo_home(home);
    vec![cargo_home.join("registry"), cargo_home.join("git")]
}
