//! Bun's own test runner.

use crate::ecosystems::junit;
use crate::ecosystems::lists::{Patterns, patterns};
use crate::ecosystems::results::{BrokenUnit, Collector, Reason, TestResult, TestResults};
use crate::ecosystems::runner::{
    Hooks, Invocation, OwnReports, ReportFile, Runner, RunnerSettings, Takes, hooks,
};
use crate::ecosystems::tree::{Tree, join};

pub static RUNNER: Runner = Runner {
    is_started_by: |program, arguments| program == "bun" && arguments.first() == Some(&"test"),
    invocations: &[Invocation::new(
        "bun test",
        Takes::Filters,
        &["-t", "--test-name-pattern"],
    )],
    value_options: &["--preload", "--timeout", "--env-file"],
    test_folders: patterns![],
    settings: Some(RunnerSettings {
        files: patterns![],
        part_of: |name, content| {
            let file: toml::Table = content.parse().ok().filter(|_| name == "bunfig.toml")?;
            Some(file.get("test")?.to_string())
        },
    }),
    hooks: Hooks {
        files: hooks!["bun-first.sh", "bun-reach.cjs", "bun.sh"],
        shims: &["bun"],
        prepare: None,
    },
    own_reports: Some(OwnReports {
        extension: "bun",
        read,
        is_one_for_each_start: true,
        read_output: None,
    }),
    narrow: None,
    output: None,
};

static UNPARSED: Patterns =
    patterns![r"^error: (Unexpected |Expected .* but found |Unterminated )"];

/// The report has the folder that Bun ran in, and then what it printed.
fn read(report: &ReportFile, tree: &Tree) -> Result<TestResults, Reason> {
    let (folder, printed) = report.text.split_once('\n').unwrap_or_default();
    let folder = tree.relative(folder).unwrap_or_default();
    let in_project = |file: &str| join(&folder, file).filter(|path| tree.files.contains(path));
    let mut collector = Collector::default();
    collector.results.broken = unhandled_errors(&console::strip_ansi_codes(printed), &in_project);
    let Some(xml) = report.beside("xml") else {
        collector.results.stopped_early = collector.results.broken.is_empty();
        return Ok(collector.results);
    };
    collector.results.stopped_early = printed.contains("Bailed out after");
    for case in junit::cases(&*xml)? {
        if case.name == "(unhandled error)" {
            continue;
        }
        let file = in_project(&case.file);
        // The class lists the suites from the inside out. Older versions escape it twice.
        let class = case.class.replace("&gt;", ">");
        let mut titles: Vec<&str> = class.rsplit(" > ").filter(|it| *it != case.file).collect();
        titles.push(&case.name);
        let id = format!(
            "{}::{}",
            file.as_ref().unwrap_or(&case.file),
            titles.join(" > ")
        );
        let test = TestResult {
            outcome: case.outcome,
            file,
            message: case.message,
        };
        collector.add(&tree.without_roots(&id), test);
    }
    Ok(collector.results)
}

/// Each is laid at the file whose name was last printed as a heading.
fn unhandled_errors(printed: &str, in_project: &dyn Fn(&str) -> Option<String>) -> Vec<BrokenUnit> {
    let mut broken = Vec::new();
    let (mut file, mut is_awaited) = (None, false);
    for line in printed.lines() {
        let heading = line.trim_start_matches("::group::").strip_suffix(':');
        if let Some(named) = heading.and_then(in_project) {
            file = Some(named);
        } else if line == "# Unhandled error between tests" {
            is_awaited = true;
        } else if is_awaited && line.split(':').next().is_some_and(is_kind_of_error) {
            is_awaited = false;
            broken.push(BrokenUnit {
                name: file.clone().unwrap_or_else(|| "bun test".to_owned()),
                file: file.clone(),
                message: line.to_owned(),
                does_not_compile: UNPARSED.is_match(line),
            });
        }
    }
    broken
}

fn is_kind_of_error(word: &str) -> bool {
    !word.contains(' ') && word.to_lowercase().ends_with("error")
}
