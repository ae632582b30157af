//! A project's schedules.

use rusqlite::{Connection, OptionalExtension, Row, params};

use super::schedule_failures;
use base::error::{Code, Result};
use jobs::db::Db;

const SCHEDULE_LIMIT: i64 = 200;

#[derive(Clone, Debug)]
pub struct Schedule {
    pub id: String,
    pub name: String,
    /// A schedule has either this or `once_at`.
    pub cron: Option<String>,
    pub once_at: Option<i64>,
    /// `None` follows the machine's zone.
    pub time_zone: Option<String>,
    pub command: String,
    /// Who added it, and so hears of the jobs that it starts.
    pub agent: String,
    pub created_at: i64,
    /// This is `None` while the schedule is paused, and after its last run.
    pub next_run: Option<i64>,
}

/// The schedules, oldest first.
pub fn all(db: &Db, project: &str) -> Result<Vec<Schedule>> {
    db.read(|connection| {
        let mut query = connection
            .prepare_cached("SELECT * FROM schedules WHERE project = ? ORDER BY rowid")?;
        let rows = query.query_map([project], from_row)?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    })
}

pub fn find(db: &Db, project: &str, id: &str) -> Result<Option<Schedule>> {
    db.read(|connection| {
        let query = "SELECT * FROM schedules WHERE project = ? AND id = ?";
        let found = connection.query_row(query, [project, id], from_row);
        Ok(found.optional()?)
    })
}

/// Stores the schedule, if the project has room for it.
pub fn add(db: &Db, project: &str, schedule: &Schedule) -> Result<()> {
    db.write_synced(|transaction| {
        let query = "SELECT count(*) FROM schedules WHERE project = ?";
        let count: i64 = transaction.query_row(query, [project], |row| row.get(0))?;
        if count >= SCHEDULE_LIMIT {
            return Err(Code::InvalidArgument.error(format!(
                "a project holds at most {SCHEDULE_LIMIT} schedules. Remove some first"
            )));
        }
        insert(transaction, project, schedule)?;
        Ok(())
    })
}

/// Removes the schedule and its runs.
pub fn remove(db: &Db, project: &str, id: &str) -> Result<()> {
    db.write_synced(|transaction| {
        let delete = "DELETE FROM schedules WHERE project = ? AND id = ?";
        transaction.execute(delete, [project, id])?;
        schedule_failures::dismiss(transaction, project, id)
    })
}

pub fn set_next_run(db: &Db, project: &str, id: &str, next_run: Option<i64>) -> Result<()> {
    db.write_synced(|transaction| {
        let update = "UPDATE schedules SET next_run = ? WHERE project = ? AND id = ?";
        transaction.execute(update, params![next_run, project, id])?;
        Ok(())
    })
}

/// Stores the schedule unless there is one of its id, and returns how many it stored.
pub(super) fn insert(connection: &Connection, project: &str, schedule: &Schedule) -> Result<usize> {
    let mut insert = connection.prepare_cached(
        "INSERT OR IGNORE INTO schedules
             (project, id, name, cron, once_at, time_zone, command, agent, created_at, next_run)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    )?;
    Ok(insert.execute(params![
        project,
        schedule.id,
        schedule.name,
        schedule.cron,
        schedule.once_at,
        schedule.time_zone,
        schedule.command,
        schedule.agent,
        schedule.created_at,
        schedule.next_run
    ])?)
}

fn from_row(row: &Row) -> rusqlite::Result<Schedule> {
    Ok(Schedule {
        id: row.get("id")?,
        name: row.get("name")?,
        cron: row.get("cron")?,
        once_at: row.get("once_at")?,
        time_zone: row.get("time_zone")?,
        command: row.get("command")?,
        agent: row.get("agent")?,
        created_at: row.get("created_at")?,
        next_run: row.get("next_run")?,
    })
}
