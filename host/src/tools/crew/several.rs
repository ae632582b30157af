//! Waiting for several jobs at once.

use std::time::Duration;

use futures::TryStreamExt;
use futures::stream::FuturesUnordered;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::app::App;
use crate::error::{Code, Result};
use crate::jobs::{Job, JobId};
use crate::worker::{self, inbox, recovery};

const MOST_AWAITED: usize = 200;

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
    // A wrong id is reported before any time is spent, and every dead worker is replaced.
    for &id in ids {
        recovery::recover(app, id)?;
    }
    let mut waits = FuturesUnordered::new();
    for &id in ids {
        waits.push(worker::wait(app, id, max_wait, progress));
    }
    while let Some(job) = waits.try_next().await? {
        if job.question.is_some() {
            break;
        }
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
        let mut outline = json!({
            "job_id": job.id,
            "status": job.status(),
            "verdict": job.verdict,
            "grade": job.grade(),
        });
        if let Some(question) = &job.question {
            outline["question"] = question.as_str().into();
            outline["next"] = "answer with glm_job tell".into();
        }
        outline
    };
    json!({"jobs": jobs.iter().map(outline).collect::<Vec<_>>()})
}
