//! A job's diff and what was applied of it, kept in the store after its copy is gone.

use std::time::Duration;

use rusqlite::{Connection, Row, params};
use serde::Serialize;
use similar::{ChangeTag, TextDiff};

use super::JobId;
use crate::app::App;
use crate::copy::{Blob, Change};
use crate::error::Result;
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

pub fn save(connection: &Connection, job: JobId, stage: Stage, change: &Change) -> Result<()> {
    let (mut added, mut removed) = (0u32, 0u32);
    for line in line_diff(change)
        .iter()
        .flat_map(TextDiff::iter_all_changes)
    {
        added += u32::from(line.tag() == ChangeTag::Insert);
        removed += u32::from(line.tag() == ChangeTag::Delete);
    }
    let (before, after) = (change.before.as_ref(), change.after.as_ref());
    connection
        .prepare_cached(
            "INSERT OR REPLACE INTO changes (job, stage, path, added, removed, before_mode, after_mode, before, after)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        )?
        .execute(params![
            job,
            stage.word(),
            change.path,
            added,
            removed,
            before.map(|blob| blob.mode),
            after.map(|blob| blob.mode),
            before.map(|blob| &blob.bytes),
            after.map(|blob| &blob.bytes),
        ])?;
    Ok(())
}

pub fn remove(connection: &Connection, job: JobId, stage: Stage, path: &str) -> Result<()> {
    let mut delete = connection
        .prepare_cached("DELETE FROM changes WHERE job = ? AND stage = ? AND path = ?")?;
    Ok(delete.execute(params![job, stage.word(), path]).map(drop)?)
}

pub fn load(app: &App, job: JobId, stage: Stage) -> Result<Vec<Change>> {
    let blob = |row: &Row, mode: &str, bytes: &str| -> rusqlite::Result<_> {
        Ok(Option::zip(row.get(bytes)?, row.get(mode)?).map(|(bytes, mode)| Blob { bytes, mode }))
    };
    app.db.read(|connection| {
        let mut query = connection
            .prepare_cached("SELECT * FROM changes WHERE job = ? AND stage = ? ORDER BY path")?;
        let changes = query.query_map(params![job, stage.word()], |row| {
            let (before, after) = (
                blob(row, "before_mode", "before")?,
                blob(row, "after_mode", "after")?,
            );
            Ok(Change {
                path: row.get("path")?,
                before,
                after,
            })
        })?;
        Ok(changes.collect::<rusqlite::Result<_>>()?)
    })
}

/// The change to `path` among changes that are sorted by path.
pub fn at<'a>(changes: &'a [Change], path: &str) -> Option<&'a Change> {
    changes
        .binary_search_by(|change| change.path.as_str().cmp(path))
        .ok()
        .map(|index| &changes[index])
}

/// The files of the job's diff, without reading their contents.
pub fn totals(app: &App, job: JobId) -> Result<Vec<FileTotal>> {
    app.db.read(|connection| {
        let query = "SELECT path, added, removed FROM changes WHERE job = ? AND stage = 'diff' ORDER BY path";
        let total = |row: &Row| Ok(FileTotal { path: row.get(0)?, added: row.get(1)?, removed: row.get(2)? });
        Ok(connection.prepare_cached(query)?.query_map([job], total)?.collect::<rusqlite::Result<_>>()?)
    })
}

/// Whether any of the job's diff is in the user's tree.
pub fn is_applied(app: &App, job: JobId) -> Result<bool> {
    let query = "SELECT 1 FROM changes WHERE job = ? AND stage = 'applied'";
    app.db
        .read(|connection| Ok(connection.prepare_cached(query)?.exists([job])?))
}

/// The job's diff as text.
pub fn diff(app: &App, job: JobId) -> Result<String> {
    Ok(unified(&load(app, job, Stage::Diff)?))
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
        text += &match line_diff(change) {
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

fn line_diff(change: &Change) -> Option<TextDiff<'_, '_, [u8]>> {
    let (before, after) = (bytes(&change.before), bytes(&change.after));
    (!is_binary(before) && !is_binary(after)).then(|| {
        TextDiff::configure()
            .timeout(DIFF_TIME)
            .diff_lines(before, after)
    })
}
