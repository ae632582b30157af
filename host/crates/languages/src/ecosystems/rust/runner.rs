//! `cargo test` and nextest.

use std::sync::LazyLock;

use regex::Regex;

use super::toolchain::MANIFEST;
use super::{nextest, results, targets};
use crate::ecosystems::lists::patterns;
use crate::ecosystems::results::{Reason, TestResults};
use crate::ecosystems::runner::{
    Hooks, Invocation, OwnReports, ReportFile, Runner, RunnerOutput, RunnerSettings, Takes, hooks,
    lines_that_set,
};
use crate::ecosystems::summary::{self, Counts};
use crate::ecosystems::tree::Tree;
use base::text::pattern;

pub static RUNNER: Runner = Runner {
    is_started_by: |program, arguments| {
        matches!((program, arguments), ("cargo", ["test" | "nextest", ..]))
    },
    invocations: &[
        Invocation::new("cargo test", Takes::Names, &["--test"]),
        Invocation::new("cargo nextest run", Takes::Names, &["--test", "-E"]),
    ],
    value_options: &[
        "-F",
        "-P",
        "-Z",
        "-j",
        "-p",
        "--bin",
        "--color",
        "--config",
        "--example",
        "--exclude",
        "--features",
        "--format",
        "--jobs",
        "--manifest-path",
        "--message-format",
        "--package",
        "--profile",
        "--skip",
        "--target",
        "--target-dir",
        "--test-threads",
    ],
    test_folders: patterns![],
    settings: Some(RunnerSettings {
        files: patterns![r"(^|/)(\.cargo/config(\.toml)?|\.config/nextest\.toml)$"],
        part_of: runner_settings,
    }),
    hooks: Hooks {
        files: hooks!["cargo.sh"],
        shims: &["cargo"],
        prepare: None,
    },
    own_reports: Some(OwnReports {
        extension: "cargo",
        read: read_report,
        is_one_for_each_start: true,
        read_output: None,
    }),
    narrow: Some(|selection, tree, _| targets::narrow(selection, tree)),
    output: Some(RunnerOutput {
        summaries: |lines| summary::find(lines, count),
        failure_lines: patterns![r"^test .* FAILED$", r"^\s*FAIL \["],
        load_failure_lines: patterns![],
        missing_runner_lines: patterns![r"^error: toolchain .* is not installed"],
        no_tests_exit_code: None,
    }),
};

const TEST_KEYS: &[&str] = &[
    "test=",
    "doctest=",
    "autotests=",
    "harness=",
    "default-members=",
];

static SUMMARY: LazyLock<Regex> = pattern!(r"^test result: |^\s*Summary \[.* tests? run:");

fn read_report(report: &ReportFile, tree: &Tree) -> Result<TestResults, Reason> {
    // Only nextest is given a file of settings.
    if report.beside("toml").is_some() {
        return nextest::parse(report.text, report.beside("nextest").as_deref(), tree);
    }
    results::parse(report.text, tree, report.fail_fast)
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
