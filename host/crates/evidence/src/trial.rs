//! A change that has passed its commands, as the questions about it need it.

use std::collections::BTreeSet;

use crate::facts::Failure;
use crate::shift::is_in_changed_file;
use crate::terms::Terms;
use base::ChangeSet;
use languages::ecosystems::{Outcome, Selection, TestId, TestResults};

pub struct Trial<'a> {
    pub changes: &'a ChangeSet,
    pub terms: &'a Terms,
    /// The results on the snapshot.
    pub before: TestResults,
    /// The results with the change.
    pub after: TestResults,
}

impl Trial<'_> {
    /// The passing tests that the snapshot does not have.
    pub fn new_tests(&self) -> BTreeSet<TestId> {
        let mut ids = BTreeSet::new();
        for (id, test) in self.after.with_outcome(Outcome::Passed) {
            let may_be_new = test.file.is_none() || is_in_changed_file(test, self.changes);
            if may_be_new && self.before.outcome(id).is_none() {
                ids.insert(id.clone());
            }
        }
        ids
    }

    /// The tests that passed on the snapshot and fail now. Hidden ones are reported as such.
    pub fn regressions(&self) -> Vec<Failure> {
        let mut failures = Vec::new();
        for (id, test) in self.after.with_outcome(Outcome::Failed) {
            if self.before.outcome(id) == Some(Outcome::Passed) && !self.terms.is_hidden(id, test) {
                failures.push(Failure::of(id, test));
            }
        }
        failures
    }

    pub fn hidden_tests(&self) -> BTreeSet<TestId> {
        let mut ids = BTreeSet::new();
        for (id, test) in self.after.with_outcome(Outcome::Passed) {
            if self.terms.is_hidden(id, test) {
                ids.insert(id.clone());
            }
        }
        ids
    }
}

pub fn select_tests(ids: &BTreeSet<TestId>) -> Selection {
    Selection {
        files: Vec::new(),
        ids: ids.iter().cloned().collect(),
    }
}

pub fn select_files<'a>(paths: impl IntoIterator<Item = &'a String>) -> Selection {
    Selection {
        files: paths.into_iter().cloned().collect(),
        ids: Vec::new(),
    }
}
