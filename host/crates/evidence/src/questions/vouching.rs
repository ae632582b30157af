//! Which of the changed lines do independent tests vouch for, and which does no test even run?

use std::collections::BTreeSet;

use futures::future::{join, join3};

use super::mutants::{self, Version};
use crate::accounts::{Ledger, Proof, StepPlace};
use crate::probe::{Cut, Prober};
use crate::shift::is_in_changed_file;
use crate::trial::Trial;
use crate::variants::Variant;
use base::ChangeSet;
use languages::ecosystems::{Outcome, TestId, TestResults};

/// Each of these takes runs of its own.
const MOST_VARIANTS: usize = 16;
/// More may not fit a command line.
const MOST_TESTS: usize = 1000;

/// Independent tests, all of which pass.
pub struct Vouchers {
    /// The version that has them, and its results.
    pub changes: ChangeSet,
    pub results: TestResults,
    pub tests: BTreeSet<TestId>,
    /// Those of them that are about the task.
    pub telling: BTreeSet<TestId>,
}

/// Adds what the `vouchers` show to the `proof`.
pub async fn ask(
    prober: &Prober<'_>,
    ledger: &Ledger,
    vouchers: &Vouchers,
    proof: &mut Proof,
) -> Result<(), Cut> {
    prober.report("Watching what the independent tests run");
    let version = Version {
        changes: &vouchers.changes,
        usual: &vouchers.results,
    };
    let (tests, steps) = (&vouchers.tests, ledger.steps());
    let (can_fail, run, slips) = join3(
        mutants::can_fail(prober, version, vouchers.telling.clone()),
        mutants::steps_run(prober, version, &steps, tests),
        mutants::noticed(prober, version, &proof.slips, tests),
    )
    .await;
    proof.has_independent_tests = can_fail?;
    // Whatever cuts the rest short only leaves more to read.
    proof.run = run.ok().flatten();
    drop_caught(&mut proof.slips, slips);
    if proof.has_independent_tests {
        let mut wanted = ledger.wanted_variants(proof);
        wanted.truncate(MOST_VARIANTS);
        let variants: Vec<Variant> = wanted
            .iter()
            .map(|it| ledger.variants[*it].clone())
            .collect();
        if let Ok(noticed) = mutants::noticed(prober, version, &variants, tests).await {
            proof
                .noticed
                .extend(noticed.into_iter().map(|index| wanted[index]));
        }
    }
    Ok(())
}

/// Tries what is still open on the tests that came with the change, and on those beside them.
pub async fn ask_own_tests(
    prober: &Prober<'_>,
    trial: &Trial<'_>,
    ledger: &Ledger,
    fixed: &BTreeSet<TestId>,
    proof: &mut Proof,
) {
    let tried = fixed | &trial.new_tests();
    let mut tests = tried.clone();
    let passing = trial.after.with_outcome(Outcome::Passed);
    let beside = passing.filter(|(_, test)| is_in_changed_file(test, trial.changes));
    tests.extend(beside.map(|(id, _)| id.clone()).take(MOST_TESTS));
    if tests.is_empty() {
        return;
    }
    let steps: BTreeSet<StepPlace> = match &proof.run {
        Some(run) => &ledger.steps() - run,
        None => ledger.steps(),
    };
    let untried = &tests - &tried;
    prober.point_back();
    let version = Version {
        changes: trial.changes,
        usual: &trial.after,
    };
    let (run, slips) = join(
        mutants::steps_run(prober, version, &steps, &tests),
        mutants::noticed(prober, version, &proof.slips, &untried),
    )
    .await;
    if let Ok(Some(run)) = run {
        proof.never_run = &steps - &run;
    }
    drop_caught(&mut proof.slips, slips);
}

fn drop_caught(slips: &mut Vec<Variant>, caught: Result<Vec<usize>, Cut>) {
    for index in caught.unwrap_or_default().into_iter().rev() {
        slips.remove(index);
    }
}
