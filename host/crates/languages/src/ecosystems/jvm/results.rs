//! Reads the JUnit reports of Maven and Gradle, and narrows a run to classes.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::Regex;

use crate::ecosystems::junit;
use crate::ecosystems::results::{
    BrokenUnit, Collector, Reason, Selection, TestResult, TestResults,
};
use crate::ecosystems::tree::{Tree, split};
use base::text::pattern;

const BUILD_FILES: &[&str] = &[
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "settings.gradle",
    "settings.gradle.kts",
];
const EXTENSIONS: &[&str] = &["java", "kt", "groovy", "scala"];

static COMPILE_ERROR: LazyLock<Regex> = pattern!(
    r"(?mx) ^(?:\[ERROR\]\ |e:\ (?:file://)?)? (/[^:\n]+\.(?:java|kt)):
      (?:\[\d+,\d+\]|\d+:\ error:|\d+:\d+)\ (.*)"
);

/// javac gives the name that it cannot find some lines after the error.
static MISSING_SYMBOL: LazyLock<Regex> = pattern!(r"symbol: .*");

pub fn is_used(tree: &Tree) -> bool {
    tree.files
        .iter()
        .any(|file| BUILD_FILES.contains(&split(file).1))
}

pub fn parse(report: &str, tree: &Tree) -> Result<TestResults, Reason> {
    let mut collector = Collector::default();
    let mut files = HashMap::new();
    for case in junit::cases(report)? {
        let file = files
            .entry(case.class.clone())
            .or_insert_with(|| file_of(&case.class, tree));
        let test = TestResult {
            outcome: case.outcome,
            file: file.clone(),
            message: case.message,
        };
        let name = case.name.trim_end_matches("()");
        collector.add(&format!("{}::{name}", case.class), test);
    }
    Ok(collector.results)
}

/// What the build's own output adds to the reports: compile errors, and tests that never ran.
pub fn read_output(output: &str, tree: &Tree) -> Option<TestResults> {
    let mut results = TestResults::default();
    if output.contains("COMPILATION ERROR") || output.contains("> Compilation ") {
        let error = COMPILE_ERROR.captures(output)?;
        let file = tree.relative(&error[1]);
        let mut message = error[2].trim_end().to_owned();
        if message == "cannot find symbol"
            && let Some(symbol) = MISSING_SYMBOL.find_at(output, error.get_match().end())
        {
            message = format!("{message}; {}", symbol.as_str().trim_end());
        }
        results.broken.push(BrokenUnit {
            name: file.clone().unwrap_or_else(|| error[1].to_owned()),
            file,
            message,
            does_not_compile: true,
        });
    }
    let skipped_module = |line: &str| line.starts_with("[INFO] ") && line.ends_with(". SKIPPED");
    results.stopped_early = !results.broken.is_empty()
        || output.lines().any(skipped_module)
        || output.contains("The forked VM terminated")
        || output.contains("Process 'Gradle Test Executor");
    let found_no_tests = ["No tests to run.", "Tests are skipped.", ":test NO-SOURCE"];
    if results.stopped_early || found_no_tests.iter().any(|words| output.contains(words)) {
        return Some(results);
    }
    None
}

fn file_of(class: &str, tree: &Tree) -> Option<String> {
    let path = class.split('$').next()?.replace('.', "/");
    let mut extensions = EXTENSIONS.iter();
    extensions.find_map(|extension| tree.find(&format!("{path}.{extension}")))
}

/// The simple names of the selected classes, with commas between. It notes the ids that it placed.
pub fn narrow<'s>(selection: &'s Selection, tree: &Tree, placed: &mut BTreeSet<&'s str>) -> String {
    let mut files = selection.files.clone();
    for id in &selection.ids {
        if let Some(file) = id
            .split_once("::")
            .and_then(|(class, _)| file_of(class, tree))
        {
            files.push(file);
            placed.insert(id);
        }
    }
    let mut classes = BTreeSet::new();
    for file in &files {
        let Some((class, extension)) = split(file).1.rsplit_once('.') else {
            continue;
        };
        if !EXTENSIONS.contains(&extension) {
            continue;
        }
        // Only Java ties a class's name to its file's.
        if extension != "java" || !class.chars().all(|c| c.is_alphanumeric() || c == '_') {
            return String::new();
        }
        classes.insert(class);
    }
    Vec::from_iter(classes).join(",")
}
