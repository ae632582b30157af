//! Waiting for completions, and taking them.

use std::time::Duration;

use tokio::time::Instant;

use super::recovery;
use crate::app::App;
use crate::inbox::InboxEntry;
use crate::{Job, JobId, JobKind};
use base::error::Result;

/// The open completions as soon as there is one, or none after `max_wait`.
pub async fn wait(app: &App, max_wait: Option<Duration>) -> Result<Vec<InboxEntry>> {
    let mut signals = app.signal.listen()?;
    let started = Instant::now();
    app.jobs.follow_renames()?;
    loop {
        let next_look = recovery::recover_all(app)?;
        let entries = app.jobs.open_completions()?;
        if !entries.is_empty() {
            app.jobs.mark_listed(&entries)?;
            return Ok(entries);
        }
        let left = max_wait
            .unwrap_or(Duration::MAX)
            .saturating_sub(started.elapsed());
        if left.is_zero() {
            return Ok(entries);
        }
        let _ = tokio::time::timeout(left.min(next_look), signals.changed()).await;
    }
}

/// Acknowledges all of the completions or, if one is not the caller's, none. A second time changes
/// nothing.
pub fn acknowledge(app: &App, ids: &[JobId]) -> Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    app.jobs.acknowledge(ids)?;
    // A worker may be waiting to send a reminder.
    app.signal.notify();
    Ok(())
}

/// Notes that the caller has been given the job's result. Only a dispatch still needs acknowledging
/// then.
pub fn mark_fetched(app: &App, job: &Job) -> Result<()> {
    app.jobs.mark_seen(job)?;
    let has_completion = job.state.completion().is_some();
    if has_completion && job.kind != JobKind::Dispatch && app.jobs.is_addressee(job) {
        acknowledge(app, &[job.id])?;
    }
    Ok(())
}
