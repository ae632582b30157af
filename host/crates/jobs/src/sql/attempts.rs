//! Reads a job's attempts, and makes the work of one of them the job's own.

use rusqlite::{Connection, params};

use super::notes;
use super::rows::{outcome_of, select};
use super::store::JobStore;
use crate::attempt::Attempt;
use crate::id::JobId;
use base::error::Result;

/// The tables with an attempt's work, and their columns other than `job`.
const WORK: [(&str, &str); 4] = [
    (
        "changes",
        "stage, path, added, removed, before_mode, after_mode, before_chunks, after_chunks",
    ),
    ("outcomes", "text, state, extras"),
    ("manifests", "files_chunks"),
    (
        "exam_rounds",
        "number, signatures, problem, ended, failure, state, last_note",
    ),
];

impl JobStore {
    /// In the order of their numbers. A job with one model and one candidate has none.
    pub fn attempts(&self, id: JobId) -> Result<Vec<Attempt>> {
        self.db.read(|connection| attempts_of(connection, id))
    }

    /// The paths that a job or an attempt has changed itself, beyond what it took over.
    pub fn own_paths(&self, id: JobId) -> Result<Vec<String>> {
        self.db.read(|connection| own_paths(connection, id))
    }

    pub fn attempt_count(&self, id: JobId) -> Result<u32> {
        self.db.read(|connection| {
            let mut query =
                connection.prepare_cached("SELECT count(*) FROM jobs WHERE parent = ?")?;
            Ok(query.query_row([id], |row| row.get(0))?)
        })
    }
}

fn own_paths(connection: &Connection, id: JobId) -> Result<Vec<String>> {
    let mut query = connection.prepare_cached(
        "SELECT DISTINCT path FROM changes AS one WHERE job = ?1 AND stage IN ('diff', 'inherited')
         AND NOT EXISTS (SELECT 1 FROM changes WHERE job = ?1 AND path = one.path
             AND stage = iif(one.stage = 'diff', 'inherited', 'diff')
             AND after_chunks IS one.after_chunks AND after_mode IS one.after_mode)
         ORDER BY path",
    )?;
    let paths = query.query_map([id], |row| row.get(0))?;
    Ok(paths.collect::<rusqlite::Result<_>>()?)
}

pub(super) fn attempts_of(connection: &Connection, id: JobId) -> Result<Vec<Attempt>> {
    let mut query = connection.prepare_cached(
        "SELECT rung, coalesce(sum(added + removed), 0)
         FROM jobs LEFT JOIN changes ON job = id AND stage = 'diff' WHERE id = ?",
    )?;
    let mut attempts = Vec::new();
    for job in select(connection, "parent = ? ORDER BY id DESC", [id])? {
        let (rung, changed_lines): (u8, _) = query.query_row([job.id], |row| row.try_into())?;
        attempts.push(Attempt {
            id: job.id,
            rung: rung.into(),
            status: job.status(),
            unheard_notes: notes::unheard(connection, job.id)?.len(),
            error: job.error,
            verdict: job.verdict,
            evidence: job.evidence,
            is_blocked: job.verify.is_some_and(|it| it.blocked_by_sandbox)
                || outcome_of(connection, job.id)?.is_some_and(|it| it.self_report().is_blocked),
            changed_files: own_paths(connection, job.id)?.len() as u32,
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
