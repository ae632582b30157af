//! Waiting for several jobs at once.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::sync::watch;

use crate::app::App;
use crate::error::{Code, Result};
use crate::jobs::{Job, JobId};
use crate::worker::{self, inbox, recovery};

const MOST_AWAITED: usize = 200;

/// The jobs once all have ended, or as they stand after `max_wait`.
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
    // A wrong id is reported before any time is spent, and every dead worker is replaced.
    for &id in ids {
        recovery::recover(app, id)?;
    }
    let started = Instant::now();
    for &id in ids {
        let left = max_wait.map(|limit| limit.saturating_sub(started.elapsed()));
        worker::wait(app, id, left, progress).await?;
    }
    let mut jobs = Vec::new();
    for &id in ids {
        let job = recovery::recover(app, id)?;
        inbox::mark_fetched(app, &job)?;
        jobs.push(job);
    }
    Ok(jobs)
}

/// What a wait for several jobs gives.
pub fn outlines(jobs: &[Job]) -> Value {
    let outline = |job: &Job| {
        json!({
            "job_id": job.id,
            "status": job.status(),
            "verdict": job.verdict,
            "grade": job.grade(),
        })
    };
    json!({"jobs": jobs.iter().map(outline).collect::<Vec<_>>()})
}
