//! The difference between two trees.

mod merging;
mod renames;

use std::ops::Deref;
use std::sync::Arc;

use crate::Change;

pub use merging::{Conflict, Merged};
pub use renames::Renamed;

/// At most one change for each path, in order of path. Clones share the list and the files' contents.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ChangeSet(Arc<Vec<Change>>);

impl ChangeSet {
    pub fn find(&self, path: &str) -> Option<&Change> {
        Some(&self.0[self.position(path).ok()?])
    }

    pub fn has(&self, path: &str) -> bool {
        self.position(path).is_ok()
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> + Clone {
        self.iter().map(|change| change.path.as_str())
    }

    /// Takes the place of any change to the same path.
    pub fn insert(&mut self, change: Change) {
        match self.position(&change.path) {
            Ok(index) => Arc::make_mut(&mut self.0)[index] = change,
            Err(index) => Arc::make_mut(&mut self.0).insert(index, change),
        }
    }

    pub fn retain(&mut self, is_kept: impl FnMut(&Change) -> bool) {
        Arc::make_mut(&mut self.0).retain(is_kept);
    }

    /// These changes, with each of `files` in place of the change to its path.
    pub fn with(&self, files: &[Change]) -> Self {
        self.iter().chain(files).cloned().collect()
    }

    /// Whether one is a clone of the other, which is quick to tell however large they are.
    pub fn is_clone_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    fn position(&self, path: &str) -> Result<usize, usize> {
        self.binary_search_by(|change| change.path.as_str().cmp(path))
    }
}

impl Deref for ChangeSet {
    type Target = [Change];

    fn deref(&self) -> &[Change] {
        &self.0
    }
}

/// Of several changes to one path, the last is kept.
impl From<Vec<Change>> for ChangeSet {
    fn from(mut changes: Vec<Change>) -> Self {
        changes.reverse();
        changes.sort_by(|one, other| one.path.cmp(&other.path));
        changes.dedup_by(|one, other| one.path == other.path);
        Self(Arc::new(changes))
    }
}

impl<const N: usize> From<[Change; N]> for ChangeSet {
    fn from(changes: [Change; N]) -> Self {
        Vec::from(changes).into()
    }
}

impl FromIterator<Change> for ChangeSet {
    fn from_iter<I: IntoIterator<Item = Change>>(changes: I) -> Self {
        Vec::from_iter(changes).into()
    }
}

impl IntoIterator for ChangeSet {
    type Item = Change;
    type IntoIter = std::vec::IntoIter<Change>;

    fn into_iter(self) -> Self::IntoIter {
        Arc::unwrap_or_clone(self.0).into_iter()
    }
}

impl<'a> IntoIterator for &'a ChangeSet {
    type Item = &'a Change;
    type IntoIter = std::slice::Iter<'a, Change>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_path_has_its_last_change_in_order() {
        let [a, old_b, new_b, c] = [("a", "1"), ("b", "1"), ("b", "2"), ("c", "1")]
            .map(|(path, after)| Change::of(path, "0", after));
        let first = ChangeSet::from([c.clone(), old_b.clone()]);
        let mut second = first.with(std::slice::from_ref(&new_b));
        second.insert(a.clone());
        assert_eq!(*second, [a, new_b, c]);
        assert_eq!(first.find("b"), Some(&old_b));
    }
}
