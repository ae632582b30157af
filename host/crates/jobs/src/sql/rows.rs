//! Reads jobs, and writes those of their parts that are no state.

use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Params, Row, params};
use serde::de::DeserializeOwned;

use super::columns::Word;
use super::links::links_of;
use super::store::JobStore;
use crate::db::Json;
use crate::id::JobId;
use crate::job::Job;
use crate::spec::{EVAL_AGENT, Spec};
use crate::state::{Attention, Completion, Ended, JobState, Launches, Notice};
use crate::usage::Spending;
use crate::words::Status;
use base::error::{Code, Result};
use roles::Outcome;

/// Columns are read by position, since finding each by its name would take an eighth of a text
/// call. Both lists are in the order in which the functions below read them.
const STATE_COLUMNS: &str = "status, finished_at, holder, announce, handed_over_at,
    launched_at, relaunches, resumed,
    published, report_path, acknowledged, seen, unheard_repeat,
    notice_due, notice_failures, notices_sent";
const JOB_COLUMNS: &str = "id, project, agent, kind, doer, subject, verdict, progress, error,
    warnings, verify, evidence, model, calls, prompt_tokens, completion_tokens, cost_usd,
    unpriced_calls, snapshot_at, created_at, kept, question, plan";
const TABLES: &str = "jobs LEFT JOIN events ON job = id";

impl JobStore {
    /// The job with this id, whichever project it belongs to.
    pub fn load(&self, id: JobId) -> Result<Job> {
        let found = self
            .db
            .read_briefly(|connection| select(connection, "id = ?", [id]));
        match found?.pop() {
            Some(job) => Ok(job),
            None => Err(Code::InvalidArgument.error(format!(
                "there is no job {id}. `glm-crew job list` shows this project's"
            ))),
        }
    }

    /// The project's jobs, newest first.
    pub fn recent(&self, limit: u32, offset: u32) -> Result<Vec<Job>> {
        self.select(
            "project = ? AND parent IS NULL AND plan IS NULL AND agent != ?
             ORDER BY id DESC LIMIT ? OFFSET ?",
            params![self.project, EVAL_AGENT, limit, offset],
        )
    }

    /// The project's jobs that are under way, or whose completion is not yet delivered.
    pub fn needing_a_process(&self) -> Result<Vec<JobId>> {
        self.db.read(|connection| {
            let mut query = connection.prepare_cached(
                "SELECT id FROM jobs INDEXED BY unfinished_jobs
                 WHERE project = ?1 AND finished_at IS NULL AND parent IS NULL AND plan IS NULL
                 UNION SELECT job FROM events CROSS JOIN jobs ON id = job
                 WHERE (NOT published OR notice_due IS NOT NULL) AND project = ?1",
            )?;
            let ids = query.query_map([&self.project], |row| row.get(0))?;
            Ok(ids.collect::<rusqlite::Result<_>>()?)
        })
    }

    /// Whether a job of any project is under way.
    pub fn has_unfinished(&self) -> Result<bool> {
        Ok(!self.select("finished_at IS NULL LIMIT 1", [])?.is_empty())
    }

    /// The state of a job of any project, or `None` if it has been deleted.
    pub fn state(&self, id: JobId) -> Result<Option<JobState>> {
        self.db.read(|connection| state_of(connection, id))
    }

    pub fn spec(&self, id: JobId) -> Result<Spec> {
        self.db.read(|connection| {
            let mut query = connection.prepare_cached("SELECT spec FROM specs WHERE job = ?")?;
            let Json::<Spec>(mut spec) = query.query_row([id.owner()], |row| row.get(0))?;
            spec.links = links_of(connection, id)?;
            let Some(number) = id.attempt_number() else {
                return Ok(spec);
            };
            let sql = "SELECT briefing FROM jobs WHERE id = ?";
            let briefing = connection.query_row(sql, [id], |row| row.get(0))?;
            Ok(spec.for_attempt(number, briefing))
        })
    }

    /// Changes what could not be pinned when the job was stored.
    pub fn update_spec(&self, id: JobId, change: impl Fn(&mut Spec)) -> Result<()> {
        self.db.write(|transaction| {
            let sql = "SELECT spec FROM specs WHERE job = ?";
            let Json::<Spec>(mut spec) = transaction.query_row(sql, [id], |row| row.get(0))?;
            change(&mut spec);
            save_spec(transaction, id, &spec)
        })
    }

    /// What the role or team handed back, once it has.
    pub fn outcome(&self, id: JobId) -> Result<Option<Outcome>> {
        self.db
            .read_briefly(|connection| outcome_of(connection, id))
    }

    /// Keeps a direct team's report until the job's worker ends the job with it.
    pub fn save_team_report(&self, id: JobId, report: &Outcome) -> Result<()> {
        self.db
            .write_synced(|transaction| save_outcome(transaction, id, report))
    }

    fn select(&self, clause: &str, values: impl Params) -> Result<Vec<Job>> {
        self.db
            .read(|connection| select(connection, clause, values))
    }
}

pub(super) fn select(
    connection: &Connection,
    clause: &str,
    values: impl Params,
) -> Result<Vec<Job>> {
    let sql = format!("SELECT {STATE_COLUMNS}, {JOB_COLUMNS} FROM {TABLES} WHERE {clause}");
    let mut query = connection.prepare_cached(&sql)?;
    let jobs = query.query_map(values, |row| read_job(&mut Columns { row, index: 0 }))?;
    Ok(jobs.collect::<rusqlite::Result<_>>()?)
}

pub(super) fn state_of(connection: &Connection, id: JobId) -> Result<Option<JobState>> {
    let sql = format!("SELECT {STATE_COLUMNS} FROM {TABLES} WHERE id = ?");
    let mut query = connection.prepare_cached(&sql)?;
    let state = query.query_row([id], |row| read_state(&mut Columns { row, index: 0 }));
    Ok(state.optional()?)
}

pub(super) fn outcome_of(connection: &Connection, id: JobId) -> Result<Option<Outcome>> {
    let mut query =
        connection.prepare_cached("SELECT text, state, extras FROM outcomes WHERE job = ?")?;
    let outcome = query.query_row([id], |row| {
        Ok(Outcome {
            text: row.get(0)?,
            state: row.get(1)?,
            extras: row.get::<_, Json<_>>(2)?.0,
        })
    });
    Ok(outcome.optional()?)
}

pub(super) fn save_spec(connection: &Connection, id: JobId, spec: &Spec) -> Result<()> {
    let sql = "UPDATE specs SET spec = ? WHERE job = ?";
    connection.execute(sql, params![Json(spec), id])?;
    Ok(())
}

pub(super) fn save_outcome(connection: &Connection, id: JobId, outcome: &Outcome) -> Result<()> {
    connection
        .prepare_cached(
            "INSERT OR REPLACE INTO outcomes (job, text, state, extras) VALUES (?, ?, ?, ?)",
        )?
        .execute(params![
            id,
            outcome.text,
            outcome.state,
            Json(&outcome.extras)
        ])?;
    Ok(())
}

/// Reads a row from left to right.
struct Columns<'a> {
    row: &'a Row<'a>,
    index: usize,
}

impl Columns<'_> {
    fn next<T: FromSql>(&mut self) -> rusqlite::Result<T> {
        self.index += 1;
        self.row.get(self.index - 1)
    }

    /// The columns of `events` are null for a job without a completion.
    fn next_or_default<T: FromSql + Default>(&mut self) -> rusqlite::Result<T> {
        Ok(self.next::<Option<T>>()?.unwrap_or_default())
    }

    fn next_json<T: DeserializeOwned>(&mut self) -> rusqlite::Result<Option<T>> {
        Ok(self.next::<Option<Json<T>>>()?.map(|json| json.0))
    }
}

fn read_job(columns: &mut Columns) -> rusqlite::Result<Job> {
    Ok(Job {
        state: read_state(columns)?,
        id: columns.next()?,
        project: columns.next()?,
        agent: columns.next()?,
        kind: columns.next()?,
        doer: columns.next()?,
        subject: columns.next()?,
        verdict: columns.next::<Option<Word<_>>>()?.map(|word| word.0),
        progress: columns.next()?,
        error: columns.next_json()?,
        warnings: columns.next_json()?.unwrap_or_default(),
        verify: columns.next_json()?,
        evidence: columns.next_json()?,
        spending: Spending {
            model: columns.next()?,
            calls: columns.next()?,
            prompt_tokens: columns.next()?,
            completion_tokens: columns.next()?,
            priced_usd: columns.next()?,
            unpriced_calls: columns.next()?,
        },
        snapshot_at: columns.next()?,
        created_at: columns.next()?,
        kept: columns.next()?,
        question: columns.next()?,
        plan: columns.next()?,
    })
}

fn read_state(columns: &mut Columns) -> rusqlite::Result<JobState> {
    let status: Status = columns.next()?;
    let finished_at: Option<i64> = columns.next()?;
    let holder: Option<String> = columns.next()?;
    let detached: bool = columns.next()?;
    let dispatched_at: Option<i64> = columns.next()?;
    let launches = Launches {
        starting_since: columns.next()?,
        relaunches: columns.next()?,
        resumed: columns.next()?,
    };
    let completion = read_completion(columns)?;
    Ok(if let Some(at) = finished_at {
        JobState::Ended(Ended {
            status,
            at,
            launches,
            completion,
        })
    } else if let Some(holder) = holder {
        JobState::InProcess { holder, detached }
    } else if let Some(at) = dispatched_at {
        JobState::Dispatched(launches, at)
    } else if status == Status::Queued {
        JobState::Queued(launches)
    } else {
        JobState::Running(launches)
    })
}

fn read_completion(columns: &mut Columns) -> rusqlite::Result<Option<Completion>> {
    let published: Option<bool> = columns.next()?;
    let report_path = columns.next()?;
    let acknowledged = columns.next_or_default()?;
    let seen = columns.next_or_default()?;
    let unheard_repeat = columns.next_or_default()?;
    let attention = if acknowledged {
        Attention::Acknowledged
    } else if seen {
        Attention::Seen
    } else if unheard_repeat {
        Attention::UnheardRepeat
    } else {
        Attention::Open
    };
    let notice = Notice {
        due: columns.next()?,
        failures: columns.next_or_default()?,
        sent: columns.next_or_default()?,
    };
    Ok(published.map(|published| Completion {
        published,
        report_path,
        attention,
        notice,
    }))
}
