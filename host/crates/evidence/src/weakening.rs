//! Finds changes to what judges the work: existing tests, and how they are run.
//!
//! Whether an edited test asks less cannot be decided, so any edit counts and only additions are
//! free. A wrong alarm costs the lead a look at the diff; a missed one costs the verdict its
//! meaning.

use std::borrow::Cow;

use crate::reasons::{Objection, Weakening};
use crate::test_edits::TestEdits;
use base::workspace::Blob;
use base::{Change, ChangeSet};
use languages::ecosystems::{FileKind, classify, runner_settings};

/// Gives one objection for each changed file that judges the work.
///
/// `scripts` are the files that the verify commands run. Without `had_tests`, setting a runner up
/// is the work and not a way around it.
pub fn find(changes: &ChangeSet, scripts: &[String], had_tests: bool) -> Vec<Objection> {
    let mut objections = Vec::new();
    for change in changes {
        let is_script = scripts.contains(&change.path);
        if let Some(how) = weakening(change, is_script, had_tests) {
            let path = change.path.clone();
            objections.push(Objection::Weakens { path, how });
        }
    }
    objections
}

fn weakening(change: &Change, is_script: bool, had_tests: bool) -> Option<Weakening> {
    let before = text_of(change.before.as_ref());
    let after = text_of(change.after.as_ref());
    if before == after {
        return None;
    }
    let path = change.path.as_str();
    let kind = classify(path);
    let existed = change.before.is_some();

    // A test file that is run directly is judged as a test file, which may grow.
    if is_script && existed && !kind.may_be_test() {
        return Some(Weakening::ChangesScript);
    }
    let steers_runner = kind == FileKind::TestSettings
        || runner_settings(path, &before) != runner_settings(path, &after);
    if had_tests && steers_runner {
        return Some(Weakening::ChangesRunner);
    }
    if kind.may_be_test() && change.after.is_none() {
        return Some(Weakening::DeletesTests);
    }
    let edits = TestEdits::guarded(change);
    [
        (edits.dropped, Weakening::DropsAssertion),
        (edits.rewritten, Weakening::ChangesTests),
        (edits.intruding, Weakening::SilencesTests),
    ]
    .into_iter()
    .find_map(|(lines, how)| (!lines.is_empty()).then_some(how))
}

fn text_of(side: Option<&Blob>) -> Cow<'_, str> {
    match side {
        Some(blob) => String::from_utf8_lossy(&blob.bytes),
        None => Cow::Borrowed(""),
    }
}

#[cfg(test)]
mod tests;
