//! How the results of tests differ between two runs.

use std::collections::{BTreeSet, HashSet};

use crate::facts::Failure;
use crate::terms::Terms;
use base::ChangeSet;
use languages::ecosystems::{Outcome, TestId, TestResult, TestResults};

/// The ids of the tests whose result matters, as far as the baseline can tell.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shift {
    pub fixed: BTreeSet<TestId>,
    /// These include new tests that fail.
    pub broken: BTreeSet<TestId>,
    pub still_failing: BTreeSet<TestId>,
}

impl Shift {
    pub fn between(before: &TestResults, after: &TestResults, changes: &ChangeSet) -> Self {
        let mut shift = Self::default();
        for (id, test) in &after.tests {
            let was_failing = match before.outcome(id) {
                Some(outcome) => outcome == Outcome::Failed,
                None => before.is_cut_short() && !is_in_changed_file(test, changes),
            };
            let group = match (test.outcome, was_failing) {
                (Outcome::Passed, true) => &mut shift.fixed,
                (Outcome::Failed, true) => &mut shift.still_failing,
                (Outcome::Failed, false) => &mut shift.broken,
                _ => continue,
            };
            group.insert(id.clone());
        }
        if after.is_cut_short() {
            for (id, _) in before.with_outcome(Outcome::Passed) {
                if after.outcome(id).is_none() {
                    shift.broken.insert(id.clone());
                }
            }
        }
        shift
    }
}

pub fn is_in_changed_file(test: &TestResult, changes: &ChangeSet) -> bool {
    let file = test.file.as_ref();
    file.is_some_and(|file| changes.has(file))
}

/// The tests that ran before and do not now, other than those that the task may change.
#[derive(Debug, Default, PartialEq)]
pub struct Lost {
    pub skipped: BTreeSet<TestId>,
    /// Parameters come and go with the data that they are made from, so these have none.
    pub vanished: BTreeSet<TestId>,
}

impl Lost {
    pub fn between(before: &TestResults, after: &TestResults, terms: &Terms) -> Self {
        let present: HashSet<TestId> = after.tests.keys().map(TestId::function).collect();
        let mut lost = Self::default();
        for (id, test) in &before.tests {
            if test.outcome == Outcome::Skipped || terms.may_change_test(test) {
                continue;
            }
            let name = id.function();
            if after.outcome(id) == Some(Outcome::Skipped) {
                lost.skipped.insert(name);
            } else if !present.contains(&name) {
                lost.vanished.insert(name);
            }
        }
        lost
    }
}

/// What fails in `run`, in a test or outside of one, and does not in `usual`.
pub fn new_failures(run: &TestResults, usual: &TestResults) -> Vec<Failure> {
    let mut failures = Vec::new();
    for (id, test) in run.with_outcome(Outcome::Failed) {
        if usual.outcome(id) != Some(Outcome::Failed) {
            failures.push(Failure::of(id, test));
        }
    }
    for unit in &run.broken {
        if !usual.is_broken(&unit.name) {
            failures.push(Failure::of_unit(unit));
        }
    }
    failures
}

#[cfg(test)]
mod tests {
    use super::*;
    use base::Change;

    fn names(ids: &BTreeSet<TestId>) -> String {
        ids.iter().cloned().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn each_test_goes_by_its_two_results() {
        let changes = ChangeSet::from([Change::of("new", "-", "tests")]);
        for (before, after, expected) in [
            ("t::a- t::b+ t::c-", "t::a+ t::b- t::c-", "t::a|t::b|t::c"),
            ("t::a+", "t::a+ new::b+ new::c-", "|new::c|"),
            ("!t", "t::a+ t::b- new::c+", "t::a||t::b"),
            ("t::a+ u::b+", "!t u::b+", "|t::a|"),
            ("t::a~ t::b-", "t::a+ t::b~", "||"),
        ] {
            let shift = Shift::between(&TestResults::of(before), &TestResults::of(after), &changes);
            let found = [shift.fixed, shift.broken, shift.still_failing].map(|ids| names(&ids));
            assert_eq!(found.join("|"), expected, "{before} then {after}");
        }
    }

    #[test]
    fn a_test_is_lost_when_it_is_skipped_or_its_function_is_gone() {
        let before = TestResults::of("t::a+ t::b- t::c[1]+ t::d[1]+ t::e~");
        let after = TestResults::of("t::a~ t::c[2]+");
        let lost = Lost::between(&before, &after, &Terms::default());
        assert_eq!(names(&lost.skipped), "t::a");
        assert_eq!(names(&lost.vanished), "t::b t::d");
    }
}
