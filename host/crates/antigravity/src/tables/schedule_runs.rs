//! The runs of schedules. A run is alive while some process holds its lock.

use rusqlite::{Connection, Row, params};

use super::run_status::RunStatus;
use super::schedule_failures;
use base::config::Home;
use base::error::Result;
use base::{Lock, now};
use jobs::db::Db;

const RUNS_KEPT: i64 = 100;

pub struct ScheduledRun {
    pub status: RunStatus,
    pub due_at: i64,
    /// Further times that had passed, and that this run stands for.
    pub missed: i64,
    pub started_at: i64,
    pub finished_at: Option<i64>,
    pub output: Option<String>,
}

/// A time of a schedule that has come.
pub struct DueTime<'a> {
    pub schedule: &'a str,
    pub due_at: i64,
    pub missed: i64,
    pub started_at: i64,
    /// An error here pauses the schedule, and is recorded as a failed run.
    pub next_run: Result<Option<i64>>,
}

/// The right to make one run. Dropped unfinished, it leaves the run to be marked as interrupted.
pub struct Claim {
    run: i64,
    _alive: Lock,
}

/// Moves the schedule on and records a run. There is no claim if another process was first, or if
/// the run ended at once.
pub fn claim(db: &Db, project: &str, due: &DueTime) -> Result<Option<Claim>> {
    let next_run = due.next_run.clone().unwrap_or(None);
    db.write_synced(|transaction| {
        let advanced = transaction.execute(
            "UPDATE schedules SET next_run = ? WHERE project = ? AND id = ? AND next_run = ?",
            params![next_run, project, due.schedule, due.due_at],
        )?;
        if advanced == 0 {
            return Ok(None);
        }
        end_orphans(transaction, db.home(), project)?;
        let overlaps = transaction
            .prepare_cached(
                "SELECT 1 FROM schedule_runs
                 WHERE project = ? AND schedule = ? AND status = 'running'",
            )?
            .exists([project, due.schedule])?;
        let run = insert(transaction, project, due)?;
        if let Err(error) = &due.next_run {
            end(transaction, run, RunStatus::Failed, &error.to_string())?;
            schedule_failures::add(transaction, run, true)?;
            return Ok(None);
        }
        if overlaps {
            let output = "The run before was still going";
            end(transaction, run, RunStatus::Skipped, output)?;
            return Ok(None);
        }
        // The lock is taken before the commit, so that nobody ever sees the run without it.
        let lock = Lock::wait(db.home(), &lock_name(run))?;
        Ok(Some(Claim { run, _alive: lock }))
    })
}

pub fn finish(db: &Db, claim: Claim, status: RunStatus, output: &str) -> Result<()> {
    db.write_synced(|transaction| {
        end(transaction, claim.run, status, output)?;
        if status == RunStatus::Failed {
            schedule_failures::add(transaction, claim.run, false)?;
        }
        Ok(())
    })
}

/// Marks the runs whose process has died, and returns whether any other is still going.
pub fn mark_interrupted(db: &Db, project: &str) -> Result<bool> {
    let unfinished = db.read(|connection| running(connection, project))?;
    if unfinished.is_empty() {
        return Ok(false);
    }
    db.write(|transaction| end_orphans(transaction, db.home(), project))
}

/// The schedule's latest runs, newest first.
pub fn latest(db: &Db, project: &str, schedule: &str, limit: u32) -> Result<Vec<ScheduledRun>> {
    db.read(|connection| {
        let mut query = connection.prepare_cached(
            "SELECT * FROM schedule_runs WHERE project = ? AND schedule = ?
             ORDER BY id DESC LIMIT ?",
        )?;
        let rows = query.query_map(params![project, schedule, limit], from_row)?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    })
}

/// Locks are tried only inside a write transaction, or one process that looks would make a dead
/// run seem alive to another.
fn end_orphans(transaction: &Connection, home: &Home, project: &str) -> Result<bool> {
    let mut any_alive = false;
    for run in running(transaction, project)? {
        if Lock::try_take(home, &lock_name(run))?.is_some() {
            let output = "Its process ended first";
            end(transaction, run, RunStatus::Interrupted, output)?;
            schedule_failures::add(transaction, run, false)?;
        } else {
            any_alive = true;
        }
    }
    Ok(any_alive)
}

fn running(connection: &Connection, project: &str) -> Result<Vec<i64>> {
    let mut query = connection
        .prepare_cached("SELECT id FROM schedule_runs WHERE project = ? AND status = 'running'")?;
    let rows = query.query_map([project], |row| row.get(0))?;
    Ok(rows.collect::<rusqlite::Result<_>>()?)
}

/// Adds a run, drops the oldest beyond [`RUNS_KEPT`], and returns the new one's id.
fn insert(transaction: &Connection, project: &str, due: &DueTime) -> Result<i64> {
    transaction.execute(
        "INSERT INTO schedule_runs (project, schedule, due_at, missed, started_at, status)
         VALUES (?, ?, ?, ?, ?, 'running')",
        params![
            project,
            due.schedule,
            due.due_at,
            due.missed,
            due.started_at
        ],
    )?;
    let run = transaction.last_insert_rowid();
    transaction.execute(
        "DELETE FROM schedule_runs WHERE status != 'running' AND id IN (
             SELECT id FROM schedule_runs WHERE project = ? AND schedule = ?
             ORDER BY id DESC LIMIT -1 OFFSET ?)",
        params![project, due.schedule, RUNS_KEPT],
    )?;
    Ok(run)
}

fn end(transaction: &Connection, run: i64, status: RunStatus, output: &str) -> Result<()> {
    transaction.execute(
        "UPDATE schedule_runs SET status = ?, output = ?, finished_at = ? WHERE id = ?",
        params![status.as_str(), output, now(), run],
    )?;
    Ok(())
}

fn lock_name(run: i64) -> String {
    format!("schedule-run-{run}")
}

fn from_row(row: &Row) -> rusqlite::Result<ScheduledRun> {
    Ok(ScheduledRun {
        status: row.get("status")?,
        due_at: row.get("due_at")?,
        missed: row.get("missed")?,
        started_at: row.get("started_at")?,
        finished_at: row.get("finished_at")?,
        output: row.get("output")?,
    })
}
