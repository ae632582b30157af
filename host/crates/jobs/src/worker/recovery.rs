//! Notices jobs whose process has died, and completions that nobody is delivering. Every server and
//! every waiter does this for its own project, so no daemon is needed.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::spawn_blocking;

use super::{completion, launch, log, prune};
use crate::app::App;
use crate::spec::Work;
use crate::state::{Event, JobState};
use crate::{Job, JobId, delegation};
use base::Lock;
use base::error::{Code, Error, Result};

const WHILE_BUSY: Duration = Duration::from_millis(500);
const AFTER_AN_ERROR: Duration = Duration::from_secs(5);
/// How long a worker may take from being started to holding its job's lock.
const START_GRACE_MS: i64 = 5000;
/// A job that keeps killing its workers is not started for ever.
const MOST_RELAUNCHES: u32 = 10;

/// Runs for the life of a server, and sleeps while no job is under way.
pub async fn supervise(app: Arc<App>) {
    let mut signals = match app.signal.listen() {
        Ok(signals) => signals,
        Err(error) => return tracing::warn!("{error}"),
    };
    if app.jobs.exists() {
        let app = app.clone();
        spawn_blocking(move || {
            if let Err(error) = catch_up(&app) {
                tracing::warn!("{error}");
            }
        });
    }
    loop {
        let next_look = recover_all(&app).unwrap_or_else(|error| {
            tracing::warn!("{error}");
            AFTER_AN_ERROR
        });
        let _ = tokio::time::timeout(next_look, signals.changed()).await;
    }
}

/// Does what was left undone while no server ran.
fn catch_up(app: &App) -> Result<()> {
    if app.jobs.follow_renames()? {
        app.signal.notify();
    }
    // Each call reports broken settings, and leftovers can be pruned without them.
    if let Ok(settings) = app.settings() {
        delegation::finish_interrupted_applies(&app.jobs, &settings)?;
    }
    prune::daily(app)
}

/// Recovers each of the project's jobs that needs a live process, and says how long it is until the
/// next look is due.
pub fn recover_all(app: &App) -> Result<Duration> {
    if !app.jobs.exists() {
        return Ok(Duration::MAX);
    }
    let ids = app.jobs.needing_a_process()?;
    for &id in &ids {
        recover(app, id)?;
    }
    Ok(if ids.is_empty() {
        Duration::MAX
    } else {
        WHILE_BUSY
    })
}

/// The job as it really stands. If its process has died, it has been restarted or ended first.
pub fn recover(app: &App, id: JobId) -> Result<Job> {
    let mut job = app.jobs.find(id)?;
    // A step runs in its plan's worker.
    if let Some(plan) = job.plan {
        recover(app, plan)?;
        return app.jobs.load(id);
    }
    if job.state.is_unpublished() {
        completion::publish(app, id)?;
        job = app.jobs.load(id)?;
    }
    if job.is_finished() && job.state.notice_due().is_none() {
        return Ok(job);
    }
    let home = &app.environment.home;
    if let JobState::InProcess { holder, .. } = &job.state {
        if Lock::is_abandoned(home, holder)? {
            let reason = "the server stopped before the answer came. Make the call again";
            completion::finish(app, id, &Code::Interrupted.error(reason).into())?;
        }
        return app.jobs.load(id);
    }
    let Some(_no_live_process) = Lock::try_take(home, &launch::lock_name(id))? else {
        return Ok(job);
    };

    // Its process may have ended the job and left since the first look.
    let was_finished = job.is_finished();
    let job = app.jobs.load(id)?;
    if job.is_finished() != was_finished || is_starting(&job) {
        return Ok(job);
    }
    match reason_to_give_up(app, &job)? {
        Some(reason) => completion::finish(app, id, &Code::Interrupted.error(reason).into())?,
        None => {
            app.jobs.record(id, Event::Relaunch { at: base::now() })?;
            launch::spawn_worker(&app.environment, id)?;
        }
    }
    app.jobs.load(id)
}

fn is_starting(job: &Job) -> bool {
    let since = job.state.launches().starting_since;
    since.is_some_and(|at| (0..START_GRACE_MS).contains(&(base::now() - at)))
}

/// Why a job whose process has died is not started again unasked.
fn reason_to_give_up(app: &App, job: &Job) -> Result<Option<String>> {
    if job.is_finished() {
        return Ok(None);
    }
    let spec = app.jobs.spec(job.id)?;
    let reason = match spec.work {
        _ if job.state.launches().relaunches >= MOST_RELAUNCHES => {
            "its worker died again and again. Check memory and disk space, then use `resume`"
                .to_owned()
        }
        // The command may have changed anything.
        Work::Direct { .. }
            if matches!(job.state, JobState::Running(_)) && app.jobs.outcome(job.id)?.is_none() =>
        {
            "its worker died while the team's command ran. Look at the tree, then use `resume` to \
             run it again"
                .to_owned()
        }
        Work::Edit(_) | Work::Check(_) => {
            match app.settings().and_then(|it| spec.require_endpoints(&it)) {
                Ok(()) => return Ok(None),
                Err(Error { message, .. }) => format!(
                    "its worker died. Use `resume` where its keys and endpoints are set. Here, {message}"
                ),
            }
        }
        _ => return Ok(None),
    };
    Ok(Some(format!(
        "{reason}. {}",
        log::describe(&app.environment.home, job.id)
    )))
}
