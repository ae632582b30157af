//! Carries changes over to files that have moved on, where nobody is there to resolve a conflict.

use base::error::{Code, Error, Result};
use base::{ChangeSet, Merged, text};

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
