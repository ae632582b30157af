//! Waiting for several jobs at once.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::sync::watch;

use crate::app::App;
use crate::error::{Code, Result};
use crate::jobs::{Job, JobId};
use crate::worker::{inbox, recovery};

const MOST_AWAITED: usize = 200;
/// How often dead workers are looked for. The end of a job is signalled at once.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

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
    let mut signals = app.signal.listen()?;
    let started = Instant::now();
    loop {
        let jobs: Result<Vec<Job>> = ids.iter().map(|id| recovery::recover(app, *id)).collect();
        let jobs = jobs?;
        let ended = jobs.iter().filter(|job| job.is_finished()).count();
        let has_question = jobs.iter().any(|job| job.question.is_some());
        let left = max_wait
            .unwrap_or(Duration::MAX)
            .saturating_sub(started.elapsed());
        if ended == jobs.len() || has_question || left.is_zero() {
            for job in &jobs {
                inbox::mark_fetched(app, job)?;
            }
            return Ok(jobs);
        }
        let line = format!("{ended} of {} ended", jobs.len());
        if *progress.borrow() != line {
            progress.send_replace(line);
        }
        let _ = tokio::time::timeout(left.min(POLL_INTERVAL), signals.changed()).await;
    }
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
