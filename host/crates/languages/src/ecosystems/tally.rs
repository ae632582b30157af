//! Reads from a known test runner's output how many tests really ran.

use serde::{Deserialize, Serialize};

use super::all::runners;
use super::results::{Outcome, TestResults};
use super::runner::RunnerOutput;
use super::summary::{Counts, Summary};
use base::text;

const FAILURES_NAMED: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// The tests that passed or failed.
    pub ran: u64,
    pub failed: u64,
    pub skipped: u64,
    /// Tests could not be collected or built.
    pub broken: bool,
    /// The runner said that it found no test.
    pub none_found: bool,
    /// The first failures by name, then the line that says the most.
    pub gist: Vec<String>,
}

impl Tally {
    /// The sum over all suites in `output`, or `None` if it is from no known runner.
    pub fn read(output: &str) -> Option<Self> {
        let lines: Vec<&str> = output.lines().map(str::trim_end).collect();
        let summaries = summaries_in(&lines);
        // Of equals, `max_by_key` gives the last, so the first is found from the end.
        let main = summaries
            .iter()
            .rev()
            .max_by_key(|summary| (summary.counts.failed > 0, summary.counts.ran))?;
        let ran = total(&summaries, |counts| counts.ran);

        let mut main_line = lines[main.line_index].trim_matches([' ', '=']).to_owned();
        if ran > main.counts.ran.unsigned_abs() {
            main_line += &format!(" ({ran} tests in all)");
        }
        let mut gist: Vec<String> = lines
            .iter()
            .filter(|line| outputs().any(|output| output.failure_lines.is_match(line)))
            .take(FAILURES_NAMED)
            .map(|line| text::head(line.trim(), 120))
            .collect();
        gist.push(main_line);

        Some(Self {
            ran,
            failed: total(&summaries, |counts| counts.failed),
            skipped: total(&summaries, |counts| counts.skipped),
            broken: summaries.iter().any(|summary| summary.counts.broken)
                || lines
                    .iter()
                    .any(|line| outputs().any(|output| output.load_failure_lines.is_match(line))),
            none_found: main.counts.none_found,
            gist,
        })
    }

    /// Takes the counts from the result of each test. A failure that only the output shows stays.
    pub fn recount(&mut self, results: &TestResults) {
        let count = |outcome| results.with_outcome(outcome).count() as u64;
        let passed = count(Outcome::Passed);
        let failed = count(Outcome::Failed);
        self.ran = passed + failed;
        self.failed = self.failed.max(failed);
        self.skipped = count(Outcome::Skipped);
        self.broken |= !results.broken.is_empty();
        if self.gist.is_empty() {
            for (id, _) in results.with_outcome(Outcome::Failed).take(FAILURES_NAMED) {
                self.gist.push(format!("failed: {}", text::head(id, 120)));
            }
            for unit in results.broken.iter().take(FAILURES_NAMED) {
                let cause = format!(
                    "did not load: {}: {}",
                    unit.name,
                    text::one_line(&unit.message)
                );
                self.gist.push(text::head(&cause, 240));
            }
            let skipped = self.skipped;
            let counts = format!("{passed} passed, {failed} failed, {skipped} skipped");
            self.gist.push(counts);
        }
    }
}

/// Whether a line of output says that a test runner is not installed.
pub fn says_runner_is_missing(line: &str) -> bool {
    outputs().any(|output| output.missing_runner_lines.is_match(line))
}

/// Whether some runner exits with this code when it finds no test.
pub fn means_no_tests(exit_code: i32) -> bool {
    outputs().any(|output| output.no_tests_exit_code == Some(exit_code))
}

fn outputs() -> impl Iterator<Item = &'static RunnerOutput> {
    runners().filter_map(|runner| runner.output.as_ref())
}

/// The summaries in the order of the output. A line that two runners can read counts once.
fn summaries_in(lines: &[&str]) -> Vec<Summary> {
    let mut summaries: Vec<Summary> = outputs()
        .flat_map(|output| (output.summaries)(lines))
        .collect();
    summaries.sort_by_key(|summary| summary.line_index);
    summaries.dedup_by_key(|summary| summary.line_index);
    summaries
}

fn total(summaries: &[Summary], part: fn(&Counts) -> i64) -> u64 {
    let sum: i64 = summaries.iter().map(|summary| part(&summary.counts)).sum();
    u64::try_from(sum).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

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
                "test result: ok. 4 passed; 0 failed; 1 ignored; 0 measured\n\
                 test result: ok. 0 passed; 0 failed; 0 ignored",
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
        let cargo = "test result: ok. 9 passed; 0 failed\n\
                     test adds ... FAILED\n\
                     test result: FAILED. 1 passed; 1 failed\n\
                     error: rerun";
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

    proptest! {
        #![proptest_config(base::testing::seeded())]

        #[test]
        fn the_suites_of_different_runners_add_up(
            suites in prop::collection::vec((0..4_usize, 0..999_u64, 0..999_u64), 1..6),
            noise in "[a-z ]{0,20}",
        ) {
            let mut output = String::new();
            for (runner, passed, failed) in &suites {
                let ran = passed + failed;
                let summaries = [
                    format!("{failed} failed, {passed} passed in 0.1s"),
                    format!("Ran {ran} tests in 0.1s\n\nFAILED (failures={failed})"),
                    format!("test result: FAILED. {passed} passed; {failed} failed"),
                    format!("# pass {passed}\n# fail {failed}"),
                ];
                output += &format!("{noise}\n{}\n", summaries[*runner]);
            }
            let tally = Tally::read(&output).unwrap();
            let passed: u64 = suites.iter().map(|suite| suite.1).sum();
            let failed: u64 = suites.iter().map(|suite| suite.2).sum();
            prop_assert_eq!((tally.ran, tally.failed), (passed + failed, failed));
        }
    }
}
