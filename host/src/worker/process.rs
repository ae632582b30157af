//! The life of a worker: claim the job, wait for a place, do the work, record the end, send the notice.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;

use super::direct;
use super::launch;
use super::lifecycle;
use super::notice;
use super::prune;
use crate::app::App;
use crate::delegation;
use crate::error::{Code, Result};
use crate::jobs::spec::Work;
use crate::jobs::{Ending, Job, JobId, Verdict};

/// Safe to run at any point of a job's life, and more than once: it does whatever is still to do.
pub async fn work_on(app: Arc<App>, id: JobId) -> Result<()> {
    let _claim = launch::claim(&app, id).await?;
    let signals = app.signal.listen()?;
    let job = Job::find(&app, id)?;
    if !job.is_finished() {
        let ending = tokio::select! {
            ending = AssertUnwindSafe(work(&app, &job)).catch_unwind() => Some(ending),
            () = lifecycle::ended(&app, id, signals) => None,
        };
        if let Some(ending) = ending {
            let ending = ending.unwrap_or_else(|_| {
                Err(Code::Internal.error("the worker hit a bug. Please report it"))
            });
            let ending = ending.unwrap_or_else(|error| Ending::of(Err(error)));
            // On a full disk, the copy is what stands in the way of recording the end.
            if ending
                .error
                .as_ref()
                .is_some_and(|error| error.code == Code::DiskFull)
            {
                delegation::remove_copy(&app, id);
            }
            lifecycle::finish_when_there_is_room(&app, id, ending).await?;
        }
    }
    let tidying = app.clone();
    let tidied = tokio::task::spawn_blocking(move || {
        delegation::remove_copy(&tidying, id);
        prune::daily(&tidying)
    });
    notice::deliver(&app, id).await?;
    tidied.await?
}

async fn work(app: &Arc<App>, job: &Job) -> Result<Ending> {
    let (settings, spec) = (app.settings()?, Arc::new(job.id.spec(app)?));
    match &spec.work {
        Work::Edit(edit) => {
            let _place = launch::take_place(app, &settings, job.id, &edit.role.model).await?;
            super::edit::run(app, &settings, job, &spec, edit).await
        }
        Work::Direct {
            dispatch,
            members,
            verify,
        } => {
            let report = direct::run(app, &settings, job, &spec, dispatch, members).await?;
            let verified = match verify {
                Some(command) => delegation::verify_project(app, &settings, job.id, command).await,
                None => Ok(Ending::default()),
            };
            let mut ending = verified.unwrap_or_else(|error| Ending {
                warnings: vec![error.to_string()],
                ..Ending::default()
            });
            if ending.verdict == Some(Verdict::Passed) {
                ending.warnings.push(
                    "the team changed the project itself, perhaps its tests too. See `git diff`"
                        .into(),
                );
            }
            Ok(Ending {
                outcome: Some(report),
                ..ending
            })
        }
        Work::Ask { .. } | Work::Answer { .. } => {
            Err(Code::Internal.error("a text job has no worker"))
        }
    }
}
