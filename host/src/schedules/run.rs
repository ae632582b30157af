//! Runs of a schedule. A due time is taken by exactly one process, and never run again after a crash.

use rusqlite::{Connection, Row, params};

use super::Schedule;
use crate::db::{self, Db, Lock};
use crate::error::Result;
use crate::text;

const RUNS_KEPT: i64 = 100;
const OUTPUT_KEPT: usize = 4000;
/// Counting further would hold up the run.
const MISSES_COUNTED: usize = 10_000;

pub struct Run {
    id: i64,
    /// `running`, `done`, `failed`, `skipped` or `interrupted`.
    pub status: String,
    pub due_at: i64,
    /// Further times that had passed, and that this run stands for.
    pub missed: i64,
    pub started_at: i64,
    pub finished_at: Option<i64>,
    pub output: Option<String>,
}

/// The right to make one run. Dropped unfinished, it leaves the run `interrupted`.
pub struct Claim {
    run: i64,
    _alive: Lock,
}

impl Claim {
    pub fn finish(self, store: &Db, succeeded: bool, output: &str) -> Result<()> {
        let status = if succeeded { "done" } else { "failed" };
        store.write(|store| end(store, self.run, status, &text::ends(output, OUTPUT_KEPT)))
    }
}

impl Schedule {
    /// Takes the run that is due at `now`, unless another process has, or the run before is still going.
    pub fn claim(&self, store: &Db, project: &str, now: i64) -> Result<Option<Claim>> {
        let Some(due_at) = self.next_run.filter(|due_at| *due_at <= now) else {
            return Ok(None);
        };
        // A timing that no longer holds, say for a lost time zone, pauses the schedule and says why.
        let next_run = self.timing.next_after(now);
        let passed = self
            .timing
            .times_after(due_at)
            .into_iter()
            .flatten()
            .take_while(|time| *time <= now);
        let missed = passed.take(MISSES_COUNTED).count() as i64;
        store.write_synced(|change| {
            let advance = "UPDATE schedules SET next_run = ? WHERE project = ? AND id = ? AND next_run = ?";
            if change.execute(advance, params![next_run.clone().ok().flatten(), project, self.id, due_at])? == 0 {
                return Ok(None);
            }
            let overlaps = self.settle(change, store, project)?;
            change.execute(
                "INSERT INTO schedule_runs (project, schedule, due_at, missed, started_at, status)
                 VALUES (?, ?, ?, ?, ?, 'running')",
                params![project, self.id, due_at, missed, now],
            )?;
            let run = change.last_insert_rowid();
            change.execute(
                "DELETE FROM schedule_runs WHERE status != 'running' AND id IN
                 (SELECT id FROM schedule_runs WHERE project = ? AND schedule = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                params![project, self.id, RUNS_KEPT],
            )?;
            match &next_run {
                Err(error) => end(change, run, "failed", &error.to_string()).map(|()| None),
                Ok(_) if overlaps => end(change, run, "skipped", "The run before was still going").map(|()| None),
                Ok(_) => Ok(Some(Claim { run, _alive: Lock::wait(store.home(), &lock_name(run))? })),
            }
        })
    }

    /// The latest runs, newest first.
    pub fn runs(&self, store: &Db, project: &str, limit: usize) -> Result<Vec<Run>> {
        store.write(|change| {
            self.settle(change, store, project)?;
            self.latest_runs(change, project, i64::try_from(limit).unwrap_or(-1))
        })
    }

    /// Marks the runs whose process has died, and says whether one is still going.
    fn settle(&self, change: &Connection, store: &Db, project: &str) -> Result<bool> {
        let mut going = false;
        for run in self
            .latest_runs(change, project, -1)?
            .iter()
            .filter(|run| run.status == "running")
        {
            match Lock::try_take(store.home(), &lock_name(run.id))? {
                Some(_) => end(change, run.id, "interrupted", "Its process ended first")?,
                None => going = true,
            }
        }
        Ok(going)
    }

    fn latest_runs(&self, connection: &Connection, project: &str, limit: i64) -> Result<Vec<Run>> {
        let query = "SELECT * FROM schedule_runs WHERE project = ? AND schedule = ? ORDER BY id DESC LIMIT ?";
        let mut query = connection.prepare_cached(query)?;
        Ok(query
            .query_map(params![project, self.id, limit], from_row)?
            .collect::<rusqlite::Result<_>>()?)
    }
}

fn end(change: &Connection, run: i64, status: &str, output: &str) -> Result<()> {
    let update = "UPDATE schedule_runs SET status = ?, output = ?, finished_at = ? WHERE id = ?";
    change.execute(update, params![status, output, db::now(), run])?;
    Ok(())
}

fn lock_name(run: i64) -> String {
    format!("schedule-run-{run}")
}

fn from_row(row: &Row) -> rusqlite::Result<Run> {
    Ok(Run {
        id: row.get("id")?,
        status: row.get("status")?,
        due_at: row.get("due_at")?,
        missed: row.get("missed")?,
        started_at: row.get("started_at")?,
        finished_at: row.get("finished_at")?,
        output: row.get("output")?,
    })
}
