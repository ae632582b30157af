//! How a job ends, is waited for, and starts again.

use std::time::Duration;

use rusqlite::{Transaction, params};
use tokio::sync::watch;

use super::launch;
use super::notice;
use super::recovery;
use crate::app::App;
use crate::db::{self, Json};
use crate::error::{Code, Result};
use crate::jobs::dispatch_files::DispatchFiles;
use crate::jobs::spec::Work;
use crate::jobs::{Ending, Job, JobId, JobKind, Status, Verdict, changes, inbox};
use crate::session::journal;

/// How often a waiter looks for a new status line and a dead worker. The end of a job wakes it at once.
const GLANCE: Duration = Duration::from_millis(200);

/// Ends a job and stores its completion in the same transaction. False if it had ended already: a job ends once.
pub fn finish(app: &App, id: JobId, ending: Ending) -> Result<bool> {
    let end = |transaction: &Transaction, announced: bool| {
        let ended = transaction
            .prepare_cached(
                "UPDATE jobs SET status = ?, verdict = iif(kind = 'text', NULL, ?), verify = coalesce(?, verify), error = ?,
                 warnings = ?, progress = '', finished_at = ? WHERE id = ? AND finished_at IS NULL AND announce = ?",
            )?
            .execute(params![
                ending.status(),
                ending.verdict.unwrap_or(Verdict::Unverified),
                ending.verify.as_ref().map(Json),
                ending.error.as_ref().map(Json),
                Json(&ending.warnings),
                db::now(),
                id,
                announced,
            ])?
            == 1;
        if let Some(outcome) = ending.outcome.as_ref().filter(|_| ended) {
            id.save_outcome(transaction, outcome)?;
        }
        Ok(ended)
    };
    // A text call whose caller is still waiting needs neither an event nor a sync.
    if app.db.write(|transaction| end(transaction, false))? {
        return Ok(true);
    }
    let notify = notice::is_wanted(app, id)?;
    let ended = app.db.write_synced(|transaction| {
        let ended = end(transaction, true)?;
        if ended {
            inbox::add(transaction, id, notify)?;
        }
        Ok(ended)
    })?;
    if ended {
        inbox::publish(app, id)?;
    }
    Ok(ended)
}

/// Like [`finish`], but waits out a full disk: nobody else may end a job while its process lives.
pub async fn finish_when_there_is_room(app: &App, id: JobId, ending: Ending) -> Result<bool> {
    loop {
        match finish(app, id, ending.clone()) {
            Err(error) if error.code == Code::DiskFull => tokio::time::sleep(GLANCE).await,
            outcome => return outcome,
        }
    }
}

/// Returns when someone else has ended the job, as a cancellation does. `signals` must date from before the job was seen
/// to be unfinished.
pub async fn ended(app: &App, id: JobId, mut signals: watch::Receiver<()>) {
    while signals.changed().await.is_ok() {
        if Job::find(app, id).is_ok_and(|job| job.is_finished()) {
            return;
        }
    }
    std::future::pending().await
}

/// Whoever runs the job sees that it has ended and drops its work, processes included.
pub fn cancel(app: &App, id: JobId) -> Result<()> {
    Job::find(app, id)?;
    finish(
        app,
        id,
        Ending::of(Err(Code::Cancelled.error("the job was cancelled"))),
    )?;
    app.signal.notify();
    recovery::recover(app, id).map(drop)
}

/// Runs a job that stopped early again, from its journal.
pub fn resume(app: &App, id: JobId) -> Result<()> {
    let job = recovery::recover(app, id)?;
    let refuse = |why: &str| Err(Code::InvalidArgument.error(format!("{id} {why}")));
    match (job.kind, job.status) {
        (_, Status::Queued | Status::Running) => return Ok(()),
        (_, Status::Done) => {
            return refuse(
                "ran to its end. To build on it, pass it to glm_delegate as `continue_job`",
            );
        }
        (JobKind::Text, _) => {
            return refuse("is a text call, which is not resumed. Make the call again");
        }
        _ if changes::is_applied(app, id)? => {
            return refuse("is applied. Undo it first, or build on it with `continue_job`");
        }
        _ => {}
    }
    let spec = id.spec(app)?;
    if let Work::Edit(edit) = &spec.work {
        edit.require_endpoint(&*app.settings()?)?;
    }
    DispatchFiles::of(app, &job, &spec)
        .iter()
        .for_each(DispatchFiles::withdraw_completion);
    app.db.write_synced(|transaction| {
        let reopened = transaction.execute(
            "UPDATE jobs SET status = 'queued', verdict = NULL, error = NULL, finished_at = NULL, relaunches = 0,
             handed_over_at = NULL, resumed = 1, launched_at = ? WHERE id = ? AND finished_at IS NOT NULL",
            params![db::now(), id],
        )?;
        if reopened == 1 {
            transaction.execute("DELETE FROM events WHERE job = ?", [id])?;
            journal::reopen(transaction, id)?;
        }
        Ok(())
    })?;
    app.signal.notify();
    launch::spawn_worker(app, id)
}

/// The job once it has ended, or as it stands when `max_wait` runs out. Its status line is passed on meanwhile.
pub async fn wait(
    app: &App,
    id: JobId,
    max_wait: Option<Duration>,
    progress: &watch::Sender<String>,
) -> Result<Job> {
    let mut signals = app.signal.listen()?;
    let started = tokio::time::Instant::now();
    loop {
        let job = recovery::recover(app, id)?;
        let left = max_wait
            .unwrap_or(Duration::MAX)
            .saturating_sub(started.elapsed());
        if job.is_finished() || left.is_zero() {
            return Ok(job);
        }
        if *progress.borrow() != job.progress {
            progress.send_replace(job.progress);
        }
        let _ = tokio::time::timeout(left.min(GLANCE), signals.changed()).await;
    }
}
