//! Ends a job, and makes its completion known.

use std::time::Duration;

use tokio::sync::watch;
use tokio::task::block_in_place;

use super::view::view;
use crate::app::App;
use crate::dispatch_files::DispatchFiles;
use crate::spec::Spec;
use crate::state::{CompletionEvent, Event};
use crate::{Ending, Job, JobId, JobKind, JobStore};
use base::Lock;
use base::config::NotifyOn;
use base::error::{Code, Result};

/// After this long a completion shows without its files, and with a warning.
const WAIT_FOR_ROOM_MS: i64 = 60_000;
const LOOK_FOR_ROOM: Duration = Duration::from_millis(200);

/// Ends a job, unless it has ended already.
pub fn finish(app: &App, id: JobId, ending: &Ending) -> Result<()> {
    if app.jobs.end_attended(id, ending)? {
        return Ok(());
    }
    let wants_notice = wants_notice(app, &app.jobs.spec(id)?);
    if app.jobs.end(id, ending, wants_notice)? {
        publish(app, id)?;
    }
    Ok(())
}

/// Like [`finish`], but waits out a full disk, since nobody else may end a job while its process
/// lives.
pub async fn finish_when_there_is_room(app: &App, id: JobId, ending: &Ending) -> Result<()> {
    loop {
        match finish(app, id, ending) {
            Err(error) if error.code == Code::DiskFull => tokio::time::sleep(LOOK_FOR_ROOM).await,
            outcome => return outcome,
        }
    }
}

/// Returns when someone else has ended the job, as a cancellation does, or when its store is gone.
/// `signals` must date from before the job was seen to be unfinished.
pub async fn ended_elsewhere(jobs: &JobStore, id: JobId, mut signals: watch::Receiver<()>) {
    while signals.changed().await.is_ok() {
        let has_ended = match jobs.state(id) {
            Ok(state) => state.is_none_or(|state| state.finished_at().is_some()),
            Err(_) => jobs.require_present().is_err(),
        };
        if has_ended {
            return;
        }
    }
    std::future::pending().await
}

/// Writes the files of an ended job, and only then lets its completion show. Whoever finds this
/// undone does it. False if it is put off because the disk is full.
pub fn publish(app: &App, id: JobId) -> Result<bool> {
    if !app
        .jobs
        .state(id)?
        .is_some_and(|state| state.is_unpublished())
    {
        return Ok(true);
    }
    block_in_place(|| {
        let _alone = Lock::wait(&app.environment.home, &format!("publish-{id}"))?;
        let job = app.jobs.load(id)?;
        if !job.state.is_unpublished() {
            return Ok(true);
        }
        let is_recent = job
            .state
            .finished_at()
            .is_some_and(|at| base::now() - at < WAIT_FOR_ROOM_MS);
        match write_files(app, &job, &app.jobs.spec(id)?) {
            Ok(report_path) => app.jobs.record(
                id,
                Event::Completion(CompletionEvent::Publish { report_path }),
            )?,
            Err(error) if error.code == Code::DiskFull && is_recent => return Ok(false),
            Err(error) => {
                let warning = format!("the records were not written: {}", error.message);
                app.jobs.record_with_warning(
                    id,
                    CompletionEvent::Publish { report_path: None },
                    &warning,
                )?;
            }
        }
        app.signal.notify();
        Ok(true)
    })
}

/// Gives the path of the report, which only a dispatch has.
fn write_files(app: &App, job: &Job, spec: &Spec) -> Result<Option<String>> {
    let Some(files) = DispatchFiles::of(&app.environment, job, spec) else {
        return Ok(None);
    };
    let report_path = files.write_completion(&view(&app.jobs, job.clone())?)?;
    Ok(Some(report_path.to_string_lossy().into_owned()))
}

fn wants_notice(app: &App, spec: &Spec) -> bool {
    if spec.replay().is_some() {
        return false;
    }
    let is_nested = spec.dispatch().is_some_and(|dispatch| dispatch.depth > 0);
    let occasion = match spec.kind() {
        JobKind::Text => NotifyOn::Text,
        JobKind::Delegate | JobKind::Verify | JobKind::Check => NotifyOn::Delegate,
        JobKind::Dispatch if is_nested => NotifyOn::Nested,
        JobKind::Dispatch => NotifyOn::Dispatch,
    };
    let is_always_sent = occasion == NotifyOn::Dispatch;
    match app.settings() {
        Ok(settings) => {
            let notify = &settings.notify;
            !notify.command.is_empty() && (is_always_sent || notify.on.contains(&occasion))
        }
        // The file may be mended before the tries run out.
        Err(_) => is_always_sent,
    }
}
