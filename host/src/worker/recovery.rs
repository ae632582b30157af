//! Notices jobs whose process has died, and completions that nobody is delivering. Every server and every waiter does
//! this for its own project, so no daemon is needed.

use std::sync::Arc;
use std::time::Duration;

use rusqlite::params;

use super::launch;
use super::lifecycle;
use super::notice;
use super::prune;
use crate::app::App;
use crate::db::{self, Lock};
use crate::delegation;
use crate::error::{Code, Result};
use crate::jobs::spec::Work;
use crate::jobs::{Ending, Job, JobId, Status, inbox};

const WHILE_BUSY: Duration = Duration::from_millis(500);
/// How long a worker may take from being started to holding its job's lock.
const START_GRACE_MS: i64 = 5000;
/// A job that keeps killing its workers is not started for ever.
const MOST_RELAUNCHES: u32 = 10;

/// Runs for the life of a server, and sleeps while no job is under way.
pub async fn supervise(app: Arc<App>) {
    let Ok(mut signals) = app
        .signal
        .listen()
        .inspect_err(|error| tracing::warn!("{error}"))
    else {
        return;
    };
    if app.db.path().exists() {
        let app = app.clone();
        tokio::task::spawn_blocking(move || {
            if let Err(error) =
                delegation::finish_interrupted_applies(&app).and_then(|()| prune::daily(&app))
            {
                tracing::warn!("{error}");
            }
        });
    }
    loop {
        let tended = if app.db.path().exists() {
            recover_all(&app)
        } else {
            Ok(Duration::MAX)
        };
        let next_look = tended
            .inspect_err(|error| tracing::warn!("{error}"))
            .unwrap_or(Duration::from_secs(5));
        let _ = tokio::time::timeout(next_look, signals.changed()).await;
    }
}

/// Tends each of the project's jobs that needs a live process, and says how long it is until the next look is due.
pub fn recover_all(app: &App) -> Result<Duration> {
    let ids: Vec<JobId> = app.db.read(|connection| {
        let mut query = connection.prepare_cached(
            "SELECT id FROM jobs INDEXED BY unfinished_jobs WHERE project = ?1 AND finished_at IS NULL
             UNION SELECT job FROM events CROSS JOIN jobs ON id = job
             WHERE (NOT published OR notice_due IS NOT NULL) AND project = ?1",
        )?;
        Ok(query.query_map([app.project_key()], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    })?;
    for &id in &ids {
        recover(app, id)?;
    }
    Ok(if ids.is_empty() {
        Duration::MAX
    } else {
        WHILE_BUSY
    })
}

/// The job as it really stands: if its process has died, it has been restarted or ended first.
pub fn recover(app: &App, id: JobId) -> Result<Job> {
    let job = Job::find(app, id)?;
    if job.is_finished() {
        inbox::publish(app, id)?;
        if notice::due(app, id)?.is_none() {
            return Job::find(app, id);
        }
    }
    let lock_name = job
        .holder
        .clone()
        .filter(|_| !job.is_finished())
        .unwrap_or_else(|| launch::lock_name(id));
    let Some(_orphan) = Lock::try_take(&app.environment.home, &lock_name)? else {
        return Ok(job);
    };
    let (seen_finished, job) = (job.is_finished(), Job::find(app, id)?);
    let starting = job
        .launched_at
        .is_some_and(|at| (0..START_GRACE_MS).contains(&(db::now() - at)));
    if starting || job.is_finished() != seen_finished {
        return Ok(job);
    }
    if let Some(reason) = reason_to_give_up(app, &job)? {
        lifecycle::finish(app, id, Ending::of(Err(Code::Interrupted.error(reason))))?;
    } else {
        let update = "UPDATE jobs SET launched_at = ?, relaunches = relaunches + 1 WHERE id = ?";
        app.db
            .write(|transaction| Ok(transaction.execute(update, params![db::now(), id])?))?;
        launch::spawn_worker(app, id)?;
    }
    Job::find(app, id)
}

/// Why a job whose process has died is not started again unasked.
fn reason_to_give_up(app: &App, job: &Job) -> Result<Option<String>> {
    if job.is_finished() {
        return Ok(None);
    }
    Ok(Some(match job.id.spec(app)?.work {
        Work::Ask { .. } | Work::Answer { .. } => {
            "the server stopped before the answer came. Make the call again".into()
        }
        _ if job.relaunches >= MOST_RELAUNCHES => {
            "its worker died again and again. Check memory and disk space, then use `resume`".into()
        }
        // The command may have changed anything.
        Work::Direct { .. }
            if job.status == Status::Running && job.dispatched_at.is_none() && job.id.outcome(app)?.is_none() =>
        {
            "its worker died while the team's command ran. Look at the tree, then use `resume` to run it again".into()
        }
        Work::Edit(edit) if app.settings().and_then(|settings| edit.require_endpoint(&settings)).is_err() => {
            format!("its worker died. Use `resume` where the key and GLM_BASE_URL are set for {}", edit.endpoint)
        }
        Work::Direct { .. } | Work::Edit(_) => return Ok(None),
    }))
}
