//! The examiner's rounds, kept so that a resumed job pays for none of them twice.

use rusqlite::{Connection, OptionalExtension, params};

use super::store::JobStore;
use crate::error::Result;
use crate::jobs::id::JobId;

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
}

impl JobStore {
    pub fn latest_exam_round(&self, id: JobId) -> Result<Option<ExamRound>> {
        let sql = "SELECT number, signatures, problem, ended, failure, state FROM exam_rounds
                   WHERE job = ? ORDER BY number DESC LIMIT 1";
        self.db.read(|connection| {
            let round = connection.query_row(sql, [id], |row| {
                Ok(ExamRound {
                    number: row.get(0)?,
                    signatures: row.get(1)?,
                    problem: row.get(2)?,
                    ended: row.get(3)?,
                    failure: row.get(4)?,
                    state: row.get(5)?,
                })
            });
            Ok(round.optional()?)
        })
    }

    pub fn save_exam_round(&self, id: JobId, round: &ExamRound) -> Result<()> {
        self.db.write(|transaction| {
            transaction.execute(
                "INSERT OR REPLACE INTO exam_rounds VALUES (?, ?, ?, ?, ?, ?, ?)",
                params![
                    id,
                    round.number,
                    round.signatures,
                    round.problem,
                    round.ended,
                    round.failure,
                    round.state,
                ],
            )?;
            Ok(())
        })
    }
}

/// Lets an examiner that failed, as on a spent budget, go on when its job is resumed.
pub(super) fn reopen_failed_rounds(connection: &Connection, id: JobId) -> Result<()> {
    connection.execute(
        "UPDATE exam_rounds SET ended = FALSE, failure = NULL WHERE job = ? AND failure IS NOT NULL",
        [id],
    )?;
    Ok(())
}
