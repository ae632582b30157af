//! The action log: the latest calls of this toolset in a project.

use std::time::Duration;

use rusqlite::{Connection, Row, params};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply::{Reply, local_time, page};
use super::{Scope, default, redact};
use crate::config::Settings;
use crate::db;
use crate::error::{Code, Result};
use crate::tools::arguments::Arguments;

pub const ACTIONS_KEPT: usize = 10_000;
/// More records than this never fit one reply.
const RECORDS_PER_PAGE: usize = 250;

pub struct Action<'a> {
    pub at: i64,
    pub tool: &'a str,
    pub arguments: &'a Arguments,
    pub success: bool,
    pub seconds: f64,
    pub error: Option<&'a str>,
}

impl Action<'_> {
    pub fn insert(&self, connection: &Connection, settings: &Settings) -> Result<()> {
        let arguments = redact::arguments(settings, self.arguments).to_string();
        let error = self.error.map(|error| redact::free_text(settings, error));
        let row = params![
            settings.project_key(),
            self.at,
            self.tool,
            arguments,
            self.success,
            self.seconds,
            error
        ];
        let insert = "INSERT INTO actions (project, at, tool, params, success, duration, error) VALUES (?, ?, ?, ?, ?, ?, ?)";
        connection.prepare_cached(insert)?.execute(row)?;
        Ok(())
    }
}

pub fn record(
    scope: &Scope,
    tool: &str,
    arguments: &Arguments,
    took: Duration,
    error: Option<&str>,
) -> Result<()> {
    let seconds = took.as_millis() as f64 / 1000.0;
    let action = Action {
        at: db::now(),
        tool,
        arguments,
        success: error.is_none(),
        seconds,
        error,
    };
    scope.store().write(|store| {
        action.insert(store, &scope.settings)?;
        let mut trim = store.prepare_cached(
            "DELETE FROM actions WHERE id IN
             (SELECT id FROM actions WHERE project = ? ORDER BY at DESC, id DESC LIMIT -1 OFFSET ?)",
        )?;
        trim.execute(params![scope.project(), ACTIONS_KEPT as i64])?;
        Ok(())
    })
}

#[derive(Deserialize, JsonSchema)]
pub struct List {
    #[serde(default = "default::count::<20>")]
    limit: usize,
    #[serde(default)]
    offset: usize,
    /// A tool's exact name.
    action_filter: Option<String>,
}

pub fn list(
    scope: &Scope,
    List {
        limit,
        offset,
        action_filter,
    }: List,
) -> Result<Reply> {
    if limit == 0 {
        return Err(Code::InvalidArgument.error("`limit` must be at least 1"));
    }
    let (limit, offset) = (limit.min(RECORDS_PER_PAGE), offset.min(2 * ACTIONS_KEPT));
    let records: Vec<Value> = scope.store().read(|store| {
        let mut query = store.prepare(
            "SELECT * FROM actions WHERE project = ?1 AND ?2 IN ('', tool) ORDER BY at DESC, id DESC LIMIT ?3 OFFSET ?4",
        )?;
        let chosen = params![scope.project(), action_filter.unwrap_or_default(), limit as i64 + 1, offset as i64];
        Ok(query.query_map(chosen, shown)?.collect::<rusqlite::Result<_>>()?)
    })?;
    let (logs, next) = page(records, 0, limit);
    let reply = Reply::ok(
        format!("Calls: {}", logs.len()),
        json!({"logs": logs, "total": logs.len()}),
    );
    Ok(reply.continued_at(next.map(|next| offset + next)))
}

fn shown(row: &Row) -> rusqlite::Result<Value> {
    Ok(json!({
        "action": row.get::<_, String>("tool")?,
        "params": serde_json::from_str::<Value>(&row.get::<_, String>("params")?).unwrap_or_default(),
        "success": row.get::<_, bool>("success")?,
        "duration": row.get::<_, f64>("duration")?,
        "error": row.get::<_, Option<String>>("error")?,
        "timestamp": local_time(row.get("at")?),
    }))
}
