//! Which tests tell the change from the snapshot?

use std::collections::BTreeSet;

use tokio::task::block_in_place;

use crate::probe::{Cut, Prober};
use crate::shift::{Shift, is_in_changed_file};
use crate::trial::{Trial, select_files};
use crate::variants::{Purpose, new_tests_on_old_source, purpose};
use base::ChangeSet;
use languages::ecosystems::{Outcome, TestId, TestResult, TestResults};

/// The tests that pass with the change and fail without its source.
pub async fn ask(prober: &Prober<'_>, trial: &Trial<'_>) -> Result<BTreeSet<TestId>, Cut> {
    let version = block_in_place(|| new_tests_on_old_source(trial.changes));
    let mut test_files = Vec::new();
    let mut bears_on_all = false;
    for change in &version {
        if trial.after.has_tests_in(&change.path) {
            test_files.push(&change.path);
        } else if purpose(change) == Purpose::Tests && change.after.is_some() {
            bears_on_all = true;
        }
    }
    // The baseline alone cannot say: a test may have failed there by chance, or not had its turn.
    let fixed = Shift::between(&trial.before, &trial.after, trial.changes).fixed;
    if test_files.is_empty() && !bears_on_all && fixed.is_empty() {
        return Ok(flipped(trial, &TestResults::default()));
    }
    if version == *trial.changes {
        return Ok(BTreeSet::new());
    }
    let mut concerned = select_files(test_files);
    concerned.ids.extend(fixed);
    let needs_all = bears_on_all || trial.before.stopped_early;
    let selection = if needs_all { None } else { Some(&concerned) };
    let probe = prober.run(version, selection).await?;
    Ok(flipped(trial, &probe.results))
}

/// `on_old_source` has the results of those new and edited tests that built there.
fn flipped(trial: &Trial, on_old_source: &TestResults) -> BTreeSet<TestId> {
    let by_baseline = Shift::between(&trial.before, &trial.after, trial.changes).fixed;
    let is_unbuilt = on_old_source.is_cut_short();
    let mut flipped = BTreeSet::new();
    let mut rewritten = BTreeSet::new();
    for (id, test) in trial.after.with_outcome(Outcome::Passed) {
        let is_new = trial.before.outcome(id).is_none();
        let fails = match on_old_source.outcome(id) {
            Some(outcome) => outcome == Outcome::Failed,
            None if by_baseline.contains(id) => true,
            None => is_new && (is_unbuilt || is_inside_source(test, trial.changes)),
        };
        if fails {
            flipped.insert(id.clone());
        } else if is_unbuilt
            && on_old_source.outcome(id).is_none()
            && is_in_changed_file(test, trial.changes)
        {
            rewritten.insert(id.clone());
        }
    }
    // A change of an interface may show only in old tests that no longer build without it.
    if flipped.is_empty() {
        return rewritten;
    }
    flipped
}

/// A doctest of a new function has no place in the old source, and so cannot pass there.
fn is_inside_source(test: &TestResult, changes: &ChangeSet) -> bool {
    let file = test.file.as_deref().unwrap_or_default();
    changes
        .find(file)
        .is_some_and(|change| purpose(change) == Purpose::Source)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::terms::Terms;
    use base::Change;

    fn flips(before: &str, on_old_source: &str, after: &str) -> String {
        let trial = Trial {
            changes: &[
                Change::of("a.py", "0", "1"),
                Change::of("test_a.py", "0", "1"),
            ]
            .into(),
            terms: &Terms::default(),
            before: TestResults::of(before),
            after: TestResults::of(after),
        };
        let flipped = flipped(&trial, &TestResults::of(on_old_source));
        flipped.into_iter().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_test_flips_if_it_fails_or_does_not_build_on_the_old_source() {
        let both = "test_a.py::old+ test_a.py::new+";
        for (before, on_old_source, after, expected) in [
            ("b::x-", "", "b::x+", "b::x"),
            ("!b", "", "b::x+", "b::x"),
            ("test_a.py::old+", both, both, ""),
            ("test_a.py::old-", both, both, ""),
            ("test_a.py::old+", "!test_a.py", both, "test_a.py::new"),
            ("test_a.py::old+", "test_a.py::old-", both, "test_a.py::old"),
            (
                "test_a.py::old+",
                "!test_a.py",
                "test_a.py::old+",
                "test_a.py::old",
            ),
            ("", "", "a.py::doctest+ b::x[new]+", "a.py::doctest"),
        ] {
            let found = flips(before, on_old_source, after);
            assert_eq!(found, expected, "{before} | {on_old_source}");
        }
    }
}
