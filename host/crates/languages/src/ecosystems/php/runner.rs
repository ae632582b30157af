//! PHPUnit.

use std::sync::LazyLock;

use regex::Regex;

use crate::ecosystems::junit::{self, Case};
use crate::ecosystems::lists::patterns;
use crate::ecosystems::results::{BrokenUnit, Collector, Outcome, Reason, TestResult, TestResults};
use crate::ecosystems::runner::{
    Hooks, Invocation, OwnReports, ReportFile, Runner, RunnerSettings, Takes, hooks,
};
use crate::ecosystems::tree::Tree;
use base::text::pattern;

pub static RUNNER: Runner = Runner {
    is_started_by: |program, arguments| match (program, arguments) {
        ("php", [script, ..]) => script.ends_with("phpunit"),
        _ => program == "phpunit",
    },
    invocations: &[Invocation::new(
        "phpunit",
        Takes::Folders,
        &["--filter", "--group", "--testsuite"],
    )],
    value_options: &["-c", "-d", "--bootstrap", "--configuration"],
    test_folders: patterns![],
    settings: Some(RunnerSettings {
        files: patterns![r"(^|/)phpunit(\.dist)?\.xml(\.dist)?$"],
        part_of: |name, content| {
            let manifest: serde_json::Value = serde_json::from_str(content).ok()?;
            let script = manifest.pointer("/scripts/test")?;
            (name == "composer.json").then(|| script.to_string())
        },
    }),
    hooks: Hooks {
        files: hooks!["glm-crew.ini", "glm_crew.php", "php-preload.sh"],
        shims: &[],
        prepare: None,
    },
    own_reports: Some(OwnReports {
        extension: "phpunit",
        read,
        is_one_for_each_start: true,
        read_output: Some(invalid_providers),
    }),
    narrow: None,
    output: None,
};

static DATA_SET: LazyLock<Regex> = pattern!(r#"(?s) with data set (?:#(\d+)|"(.*)")$"#);

/// PHPUnit writes its JUnit XML as it ends, so a fatal error leaves the file empty.
fn read(report: &ReportFile, tree: &Tree) -> Result<TestResults, Reason> {
    let mut collector = Collector::default();
    if report.text.is_empty() {
        collector.results.stopped_early = true;
        return Ok(collector.results);
    }
    for case in junit::cases(report.text)? {
        // Up to version 9, this stands in for the tests of a data provider that fails.
        if case.name == "Error" && case.message.contains("The data provider ") {
            continue;
        }
        // An inherited test has the file that declares it, and its suite that of its class.
        let file = tree
            .relative(&case.suite_file)
            .or(tree.relative(&case.file));
        let name = DATA_SET.replace(&case.name, "[$1$2]");
        let id = format!("{}::{name}", file.as_ref().unwrap_or(&case.class));
        let test = TestResult {
            outcome: outcome_of(&case),
            file,
            // The first line repeats the test's name.
            message: case.message.split_once('\n').unwrap_or_default().1.into(),
        };
        collector.results.stopped_early |= report.fail_fast && test.outcome == Outcome::Failed;
        collector.add(&id, test);
    }
    Ok(collector.results)
}

/// The tests of a data provider that fails are missing from the XML.
fn invalid_providers(output: &str, _: &Tree) -> Option<TestResults> {
    static INVALID: LazyLock<Regex> =
        pattern!(r"(?m)^The data provider .*specified for (\S+) is invalid.*\n(.*)");
    let mut results = TestResults::default();
    for found in INVALID.captures_iter(output) {
        results.broken.push(BrokenUnit {
            name: found[1].to_owned(),
            file: None,
            message: found[2].to_owned(),
            does_not_compile: false,
        });
    }
    (!results.broken.is_empty()).then_some(results)
}

/// Up to version 9, a test that passes without an assertion is written down as an error.
fn outcome_of(case: &Case) -> Outcome {
    match case.error.ends_with("RiskyTestError") {
        true => Outcome::Passed,
        false => case.outcome,
    }
}
