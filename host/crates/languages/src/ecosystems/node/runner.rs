//! Jest, Vitest, Mocha, Playwright and `node --test`.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::package_scripts::PackageScripts;
use crate::ecosystems::lists::patterns;
use crate::ecosystems::runner::{
    Hooks, Invocation, Runner, RunnerOutput, RunnerSettings, Takes, hooks, lines_that_set,
};
use crate::ecosystems::summary::{self, Counts, number};
use base::text::pattern;

pub static RUNNER: Runner = Runner {
    is_started_by,
    invocations: &[
        Invocation::new("jest", Takes::Filters, &["-t", "--testNamePattern"]),
        Invocation::new("vitest run", Takes::Filters, &["-t", "--testNamePattern"]),
        Invocation::new("vitest", Takes::Filters, &["-t", "--testNamePattern"]),
        Invocation::new("mocha", Takes::Folders, &["-g", "--grep", "-f", "--fgrep"]),
        Invocation::new("playwright test", Takes::Filters, &["-g", "--grep"]),
        Invocation::new("node --test", Takes::Folders, &["--test-name-pattern"]),
        Invocation::new("tsx --test", Takes::Folders, &["--test-name-pattern"]),
        Invocation::new("npm --", Takes::Filters, &["-t", "--testNamePattern"]),
        Invocation::new("pnpm test", Takes::Filters, &["-t", "--testNamePattern"]),
        Invocation::new("yarn test", Takes::Filters, &["-t", "--testNamePattern"]),
    ],
    value_options: &[
        "-c",
        "-r",
        "--config",
        "--dir",
        "--environment",
        "--exclude",
        "--project",
        "--reporter",
        "--require",
        "--root",
        "--rootDir",
        "--testPathIgnorePatterns",
    ],
    test_folders: patterns![r"(^|/)(__tests__|__snapshots__|__mocks__)/"],
    settings: Some(RunnerSettings {
        files: patterns![
            r"(^|/)\.mocharc[^/]*$",
            r"(^|/)(jest|vitest|playwright)\.(config|setup|workspace)\.[a-z]+$",
        ],
        part_of: runner_settings,
    }),
    hooks: Hooks {
        files: hooks![
            "jest-leaks.cjs",
            "jest.cjs",
            "mocha-events.cjs",
            "node-test.cjs",
            "node.sh",
            "playwright.cjs",
            "preload.cjs",
            "reach-children.cjs",
            "reach.cjs",
            "round-processes.cjs",
            "round-watchdog.cjs",
            "rounds.cjs",
            "session.cjs",
            "vitest-loader.cjs",
            "vitest-rounds.cjs",
            "vitest.cjs",
            "node-preload.sh"
        ],
        shims: &["node"],
        prepare: None,
    },
    own_reports: None,
    narrow: None,
    output: Some(RunnerOutput {
        summaries: |lines| summary::find(lines, count),
        failure_lines: patterns![r"^\s*FAIL +\S", r"^not ok "],
        // Vitest's summary says "no tests" when the files fail to load.
        load_failure_lines: patterns!["Failed Suites", "failed to run"],
        missing_runner_lines: patterns![
            "ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL",
            // `packageManager` pins a version that is not installed.
            "ERR_PNPM_(NO_OFFLINE_META|BAD_PM_VERSION|UNSUPPORTED_ENGINE)",
            "Failed to switch pnpm to",
            "Command failed.*pnpm.* add .*pnpm",
            "Refusing to run pnpm@",
            "Network access disabled by the environment",
            "(?i)error when performing the request to .*(pnpm|yarn)",
            r"project's package\.json defines .packageManager",
        ],
        no_tests_exit_code: None,
    }),
};

/// A script whose name has one of these words may take part in a verdict.
const CHECKING_SCRIPTS: &[&str] = &[
    "test", "check", "lint", "build", "verify", "spec", "unit", "ci",
];

static JEST_OR_VITEST_SUMMARY: LazyLock<Regex> =
    pattern!(r"(^|\s)Tests:? +(\d+ (passed|failed|skipped|todo|total)|no tests)");
static MOCHA_SUMMARY: LazyLock<Regex> = pattern!(r"^\s*\d+ (passing \(|failing$|pending$)");
static NODE_SUMMARY: LazyLock<Regex> = pattern!(r"^[#ℹ] (pass|fail|skipped|todo) (\d+)$");
static NONE_FOUND: LazyLock<Regex> = pattern!(r"^No test(s| files) found");

fn is_started_by(program: &str, arguments: &[&str]) -> bool {
    match program {
        "jest" | "vitest" | "mocha" | "_mocha" => true,
        "playwright" => arguments.first() == Some(&"test"),
        "node" | "tsx" => arguments.contains(&"--test"),
        _ => false,
    }
}

fn count(line: &str) -> Option<Counts> {
    if JEST_OR_VITEST_SUMMARY.is_match(line) || MOCHA_SUMMARY.is_match(line) {
        return Some(Counts::from_words(line));
    }
    if let Some(found) = NODE_SUMMARY.captures(line) {
        return Some(Counts::of_outcome(&found[1], number(&found[2])));
    }
    if NONE_FOUND.is_match(line) {
        return Some(Counts {
            none_found: true,
            ..Counts::default()
        });
    }
    None
}

fn runner_settings(name: &str, content: &str) -> Option<String> {
    if name == "package.json" {
        return Some(package_settings(&serde_json::from_str(content).ok()?));
    }
    if name.starts_with("tsconfig") && name.contains(".json") {
        let keys = [r#""noCheck""#, r#""strict""#, r#""exclude""#];
        return Some(lines_that_set(content, &keys));
    }
    if name == "turbo.json" {
        let settings: Value = serde_json::from_str(content).ok()?;
        return Some(settings.get("tasks").or(settings.get("pipeline"))?["test"].to_string());
    }
    if name.starts_with("vite.config.") {
        let (_, from_test_key) = content.split_once("test:")?;
        return Some(from_test_key.to_owned());
    }
    None
}

fn package_settings(package: &Value) -> String {
    let mut settings = String::new();
    for (name, script) in PackageScripts::of(package).all() {
        if CHECKING_SCRIPTS.iter().any(|word| name.contains(word)) {
            settings += &format!("{script:?}");
        }
    }
    for runner in ["jest", "mocha", "ava"] {
        if let Some(section) = package.get(runner) {
            settings += &section.to_string();
        }
    }
    settings
}
