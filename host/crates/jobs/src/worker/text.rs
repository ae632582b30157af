//! Text jobs, which run inside the process that was asked and end with it.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::{completion, control};
use crate::app::App;
use crate::session::{Grants, Place, RoleRun, Services, Session, run_role};
use crate::spec::{Spec, Work};
use crate::state::Event;
use crate::{Ending, Job, JobId, JobStore};
use base::config::Settings;
use base::error::{Code, Error, Result};
use roles::Outcome;

/// A text job on its way. It goes on when this is dropped.
pub struct Running {
    handle: Handle,
    task: JoinHandle<Result<()>>,
}

#[derive(Clone)]
struct Handle {
    app: Arc<App>,
    /// The store that gave the job its id.
    jobs: JobStore,
    id: JobId,
}

pub fn start(
    app: &Arc<App>,
    settings: Arc<Settings>,
    spec: Spec,
    progress: watch::Sender<String>,
) -> Result<Running> {
    start_doing(app, settings, spec, progress, |session, spec| async move {
        Ending::of(answer(&session, &spec).await)
    })
}

/// Starts a text job whose work is `work`.
pub(super) fn start_doing<Doing: Future<Output = Ending> + Send + 'static>(
    app: &Arc<App>,
    settings: Arc<Settings>,
    spec: Spec,
    progress: watch::Sender<String>,
    work: impl FnOnce(Arc<Session>, Arc<Spec>) -> Doing,
) -> Result<Running> {
    let signals = app.signal.listen()?;
    let jobs = app.jobs.pinned()?;
    let id = jobs.create_in_process(&spec, app.presence()?)?;
    let spec = Arc::new(spec);
    let services = Services {
        jobs: jobs.clone(),
        ..app.services()
    };
    let session = Session::for_text(services, settings, id, spec.clone(), progress);
    let handle = Handle {
        app: app.clone(),
        jobs,
        id,
    };
    let own_handle = handle.clone();
    // The future is large, and would be copied several times on its way into the task.
    let doing = Box::pin(work(session.clone(), spec));
    let task = tokio::spawn(async move {
        let mut ending = tokio::select! {
            ending = doing => ending,
            () = completion::ended_elsewhere(&own_handle.jobs, id, signals) => return Ok(()),
        };
        let answer = ending.outcome.as_ref().map_or("", |outcome| &outcome.text);
        ending.note(session.warnings(answer));
        own_handle.finish(ending)
    });
    Ok(Running { handle, task })
}

impl Running {
    /// The job once it has ended, or as it stands after `max_wait`, in which case its end goes to
    /// the inbox. Cancelling the wait cancels the job.
    pub async fn wait(self, max_wait: Option<Duration>, cancel: &CancellationToken) -> Result<Job> {
        let Handle { app, jobs, id } = &self.handle;
        let waiting = tokio::time::timeout(max_wait.unwrap_or(Duration::MAX), self.task);
        match cancel.run_until_cancelled(waiting).await {
            Some(Ok(Ok(finished))) => finished?,
            Some(Ok(Err(crash))) => {
                let error = Error::from(crash);
                self.handle.finish(error.clone().into())?;
                return Err(error);
            }
            Some(Err(_elapsed)) => {
                jobs.record(*id, Event::Detach)?;
                app.signal.notify();
            }
            None => {
                jobs.require_present()?;
                control::cancel(app, *id)?;
            }
        }
        jobs.load(*id)
    }
}

impl Handle {
    fn finish(&self, ending: Ending) -> Result<()> {
        self.jobs.require_present()?;
        let finished = completion::finish(&self.app, self.id, &ending);
        if finished.is_err() {
            // Without another try, the job would read as running for as long as this process lives.
            let Self { app, id, .. } = self.clone();
            tokio::spawn(
                async move { completion::finish_when_there_is_room(&app, id, &ending).await },
            );
        }
        finished
    }
}

/// Runs a text job to its end, and gives its answer and record.
pub async fn ask(
    app: &Arc<App>,
    spec: Spec,
    progress: watch::Sender<String>,
    cancel: &CancellationToken,
) -> Result<(String, Job)> {
    let job = start(app, app.settings()?, spec, progress)?
        .wait(None, cancel)
        .await?;
    Ok((outcome_of(&app.jobs, &job)?.text, job))
}

/// A finished text job's answer, or why it has none.
pub fn outcome_of(jobs: &JobStore, job: &Job) -> Result<Outcome> {
    if let Some(error) = &job.error {
        return Err(error.clone());
    }
    let outcome = jobs.outcome(job.id)?;
    Ok(outcome.unwrap_or_else(|| Outcome::new(String::new())))
}

async fn answer(session: &Arc<Session>, spec: &Spec) -> Result<Outcome> {
    let text = match &spec.work {
        Work::Ask {
            model,
            messages,
            max_tokens,
        } => {
            let reply = session
                .chat(&spec.doer, model, messages.clone(), Vec::new(), *max_tokens)
                .await??;
            model::Reply::try_from(reply)?.message.content
        }
        Work::Answer { role, .. } => {
            let run = RoleRun {
                role: role.clone(),
                grants: Grants::TEXT,
                place: Place::Nowhere,
                panel: Default::default(),
            };
            run_role(session, run, spec.role_task()).await?.text
        }
        Work::Read { .. } | Work::Edit(_) | Work::Direct { .. } | Work::Verify | Work::Check(_) => {
            return Err(Code::Internal.error("this job needs a project"));
        }
    };
    if text.trim().is_empty() {
        return Err(Code::EmptyReply.error(format!(
            "{} answered with nothing. Try again, or rephrase",
            spec.doer
        )));
    }
    Ok(Outcome::new(text))
}
