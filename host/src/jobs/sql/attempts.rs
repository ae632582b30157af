//! Reads a job's attempts, and makes the work of one of them the job's own.

use rusqlite::{Connection, params};

use super::notes;
use super::rows::select;
use super::store::JobStore;
use crate::error::Result;
use crate::jobs::attempt::Attempt;
use crate::jobs::id::JobId;

/// The tables with an attempt's work, and their columns other than `job`.
const WORK: [(&str, &str); 4] = [
    (
        "changes",
        "stage, path, added, removed, before_mode, after_mode, before, after",
    ),
    ("outcomes", "text, state, extras"),
    ("manifests", "files"),
    (
        "exam_rounds",
        "number, signatures, problem, ended, failure, state",
    ),
];

impl JobStore {
    /// In the order of their numbers. A job with one model and one candidate has none.
    pub fn attempts(&self, id: JobId) -> Result<Vec<Attempt>> {
        self.db.read(|connection| attempts_of(connection, id))
    }
}

pub(super) fn attempts_of(connection: &Connection, id: JobId) -> Result<Vec<Attempt>> {
    let mut query = connection.prepare_cached(
        "SELECT rung, count(path), coalesce(sum(added + removed), 0)
         FROM jobs LEFT JOIN changes ON job = id AND stage = 'diff' WHERE id = ?",
    )?;
    let mut attempts = Vec::new();
    for job in select(connection, "parent = ? ORDER BY id DESC", [id])? {
        let (rung, changed_files, changed_lines): (u8, _, _) =
            query.query_row([job.id], |row| row.try_into())?;
        attempts.push(Attempt {
            id: job.id,
            rung: rung.into(),
            status: job.status(),
            unheard_notes: notes::unheard(connection, job.id)?.len(),
            error: job.error,
            verdict: job.verdict,
            evidence: job.evidence,
            changed_files,
            changed_lines,
            spending: job.spending,
        });
    }
    Ok(attempts)
}

/// Afterwards, whatever takes a job's id finds the attempt's work there. What was applied stays.
pub(super) fn keep(connection: &Connection, attempt: JobId) -> Result<()> {
    let id = attempt.owner();
    for (table, columns) in WORK {
        let is_work = match table {
            "changes" => "stage IN ('diff', 'inherited', 'exam')",
            _ => "TRUE",
        };
        connection.execute(
            &format!("DELETE FROM {table} WHERE job = ? AND {is_work}"),
            [id],
        )?;
        connection.execute(
            &format!(
                "INSERT INTO {table} (job, {columns}) SELECT ?, {columns} FROM {table} WHERE job = ?"
            ),
            params![id, attempt],
        )?;
    }
    connection.execute(
        "UPDATE jobs SET (kept, model, verify, snapshot_at) =
         (SELECT id, model, verify, snapshot_at FROM jobs WHERE id = ?) WHERE id = ?",
        params![attempt, id],
    )?;
    Ok(())
}
