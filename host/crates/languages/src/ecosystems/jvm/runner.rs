//! The tests of Maven and Gradle.

use std::collections::BTreeSet;

use super::results;
use crate::ecosystems::lists::patterns;
use crate::ecosystems::results::{Selection, TestResults};
use crate::ecosystems::runner::{HookFiles, Hooks, Invocation, OwnReports, Runner, Takes, hooks};
use crate::ecosystems::tree::Tree;

pub static RUNNER: Runner = Runner {
    is_started_by,
    invocations: &[
        Invocation::new("mvn", Takes::Nothing, &["-Dtest"]),
        Invocation::new("mvnw", Takes::Nothing, &["-Dtest"]),
        Invocation::new("gradle", Takes::Nothing, &["--tests"]),
        Invocation::new("gradlew", Takes::Nothing, &["--tests"]),
    ],
    value_options: &["-P", "-p"],
    test_folders: patterns![r"(^|/)src/test/(java|kotlin|groovy|scala|resources)/"],
    settings: None,
    hooks: Hooks {
        files: hooks![
            "gradle.sh",
            "jvm-after.sh",
            "jvm-before.sh",
            "narrow.gradle"
        ],
        shims: &["gradle"],
        prepare: Some(prepare),
    },
    own_reports: Some(OwnReports {
        extension: "jvm",
        read: |report, tree| results::parse(report.text, tree),
        is_one_for_each_start: false,
        read_output: Some(read_output),
    }),
    narrow: Some(narrow),
    output: None,
};

/// Any other goal may go on after the tests.
fn is_started_by(program: &str, arguments: &[&str]) -> bool {
    let last_goal = arguments.iter().rfind(|word| !word.starts_with('-'));
    ["mvn", "mvnw", "gradle", "gradlew"].contains(&program) && last_goal == Some(&"test")
}

/// The file `jvm` makes the launcher collect the build's reports. It lists the classes to run.
fn prepare(tree: &Tree) -> HookFiles {
    if !results::is_used(tree) {
        return Vec::new();
    }
    vec![("jvm", String::new())]
}

fn narrow<'s>(selection: &'s Selection, tree: &Tree, placed: &mut BTreeSet<&'s str>) -> HookFiles {
    if !results::is_used(tree) {
        return Vec::new();
    }
    vec![("jvm", results::narrow(selection, tree, placed))]
}

fn read_output(output: &str, tree: &Tree) -> Option<TestResults> {
    if !results::is_used(tree) {
        return None;
    }
    results::read_output(output, tree)
}
