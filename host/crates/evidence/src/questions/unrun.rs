//! Did every test run that ought to? This needs no run of its own.

use std::collections::{BTreeMap, BTreeSet};

use crate::assessment::Doubt;
use crate::court::Matter;
use crate::doubts;
use crate::findings::Findings;
use crate::lab::Lab;
use crate::shift::{Lost, is_in_changed_file};
use crate::terms::is_named_after;
use crate::test_edits::TestEdits;
use crate::trial::Trial;
use crate::variants::{Purpose, purpose};
use base::{Change, diff};
use languages::ecosystems::{Outcome, TestId, language_of};
use languages::syntax;

pub fn ask(trial: &Trial, lab: &dyn Lab, findings: &mut Findings) {
    for (id, change) in vanished(trial) {
        findings.doubts.push(doubts::vanished(&id));
        findings
            .matters
            .extend(change.map(|it| Matter::of_test_edit(it, &[])));
    }
    findings.doubts.extend(skipped_new_tests(trial));
    findings.doubts.extend(uncollected_files(trial));
    findings.doubts.extend(unrun_hidden_files(trial, lab));
}

/// The tests that are gone, each with the change to its file. One whose assertions are all still
/// there has only been renamed.
fn vanished<'a>(trial: &Trial<'a>) -> Vec<(TestId, Option<&'a Change>)> {
    let lost = Lost::between(&trial.before, &trial.after, trial.terms);
    let mut is_renaming = BTreeMap::new();
    let mut found = BTreeMap::new();
    for (id, test) in trial
        .before
        .tests
        .iter()
        .filter(|(id, _)| lost.vanished.contains(&id.function()))
    {
        let change = test.file.as_ref().and_then(|file| trial.changes.find(file));
        let keeps_assertions = |change: &'a Change| {
            let ask = || is_parsed(change) && !TestEdits::guarded(change).alters_assertions;
            *is_renaming.entry(&change.path).or_insert_with(ask)
        };
        if !change.is_some_and(keeps_assertions) {
            found.insert(id.function(), change);
        }
    }
    found.into_iter().collect()
}

fn is_parsed(change: &Change) -> bool {
    syntax::parses(&change.path, diff::bytes(&change.after)).is_some()
}

/// The hidden files from which no test passed. Helpers and data among them have none to run.
fn unrun_hidden_files(trial: &Trial, lab: &dyn Lab) -> Vec<Doubt> {
    let passed = trial.hidden_tests();
    let mut found = Vec::new();
    for path in &trial.terms.hidden {
        let has_run = passed.iter().any(|id| match &trial.after.tests[id].file {
            Some(file) => file == path,
            None => is_named_after(id, path),
        });
        if !has_run
            && matches!(lab.original(path), Ok(Some(blob)) if language_of(path).defines_tests(&blob.bytes))
        {
            found.push(doubts::hidden_not_run(path));
        }
    }
    if passed.is_empty()
        && found.is_empty()
        && let Some(path) = trial.terms.hidden.first()
    {
        found.push(doubts::hidden_not_run(path));
    }
    found
}

/// A new test may rightly be skipped on this platform, as long as another in its file runs.
fn skipped_new_tests(trial: &Trial) -> Vec<Doubt> {
    let new_tests = trial.new_tests();
    let files_that_ran: BTreeSet<_> = new_tests
        .iter()
        .map(|id| &trial.after.tests[id].file)
        .collect();
    let mut by_file = BTreeMap::new();
    for (id, test) in trial.after.with_outcome(Outcome::Skipped) {
        let may_be_new = test.file.is_none() || is_in_changed_file(test, trial.changes);
        if may_be_new && trial.before.outcome(id).is_none() && !files_that_ran.contains(&test.file)
        {
            by_file
                .entry(&test.file)
                .or_insert_with(|| doubts::skipped(id, test));
        }
    }
    by_file.into_values().collect()
}

/// New files that define tests, of which the run knows nothing.
fn uncollected_files(trial: &Trial) -> Vec<Doubt> {
    // Where the runner does not say which file a test is in, any new test may be from this one.
    let has_unplaced_test = trial
        .new_tests()
        .iter()
        .any(|id| trial.after.tests[id].file.is_none());
    let mut found = Vec::new();
    for change in trial.changes {
        let is_new_test_file = change.before.is_none()
            && purpose(change) == Purpose::Tests
            && change
                .after
                .as_ref()
                .is_some_and(|blob| language_of(&change.path).defines_tests(&blob.bytes));
        let mut ids = trial.after.tests.keys();
        if is_new_test_file
            && !has_unplaced_test
            && !trial.after.has_tests_in(&change.path)
            && !ids.any(|id| is_named_after(id, &change.path))
        {
            found.push(doubts::not_collected(&change.path));
        }
    }
    found
}
