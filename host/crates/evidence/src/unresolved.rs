//! Finds what a change has left of the conflicts that its job began with.

use crate::reasons::Objection;
use base::workspace::Blob;
use base::{ChangeSet, diff};

/// `conflicts` are the files with markers, and the versions beside those that could hold none.
pub fn find(conflicts: &ChangeSet, changes: &ChangeSet) -> Vec<Objection> {
    let mut objections = Vec::new();
    for conflict in conflicts {
        let now = changes
            .find(&conflict.path)
            .and_then(|change| change.after.as_ref());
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
    // A file with markers may have been moved or copied.
    let has_markers = |blob: &Blob| diff::clash(&blob.bytes).is_some();
    for change in changes {
        if let Some(now) = &change.after
            && !conflicts.is_empty()
            && conflicts.iter().all(|known| known.path != change.path)
            && has_markers(now)
            && !change.before.as_ref().is_some_and(has_markers)
        {
            let path = change.path.clone();
            let lines = diff::markers_left(&now.bytes, &now.bytes);
            objections.push(Objection::Markers { path, lines });
        }
    }
    objections
}

#[cfg(test)]
mod tests {
    use super::*;
    use base::Change;

    #[test]
    fn markers_are_found_under_another_name_too() {
        let [base, project, job] = ["0", "1", "2"].map(Blob::lines);
        let marked = |path: &str| Change {
            path: path.into(),
            before: None,
            after: diff::with_markers(&base, &project, &job),
        };
        let found = find(&[marked("notes")].into(), &[marked("docs/notes")].into());
        assert!(matches!(&found[..], [Objection::Markers { path, .. }] if path == "docs/notes"));
        assert!(find(&ChangeSet::default(), &[marked("docs/notes")].into()).is_empty());
    }
}
