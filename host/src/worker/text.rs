//! Text jobs, which run inside the process that was asked and end with it.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::lifecycle;
use crate::app::App;
use crate::config::Settings;
use crate::error::{Code, Error, Result};
use crate::jobs::spec::{Spec, Work};
use crate::jobs::{Ending, Job, JobId};
use crate::model::{self, Reply};
use crate::roles::Outcome;
use crate::session::Session;

/// A text job on its way. It goes on when this is dropped.
pub struct Running {
    pub id: JobId,
    app: Arc<App>,
    task: JoinHandle<Result<()>>,
}

pub fn start(
    app: &Arc<App>,
    settings: Arc<Settings>,
    spec: Spec,
    progress: watch::Sender<String>,
) -> Result<Running> {
    model::require_key(&settings)?;
    let (signals, holder) = (app.signal.listen()?, app.presence()?);
    let id = app
        .db
        .write(|transaction| Job::insert(transaction, app, &spec, Some(holder)))?;
    let spec = Arc::new(spec);
    let session = Session::for_text(app.clone(), settings, id, spec.clone(), progress);
    let owner = app.clone();
    let task = tokio::spawn(async move {
        let outcome = tokio::select! {
            outcome = answer(&session, &spec) => outcome,
            () = lifecycle::ended(&owner, id, signals) => return Ok(()),
        };
        let warnings = session.warnings(outcome.as_ref().map_or("", |outcome| &outcome.text));
        let ending = Ending {
            warnings,
            ..Ending::of(outcome)
        };
        lifecycle::finish(&owner, id, ending.clone())
            .map(drop)
            .inspect_err(|_| finish_later(owner, id, ending))
    });
    Ok(Running {
        id,
        app: app.clone(),
        task,
    })
}

impl Running {
    /// The job once it has ended, or as it stands when `max_wait` runs out; its end is then announced in the inbox.
    /// Cancelling the wait cancels the job.
    pub async fn wait(self, max_wait: Option<Duration>, cancel: &CancellationToken) -> Result<Job> {
        let Self { id, app, task } = self;
        tokio::select! {
            ended = tokio::time::timeout(max_wait.unwrap_or(Duration::MAX), task) => match ended {
                Ok(Ok(ended)) => ended?,
                Ok(Err(crash)) => {
                    let error = Error::from(crash);
                    finish_later(app, id, Ending::of(Err(error.clone())));
                    return Err(error);
                }
                Err(_) => {
                    app.db.write_synced(|transaction| id.set(transaction, "announce", true))?;
                    app.signal.notify();
                }
            },
            () = cancel.cancelled() => lifecycle::cancel(&app, id)?,
        }
        Job::find(&app, id)
    }
}

/// Without this the job would read as running for as long as this process lives.
fn finish_later(app: Arc<App>, id: JobId, ending: Ending) {
    tokio::spawn(async move { lifecycle::finish_when_there_is_room(&app, id, ending).await });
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
    Ok((answer_of(app, &job)?, job))
}

/// A finished text job's answer, or why it has none.
pub fn answer_of(app: &App, job: &Job) -> Result<String> {
    match &job.error {
        Some(error) => Err(error.clone()),
        None => Ok(job
            .id
            .outcome(app)?
            .map(|outcome| outcome.text)
            .unwrap_or_default()),
    }
}

async fn answer(session: &Arc<Session>, spec: &Spec) -> Result<Outcome> {
    let outcome = match &spec.work {
        Work::Ask {
            model,
            messages,
            max_tokens,
        } => {
            let reply = session
                .chat(&spec.doer, model, messages.clone(), Vec::new(), *max_tokens)
                .await??;
            let reply: Reply = serde_json::from_value(reply)?;
            Outcome::new(reply.message.content)
        }
        Work::Answer { role, .. } => session.run(role, spec.role_task(), false).await?,
        Work::Edit(_) | Work::Direct { .. } => {
            return Err(Code::Internal.error("this is not a text job"));
        }
    };
    if outcome.text.trim().is_empty() {
        return Err(Code::EmptyReply.error(format!(
            "{} answered with nothing. Try again, or rephrase",
            spec.doer
        )));
    }
    Ok(Outcome {
        state: None,
        ..outcome
    })
}
