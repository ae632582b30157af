//! Spares a worker the wait for a slow suite, when one of the few tests that it has touched fails.

use std::time::Duration;

use parking_lot::Mutex;

use crate::Verdict;
use crate::brief::Progress;
use crate::facts::{CommandRuns, Evidence};
use crate::judgement::Judgement;
use crate::lab::{Lab, RunSpec, TestCommand};
use crate::terms::Terms;
use crate::variants::{Purpose, purpose};
use base::ChangeSet;
use base::error::Result;
use languages::ecosystems::{Outcome, Selection, TestId, TestResults};

/// Beside a quicker suite, another start of its runner would cost more than it saves.
const SLOW: Duration = Duration::from_secs(10);
/// Before anything has failed, a pass is likely, and so the suite has to be slower still.
const VERY_SLOW: Duration = Duration::from_secs(30);
const MOST_FAILURES: usize = 50;

#[derive(Default)]
pub struct Screening {
    /// The tests that failed in the latest whole run.
    failures: Mutex<Vec<TestId>>,
    /// The tests that were last reported from here.
    reported: Mutex<Vec<TestId>>,
}

impl Screening {
    pub fn note_failures(&self, evidence: &Evidence) {
        let results = evidence
            .results()
            .map(|(_, after)| after)
            .unwrap_or_default();
        let failed = results
            .with_outcome(Outcome::Failed)
            .map(|(id, _)| id.clone());
        *self.failures.lock() = failed.take(MOST_FAILURES).collect();
    }

    /// `runs` has its baseline. A pass says nothing, and so gives `None`.
    pub async fn run(
        &self,
        lab: &dyn Lab,
        runs: &CommandRuns,
        terms: &Terms,
        changes: &ChangeSet,
        progress: &Progress,
    ) -> Result<Option<Judgement>> {
        let failures = self.failures.lock().clone();
        let slow = if failures.is_empty() { VERY_SLOW } else { SLOW };
        let baseline = runs.before.as_ref().filter(|run| run.duration >= slow);
        // The output of a run with hidden tests is not for a worker.
        let is_open = terms.hidden.is_empty() && runs.report.is_none();
        let Some(Ok(before)) = baseline.filter(|_| is_open).map(|run| &run.results) else {
            return Ok(None);
        };
        let tests = changes
            .iter()
            .filter(|it| purpose(it) == Purpose::Tests && it.after.is_some());
        let selection = Selection {
            files: tests.map(|change| change.path.clone()).collect(),
            ids: failures,
        };
        if selection == Selection::default() {
            return Ok(None);
        }
        progress("Running the tests concerned".into());
        let test = TestCommand {
            selection: Some(selection),
            ..runs.test_command()
        };
        let spec = RunSpec {
            is_deciding: false,
            ..RunSpec::deciding(test, changes)
        };
        let run = lab.run(spec).await?;
        let failing = run
            .results
            .as_ref()
            .map(|now| own_failures(before, now, terms));
        let failing = failing.unwrap_or_default();
        // A test that fails here twice running may only need the company of the others.
        let is_news = std::mem::replace(&mut *self.reported.lock(), failing.clone()) != failing;
        let judgement = Judgement::of_run(Some(&run));
        let counts = is_news && !failing.is_empty() && judgement.verdict() == Verdict::Failed;
        Ok(counts.then_some(judgement))
    }
}

/// The tests and files that fail, less those whose failure is known.
fn own_failures(before: &TestResults, now: &TestResults, terms: &Terms) -> Vec<TestId> {
    let tests = now.with_outcome(Outcome::Failed).map(|(id, _)| id);
    let mut failures: Vec<TestId> = tests
        .filter(|id| !terms.known_failures.has_test(id))
        .cloned()
        .collect();
    let units = now
        .broken
        .iter()
        .filter(|unit| !before.is_broken(&unit.name));
    failures.extend(units.map(|unit| unit.name.as_str().into()));
    failures
}
