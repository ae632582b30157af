//! Schedules in the store: what is due, who runs it, and the record of each run.

mod run;
mod timing;

pub use run::{Claim, Run};
use rusqlite::{Connection, OptionalExtension, Row, params};
pub use timing::Timing;

use crate::db::Db;
use crate::error::{Code, Result};

const SCHEDULE_LIMIT: i64 = 200;

#[derive(Clone, Debug)]
pub struct Schedule {
    pub id: String,
    pub name: String,
    pub timing: Timing,
    pub command: String,
    /// Who added it, and so hears of the jobs that it starts.
    pub agent: String,
    pub created_at: i64,
    /// `None` while paused, and after the last run.
    pub next_run: Option<i64>,
}

impl Schedule {
    /// Oldest first.
    pub fn all(store: &Db, project: &str) -> Result<Vec<Self>> {
        store.read(|store| {
            let mut query =
                store.prepare_cached("SELECT * FROM schedules WHERE project = ? ORDER BY rowid")?;
            Ok(query
                .query_map([project], Self::from_row)?
                .collect::<rusqlite::Result<_>>()?)
        })
    }

    pub fn find(store: &Db, project: &str, id: &str) -> Result<Self> {
        let query = "SELECT * FROM schedules WHERE project = ? AND id = ?";
        let found = store.read(|store| {
            Ok(store
                .query_row(query, [project, id], Self::from_row)
                .optional()?)
        })?;
        found.ok_or_else(|| {
            Code::NotFound.error(format!(
                "there is no task `{id}`. Action `list` shows the ids"
            ))
        })
    }

    pub fn add(&self, store: &Db, project: &str) -> Result<()> {
        store.write_synced(|store| {
            let full = "SELECT count(*) >= ? FROM schedules WHERE project = ?";
            if store.query_row(full, params![SCHEDULE_LIMIT, project], |row| row.get(0))? {
                return Err(Code::InvalidArgument.error(format!(
                    "a project holds at most {SCHEDULE_LIMIT} schedules. Remove some first"
                )));
            }
            self.insert(store, project).map(drop)
        })
    }

    /// Stores the schedule, unless there is one of its id. Says whether it did.
    pub fn insert(&self, connection: &Connection, project: &str) -> Result<bool> {
        let Self {
            id,
            name,
            timing:
                Timing {
                    cron,
                    once_at,
                    time_zone,
                },
            command,
            agent,
            created_at,
            next_run,
        } = self;
        let row = params![
            project, id, name, cron, once_at, time_zone, command, agent, created_at, next_run
        ];
        Ok(connection.execute("INSERT OR IGNORE INTO schedules (project, id, name, cron, once_at, time_zone, command, agent, created_at, next_run)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)? > 0)
    }

    /// Its runs go with it.
    pub fn remove(&self, store: &Db, project: &str) -> Result<()> {
        let removal = "DELETE FROM schedules WHERE project = ? AND id = ?";
        store.write_synced(|store| Ok(store.execute(removal, [project, &self.id]).map(drop)?))
    }

    pub fn set_next_run(&mut self, store: &Db, project: &str, next_run: Option<i64>) -> Result<()> {
        self.next_run = next_run;
        let update = "UPDATE schedules SET next_run = ? WHERE project = ? AND id = ?";
        store.write_synced(|store| {
            Ok(store
                .execute(update, params![next_run, project, self.id])
                .map(drop)?)
        })
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            name: row.get("name")?,
            timing: Timing {
                cron: row.get("cron")?,
                once_at: row.get("once_at")?,
                time_zone: row.get("time_zone")?,
            },
            command: row.get("command")?,
            agent: row.get("agent")?,
            created_at: row.get("created_at")?,
            next_run: row.get("next_run")?,
        })
    }
}
