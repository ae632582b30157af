//! Waiting for one job, or for several at once.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

use super::{inbox, recovery};
use crate::app::App;
use crate::{Job, JobId};
use base::error::{Code, Result};

/// How often a waiter looks for a new status line and a dead worker. The end of a job wakes it at
/// once.
const POLL_INTERVAL: Duration = Duration::from_millis(200);
const POLL_INTERVAL_FOR_SEVERAL: Duration = Duration::from_secs(1);
const MOST_AWAITED: usize = 200;

/// The job once it has ended, or as it stands after `max_wait`. Its status line is passed on
/// meanwhile.
pub async fn wait(
    app: &App,
    id: JobId,
    max_wait: Option<Duration>,
    progress: &watch::Sender<String>,
) -> Result<Job> {
    let look = || {
        let job = recovery::recover(app, id)?;
        Ok(Glance {
            is_over: job.is_finished(),
            line: with_time(&job.progress, app.jobs.time_at_stage(id)?),
            found: job,
        })
    };
    wait_until_over(app, max_wait, POLL_INTERVAL, progress, look).await
}

/// The time goes in steps, so that a log gets few lines.
fn with_time(line: &str, time: Duration) -> String {
    match time.as_secs() {
        _ if line.is_empty() => String::new(),
        ..10 => line.to_owned(),
        seconds @ ..120 => format!("{line}, for {} s", seconds / 10 * 10),
        seconds => format!("{line}, for {} min", seconds / 60),
    }
}

/// The jobs once all have ended or one has a question, or as they stand after `max_wait`.
pub async fn wait_for_all(
    app: &App,
    ids: &[JobId],
    max_wait: Option<Duration>,
    progress: &watch::Sender<String>,
) -> Result<Vec<Job>> {
    if ids.len() > MOST_AWAITED {
        let message = format!("wait for at most {MOST_AWAITED} jobs at once");
        return Err(Code::InvalidArgument.error(message));
    }
    let look = || {
        let jobs: Result<Vec<Job>> = ids.iter().map(|id| recovery::recover(app, *id)).collect();
        let jobs = jobs?;
        let ended = jobs.iter().filter(|job| job.is_finished()).count();
        let has_question = jobs.iter().any(|job| job.question.is_some());
        Ok(Glance {
            is_over: ended == jobs.len() || has_question,
            line: format!("{ended} of {} ended", jobs.len()),
            found: jobs,
        })
    };
    let jobs = wait_until_over(app, max_wait, POLL_INTERVAL_FOR_SEVERAL, progress, look).await?;
    for job in &jobs {
        inbox::mark_fetched(app, job)?;
    }
    Ok(jobs)
}

/// One look at what is waited for.
struct Glance<T> {
    found: T,
    is_over: bool,
    /// The status line to pass on.
    line: String,
}

async fn wait_until_over<T>(
    app: &App,
    max_wait: Option<Duration>,
    interval: Duration,
    progress: &watch::Sender<String>,
    look: impl Fn() -> Result<Glance<T>>,
) -> Result<T> {
    let mut signals = app.signal.listen()?;
    let same_store = app.jobs.pinned()?;
    let started = Instant::now();
    loop {
        same_store.require_present()?;
        let glance = look()?;
        let left = max_wait
            .unwrap_or(Duration::MAX)
            .saturating_sub(started.elapsed());
        if glance.is_over || left.is_zero() {
            return Ok(glance.found);
        }
        if *progress.borrow() != glance.line {
            progress.send_replace(glance.line);
        }
        let _ = tokio::time::timeout(left.min(interval), signals.changed()).await;
    }
}
