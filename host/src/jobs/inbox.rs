//! Completions, kept for whoever started the job until they acknowledge them.

use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;

use super::dispatch_files::{self, DispatchFiles};
use super::{Job, JobId, JobKind, Status, Verdict};
use crate::app::App;
use crate::db::{self, Lock};
use crate::error::{Code, Result};

/// After this long a completion shows without its records, and with a warning.
const WAIT_FOR_ROOM_MS: i64 = 60_000;

#[derive(Clone, Serialize)]
pub struct Event {
    pub job_id: JobId,
    pub status: Status,
    pub verdict: Option<Verdict>,
    pub report_path: Option<String>,
    /// Tells a resumed job's second completion from its first.
    #[serde(serialize_with = "as_time")]
    pub finished_at: i64,
}

fn as_time<S: serde::Serializer>(milliseconds: &i64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&dispatch_files::time(*milliseconds))
}

impl std::fmt::Display for Event {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {}", self.job_id, self.status)?;
        self.verdict
            .map_or(Ok(()), |verdict| write!(formatter, " ({verdict})"))
    }
}

pub fn add(connection: &Connection, job: JobId, notify: bool) -> Result<()> {
    let insert = "INSERT INTO events (job, unheard_repeat, notice_due) SELECT id, resumed, ?2 FROM jobs WHERE id = ?1";
    Ok(connection
        .execute(insert, params![job, notify.then(db::now)])
        .map(drop)?)
}

/// Writes the records of an ended job, and only then lets its event show. Whoever finds this undone does it. False if
/// it is put off because the disk is full.
pub fn publish(app: &App, id: JobId) -> Result<bool> {
    let is_pending = || {
        let query = "SELECT 1 FROM events WHERE job = ? AND NOT published";
        app.db
            .read(|connection| Ok(connection.prepare_cached(query)?.exists([id])?))
    };
    if !is_pending()? {
        return Ok(true);
    }
    let _alone = Lock::wait(&app.environment.home, &format!("publish-{id}"))?;
    if is_pending()? {
        let job = Job::find(app, id)?;
        let written = DispatchFiles::of(app, &job, &id.spec(app)?)
            .map(|records| records.write_completion())
            .transpose();
        let is_recent = job
            .finished_at
            .is_some_and(|at| db::now() - at < WAIT_FOR_ROOM_MS);
        if is_recent
            && written
                .as_ref()
                .is_err_and(|error| error.code == Code::DiskFull)
        {
            return Ok(false);
        }
        app.db.write(|transaction| {
            if let Err(error) = &written {
                id.add_warning(
                    transaction,
                    &format!("the records were not written: {}", error.message),
                )?;
            }
            let report = written
                .ok()
                .flatten()
                .map(|path| path.to_string_lossy().into_owned());
            Ok(transaction.execute(
                "UPDATE events SET published = 1, report_path = ? WHERE job = ?",
                params![report, id],
            )?)
        })?;
        app.signal.notify();
    }
    Ok(true)
}

/// The caller's events that are not acknowledged, oldest first.
pub fn open(app: &App) -> Result<Vec<Event>> {
    select(app, true)
}

/// Those of them whose result the caller has not fetched either.
pub fn unseen(app: &App) -> Result<Vec<Event>> {
    select(app, false)
}

fn select(app: &App, seen_too: bool) -> Result<Vec<Event>> {
    app.db.read(|connection| {
        let mut query = connection.prepare_cached(
            "SELECT job, status, verdict, report_path, finished_at FROM events CROSS JOIN jobs ON id = job
             WHERE NOT acknowledged AND published AND (? OR NOT seen) AND project = ? AND agent = ? ORDER BY job",
        )?;
        let events = query.query_map(params![seen_too, app.project_key(), app.environment.agent()], |row| {
            let (job_id, status, verdict, report_path, finished_at) = row.try_into()?;
            Ok(Event { job_id, status, verdict, report_path, finished_at })
        })?;
        Ok(events.collect::<rusqlite::Result<_>>()?)
    })
}

/// Acknowledges all of the events or, if one is not the caller's, none. A second time changes nothing.
pub fn acknowledge(app: &App, ids: &[JobId]) -> Result<()> {
    let agent = app.environment.agent();
    for &id in ids {
        let job = Job::find(app, id)?;
        if job.agent != agent {
            return Err(Code::InvalidArgument.error(format!(
                "{id} is addressed to `{}`, who alone can acknowledge it",
                job.agent
            )));
        }
        if !job.is_finished() {
            return Err(Code::InvalidArgument.error(format!(
                "{id} is still {}, so there is nothing to acknowledge",
                job.status
            )));
        }
    }
    app.db.write(|transaction| {
        // A first notice still goes out; only reminders stop.
        let update = "UPDATE events SET acknowledged = 1, notice_due = iif(notices_sent = 0, notice_due, NULL)
            WHERE job = ? AND (NOT unheard_repeat OR notices_sent > 0)";
        ids.iter().try_for_each(|id| Ok(transaction.prepare_cached(update)?.execute([id]).map(drop)?))
    })?;
    app.signal.notify();
    Ok(())
}

/// Notes that the caller has been told how the job ended, so that other replies need not announce it.
pub fn mark_seen(app: &App, job: &Job) -> Result<()> {
    note(app, job, false)
}

/// Notes that the caller has been given the job's result. Only a dispatch still needs acknowledging then.
pub fn mark_fetched(app: &App, job: &Job) -> Result<()> {
    note(app, job, job.kind != JobKind::Dispatch)
}

fn note(app: &App, job: &Job, acknowledges: bool) -> Result<()> {
    if !job.is_finished() || job.agent != app.environment.agent() {
        return Ok(());
    }
    let update = "UPDATE events SET seen = 1, unheard_repeat = 0 WHERE job = ?";
    let has_event = app
        .db
        .write(|transaction| Ok(transaction.execute(update, [job.id])?))?
        == 1;
    if has_event && acknowledges {
        acknowledge(app, &[job.id])
    } else {
        Ok(())
    }
}

/// Whether the job's result has been fetched or its completion acknowledged.
pub fn is_collected(app: &App, id: JobId) -> Result<bool> {
    let query = "SELECT 1 FROM events WHERE job = ? AND (seen OR acknowledged)";
    app.db
        .read(|connection| Ok(connection.prepare_cached(query)?.exists([id])?))
}

pub fn report_path(app: &App, id: JobId) -> Result<Option<String>> {
    let query = "SELECT report_path FROM events WHERE job = ?";
    app.db.read(|connection| {
        Ok(connection
            .query_row(query, [id], |row| row.get(0))
            .optional()?
            .flatten())
    })
}
