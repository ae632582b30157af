//! Reads from a known test runner's output how many tests really ran.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::{self, pattern};

/// Lines that sum up a suite as counts followed by words: pytest, cargo, nextest, Jest, Vitest and Mocha.
static SUMMARY: LazyLock<Regex> = pattern!(
    r"(?x)
      ^=*\s*(\d+\ [a-z]+(\ [a-z]+)?,?\ |no\ tests\ ran\ )+in\ [\d.]+s
    | ^test\ result:\  | ^\s*Summary\ \[.*\ tests?\ run:
    | (^|\s)Tests:?\ +(\d+\ (passed|failed|skipped|todo|total)|no\ tests)
    | ^\s*\d+\ (passing\ \(|failing$|pending$)"
);
static COUNT: LazyLock<Regex> = pattern!(r"(\d+) ([a-z]+)");
static UNITTEST_RAN: LazyLock<Regex> = pattern!(r"^Ran (\d+) tests? in ");
static UNITTEST_END: LazyLock<Regex> = pattern!(r"^(OK|FAILED|NO TESTS RAN) \([a-z ]+=\d");
static NODE: LazyLock<Regex> = pattern!(r"^[#ℹ] (pass|fail|skipped|todo) (\d+)$");
/// Without `-v`, Go names packages and not tests, so a package that ran any counts as one.
static GO_PACKAGE: LazyLock<Regex> = pattern!(r"^(ok  |FAIL|\?   )\t\S+[\t ]");
static GO_TEST: LazyLock<Regex> = pattern!(r"^--- (PASS|FAIL|SKIP): ");
/// All that pytest prints with `-qq`, which one `-q` in the command and one in its settings make.
static PYTEST_PROGRESS: LazyLock<Regex> = pattern!(r"^([.sxXFE]+) +\[ *\d+%\]$");
static NONE_FOUND: LazyLock<Regex> = pattern!(r"^No test(s| files) found");
/// Lines that name a failed test.
static FAILURE: LazyLock<Regex> =
    pattern!(r"^(FAILED [^(]|FAIL: |ERROR: \w+ \(|\s*FAIL +\S|--- FAIL: |not ok |test .* FAILED$)");
const FAILURES_NAMED: usize = 3;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    /// Those that passed or failed.
    pub ran: u64,
    pub failed: u64,
    pub skipped: u64,
    /// Tests could not be collected or built.
    pub broken: bool,
    /// The first failures by name, then the line that says the most.
    pub gist: Vec<String>,
}

/// What one line adds to a tally.
#[derive(Default)]
struct Counts {
    ran: i64,
    failed: i64,
    skipped: i64,
    broken: bool,
}

impl Tally {
    /// The sum over all suites in `output`, or `None` if it is from no known runner.
    pub fn read(output: &str) -> Option<Self> {
        let lines = || output.lines().map(str::trim_end);
        let has_summary = lines().any(|line| SUMMARY.is_match(line));
        let names_go_tests = lines().any(|line| line.starts_with("=== RUN "));
        let counted: Vec<_> = lines()
            .filter_map(|line| Some((line, counts(line, has_summary, names_go_tests)?)))
            .collect();
        let (line, main) = counted
            .iter()
            .rev()
            .max_by_key(|(_, counts)| (counts.failed > 0, counts.ran))?;
        let sum = |part: fn(&Counts) -> i64| {
            counted
                .iter()
                .map(|(_, counts)| part(counts))
                .sum::<i64>()
                .max(0)
                .unsigned_abs()
        };
        let ran = sum(|counts| counts.ran);
        let in_all = if ran > main.ran.unsigned_abs() {
            format!(" ({ran} tests in all)")
        } else {
            String::new()
        };
        let failures = lines()
            .filter(|line| FAILURE.is_match(line))
            .take(FAILURES_NAMED);
        let summary = format!("{}{in_all}", line.trim_matches([' ', '=']));
        Some(Self {
            ran,
            failed: sum(|counts| counts.failed),
            skipped: sum(|counts| counts.skipped),
            // Vitest reports "no tests" when the files fail to load.
            broken: counted.iter().any(|(_, counts)| counts.broken)
                || output.contains("Failed Suites")
                || output.contains("failed to run"),
            gist: failures
                .map(|line| text::head(line.trim(), 120))
                .chain([summary])
                .collect(),
        })
    }

    pub fn says_none_found(&self) -> bool {
        self.gist.iter().any(|line| NONE_FOUND.is_match(line))
    }
}

fn counts(line: &str, has_summary: bool, names_go_tests: bool) -> Option<Counts> {
    let number = |digits: &str| digits.parse::<u32>().map_or(0, i64::from);
    let tests = |passed, failed, skipped| Counts {
        ran: passed + failed,
        failed,
        skipped,
        broken: false,
    };
    let of_one_kind = |kind: &str, count| match kind.to_lowercase().as_str() {
        "pass" => tests(count, 0, 0),
        "fail" => tests(0, count, 0),
        _ => tests(0, 0, count),
    };
    if SUMMARY.is_match(line) {
        let sum = |words: &[&str]| {
            COUNT
                .captures_iter(line)
                .filter(|found| words.contains(&&found[2]))
                .map(|found| number(&found[1]))
                .sum::<i64>()
        };
        let skipped = sum(&["skipped", "ignored", "pending", "todo", "xfailed"]);
        let counts = tests(
            sum(&["passed", "passing", "xpassed"]),
            sum(&["failed", "failing"]),
            skipped,
        );
        Some(Counts {
            broken: sum(&["error", "errors"]) > 0,
            ..counts
        })
    } else if let Some(found) = UNITTEST_RAN.captures(line) {
        Some(tests(number(&found[1]), 0, 0))
    } else if UNITTEST_END.is_match(line) {
        // The line before has counted them all as having run.
        let sum = |kinds: &[&str]| {
            let parts = line
                .split(['(', ',', ')'])
                .filter_map(|part| part.trim().split_once('='));
            parts
                .filter(|(kind, _)| kinds.contains(kind))
                .map(|(_, count)| number(count))
                .sum::<i64>()
        };
        let skipped = sum(&["skipped"]);
        Some(Counts {
            ran: -skipped,
            failed: sum(&["failures", "errors"]),
            skipped,
            broken: false,
        })
    } else if let Some(found) = NODE.captures(line) {
        Some(of_one_kind(&found[1], number(&found[2])))
    } else if let Some(found) = PYTEST_PROGRESS.captures(line).filter(|_| !has_summary) {
        let count = |marks: &[char]| found[1].matches(marks).count() as i64;
        Some(Counts {
            broken: count(&['E']) > 0,
            ..tests(count(&['.', 'X']), count(&['F']), count(&['s', 'x']))
        })
    } else if let Some(found) = GO_TEST.captures(line).filter(|_| names_go_tests) {
        Some(of_one_kind(&found[1], 1))
    } else if GO_PACKAGE.is_match(line) {
        let broken = line.ends_with(" failed]");
        let count = i64::from(!names_go_tests && !line.contains("[no test") && !broken);
        Some(Counts {
            broken,
            ..of_one_kind(
                if line.starts_with("FAIL") {
                    "fail"
                } else {
                    "pass"
                },
                count,
            )
        })
    } else {
        NONE_FOUND.is_match(line).then(Counts::default)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runner_is_counted() {
        for (output, expected) in [
            (
                "..F\n1 failed, 2 passed, 1 skipped in 0.31s",
                Some((3, 1, false)),
            ),
            (
                "====== 3 skipped, 1 warning in 61.20s (0:01:01) ======",
                Some((0, 3, false)),
            ),
            ("no tests ran in 0.01s", Some((0, 0, false))),
            ("ss                [100%]", Some((0, 2, false))),
            (
                "..s    [100%]\n2 passed, 1 skipped in 0.1s",
                Some((2, 1, false)),
            ),
            (
                "=== RUN   TestAdd\n--- SKIP: TestAdd (0.00s)\nPASS\nok  \tshop\t0.002s",
                Some((0, 1, false)),
            ),
            ("1 error in 0.05s", Some((0, 0, true))),
            (
                "Ran 2 tests in 0.000s\n\nOK (skipped=2)",
                Some((0, 2, false)),
            ),
            (
                "Ran 3 tests in 0.001s\n\nFAILED (failures=1, skipped=1)",
                Some((2, 1, false)),
            ),
            (
                "test result: ok. 4 passed; 0 failed; 1 ignored; 0 measured\ntest result: ok. 0 passed; 0 failed; 0 ignored",
                Some((4, 1, false)),
            ),
            (
                " Test Files  1 passed (1)\n      Tests  2 passed | 1 skipped (3)",
                Some((2, 1, false)),
            ),
            (
                "packages/a test:       Tests  2 passed (2)",
                Some((2, 0, false)),
            ),
            (
                "⎯ Failed Suites 1 ⎯\n      Tests  no tests",
                Some((0, 0, true)),
            ),
            (
                "Test Suites: 1 passed, 1 total\nTests:       1 failed, 4 passed, 5 total",
                Some((5, 0, false)),
            ),
            (
                "No test files found, exiting with code 0",
                Some((0, 0, false)),
            ),
            ("  3 passing (9ms)\n  1 pending", Some((3, 1, false))),
            (
                "# tests 2\n# pass 0\n# fail 0\n# skipped 2",
                Some((0, 2, false)),
            ),
            (
                "?   \tshop/cmd\t[no test files]\nok  \tshop/cart\t0.002s",
                Some((1, 0, false)),
            ),
            ("ok  \tshop\t0.002s [no tests to run]", Some((0, 0, false))),
            ("FAIL\tshop [build failed]", Some((0, 0, true))),
            ("built 3 pages in 1.2 s\nall good", None),
        ] {
            assert_eq!(
                Tally::read(output).map(|tally| (tally.ran, tally.skipped, tally.broken)),
                expected,
                "{output}"
            );
        }
    }

    #[test]
    fn the_gist_names_failures_and_the_total() {
        let cargo = "test result: ok. 9 passed; 0 failed\ntest adds ... FAILED\ntest result: FAILED. 1 passed; 1 failed\nerror: rerun";
        let tally = Tally::read(cargo).unwrap();
        assert_eq!(
            tally.gist,
            [
                "test adds ... FAILED",
                "test result: FAILED. 1 passed; 1 failed (11 tests in all)"
            ]
        );
        assert_eq!(tally.failed, 1);
    }
}
