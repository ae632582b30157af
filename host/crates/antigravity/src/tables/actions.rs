//! The action log: the latest calls of the workspace tools in each project.

use rusqlite::{Connection, Row, params};
use serde_json::Value;

use base::error::Result;
use jobs::db::Db;

pub const ACTIONS_KEPT: usize = 10_000;

/// One call. Its arguments and error must already be free of secrets.
pub struct Action {
    pub at: i64,
    pub tool: String,
    pub arguments: Value,
    pub success: bool,
    pub seconds: f64,
    pub error: Option<String>,
}

/// Adds the action, and drops the oldest beyond [`ACTIONS_KEPT`].
pub fn record(db: &Db, project: &str, action: &Action) -> Result<()> {
    db.write(|transaction| {
        insert(transaction, project, action)?;
        let mut trim = transaction.prepare_cached(
            "DELETE FROM actions WHERE id IN (
                 SELECT id FROM actions WHERE project = ?
                 ORDER BY at DESC, id DESC LIMIT -1 OFFSET ?)",
        )?;
        trim.execute(params![project, ACTIONS_KEPT as i64])?;
        Ok(())
    })
}

/// The calls of one tool or of all, newest first.
pub fn latest(
    db: &Db,
    project: &str,
    tool: Option<&str>,
    offset: usize,
    limit: usize,
) -> Result<Vec<Action>> {
    db.read(|connection| {
        let mut query = connection.prepare_cached(
            "SELECT * FROM actions WHERE project = ?1 AND (?2 IS NULL OR tool = ?2)
             ORDER BY at DESC, id DESC LIMIT ?3 OFFSET ?4",
        )?;
        let values = params![project, tool, limit as i64, offset as i64];
        let rows = query.query_map(values, from_row)?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    })
}

pub(super) fn insert(connection: &Connection, project: &str, action: &Action) -> Result<usize> {
    let mut insert = connection.prepare_cached(
        "INSERT INTO actions (project, at, tool, params, success, duration, error)
         VALUES (?, ?, ?, ?, ?, ?, ?)",
    )?;
    Ok(insert.execute(params![
        project,
        action.at,
        action.tool,
        action.arguments.to_string(),
        action.success,
        action.seconds,
        action.error
    ])?)
}

fn from_row(row: &Row) -> rusqlite::Result<Action> {
    let arguments: String = row.get("params")?;
    Ok(Action {
        at: row.get("at")?,
        tool: row.get("tool")?,
        arguments: serde_json::from_str(&arguments).unwrap_or_default(),
        success: row.get("success")?,
        seconds: row.get("duration")?,
        error: row.get("error")?,
    })
}
