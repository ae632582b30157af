//! The life of a worker: claim the job, wait for a place, do the work, record the end, send the
//! notice.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use tokio::task::spawn_blocking;

use super::edit::{self, TimeUsed};
use super::{attempts, auto_apply, check, completion, direct, launch, log, notice, prune, verify};
use crate::app::App;
use crate::delegation::copies;
use crate::spec::Work;
use crate::{Ending, Job, JobId};
use base::error::{Code, Result};

/// Does whatever the job still needs, so it is safe to run at any point of a job's life, and more
/// than once.
pub async fn work_on(app: Arc<App>, id: JobId) -> Result<()> {
    let app = app.with_pinned_store()?;
    let _claim = launch::claim(&app.jobs, id).await?;
    let signals = app.signal.listen()?;
    let job = app.jobs.find(id)?;
    if !job.is_finished() {
        let ending = tokio::select! {
            ending = work_without_panic(&app, &job) => Some(ending),
            () = completion::ended_elsewhere(&app.jobs, id, signals) => None,
        };
        if let Some(ending) = ending {
            finish(&app, id, ending).await?;
        }
    }
    let own_app = app.clone();
    let cleaning = spawn_blocking(move || {
        // A job that waits for an answer goes on in the same copy.
        if own_app.jobs.state(id)?.is_none_or(|state| state.is_over()) {
            copies::remove(&own_app.environment.home, id);
        }
        prune::daily(&own_app)
    });
    let delivered = notice::deliver(&app, id).await;
    cleaning.await??;
    delivered
}

async fn finish(app: &App, id: JobId, mut ending: Ending) -> Result<()> {
    let home = &app.environment.home;
    if let Some(error) = &mut ending.error {
        tracing::error!("{error}");
        match error.code {
            // The copy is what stands in the way of recording the end.
            Code::DiskFull => copies::remove(home, id),
            Code::Internal => {
                error.message += &format!(". Its log is {}", log::path(home, id).display())
            }
            _ => {}
        }
    }
    completion::finish_when_there_is_room(app, id, &ending).await
}

async fn work_without_panic(app: &Arc<App>, job: &Job) -> Ending {
    match AssertUnwindSafe(work(app, job)).catch_unwind().await {
        Ok(Ok(ending)) => ending,
        Ok(Err(error)) => error.into(),
        Err(_) => Code::Internal
            .error("the worker hit a bug. Please report it")
            .into(),
    }
}

async fn work(app: &Arc<App>, job: &Job) -> Result<Ending> {
    let settings = app.settings()?;
    let spec = Arc::new(app.jobs.spec(job.id)?);
    match &spec.work {
        Work::Edit(edit) => {
            let services = app.services();
            let mut ending = match &edit.ladder {
                Some(ladder) => attempts::run(services, &settings, job.id, edit, ladder).await?,
                None => {
                    let time_used = TimeUsed::default();
                    edit::run(services, &settings, job, &spec, edit, &time_used).await?
                }
            };
            auto_apply::settle(app, job.id, edit, &mut ending).await;
            Ok(ending)
        }
        Work::Direct {
            dispatch,
            members,
            verify,
        } => {
            let report = direct::run(app, &settings, job, &spec, dispatch, members).await?;
            let ending = match verify {
                Some(command) => direct::verify(&settings, job.id, command).await,
                None => Ending::default(),
            };
            Ok(Ending {
                outcome: Some(report),
                ..ending
            })
        }
        Work::Check(checking) => check::run(app, job, &spec, checking).await,
        Work::Verify => verify::run(&app.jobs, &settings, job.id).await,
        Work::Ask { .. } | Work::Answer { .. } | Work::Read { .. } => {
            Err(Code::Internal.error("a text job has no worker"))
        }
    }
}
