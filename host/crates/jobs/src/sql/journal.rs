//! The steps of a job's journal, each stored together with what it cost, changed or saved.

use rusqlite::types::FromSqlError;
use rusqlite::{Connection, OptionalExtension, Row, params};
use tokio::task::block_in_place;

use super::changes::{Checkpoint, changes_at, save_checkpoint};
use super::packed_changes::PackedChanges;
use super::store::JobStore;
use super::usage::add_charge;
use crate::changes::Stage;
use crate::db::chunks::{self, ChunkList, Chunks};
use crate::id::JobId;
use crate::journal::{JournalRow, TRACK_SHIFT};
use crate::usage::Charge;
use base::ChangeSet;
use base::error::Result;

/// A request or an answer that is longer than this mostly holds a file, which other jobs read too.
const LONGEST_INLINE: usize = 64 << 10;

/// A step, with its long texts in chunks.
struct PackedStep<'a> {
    row: &'a JournalRow,
    request: Option<ChunkList>,
    answer: Option<ChunkList>,
    chunks: Chunks,
}

impl JobStore {
    /// The steps of all tracks, in the order in which they ended. A job with several attempts has
    /// those of the one that it keeps.
    pub fn journal(&self, id: JobId) -> Result<Vec<JournalRow>> {
        self.db.read(|connection| {
            let mut query = connection.prepare(
                "SELECT step, role, digest, request, shared, answer, same_start, same_end, settled,
                     request_chunks, answer_chunks
                 FROM journal WHERE job = (SELECT coalesce(kept, id) FROM jobs WHERE id = ?)
                 ORDER BY rowid",
            )?;
            let rows = query.query_map([id], |row| {
                Ok(JournalRow {
                    step: row.get(0)?,
                    role: row.get(1)?,
                    digest: row.get(2)?,
                    request: read_text(connection, row, 3, 9)?,
                    shared_messages: row.get(4)?,
                    answer: read_text(connection, row, 5, 10)?,
                    same_start: row.get(6)?,
                    same_end: row.get(7)?,
                    settled: row.get(8)?,
                })
            })?;
            Ok(rows.collect::<rusqlite::Result<_>>()?)
        })
    }

    pub fn add_step(&self, id: JobId, row: &JournalRow) -> Result<()> {
        let step = PackedStep::of(row);
        self.db
            .write_briefly(|transaction| step.insert(transaction, id))
    }

    pub fn add_paid_step(&self, id: JobId, row: &JournalRow, charge: &Charge) -> Result<()> {
        let step = PackedStep::of(row);
        self.db.write_paid_work(|transaction| {
            step.insert(transaction, id)?;
            add_charge(transaction, id, &self.project, &row.role, charge)
        })
    }

    /// A resumed job finds both the step and the state of the copy after it, or neither.
    pub fn add_step_with_checkpoint(
        &self,
        id: JobId,
        row: &JournalRow,
        checkpoint: &Checkpoint,
    ) -> Result<()> {
        let step = PackedStep::of(row);
        self.db.write(|transaction| {
            save_checkpoint(transaction, id, checkpoint)?;
            step.insert(transaction, id)
        })
    }

    pub fn add_savepoint(&self, id: JobId, number: u32, changes: &ChangeSet) -> Result<()> {
        let packed = block_in_place(|| PackedChanges::of(changes));
        self.replace_stage(id, &saved_stage(number), &packed)
    }

    pub fn savepoint(&self, id: JobId, number: u32) -> Result<ChangeSet> {
        let stage = saved_stage(number);
        self.db
            .read(|connection| changes_at(connection, id, &stage))
    }

    /// Keeps the diff that the `restore` at `step` is about to replace, so that the step can be taken
    /// back.
    pub fn keep_replaced(&self, id: JobId, step: i64, diff: &ChangeSet) -> Result<()> {
        let packed = block_in_place(|| PackedChanges::with_line_counts(diff));
        self.replace_stage(id, &replaced_stage(step), &packed)
    }

    /// A step that was cut short or taken back may have left its changes at the same stage.
    fn replace_stage(&self, id: JobId, stage: &str, changes: &PackedChanges) -> Result<()> {
        self.db.write(|transaction| {
            clear_stage(transaction, id, stage)?;
            changes.insert(transaction, id, stage)
        })
    }
}

fn saved_stage(number: u32) -> String {
    format!("saved-{number}")
}

fn replaced_stage(step: i64) -> String {
    format!("replaced-{step}")
}

fn clear_stage(connection: &Connection, id: JobId, stage: &str) -> Result<()> {
    let sql = "DELETE FROM changes WHERE job = ? AND stage = ?";
    connection.execute(sql, params![id, stage])?;
    Ok(())
}

/// Makes the diff what it was before the first `restore` that no settled step follows.
fn take_back_restores(connection: &Connection, id: JobId) -> Result<()> {
    let sql = "SELECT step FROM journal WHERE job = ?1 AND step >> ?2 = 0
        AND step > (SELECT coalesce(max(step), -1) FROM journal
            WHERE job = ?1 AND step >> ?2 = 0 AND settled)
        AND request ->> 'call' = 'restore' AND answer = ?3 ORDER BY step";
    let values = params![id, TRACK_SHIFT, r#"{"Ok":null}"#];
    let first = connection.query_row(sql, values, |row| row.get(0));
    let Some(step) = first.optional()? else {
        return Ok(());
    };
    clear_stage(connection, id, Stage::Diff.word())?;
    connection.execute(
        "UPDATE changes SET stage = ? WHERE job = ? AND stage = ?",
        params![Stage::Diff.word(), id, replaced_stage(step)],
    )?;
    Ok(())
}

/// Takes back the failed chats at the end of each track, and what the role did about them, so that a
/// resumed job asks again and does not replay the failure.
pub(super) fn take_back_unsettled(connection: &Connection, id: JobId) -> Result<()> {
    take_back_restores(connection, id)?;
    connection.execute(
        "WITH kept (track, last) AS MATERIALIZED (
             SELECT step >> ?2, max(step) FROM journal WHERE job = ?1 AND settled GROUP BY 1)
         DELETE FROM journal WHERE job = ?1
         AND step > coalesce((SELECT last FROM kept WHERE track = step >> ?2), -1)",
        params![id, TRACK_SHIFT],
    )?;
    Ok(())
}

impl<'a> PackedStep<'a> {
    fn of(row: &'a JournalRow) -> Self {
        let mut chunks = Chunks::default();
        let mut pack = |text: &str| {
            (text.len() > LONGEST_INLINE).then(|| block_in_place(|| chunks.add(text.as_bytes())))
        };
        Self {
            row,
            request: pack(&row.request),
            answer: pack(&row.answer),
            chunks,
        }
    }

    fn insert(&self, connection: &Connection, id: JobId) -> Result<()> {
        let row = self.row;
        let inline = |text, list: &Option<ChunkList>| if list.is_some() { "null" } else { text };
        self.chunks.save(connection)?;
        connection
            .prepare_cached(
                "INSERT INTO journal (job, step, role, digest, request, shared, answer, same_start,
                 same_end, settled, request_chunks, answer_chunks, chunked_bytes)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            )?
            .execute(params![
                id,
                row.step,
                row.role,
                row.digest,
                inline(row.request.as_str(), &self.request),
                row.shared_messages,
                inline(row.answer.as_str(), &self.answer),
                row.same_start,
                row.same_end,
                row.settled,
                self.request,
                self.answer,
                self.answer.as_ref().map_or(0, |_| row.answer.len() as i64),
            ])?;
        Ok(())
    }
}

/// Reads a text that is either in the column `inline`, or in the chunks that the column `list` names.
fn read_text(
    connection: &Connection,
    row: &Row,
    inline: usize,
    list: usize,
) -> rusqlite::Result<String> {
    let Some(list) = row.get::<_, Option<ChunkList>>(list)? else {
        return row.get(inline);
    };
    let bytes = chunks::read(connection, &list)?;
    Ok(String::from_utf8(bytes).map_err(FromSqlError::other)?)
}
