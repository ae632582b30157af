//! Finds what a change has left of the conflicts that its job began with.

use super::reasons::Objection;
use crate::copy::Change;
use crate::diff;

/// `conflicts` are the files with markers, and the versions beside those that could hold none.
pub fn find(conflicts: &[Change], changes: &[Change]) -> Vec<Objection> {
    let mut objections = Vec::new();
    for conflict in conflicts {
        let now = Change::find(changes, &conflict.path).and_then(|change| change.after.as_ref());
        let (Some(marked), Some(now)) = (&conflict.after, now) else {
            continue;
        };
        let path = conflict.path.clone();
        if diff::clash(&marked.bytes).is_none() {
            objections.push(Objection::SpareVersion { path });
            continue;
        }
        let lines = diff::markers_left(&marked.bytes, &now.bytes);
        if !lines.is_empty() {
            objections.push(Objection::Markers { path, lines });
        }
    }
    objections
}
