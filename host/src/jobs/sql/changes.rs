//! A job's diff and what was applied of it, kept after its copy is gone.

use rusqlite::{Connection, OptionalExtension, Params, Row, params};

use super::store::JobStore;
use crate::copy::{Blob, Change, Manifest};
use crate::db::Json;
use crate::error::Result;
use crate::jobs::changes::{FileTotal, Stage};
use crate::jobs::ending::VerifySummary;
use crate::jobs::id::JobId;

const CHANGES: &str = "SELECT path, before_mode, before, after_mode, after FROM changes";

/// What a step did to the copy. Its lines are counted already, since that can take seconds.
pub struct Checkpoint {
    /// `Diff` or `Exam`.
    pub stage: Stage,
    pub verify: Option<VerifySummary>,
    pub written: Vec<(Change, FileTotal)>,
    /// The files that are as in the snapshot again.
    pub reverted: Vec<String>,
}

/// What is stored once a job has its copy.
pub struct SnapshotRecord<'a> {
    pub taken_at: i64,
    pub manifest: &'a Manifest,
    /// The work of earlier jobs that a follow-up begins with.
    pub inherited: &'a [Change],
    pub checkpoint: &'a Checkpoint,
}

impl Checkpoint {
    pub fn changes_files(&self) -> bool {
        !self.written.is_empty() || !self.reverted.is_empty()
    }
}

impl JobStore {
    pub fn save_snapshot(&self, id: JobId, snapshot: &SnapshotRecord) -> Result<()> {
        let manifest = snapshot.manifest.encode();
        self.db.write(|transaction| {
            save_checkpoint(transaction, id, snapshot.checkpoint)?;
            for change in snapshot.inherited {
                insert(transaction, id, Stage::Inherited, change, None)?;
            }
            transaction.execute(
                "UPDATE jobs SET snapshot_at = ? WHERE id = ?",
                params![snapshot.taken_at, id],
            )?;
            transaction.execute(
                "INSERT OR REPLACE INTO manifests (job, files) VALUES (?, ?)",
                params![id, manifest],
            )?;
            Ok(())
        })
    }

    /// The jobs that began with the work of `id`. One that never got its copy took nothing over, so
    /// its own follow-ups stand in for it.
    pub fn follow_ups(&self, id: JobId) -> Result<Vec<JobId>> {
        self.db.read(|connection| {
            let mut query = connection.prepare_cached(
                "WITH RECURSIVE later (id, has_copy) AS (
                     VALUES (?, FALSE)
                     UNION SELECT jobs.id, snapshot_at IS NOT NULL FROM later
                     CROSS JOIN specs ON spec ->> '$.work.continues' = 'task-' || later.id
                     CROSS JOIN jobs ON jobs.id = job WHERE NOT has_copy)
                 SELECT id FROM later WHERE has_copy",
            )?;
            let ids = query.query_map([id], |row| row.get(0))?;
            Ok(ids.collect::<rusqlite::Result<_>>()?)
        })
    }

    /// The job's changes at one stage, sorted by path.
    pub fn changes(&self, id: JobId, stage: Stage) -> Result<Vec<Change>> {
        let id = match stage {
            Stage::Diff => self.shown_diff(id)?,
            _ => id,
        };
        self.db.read(|connection| {
            let sql = format!("{CHANGES} WHERE job = ? AND stage = ? ORDER BY path");
            let mut query = connection.prepare_cached(&sql)?;
            let changes = query.query_map(params![id, stage.word()], read_change)?;
            Ok(changes.collect::<rusqlite::Result<_>>()?)
        })
    }

    pub fn change(&self, id: JobId, stage: Stage, path: &str) -> Result<Option<Change>> {
        self.one_change(
            "job = ? AND stage = ? AND path = ?",
            params![id, stage.word(), path],
        )
    }

    /// The first file of the job's diff.
    pub fn first_change(&self, id: JobId) -> Result<Option<Change>> {
        self.one_change(
            "job = ? AND stage = 'diff' ORDER BY path",
            params![self.shown_diff(id)?],
        )
    }

    fn one_change(&self, clause: &str, values: impl Params) -> Result<Option<Change>> {
        self.db.read(|connection| {
            let mut query = connection.prepare_cached(&format!("{CHANGES} WHERE {clause}"))?;
            Ok(query.query_row(values, read_change).optional()?)
        })
    }

    /// Whose diff is the job's. While it has attempts under way, that is the one that it keeps for
    /// now.
    pub fn shown_diff(&self, id: JobId) -> Result<JobId> {
        let sql = "SELECT coalesce((SELECT kept FROM jobs
                   WHERE id = ?1 AND (finished_at IS NULL OR status = 'waiting')), ?1)";
        self.db.read(|connection| {
            let mut query = connection.prepare_cached(sql)?;
            Ok(query.query_row([id], |row| row.get(0))?)
        })
    }

    /// The files of the job's diff, without their contents.
    pub fn file_totals(&self, id: JobId) -> Result<Vec<FileTotal>> {
        self.db.read(|connection| {
            let mut query = connection.prepare_cached(
                "SELECT path, added, removed FROM changes
                 WHERE job = ? AND stage = 'diff' ORDER BY path",
            )?;
            let totals = query.query_map([id], |row| {
                Ok(FileTotal {
                    path: row.get(0)?,
                    added: row.get(1)?,
                    removed: row.get(2)?,
                })
            })?;
            Ok(totals.collect::<rusqlite::Result<_>>()?)
        })
    }

    /// Whether an apply has written any of the job's diff, and no undo has taken it back. Git may
    /// have; `delegation::is_applied` looks at the tree.
    pub fn was_applied(&self, id: JobId) -> Result<bool> {
        let sql = "SELECT 1 FROM changes WHERE job = ? AND stage = 'applied'";
        self.db
            .read(|connection| Ok(connection.prepare_cached(sql)?.exists([id])?))
    }

    /// The project's jobs with writes to the user's tree that have begun and not ended.
    pub fn jobs_being_written(&self) -> Result<Vec<JobId>> {
        self.db.read(|connection| {
            let mut query = connection.prepare_cached(
                "SELECT DISTINCT job FROM changes CROSS JOIN jobs ON id = job
                 WHERE stage IN ('applying', 'undoing') AND project = ?",
            )?;
            let ids = query.query_map([&self.project], |row| row.get(0))?;
            Ok(ids.collect::<rusqlite::Result<_>>()?)
        })
    }

    /// Stores what is about to be written to the user's tree.
    pub fn begin_writes(&self, id: JobId, stage: Stage, writes: &[Change]) -> Result<()> {
        self.db.write_synced(|transaction| {
            for change in writes {
                insert(transaction, id, stage, change, None)?;
            }
            Ok(())
        })
    }

    /// Closes an apply or an undo, of whose writes those in `written` were made.
    pub fn end_writes(&self, id: JobId, stage: Stage, written: &[Change]) -> Result<()> {
        self.db.write_synced(|transaction| {
            transaction.execute(
                "DELETE FROM changes WHERE job = ? AND stage = ?",
                params![id, stage.word()],
            )?;
            for change in written {
                if stage == Stage::Applying {
                    insert(transaction, id, Stage::Applied, change, None)?;
                } else {
                    remove(transaction, id, Stage::Applied, &change.path)?;
                }
            }
            Ok(())
        })
    }
}

pub(super) fn save_checkpoint(
    connection: &Connection,
    id: JobId,
    checkpoint: &Checkpoint,
) -> Result<()> {
    if let Some(verify) = &checkpoint.verify {
        connection
            .prepare_cached("UPDATE jobs SET verify = ? WHERE id = ?")?
            .execute(params![Json(verify), id])?;
    }
    for path in &checkpoint.reverted {
        remove(connection, id, checkpoint.stage, path)?;
    }
    for (change, total) in &checkpoint.written {
        insert(connection, id, checkpoint.stage, change, Some(total))?;
    }
    Ok(())
}

/// Only the diff's lines are ever shown, so the other stages have no `total`.
fn insert(
    connection: &Connection,
    id: JobId,
    stage: Stage,
    change: &Change,
    total: Option<&FileTotal>,
) -> Result<()> {
    let before = change.before.as_ref();
    let after = change.after.as_ref();
    connection
        .prepare_cached(
            "INSERT OR REPLACE INTO changes (job, stage, path, added, removed, before_mode,
             after_mode, before, after) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        )?
        .execute(params![
            id,
            stage.word(),
            change.path,
            total.map_or(0, |total| total.added),
            total.map_or(0, |total| total.removed),
            before.map(|blob| blob.mode),
            after.map(|blob| blob.mode),
            before.map(|blob| &blob.bytes),
            after.map(|blob| &blob.bytes),
        ])?;
    Ok(())
}

fn remove(connection: &Connection, id: JobId, stage: Stage, path: &str) -> Result<()> {
    connection
        .prepare_cached("DELETE FROM changes WHERE job = ? AND stage = ? AND path = ?")?
        .execute(params![id, stage.word(), path])?;
    Ok(())
}

fn read_change(row: &Row) -> rusqlite::Result<Change> {
    Ok(Change {
        path: row.get(0)?,
        before: read_blob(row, 1)?,
        after: read_blob(row, 3)?,
    })
}

/// Reads a mode and the bytes in the column after it.
fn read_blob(row: &Row, column: usize) -> rusqlite::Result<Option<Blob>> {
    match (row.get(column)?, row.get(column + 1)?) {
        (Some(mode), Some(bytes)) => Ok(Some(Blob { bytes, mode })),
        _ => Ok(None),
    }
}
