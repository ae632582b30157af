//! `go test`.

use std::sync::LazyLock;

use regex::Regex;

use super::results;
use crate::ecosystems::lists::patterns;
use crate::ecosystems::runner::{
    Hooks, Invocation, OwnReports, Runner, RunnerOutput, Takes, hooks,
};
use crate::ecosystems::summary::{self, Counts, Summary};
use base::text::pattern;

pub static RUNNER: Runner = Runner {
    is_started_by: |program, arguments| {
        matches!(
            (program, arguments),
            ("gotestsum", _) | ("go", ["test", ..])
        )
    },
    invocations: &[Invocation::new("go test", Takes::Nothing, &["-run"])],
    value_options: &["-p"],
    test_folders: patterns![r"(^|/)testdata/"],
    settings: None,
    hooks: Hooks {
        files: hooks!["go.awk", "go.sh", "go-rounds.sh"],
        shims: &["go"],
        prepare: None,
    },
    own_reports: Some(OwnReports {
        extension: "go",
        read: |report, tree| Ok(results::parse(report.text, tree, report.fail_fast)),
        is_one_for_each_start: true,
        read_output: None,
    }),
    narrow: Some(results::narrow),
    output: Some(RunnerOutput {
        summaries,
        failure_lines: patterns![r"^--- FAIL: "],
        load_failure_lines: patterns![],
        missing_runner_lines: patterns![r"^go: download go.*toolchain not available"],
        no_tests_exit_code: None,
    }),
};

static PACKAGE_RESULT: LazyLock<Regex> = pattern!(r"^(ok  |FAIL|\?   )\t\S+[\t ]");
static TEST_RESULT: LazyLock<Regex> = pattern!(r"^--- (PASS|FAIL|SKIP): ");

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
