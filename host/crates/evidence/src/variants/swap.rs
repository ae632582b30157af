//! Pairs the tests of one side of a change with the source of the other. Each result is a list of
//! changes to the snapshot.

use super::comparison::Comparison;
use super::graft::graft;
use super::manifest;
use base::workspace::Blob;
use base::{Change, ChangeSet};
use languages::ecosystems::{Purpose, purpose};

/// The new tests on the snapshot's source. Manifests, lock files and documents go with the tests,
/// which may need them.
///
/// A test inside a file or an item that the snapshot lacks has nowhere to go, and is left out.
pub fn new_tests_on_old_source(changes: &ChangeSet) -> ChangeSet {
    rewrite(changes, |change| {
        if purpose(change) != Purpose::Source {
            return change.after.clone();
        }
        match comparison(change) {
            Some(comparison) => Some(graft(&comparison.old, &comparison.new)),
            None => change.before.clone(),
        }
    })
}

/// The snapshot's tests and their settings on the new source. The paths that `may_change` accepts
/// stay as the change has them.
pub fn old_tests_on_new_source(
    changes: &ChangeSet,
    may_change: impl Fn(&str) -> bool,
) -> ChangeSet {
    rewrite(changes, |change| {
        if may_change(&change.path) {
            return change.after.clone();
        }
        match purpose(change) {
            Purpose::Tests => change.before.clone(),
            Purpose::Manifest => manifest::with_old_test_settings(change),
            Purpose::Document if change.before.as_ref().is_some_and(has_doctest) => {
                change.before.clone()
            }
            Purpose::Document | Purpose::Lock => change.after.clone(),
            Purpose::Source => match comparison(change) {
                Some(comparison) => Some(graft(&comparison.new, &comparison.old)),
                None => change.after.clone(),
            },
        }
    })
}

fn rewrite(changes: &ChangeSet, content: impl Fn(&Change) -> Option<Blob>) -> ChangeSet {
    let mut rewritten = Vec::new();
    for change in changes {
        let after = content(change);
        if after != change.before {
            rewritten.push(Change {
                path: change.path.clone(),
                before: change.before.clone(),
                after,
            });
        }
    }
    rewritten.into()
}

/// The comparison of a file that is on both sides.
fn comparison(change: &Change) -> Option<Comparison> {
    if change.before.is_none() || change.after.is_none() {
        return None;
    }
    Comparison::of(change)
}

fn has_doctest(document: &Blob) -> bool {
    document.bytes.windows(4).any(|mark| mark == b">>> ")
}
