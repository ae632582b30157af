//! Carries changes over to files that have moved on, where nobody is there to resolve a conflict.

use base::error::{Code, Error, Result};
use base::workspace::Blob;
use base::{Change, ChangeSet, Merged, text};

/// `changes` as they apply to the files that `current` reads, less those that would do nothing.
pub fn rebase(
    changes: Vec<Change>,
    current: impl Fn(&str) -> Result<Option<Blob>>,
) -> Result<ChangeSet> {
    let mut rebased = require_clean(ChangeSet::from(changes).rebase(current)?)?;
    rebased.retain(|change| !change.is_empty());
    Ok(rebased)
}

/// The merged changes, or `CONFLICT` naming every file that did not merge.
pub fn require_clean(merged: Merged) -> Result<ChangeSet> {
    if merged.conflicts.is_empty() {
        return Ok(merged.changes);
    }
    let conflicts = merged.conflicts.into_iter();
    let paths: Vec<String> = conflicts.map(|conflict| conflict.change.path).collect();
    Err(conflict(&paths))
}

pub fn conflict(paths: &[String]) -> Error {
    Code::Conflict.error(format!(
        "the project and the job both changed the same or neighbouring lines of {}. Nothing was \
         written. Choose other `files`, or take the later edit or job back first",
        text::head(&paths.join(", "), 500)
    ))
}
