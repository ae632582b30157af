//! Go and its `go test`.

pub mod results;

use std::env;
use std::sync::LazyLock;

use regex::Regex;

use super::copy_environment::{CopyEnvironment, CopyLayout};
use super::ecosystem::{Ecosystem, hooks};
use super::project_root::ProjectRoot;
use super::summary::{self, Counts, Summary};
use base::text::pattern;

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    test_command,
    tests_its_parts: false,

    summaries,
    failure_lines: &[r"^--- FAIL: "],

    missing_runner_lines: &[r"^go: download go.*toolchain not available"],
    missing_name_errors: &[
        r"undefined: (?:\w+\.)?(\w+)",
        r"has no field or method (\w+)",
        r"arguments in call to (?:\w+\.)*(\w+)",
    ],
    hooks: hooks!["go.awk", "go.sh"],
    shims: &["go"],
    native_linters: &["golangci-lint", "staticcheck"],

    test_files: &[r"_test\.go$", r"(^|/)testdata/"],
    manifests: &[MANIFEST],
    dependency_files: &[r"(^|/)go\.(mod|sum|work)$"],

    definition_lines: &[r"^func "],
    far_reaching_lines: &[r"^//go:build", r"^func TestMain"],

    build_inputs: &["go.work", "go.work.sum", "*.pb.go"],

    home_toolchains: &["go/bin", "sdk"],
    home_caches: &["go/pkg/mod", "go/pkg/sumdb"],
    home_settings: &[".config/go/env", "Library/Application Support/go/env"],
    moved_folders: &[("GOPATH", "go")],
    located_caches: |_| {
        env::var_os("GOMODCACHE")
            .into_iter()
            .map(Into::into)
            .collect()
    },
    beside_bin: &[(
        "pkg/include/textflag.h",
        &["VERSION", "go.env", "pkg", "src"],
    )],
    location_variables: &["GOROOT", "GOBIN"],
    passed_variables: &[
        "GOPATH",
        "GOMODCACHE",
        "GOFLAGS",
        "GOTOOLCHAIN",
        "GOEXPERIMENT",
        "GOPRIVATE",
        "CGO_ENABLED",
    ],
    index_variables: &["GOPROXY", "GOSUMDB", "GONOSUMDB"],
    offline_variables: &[("GOPROXY", "off")],
    copy_environment,
    ..Ecosystem::EMPTY
};

const MANIFEST: &str = "go.mod";

static PACKAGE_RESULT: LazyLock<Regex> = pattern!(r"^(ok  |FAIL|\?   )\t\S+[\t ]");
static TEST_RESULT: LazyLock<Regex> = pattern!(r"^--- (PASS|FAIL|SKIP): ");

fn test_command(root: &ProjectRoot) -> Option<String> {
    if !root.has(MANIFEST) {
        return None;
    }
    Some("go test ./...".to_owned())
}

fn summaries(lines: &[&str]) -> Vec<Summary> {
    let is_verbose = lines.iter().any(|line| line.starts_with("=== RUN "));
    summary::find(lines, |line| {
        if is_verbose && let Some(found) = TEST_RESULT.captures(line) {
            return Some(Counts::of_outcome(&found[1], 1));
        }
        if PACKAGE_RESULT.is_match(line) {
            return Some(count_package(line, is_verbose));
        }
        None
    })
}

/// Without `-v`, Go names packages and not tests, so a package that ran any counts as one test.
fn count_package(line: &str, is_verbose: bool) -> Counts {
    if line.ends_with(" failed]") {
        Counts {
            broken: true,
            ..Counts::default()
        }
    } else if is_verbose || line.contains("[no test") {
        Counts::default()
    } else if line.starts_with("FAIL") {
        Counts::of_outcome("fail", 1)
    } else {
        Counts::of_outcome("pass", 1)
    }
}

fn copy_environment(layout: &CopyLayout, environment: &mut CopyEnvironment) {
    environment.set("GOCACHE", layout.cache.join("go"));
}
