//! A job's diff and what was applied of it, kept in the store after its copy is gone.

use std::time::{Duration, Instant};

use serde::Serialize;
use similar::{ChangeTag, TextDiff};

use crate::copy::{Blob, Change};
use crate::workspace::{Charset, SYMLINK_MODE};

/// Past this, a diff is still right but no longer the shortest.
const DIFF_TIME: Duration = Duration::from_secs(2);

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
    let deadline = Instant::now() + DIFF_TIME;
    let mut totals = Vec::new();
    for change in changes {
        let mut total = FileTotal {
            path: change.path.clone(),
            added: 0,
            removed: 0,
        };
        if let Some(diff) = line_diff(change, deadline) {
            for line in diff.iter_all_changes() {
                total.added += u32::from(line.tag() == ChangeTag::Insert);
                total.removed += u32::from(line.tag() == ChangeTag::Delete);
            }
        }
        totals.push(total);
    }
    totals
}

/// The change to `path` among changes that are sorted by path.
pub fn at<'a>(changes: &'a [Change], path: &str) -> Option<&'a Change> {
    changes
        .binary_search_by(|change| change.path.as_str().cmp(path))
        .ok()
        .map(|index| &changes[index])
}

/// In git's format, so that `git apply` takes it.
pub fn unified(changes: &[Change]) -> String {
    let git_mode = |blob: &Blob| {
        if blob.mode == SYMLINK_MODE {
            blob.mode
        } else {
            0o100000 | blob.mode
        }
    };
    let deadline = Instant::now() + DIFF_TIME;
    let mut text = String::new();
    for change @ Change {
        path,
        before,
        after,
    } in changes
    {
        text += &format!("diff --git a/{path} b/{path}\n");
        text += &match (before.as_ref().map(git_mode), after.as_ref().map(git_mode)) {
            (None, Some(mode)) => format!("new file mode {mode:o}\n"),
            (Some(mode), None) => format!("deleted file mode {mode:o}\n"),
            (Some(old), Some(new)) if old != new => format!("old mode {old:o}\nnew mode {new:o}\n"),
            _ => String::new(),
        };
        let name = |side: &Option<Blob>, prefix| {
            side.as_ref()
                .map_or("/dev/null".into(), |_| format!("{prefix}/{path}"))
        };
        let (old, new) = (name(before, 'a'), name(after, 'b'));
        text += &match line_diff(change, deadline) {
            Some(diff) => diff.unified_diff().header(&old, &new).to_string(),
            None => format!("Binary files {old} and {new} differ\n"),
        };
    }
    text
}

/// With each text as a role reads it, whatever its encoding.
pub fn decoded(changes: &[Change]) -> Vec<Change> {
    let decode = |side: &Option<Blob>| {
        let Blob { bytes, mode } = side.as_ref()?;
        let text = Charset::of(bytes).map(|charset| charset.decode(bytes).into_bytes());
        Some(Blob {
            bytes: text.unwrap_or_else(|_| bytes.clone()),
            mode: *mode,
        })
    };
    changes
        .iter()
        .map(
            |Change {
                 path,
                 before,
                 after,
             }| Change {
                path: path.clone(),
                before: decode(before),
                after: decode(after),
            },
        )
        .collect()
}

/// Unfit for a diff or merge by lines, as UTF-16 is too.
pub fn is_binary(bytes: &[u8]) -> bool {
    bytes.contains(&0)
}

/// A side's bytes; none where the file is not there.
pub fn bytes(side: &Option<Blob>) -> &[u8] {
    side.as_ref().map_or(&[], |blob| &blob.bytes)
}

fn line_diff(change: &Change, deadline: Instant) -> Option<TextDiff<'_, '_, [u8]>> {
    let (before, after) = (bytes(&change.before), bytes(&change.after));
    (!is_binary(before) && !is_binary(after)).then(|| {
        TextDiff::configure()
            .deadline(deadline)
            .diff_lines(before, after)
    })
}
