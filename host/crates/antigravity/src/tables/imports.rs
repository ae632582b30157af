//! Stores what was read from a file of antigravity_glm_mcp, once for each file.

use rusqlite::Connection;

use super::actions::{self, Action};
use super::notes::{self, Note};
use super::schedules::{self, Schedule};
use base::error::Result;
use jobs::db::Db;

/// A mark with this in place of a file's name says that an import has been tried.
const TRIED: &str = "";

#[derive(Default)]
pub struct Records {
    pub notes: Vec<Note>,
    /// These are in order, oldest first.
    pub actions: Vec<Action>,
    pub schedules: Vec<Schedule>,
}

/// How many records were new. A note or schedule that the store has already is left as it is.
#[derive(Default)]
pub struct Added {
    pub notes: usize,
    pub actions: usize,
    pub schedules: usize,
}

/// Stores all of the file's records, or returns `None` if the file has been imported before.
pub fn add(db: &Db, project: &str, file: &str, records: &Records) -> Result<Option<Added>> {
    db.write_synced(|transaction| {
        if !mark(transaction, project, file)? {
            return Ok(None);
        }
        let mut added = Added::default();
        for note in &records.notes {
            added.notes += notes::insert(transaction, project, note)?;
        }
        for action in &records.actions {
            added.actions += actions::insert(transaction, project, action)?;
        }
        for schedule in &records.schedules {
            added.schedules += schedules::insert(transaction, project, schedule)?;
        }
        Ok(Some(added))
    })
}

pub fn is_imported(db: &Db, project: &str, file: &str) -> Result<bool> {
    db.read(|connection| {
        let mut query =
            connection.prepare_cached("SELECT 1 FROM imports WHERE project = ? AND file = ?")?;
        Ok(query.exists([project, file])?)
    })
}

pub fn was_tried(db: &Db, project: &str) -> Result<bool> {
    is_imported(db, project, TRIED)
}

pub fn mark_tried(db: &Db, project: &str) -> Result<()> {
    db.write(|transaction| mark(transaction, project, TRIED))?;
    Ok(())
}

/// Returns whether the mark is new.
fn mark(connection: &Connection, project: &str, file: &str) -> Result<bool> {
    let insert = "INSERT OR IGNORE INTO imports (project, file) VALUES (?, ?)";
    Ok(connection.execute(insert, [project, file])? > 0)
}
