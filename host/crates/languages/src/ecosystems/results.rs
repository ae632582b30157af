//! The result of each test in a run, whichever runner gave it.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::test_id::TestId;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestResults {
    pub tests: BTreeMap<TestId, TestResult>,
    /// What failed outside of any test. Its tests may be missing above.
    pub broken: Vec<BrokenUnit>,
    /// Whether a runner ended before each test outside of the broken units had its turn.
    pub stopped_early: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    pub outcome: Outcome,
    /// Relative to the project's root.
    pub file: Option<String>,
    /// Why it failed or was skipped, on one line.
    pub message: String,
}

/// Of two outcomes for one test, the greater counts. An expected failure is a skip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Skipped,
    Passed,
    Failed,
}

/// A file, package or crate that failed to load, build, set up or shut down.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BrokenUnit {
    pub name: String,
    /// The test file that did not load, or else the file of the first error.
    pub file: Option<String>,
    pub message: String,
    /// Whether it was a compile or syntax error, as against one at run time.
    pub does_not_compile: bool,
}

/// The tests to run: all in `files`, and those with these `ids`. More than that may run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    /// Relative to the project's root. A file that holds no tests selects nothing.
    pub files: Vec<String>,
    pub ids: Vec<TestId>,
}

/// Why a run has no results, as a clause for the user to read.
pub type Reason = String;

impl TestResults {
    pub fn outcome(&self, id: &str) -> Option<Outcome> {
        Some(self.tests.get(id)?.outcome)
    }

    pub fn with_outcome(&self, outcome: Outcome) -> impl Iterator<Item = (&TestId, &TestResult)> {
        let tests = self.tests.iter();
        tests.filter(move |(_, test)| test.outcome == outcome)
    }

    pub fn has_tests_in(&self, file: &str) -> bool {
        let mut tests = self.tests.values();
        tests.any(|test| test.file.as_deref() == Some(file))
    }

    pub fn is_broken(&self, unit: &str) -> bool {
        self.broken.iter().any(|broken| broken.name == unit)
    }

    /// Whether a test may be missing because it did not get its turn.
    pub fn is_cut_short(&self) -> bool {
        self.stopped_early || !self.broken.is_empty()
    }

    /// Reads words such as `file::test+`, with `+` for a pass, `-` for a failure and `~` for a skip.
    /// `!file` does not load, and `!!file` does not compile.
    #[cfg(any(test, feature = "testing"))]
    pub fn of(words: &str) -> Self {
        let mut results = Self::default();
        for word in words.split_whitespace() {
            let name = word.trim_start_matches('!');
            if name != word {
                results.broken.push(BrokenUnit {
                    name: name.to_owned(),
                    file: Some(name.to_owned()),
                    message: String::new(),
                    does_not_compile: word.starts_with("!!"),
                });
                continue;
            }
            let (id, sign) = word.split_at(word.len() - 1);
            let test = TestResult {
                outcome: match sign {
                    "+" => Outcome::Passed,
                    "-" => Outcome::Failed,
                    _ => Outcome::Skipped,
                },
                file: id.split_once("::").map(|(file, _)| file.to_owned()),
                message: String::new(),
            };
            results.tests.insert(id.into(), test);
        }
        results
    }

    /// Adds what another runner, or another start of the same one, found in the same command.
    pub fn merge(&mut self, other: Self) {
        for (id, test) in other.tests {
            match self.tests.entry(id) {
                Entry::Vacant(entry) => {
                    entry.insert(test);
                }
                Entry::Occupied(mut entry) if test.outcome > entry.get().outcome => {
                    entry.insert(test);
                }
                Entry::Occupied(_) => {}
            }
        }
        self.broken.extend(other.broken);
        self.stopped_early |= other.stopped_early;
    }
}

/// Collects the results of one start of a runner, and gives each test an id of its own.
#[derive(Default)]
pub(super) struct Collector {
    pub results: TestResults,
    repeats: HashMap<String, usize>,
}

impl Collector {
    pub fn add(&mut self, id: &str, test: TestResult) {
        let id = id.replace(char::is_control, " ");
        let mut unique = id.clone();
        while self.results.tests.contains_key(unique.as_str()) {
            let count = self.repeats.entry(id.clone()).or_insert(1);
            *count += 1;
            unique = format!("{id} #{count}");
        }
        self.results.tests.insert(unique.into(), test);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn test(outcome: Outcome) -> TestResult {
        TestResult {
            outcome,
            file: None,
            message: String::new(),
        }
    }

    #[test]
    fn a_repeated_name_gets_a_number_that_is_free() {
        let mut collector = Collector::default();
        for id in ["a", "a #2", "a", "a"] {
            collector.add(id, test(Outcome::Passed));
        }
        let ids: Vec<&str> = collector.results.tests.keys().map(|id| &**id).collect();
        assert_eq!(ids, ["a", "a #2", "a #3", "a #4"]);
    }

    #[test]
    fn a_failure_in_any_start_of_a_runner_counts() {
        let mut all = TestResults::default();
        for outcome in [Outcome::Skipped, Outcome::Failed, Outcome::Passed] {
            let mut collector = Collector::default();
            collector.add("a", test(outcome));
            all.merge(collector.results);
        }
        assert_eq!(all.tests["a"].outcome, Outcome::Failed);
    }
}
