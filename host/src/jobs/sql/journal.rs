//! The steps of a job's journal, each stored together with what it cost or changed.

use rusqlite::{Connection, params};

use super::changes::{Checkpoint, save_checkpoint};
use super::store::JobStore;
use super::usage::add_charge;
use crate::error::Result;
use crate::jobs::id::JobId;
use crate::jobs::journal::{JournalRow, TRACK_SHIFT};
use crate::jobs::usage::Charge;

impl JobStore {
    /// The steps of all tracks, in the order in which they ended. A job with several attempts has
    /// those of the one that it keeps.
    pub fn journal(&self, id: JobId) -> Result<Vec<JournalRow>> {
        self.db.read(|connection| {
            let mut query = connection.prepare(
                "SELECT step, role, digest, request, shared, answer, same_start, same_end, settled
                 FROM journal WHERE job = (SELECT coalesce(kept, id) FROM jobs WHERE id = ?)
                 ORDER BY rowid",
            )?;
            let rows = query.query_map([id], |row| {
                Ok(JournalRow {
                    step: row.get(0)?,
                    role: row.get(1)?,
                    digest: row.get(2)?,
                    request: row.get(3)?,
                    shared_messages: row.get(4)?,
                    answer: row.get(5)?,
                    same_start: row.get(6)?,
                    same_end: row.get(7)?,
                    settled: row.get(8)?,
                })
            })?;
            Ok(rows.collect::<rusqlite::Result<_>>()?)
        })
    }

    pub fn add_step(&self, id: JobId, row: &JournalRow) -> Result<()> {
        self.db
            .write_briefly(|transaction| insert(transaction, id, row))
    }

    pub fn add_paid_step(&self, id: JobId, row: &JournalRow, charge: &Charge) -> Result<()> {
        self.db.write_paid_work(|transaction| {
            insert(transaction, id, row)?;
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
        self.db.write(|transaction| {
            save_checkpoint(transaction, id, checkpoint)?;
            insert(transaction, id, row)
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

fn insert(connection: &Connection, id: JobId, row: &JournalRow) -> Result<()> {
    connection
        .prepare_cached(
            "INSERT INTO journal (job, step, role, digest, request, shared, answer, same_start,
             same_end, settled) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        )?
        .execute(params![
            id,
            row.step,
            row.role,
            row.digest,
            row.request,
            row.shared_messages,
            row.answer,
            row.same_start,
            row.same_end,
            row.settled,
        ])?;
    Ok(())
}
