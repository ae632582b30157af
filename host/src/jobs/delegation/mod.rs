//! Delegation: a role edits a private copy, the host verifies the change, and the user applies it.

mod apply;
mod bench;
mod detect;
mod lineage;
mod merge;
mod patterns;
mod sensitive;
mod tally;
mod verify;
mod weakening;

use std::path::PathBuf;
use std::sync::Arc;

pub use apply::{Applied, apply, finish_interrupted_applies, undo};
pub(super) use bench::Bench;
use patterns::globs;
pub use verify::verify_project;

use super::changes;
use super::session::Session;
use super::spec::{Edit, PinnedRole, Spec};
use super::{Ending, Job, JobId, Verdict};
use crate::app::App;
use crate::config::{Home, Settings};
use crate::copy::PrivateCopy;
use crate::error::{Code, Result};
use crate::sandbox;

/// The usual way to have `role` edit this project, verified by the call's command, the settings' or the obvious one.
pub fn plan(
    settings: &Settings,
    role: PinnedRole,
    verify: Option<String>,
    protect: Vec<String>,
) -> Result<Edit> {
    let protect: Vec<String> = protect
        .iter()
        .map(|glob| patterns::below(&settings.directory, glob).into())
        .collect();
    globs(&protect)?;
    settings
        .delegate
        .checks
        .iter()
        .try_for_each(|check| globs(&check.paths).map(drop))?;
    let named = [verify, settings.delegate.verify.clone()]
        .into_iter()
        .flatten()
        .find(|command| !command.trim().is_empty());
    // A monorepo's checks say how it is tested better than a guess at its root does.
    let obvious = || {
        detect::test_command(&settings.directory).filter(|_| settings.delegate.checks.is_empty())
    };
    Ok(Edit {
        role,
        members: Vec::new(),
        dispatch: None,
        review_cycles: 1,
        max_attempts: 3,
        verify: named.or_else(obvious),
        checks: settings.delegate.checks.clone(),
        protect,
        apply: false,
        continues: None,
        endpoint: settings.endpoint(),
    })
}

/// Does the work of a job, or the rest of it. An error means that its role never started.
pub async fn run(
    app: &Arc<App>,
    settings: &Arc<Settings>,
    job: &Job,
    spec: &Arc<Spec>,
    edit: &Edit,
) -> Result<Ending> {
    sandbox::probe(settings, true).await?;
    let bench = Bench::set_up(app, settings, job, edit).await?;
    let mut task = spec.role_task();
    let forgotten = lineage::recall(app, job, &mut task)?;
    let session = Session::for_edit(
        app.clone(),
        settings.clone(),
        job,
        spec.clone(),
        bench.clone(),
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
    match bench.conclude().await {
        Ok((judgement, summary)) => {
            (ending.verdict, ending.verify, ending.warnings) =
                (Some(judgement.verdict), Some(summary), judgement.warnings());
        }
        Err(error) => ending.error = ending.error.or(Some(error)),
    }
    let sensitive = sensitive::among(
        changes::totals(app, job.id)?
            .iter()
            .flat_map(|file| bench.names_of(&file.path)),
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

pub fn require_ended(job: &Job) -> Result<()> {
    if job.is_finished() {
        return Ok(());
    }
    Err(Code::InvalidArgument.error(format!(
        "{} is still {}. Wait for it with glm_job, or cancel it",
        job.id, job.status
    )))
}

pub(super) fn copies_folder(home: &Home) -> PathBuf {
    home.data.join("copies")
}

fn copy_folder(app: &App, id: JobId) -> PathBuf {
    copies_folder(&app.environment.home).join(id.to_string())
}

/// A new snapshot of the project, in place of any that the job had.
fn fresh_copy(app: &App, settings: &Settings, id: JobId) -> Result<PrivateCopy> {
    settings.home.data_folder("copies")?;
    remove_copy(app, id);
    PrivateCopy::create(&copy_folder(app, id), settings)
}

/// A copy that cannot be removed now is tried again when a server next starts.
pub fn remove_copy(app: &App, id: JobId) {
    let folder = copy_folder(app, id);
    if let Some(Err(error)) = folder.exists().then(|| PrivateCopy::remove(&folder)) {
        tracing::warn!("{error}");
    }
}
