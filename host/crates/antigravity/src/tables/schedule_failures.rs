//! Scheduled runs that went wrong, kept until their owner has looked and their notice is sent.

use rusqlite::{Connection, OptionalExtension, Row, params};

use super::run_status::RunStatus;
use base::error::Result;
use jobs::db::Db;

pub struct Failure {
    pub run: i64,
    pub schedule: String,
    pub name: String,
    pub status: RunStatus,
    pub output: String,
    pub finished_at: i64,
    /// Whether the schedule paused itself.
    pub paused: bool,
    /// How many runs have gone wrong since the owner last looked, this one included.
    pub count: i64,
    pub notice_due: Option<i64>,
    /// How often in a row the notify command has failed.
    pub notice_failures: u32,
    pub notice_error: Option<String>,
    pub notices_sent: u32,
}

/// The latest failure of each of the agent's schedules that it has not acknowledged, newest first.
pub fn unacknowledged(db: &Db, project: &str, agent: &str) -> Result<Vec<Failure>> {
    db.read(|connection| {
        let mut query = connection.prepare_cached(
            "SELECT * FROM schedule_failures WHERE project = ? AND agent = ? AND NOT acknowledged
             ORDER BY finished_at DESC, run DESC",
        )?;
        let rows = query.query_map([project, agent], from_row)?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    })
}

/// The failure whose notice is to be sent next, which may not be due yet.
pub fn next_notice(db: &Db, project: &str) -> Result<Option<Failure>> {
    db.read(|connection| {
        let mut query = connection.prepare_cached(
            "SELECT * FROM schedule_failures WHERE project = ? AND notice_due IS NOT NULL
             ORDER BY notice_due, run LIMIT 1",
        )?;
        Ok(query.query_row([project], from_row).optional()?)
    })
}

/// Acknowledges the schedule's failure, if it is addressed to `agent` and ended by `seen_at`.
pub fn acknowledge(
    db: &Db,
    project: &str,
    schedule: &str,
    agent: &str,
    seen_at: i64,
) -> Result<()> {
    db.write(|transaction| {
        transaction.execute(
            "UPDATE schedule_failures SET acknowledged = 1
             WHERE project = ? AND schedule = ? AND agent = ? AND finished_at <= ?",
            params![project, schedule, agent, seen_at],
        )?;
        remove_settled(transaction)
    })
}

pub fn note_sent(db: &Db, run: i64, reminder_at: Option<i64>) -> Result<()> {
    db.write(|transaction| {
        transaction.execute(
            "UPDATE schedule_failures SET notices_sent = notices_sent + 1, notice_failures = 0,
                 notice_error = NULL, notice_due = ?
             WHERE run = ?",
            params![reminder_at, run],
        )?;
        remove_settled(transaction)
    })
}

pub fn note_not_sent(db: &Db, run: i64, cause: &str, retry_at: Option<i64>) -> Result<()> {
    db.write(|transaction| {
        transaction.execute(
            "UPDATE schedule_failures
             SET notice_failures = notice_failures + 1, notice_error = ?, notice_due = ?
             WHERE run = ?",
            params![cause, retry_at, run],
        )?;
        remove_settled(transaction)
    })
}

/// Records the failure of an ended run, in place of the schedule's earlier one. That one's first
/// notice still goes out. Nothing is recorded if the schedule has been removed.
pub(super) fn add(transaction: &Connection, run: i64, paused: bool) -> Result<()> {
    transaction.execute(
        "INSERT INTO schedule_failures (run, project, schedule, name, agent, status, output,
             finished_at, paused, notice_due, count)
         SELECT runs.id, runs.project, runs.schedule, name, agent, status, output,
             finished_at, ?2, finished_at, 1 + (
                 SELECT coalesce(sum(count), 0) FROM schedule_failures
                 WHERE project = runs.project AND schedule = runs.schedule AND NOT acknowledged)
         FROM schedule_runs AS runs
         JOIN schedules ON schedules.project = runs.project AND schedules.id = runs.schedule
         WHERE runs.id = ?1",
        params![run, paused],
    )?;
    transaction.execute(
        "UPDATE schedule_failures SET acknowledged = 1
         WHERE run != ?1 AND NOT acknowledged
             AND (project, schedule) = (SELECT project, schedule FROM schedule_runs WHERE id = ?1)",
        [run],
    )?;
    remove_settled(transaction)
}

/// Acknowledges the failure of a schedule that is being removed.
pub(super) fn dismiss(transaction: &Connection, project: &str, schedule: &str) -> Result<()> {
    transaction.execute(
        "UPDATE schedule_failures SET acknowledged = 1 WHERE project = ? AND schedule = ?",
        [project, schedule],
    )?;
    remove_settled(transaction)
}

/// Acknowledging a failure stops its reminders, but not its first notice.
fn remove_settled(transaction: &Connection) -> Result<()> {
    transaction.execute(
        "DELETE FROM schedule_failures
         WHERE acknowledged AND (notice_due IS NULL OR notices_sent > 0)",
        [],
    )?;
    Ok(())
}

fn from_row(row: &Row) -> rusqlite::Result<Failure> {
    Ok(Failure {
        run: row.get("run")?,
        schedule: row.get("schedule")?,
        name: row.get("name")?,
        status: row.get("status")?,
        output: row.get("output")?,
        finished_at: row.get("finished_at")?,
        paused: row.get("paused")?,
        count: row.get("count")?,
        notice_due: row.get("notice_due")?,
        notice_failures: row.get("notice_failures")?,
        notice_error: row.get("notice_error")?,
        notices_sent: row.get("notices_sent")?,
    })
}
