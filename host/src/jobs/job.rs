//! A job's row in the store.

use std::fmt::{self, Display};
use std::str::FromStr;

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSqlOutput, ValueRef};
use rusqlite::{Connection, OptionalExtension, Row, ToSql, params};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::spec::Spec;
use crate::app::App;
use crate::db::{self, Json};
use crate::error::{Code, Error, Result};
use crate::roles::Outcome;
use crate::text;

/// In the order of the fields of [`Job`]. Finding each by its name would take an eighth of a text call.
const COLUMNS: &str =
    "id, project, agent, kind, doer, subject, status, verdict, progress, holder, launched_at,
    relaunches, error, warnings, verify, model, calls, prompt_tokens, completion_tokens, cost_usd,
    unpriced_calls, snapshot_at, snapshot_files, handed_over_at, created_at, finished_at";

#[derive(Clone, Debug)]
pub struct Job {
    pub id: JobId,
    pub project: String,
    pub agent: String,
    pub kind: JobKind,
    /// The role, team or tool that does the work.
    pub doer: String,
    /// The start of the task.
    pub subject: String,
    pub status: Status,
    pub verdict: Option<Verdict>,
    pub progress: String,
    pub holder: Option<String>,
    pub launched_at: Option<i64>,
    pub relaunches: u32,
    pub error: Option<Error>,
    pub warnings: Vec<String>,
    pub verify: Option<VerifySummary>,
    /// The model that last answered.
    pub model: Option<String>,
    pub calls: u32,
    pub prompt_tokens: i64,
    pub completion_tokens: i64,
    /// Of the calls whose price is known.
    pub priced_usd: f64,
    pub unpriced_calls: u32,
    pub snapshot_at: Option<i64>,
    /// How many source files the project had then.
    pub snapshot_files: Option<i64>,
    /// When an external team was given the task.
    pub dispatched_at: Option<i64>,
    pub created_at: i64,
    pub finished_at: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "Value")]
pub struct JobId(pub i64);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JobKind {
    Text,
    Delegate,
    Dispatch,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Queued,
    Running,
    Done,
    Failed,
    Cancelled,
    Interrupted,
}

/// The host's word on the work.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Passed,
    Failed,
    Unverified,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct VerifySummary {
    pub command: Option<String>,
    pub baseline_exit_code: Option<i32>,
    pub exit_code: Option<i32>,
    pub attempts: u32,
    pub tail: String,
}

impl Job {
    pub fn insert(
        connection: &Connection,
        app: &App,
        spec: &Spec,
        holder: Option<&str>,
    ) -> Result<JobId> {
        let (now, detached) = (db::now(), holder.is_none());
        let id = connection
            .prepare_cached(
                "INSERT INTO jobs (project, agent, kind, doer, subject, status, holder, launched_at, announce, created_at)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            )?
            .insert(params![
                app.project_key(),
                app.environment.agent(),
                spec.kind(),
                spec.doer,
                text::head(&text::one_line(&text::head(&spec.task, 400)), 120),
                if detached { Status::Queued } else { Status::Running },
                holder,
                detached.then_some(now),
                detached,
                now,
            ])?;
        connection
            .prepare_cached("INSERT INTO specs (job, spec) VALUES (?, ?)")?
            .execute(params![id, serde_json::to_string(spec)?])?;
        Ok(JobId(id))
    }

    /// A job of the app's project.
    pub fn find(app: &App, id: JobId) -> Result<Self> {
        let found = app
            .db
            .read(|connection| Self::select(connection, "id = ?", [id]))?
            .pop();
        match found {
            Some(job) if job.project == app.project_key() => Ok(job),
            Some(job) => Err(Code::InvalidArgument.error(format!(
                "{id} belongs to the project {}. Ask there, or set PROJECT_ROOT",
                job.project
            ))),
            None => Err(Code::InvalidArgument.error(format!(
                "there is no job {id}. `glm-crew job list` shows this project's"
            ))),
        }
    }

    /// The project's jobs, newest first.
    pub fn recent(app: &App, limit: u32, offset: u32) -> Result<Vec<Self>> {
        let page = params![app.project_key(), limit, offset];
        app.db.read(|connection| {
            Self::select(
                connection,
                "project = ? ORDER BY id DESC LIMIT ? OFFSET ?",
                page,
            )
        })
    }

    pub fn select(
        connection: &Connection,
        clause: &str,
        values: impl rusqlite::Params,
    ) -> Result<Vec<Self>> {
        let mut query =
            connection.prepare_cached(&format!("SELECT {COLUMNS} FROM jobs WHERE {clause}"))?;
        Ok(query
            .query_map(values, Self::from_row)?
            .collect::<rusqlite::Result<_>>()?)
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get(0)?,
            project: row.get(1)?,
            agent: row.get(2)?,
            kind: row.get(3)?,
            doer: row.get(4)?,
            subject: row.get(5)?,
            status: row.get(6)?,
            verdict: row.get(7)?,
            progress: row.get(8)?,
            holder: row.get(9)?,
            launched_at: row.get(10)?,
            relaunches: row.get(11)?,
            error: row.get::<_, Option<Json<_>>>(12)?.map(|json| json.0),
            warnings: row.get::<_, Json<_>>(13)?.0,
            verify: row.get::<_, Option<Json<_>>>(14)?.map(|json| json.0),
            model: row.get(15)?,
            calls: row.get(16)?,
            prompt_tokens: row.get(17)?,
            completion_tokens: row.get(18)?,
            priced_usd: row.get(19)?,
            unpriced_calls: row.get(20)?,
            snapshot_at: row.get(21)?,
            snapshot_files: row.get(22)?,
            dispatched_at: row.get(23)?,
            created_at: row.get(24)?,
            finished_at: row.get(25)?,
        })
    }

    pub fn is_finished(&self) -> bool {
        self.finished_at.is_some()
    }

    /// `None` if any call's price is unknown.
    pub fn cost_usd(&self) -> Option<f64> {
        (self.unpriced_calls == 0).then(|| super::usage::rounded(self.priced_usd))
    }
}

impl JobId {
    pub fn spec(self, app: &App) -> Result<Spec> {
        app.db.read(|connection| {
            let mut query = connection.prepare_cached("SELECT spec FROM specs WHERE job = ?")?;
            Ok(query.query_row([self], |row| row.get::<_, Json<_>>(0))?.0)
        })
    }

    /// What the role or team handed back, once it has.
    pub fn outcome(self, app: &App) -> Result<Option<Outcome>> {
        app.db.read(|connection| {
            let mut query =
                connection.prepare_cached("SELECT text, state FROM outcomes WHERE job = ?")?;
            let outcome = |row: &Row| {
                Ok(Outcome {
                    text: row.get(0)?,
                    state: row.get(1)?,
                    extras: Vec::new(),
                })
            };
            Ok(query.query_row([self], outcome).optional()?)
        })
    }

    pub fn save_outcome(self, connection: &Connection, outcome: &Outcome) -> Result<()> {
        let mut insert = connection.prepare_cached(
            "INSERT OR REPLACE INTO outcomes (job, text, state) VALUES (?, ?, ?)",
        )?;
        Ok(insert
            .execute(params![self, outcome.text, outcome.state])
            .map(drop)?)
    }

    pub fn mark_dispatched(self, connection: &Connection) -> Result<()> {
        self.set(connection, "handed_over_at", db::now())
    }

    /// Sets one column of the job's row.
    pub fn set(
        self,
        connection: &Connection,
        column: &'static str,
        value: impl ToSql,
    ) -> Result<()> {
        let mut update =
            connection.prepare_cached(&format!("UPDATE jobs SET {column} = ? WHERE id = ?"))?;
        Ok(update.execute(params![value, self]).map(drop)?)
    }

    /// A status line is not worth failing a job for.
    pub fn report(self, app: &App, line: &str) {
        let _ = app
            .db
            .write(|transaction| self.set(transaction, "progress", line));
    }

    pub fn add_warning(self, connection: &Connection, warning: &str) -> Result<()> {
        let append = "UPDATE jobs SET warnings = json_insert(warnings, '$[#]', ?) WHERE id = ?";
        Ok(connection
            .execute(append, params![warning, self])
            .map(drop)?)
    }
}

impl Display for JobId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("task-{}", self.0))
    }
}

impl FromStr for JobId {
    type Err = String;

    fn from_str(given: &str) -> Result<Self, String> {
        let lower = given.trim().to_lowercase();
        let number = lower.strip_prefix("task-").unwrap_or(&lower).parse();
        number.map(Self).map_err(|_| {
            format!(
                "`{}` is not a job id, which looks like task-7",
                text::head(given, 60)
            )
        })
    }
}

impl TryFrom<Value> for JobId {
    type Error = String;

    fn try_from(given: Value) -> Result<Self, String> {
        given
            .as_str()
            .map_or_else(|| given.to_string().parse(), str::parse)
    }
}

impl From<JobId> for String {
    fn from(id: JobId) -> Self {
        id.to_string()
    }
}

impl ToSql for JobId {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        self.0.to_sql()
    }
}

impl FromSql for JobId {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_i64().map(Self)
    }
}

/// Shows and stores an enum under the same word that JSON has for it.
macro_rules! as_word {
    ($($name:ty),*) => {$(
        impl Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(formatter)
            }
        }

        impl ToSql for $name {
            fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
                Ok(self.to_string().into())
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                serde_json::from_value(value.as_str()?.into()).map_err(FromSqlError::other)
            }
        }
    )*};
}
as_word!(JobKind, Status, Verdict);
