//! The examiner's rounds, kept so that a resumed job pays for none of them twice.

use rusqlite::{Connection, OptionalExtension, params};

use super::store::JobStore;
use crate::db::Json;
use crate::id::JobId;
use base::error::Result;
use evidence::NotedRequirement;

#[derive(Clone, Default)]
pub struct ExamRound {
    /// Counted from 1.
    pub number: u32,
    pub signatures: String,
    /// Why the tests of the round before could not be used.
    pub problem: Option<String>,
    pub ended: bool,
    pub failure: Option<String>,
    /// The examiner's conversation: from before this round while it runs, and then from after it.
    pub state: Option<Vec<u8>>,
    /// The id of the last note that the job had when the exam was begun.
    pub last_note: i64,
    /// Those of this round, and of the one that it mends.
    pub requirements: Vec<NotedRequirement>,
}

impl JobStore {
    pub fn latest_exam_round(&self, id: JobId) -> Result<Option<ExamRound>> {
        let sql =
            "SELECT number, signatures, problem, ended, failure, state, last_note, requirements
                   FROM exam_rounds WHERE job = ? ORDER BY number DESC LIMIT 1";
        self.db.read(|connection| {
            let round = connection.query_row(sql, [id], |row| {
                Ok(ExamRound {
                    number: row.get(0)?,
                    signatures: row.get(1)?,
                    problem: row.get(2)?,
                    ended: row.get(3)?,
                    failure: row.get(4)?,
                    state: row.get(5)?,
                    last_note: row.get(6)?,
                    requirements: row.get::<_, Json<_>>(7)?.0,
                })
            });
            Ok(round.optional()?)
        })
    }

    /// Gives an attempt the exam that another of its job had written for the same signatures, if that
    /// has got as far as this `round`. An earlier rung's is passed over if none of its tests counted.
    pub fn share_exam(&self, id: JobId, round: &ExamRound) -> Result<()> {
        let sql = "SELECT job FROM jobs JOIN exam_rounds ON job = id
            WHERE parent = ?1 AND id != ?2 AND signatures = ?3 AND number >= ?4
            AND ended AND failure IS NULL AND last_note >= ?5
            AND number = (SELECT max(number) FROM exam_rounds WHERE job = id)
            AND (rung = (SELECT rung FROM jobs WHERE id = ?2)
                OR coalesce(evidence ->> '$.independent.ran', 1) > 0)
            ORDER BY number DESC LIMIT 1";
        self.db.write(|transaction| {
            let values = params![
                id.owner(),
                id,
                round.signatures,
                round.number,
                round.last_note
            ];
            let writer = transaction.query_row(sql, values, |row| row.get::<_, JobId>(0));
            match writer.optional()? {
                Some(writer) => copy_exam(transaction, writer, id),
                None => Ok(()),
            }
        })
    }

    /// Gives a follow-up that has no exam yet that of the `earlier` job, if that was of any use and
    /// no message has outdated it.
    pub fn take_over_exam(&self, id: JobId, earlier: JobId) -> Result<()> {
        let sql = "SELECT 1 FROM jobs JOIN exam_rounds ON job = id
            WHERE id = ?2 AND evidence ->> '$.independent.ran' > 0 AND ended
            AND number = (SELECT max(number) FROM exam_rounds WHERE job = ?2)
            AND last_note >= (SELECT coalesce(max(id), 0) FROM job_notes WHERE job = ?2)
            AND NOT EXISTS (SELECT 1 FROM exam_rounds WHERE job = ?1)";
        self.db.write(|transaction| {
            if transaction.prepare(sql)?.exists([id, earlier])? {
                copy_exam(transaction, earlier, id)?;
            }
            Ok(())
        })
    }

    pub fn discard_exam(&self, id: JobId) -> Result<()> {
        self.db.write(|transaction| delete_files(transaction, id))
    }

    pub fn save_exam_round(&self, id: JobId, round: &ExamRound) -> Result<()> {
        self.db.write(|transaction| {
            transaction.execute(
                "INSERT OR REPLACE INTO exam_rounds VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                params![
                    id,
                    round.number,
                    round.signatures,
                    round.problem,
                    round.ended,
                    round.failure,
                    round.state,
                    round.last_note,
                    Json(&round.requirements),
                ],
            )?;
            Ok(())
        })
    }
}

fn copy_exam(connection: &Connection, from: JobId, to: JobId) -> Result<()> {
    delete_files(connection, to)?;
    connection.execute(
        "INSERT INTO changes SELECT ?, stage, path, added, removed, before_mode, after_mode,
         before_chunks, after_chunks FROM changes WHERE job = ? AND stage = 'exam'",
        [to, from],
    )?;
    connection.execute(
        "INSERT OR REPLACE INTO exam_rounds SELECT ?, number, signatures, problem, ended,
         failure, state, last_note, requirements FROM exam_rounds WHERE job = ?",
        [to, from],
    )?;
    Ok(())
}

fn delete_files(connection: &Connection, id: JobId) -> Result<()> {
    connection.execute("DELETE FROM changes WHERE job = ? AND stage = 'exam'", [id])?;
    Ok(())
}

/// Lets an examiner that failed, as on a spent budget, go on when its job is resumed.
pub(super) fn reopen_failed_rounds(connection: &Connection, id: JobId) -> Result<()> {
    connection.execute(
        "UPDATE exam_rounds SET ended = FALSE, failure = NULL WHERE job = ? AND failure IS NOT NULL",
        [id],
    )?;
    Ok(())
}
