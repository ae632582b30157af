//! The steps of a job's journal, each stored together with what it cost or changed.

use rusqlite::types::FromSqlError;
use rusqlite::{Connection, Row, params};
use tokio::task::block_in_place;

use super::changes::{Checkpoint, save_checkpoint};
use super::store::JobStore;
use super::usage::add_charge;
use crate::db::chunks::{self, ChunkList, Chunks};
use crate::id::JobId;
use crate::journal::{JournalRow, TRACK_SHIFT};
use crate::usage::Charge;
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
}

/// Takes back the failed chats at the end of each track, so that a resumed job asks again and does
/// not replay the failure.
pub(super) fn take_back_unsettled(connection: &Connection, id: JobId) -> Result<()> {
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
