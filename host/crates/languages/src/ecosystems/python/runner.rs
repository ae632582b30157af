//! pytest and unittest.

use std::sync::LazyLock;

use regex::Regex;

use crate::ecosystems::lists::patterns;
use crate::ecosystems::runner::{
    Hooks, Invocation, Runner, RunnerOutput, RunnerSettings, Takes, hooks,
};
use crate::ecosystems::summary::{self, Counts, Summary, number};
use crate::ecosystems::tree::split;
use base::text::pattern;

pub static RUNNER: Runner = Runner {
    is_started_by,
    invocations: &[
        Invocation::new("pytest", Takes::Folders, &["-k", "-m"]),
        Invocation::new("py.test", Takes::Folders, &["-k", "-m"]),
        Invocation::new("unittest discover", Takes::Nothing, &["-k"]),
        Invocation::new("unittest -s", Takes::Nothing, &["-k"]),
        Invocation::new("unittest", Takes::Labels, &["-k"]),
        Invocation::new("manage.py test", Takes::Labels, &["-k", "--tag"]),
        Invocation::new("django-admin test", Takes::Labels, &["-k", "--tag"]),
        Invocation::new("runtests.py", Takes::Labels, &["-k", "--tag"]),
        Invocation::new("django test", Takes::Labels, &["-k", "--tag"]),
    ],
    value_options: &[
        "-c",
        "-m",
        "-p",
        "-r",
        "--confcutdir",
        "--cov",
        "--deselect",
        "--exclude-tag",
        "--ignore",
        "--ignore-glob",
        "--pythonpath",
        "--rootdir",
        "--settings",
        "--top-level-directory",
    ],
    test_folders: patterns![],
    settings: Some(RunnerSettings {
        files: patterns![
            r"(^|/)(\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|(site|user)customize\.py)$"
        ],
        part_of: runner_settings,
    }),
    hooks: Hooks {
        files: hooks![
            "glm_crew_pytest.py",
            "glm_crew_reach.py",
            "glm_crew_rounds.py",
            "glm_crew_session.py",
            "glm_crew_unittest.py",
            "glm_crew_wrappers.py",
            "sitecustomize.py",
            "python-preload.sh",
            "tox.sh"
        ],
        shims: &["poetry", "pytest", "python", "python3", "tox", "uv"],
        prepare: None,
    },
    own_reports: None,
    narrow: None,
    output: Some(RunnerOutput {
        summaries,
        failure_lines: patterns![r"^FAILED [^(]", r"^FAIL: ", r"^ERROR: \w+ \("],
        load_failure_lines: patterns![],
        missing_runner_lines: patterns![
            r"python.*: No module named ",
            r"^error: Failed to spawn:",
            r"^pyenv: version .* is not installed",
        ],
        no_tests_exit_code: Some(5),
    }),
};

fn is_started_by(program: &str, arguments: &[&str]) -> bool {
    match (program, arguments) {
        ("pytest" | "py.test" | "unittest" | "runtests.py", _) => true,
        ("manage.py" | "django-admin" | "django", ["test", ..]) => true,
        (_, [script, rest @ ..]) if program.starts_with("python") && script.ends_with(".py") => {
            is_started_by(split(script).1, rest)
        }
        _ => false,
    }
}

static PYTEST_SUMMARY: LazyLock<Regex> =
    pattern!(r"^=*\s*(\d+ [a-z]+( [a-z]+)?,? |no tests ran )+in [\d.]+s");
/// This is all that pytest prints with `-qq`, which a `-q` in the command and its settings make.
static PYTEST_PROGRESS: LazyLock<Regex> = pattern!(r"^([.sxXFE]+) +\[ *\d+%\]$");
static UNITTEST_RAN: LazyLock<Regex> = pattern!(r"^Ran (\d+) tests? in ");
static UNITTEST_END: LazyLock<Regex> = pattern!(r"^(OK|FAILED|NO TESTS RAN) \([a-z ]+=\d");

fn summaries(lines: &[&str]) -> Vec<Summary> {
    let has_pytest_summary = lines.iter().any(|line| PYTEST_SUMMARY.is_match(line));
    summary::find(lines, |line| {
        if PYTEST_SUMMARY.is_match(line) {
            return Some(Counts::from_words(line));
        }
        if let Some(found) = UNITTEST_RAN.captures(line) {
            return Some(Counts::new(number(&found[1]), 0, 0));
        }
        if UNITTEST_END.is_match(line) {
            return Some(count_unittest_end(line));
        }
        if !has_pytest_summary && let Some(found) = PYTEST_PROGRESS.captures(line) {
            return Some(count_progress(&found[1]));
        }
        None
    })
}

/// Reads a line such as `FAILED (failures=1, skipped=1)`.
fn count_unittest_end(line: &str) -> Counts {
    let mut counts = Counts::default();
    for part in line.split(['(', ',', ')']) {
        match part.trim().split_once('=') {
            Some(("failures" | "errors", count)) => counts.failed += number(count),
            Some(("skipped", count)) => counts.skipped += number(count),
            _ => {}
        }
    }
    // The line before this one has counted the skipped tests as having run.
    counts.ran = -counts.skipped;
    counts
}

fn count_progress(marks: &str) -> Counts {
    let passed = marks.matches(['.', 'X']).count() as i64;
    let failed = marks.matches('F').count() as i64;
    let skipped = marks.matches(['s', 'x']).count() as i64;
    Counts {
        broken: marks.contains('E'),
        ..Counts::new(passed, failed, skipped)
    }
}

fn runner_settings(name: &str, content: &str) -> Option<String> {
    match name {
        "pyproject.toml" => {
            let file: toml::Table = content.parse().ok()?;
            Some(file.get("tool")?.get("pytest")?.to_string())
        }
        "setup.cfg" => {
            let sections = content
                .split("\n[")
                .filter(|section| section.contains("tool:pytest]"));
            Some(sections.collect())
        }
        _ => None,
    }
}
