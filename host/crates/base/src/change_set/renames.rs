//! Finds the files that a change set only moves.

use std::collections::{HashMap, VecDeque};

use super::ChangeSet;
use crate::workspace::Blob;

/// A file that is deleted, and added elsewhere with the same content and mode.
#[derive(Debug, PartialEq)]
pub struct Renamed<'a> {
    pub from: &'a str,
    pub to: &'a str,
}

impl ChangeSet {
    /// In order of their new paths. A path is in at most one. Empty files are all alike, so none of
    /// them counts as moved.
    pub fn renames(&self) -> Vec<Renamed<'_>> {
        let mut deleted: HashMap<_, VecDeque<&str>> = HashMap::new();
        for change in self {
            if let (Some(old), None) = (&change.before, &change.after)
                && !old.bytes.is_empty()
            {
                let paths = deleted.entry(identity(old)).or_default();
                paths.push_back(&change.path);
            }
        }
        let mut renames = Vec::new();
        for change in self {
            if let (None, Some(new)) = (&change.before, &change.after)
                && let Some(paths) = deleted.get_mut(&identity(new))
                && let Some(from) = paths.pop_front()
            {
                let to = &change.path;
                renames.push(Renamed { from, to });
            }
        }
        renames
    }
}

fn identity(blob: &Blob) -> (&[u8], u32) {
    (&blob.bytes, blob.mode)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Change;

    #[test]
    fn only_a_whole_file_that_went_elsewhere_is_renamed() {
        let added = |path: &str, text: &'static str, mode| Change {
            path: path.into(),
            before: None,
            after: Some(Blob::new(text, mode)),
        };
        let changes = ChangeSet::from([
            Change::of("old", "same", "-"),
            Change::of("overwritten", "same", "other"),
            added("executable", "same\n", 0o755),
            added("edited", "same\nmore\n", 0o644),
            added("new", "same\n", 0o644),
            added("second copy", "same\n", 0o644),
            added("was empty", "", 0o644).reversed(),
            added("is empty", "", 0o644),
        ]);
        let expected = Renamed {
            from: "old",
            to: "new",
        };
        assert_eq!(changes.renames(), [expected]);
    }
}
