//! One file's difference between two trees.

use crate::workspace::{Blob, SYMLINK_MODE};

/// One file's difference from the snapshot. `None` on a side means that the file is not there.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// Relative to the root.
    pub path: String,
    pub before: Option<Blob>,
    pub after: Option<Blob>,
}

impl Change {
    pub fn is_empty(&self) -> bool {
        self.before == self.after
    }

    pub fn makes_symlink(&self) -> bool {
        !self.is_empty()
            && self
                .after
                .as_ref()
                .is_some_and(|blob| blob.mode == SYMLINK_MODE)
    }

    pub fn reversed(&self) -> Self {
        Self {
            path: self.path.clone(),
            before: self.after.clone(),
            after: self.before.clone(),
        }
    }

    /// A change between two files in the form of [`Blob::lines`].
    #[cfg(any(test, feature = "testing"))]
    pub fn of(path: &str, before: &str, after: &str) -> Self {
        Self {
            path: path.to_owned(),
            before: Blob::lines(before),
            after: Blob::lines(after),
        }
    }
}
