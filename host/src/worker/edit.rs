//! A job in which a role edits a private copy.

use std::sync::Arc;

use crate::app::App;
use crate::config::Settings;
use crate::delegation::{JobWorkspace, apply, follow_up, sensitive};
use crate::error::{Code, Result};
use crate::jobs::spec::{Edit, Spec};
use crate::jobs::{Ending, Job, JobId, Verdict, changes};
use crate::sandbox;
use crate::session::Session;

/// Does the work of a job, or the rest of it. An error means that its role never started.
pub async fn run(
    app: &Arc<App>,
    settings: &Arc<Settings>,
    job: &Job,
    spec: &Arc<Spec>,
    edit: &Edit,
) -> Result<Ending> {
    sandbox::probe(settings, true).await?;
    let workspace = JobWorkspace::set_up(app, settings, job, edit).await?;
    let mut task = spec.role_task();
    let forgotten = follow_up::recall(app, job, &mut task)?;
    let session = Session::for_edit(
        app.clone(),
        settings.clone(),
        job,
        spec.clone(),
        workspace.clone(),
    )?;
    let limit = settings.budget.job_seconds.0;
    let outcome = tokio::time::timeout(
        limit,
        session.run(&edit.role, task, edit.dispatch.is_some()),
    )
    .await;
    let mut ending = Ending::of(outcome.unwrap_or_else(|_| {
        let seconds = limit.as_secs_f64();
        Err(Code::BudgetExceeded.error(format!(
            "the job has run for {seconds} s. To go on, raise `[budget] job_seconds`"
        )))
    }));

    if ending
        .error
        .as_ref()
        .is_some_and(|error| error.code.is_own_fault())
    {
        // The copy may be ahead of the stored diff, and a verdict is for that diff alone.
        return Ok(ending);
    }
    job.id.report(app, "Verifying");
    match workspace.conclude().await {
        Ok((judgement, summary)) => {
            (ending.verdict, ending.verify, ending.warnings) =
                (Some(judgement.verdict), Some(summary), judgement.warnings());
        }
        Err(error) => ending.error = ending.error.or(Some(error)),
    }
    let sensitive = sensitive::among(
        changes::totals(app, job.id)?
            .iter()
            .flat_map(|file| workspace.names_of(&file.path)),
    );
    ending.warnings.extend(sensitive.clone());
    if edit.apply {
        let withheld = match (&ending.error, ending.verdict, sensitive) {
            (None, Some(Verdict::Passed), None) => apply_now(app, job.id).await,
            (None, Some(Verdict::Passed), Some(_)) => {
                vec!["not applied: that needs a look first, then glm_apply".into()]
            }
            _ => vec!["not applied, since it did not pass".into()],
        };
        ending.warnings.extend(withheld);
    }
    ending
        .warnings
        .extend(forgotten.into_iter().chain(session.warnings("")));
    Ok(ending)
}

/// The warnings that come of applying, or of failing to.
async fn apply_now(app: &Arc<App>, id: JobId) -> Vec<String> {
    let app = app.clone();
    let applied = tokio::task::spawn_blocking(move || {
        let job = Job::find(&app, id)?;
        if job.is_finished() {
            Err(Code::Cancelled.error("the job was cancelled"))
        } else {
            apply(&app, &job, &[])
        }
    });
    match applied.await.map_err(Into::into).flatten() {
        Ok(applied) => applied.warnings,
        Err(error) => vec![format!("not applied: {error}")],
    }
}
