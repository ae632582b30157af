//! A job's diff and what was applied of it, kept in the store after its copy is gone.

use std::cmp::Reverse;

use serde::Serialize;

use base::{Change, diff};
use evidence::assessment::Assessment;
use languages::ecosystems::{FileKind, classify};

/// Folders whose files are code, but not that of the product.
const SIDE_FOLDERS: [&str; 9] = [
    "example", "examples", "samples", "demo", "demos", "doc", "docs", "fixtures", "benches",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// The job's work, against its snapshot.
    Diff,
    /// The work of earlier jobs that a follow-up began with.
    Inherited,
    /// What its plan had landed when a step began. The step's diff starts from there.
    Floor,
    /// A step's diff, as it was merged onto its plan's head.
    Landed,
    /// What the examiner wrote, which is no part of the work.
    Exam,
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
            Self::Floor => "floor",
            Self::Landed => "landed",
            Self::Exam => "exam",
            Self::Applying => "applying",
            Self::Undoing => "undoing",
            Self::Applied => "applied",
        }
    }
}

#[derive(Clone, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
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

/// The files in the order in which a lead would ask about them: those in doubt, then the product's
/// code, and within a kind those that lose the most old lines.
pub fn by_importance<'a>(
    files: &'a [FileTotal],
    evidence: Option<&Assessment>,
) -> Vec<&'a FileTotal> {
    let doubts = evidence.map_or(&[][..], |evidence| &evidence.doubts);
    let mut sorted: Vec<&FileTotal> = files.iter().collect();
    sorted.sort_by_cached_key(|file| {
        let mut places = doubts.iter().filter_map(|doubt| doubt.at.as_ref());
        let is_in_doubt = places.any(|at| at.path() == Some(&file.path));
        let is_aside = file
            .path
            .split('/')
            .any(|part| SIDE_FOLDERS.contains(&part));
        let rank = match classify(&file.path) {
            _ if is_in_doubt => 0,
            _ if is_aside => 4,
            FileKind::Manifest | FileKind::TestSettings => 2,
            FileKind::Test => 3,
            FileKind::Example | FileKind::Generated => 4,
            FileKind::Document => 5,
            _ => 1,
        };
        (rank, Reverse(file.removed), Reverse(file.added))
    });
    sorted
}
