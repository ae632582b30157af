//! A job's diff and what was applied of it, kept in the store after its copy is gone.

use serde::Serialize;

use crate::copy::Change;
use crate::diff;

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// The job's work, against its snapshot.
    Diff,
    /// The work of earlier jobs that a follow-up began with.
    Inherited,
    /// Writes to the user's tree that have begun.
    Applying,
    Undoing,
    /// What an apply did to the user's tree.
    Applied,
}

impl Stage {
    pub fn word(self) -> &'static str {
        match self {
            Self::Diff => "diff",
            Self::Inherited => "inherited",
            Self::Applying => "applying",
            Self::Undoing => "undoing",
            Self::Applied => "applied",
        }
    }
}

#[derive(Clone, Serialize)]
pub struct FileTotal {
    pub path: String,
    pub added: u32,
    pub removed: u32,
}

/// Counts the lines of each change. All of them together get the time that one diff does.
pub fn count_lines(changes: &[Change]) -> Vec<FileTotal> {
    let deadline = diff::deadline();
    let mut totals = Vec::new();
    for change in changes {
        let (added, removed) = diff::line_totals(change, deadline);
        totals.push(FileTotal {
            path: change.path.clone(),
            added,
            removed,
        });
    }
    totals
}
