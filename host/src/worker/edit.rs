//! A job in which a role edits a private copy.

use std::sync::Arc;

use tokio::task::spawn_blocking;

use super::queue;
use crate::config::Settings;
use crate::delegation::{self, JobWorkspace, follow_up, sensitive};
use crate::error::{Code, Result};
use crate::jobs::spec::{Edit, Spec};
use crate::jobs::usage::over_budget;
use crate::jobs::{Ending, Job, JobId, Verdict};
use crate::sandbox;
use crate::session::{Grants, RoleRun, Services, Session, run_role};

/// Does the work of a job, or the rest of it. An error means that its role never started.
pub async fn run(
    services: Services,
    settings: &Arc<Settings>,
    job: &Job,
    spec: &Arc<Spec>,
    edit: &Edit,
) -> Result<Ending> {
    let jobs = &services.jobs;
    let _place = queue::take_place(jobs, settings, job.id, &edit.role.model).await?;
    sandbox::probe(settings, true).await?;
    let workspace = JobWorkspace::set_up(jobs, settings, job, edit).await?;
    let mut task = spec.role_task();
    let lost_conversation = follow_up::recall(jobs, job, &mut task)?;

    let session = Session::for_worker(services.clone(), settings.clone(), job, spec.clone())?;
    let run = RoleRun {
        role: edit.role.clone(),
        grants: if edit.dispatch.is_some() {
            Grants::LEAD
        } else {
            Grants::WORKER
        },
        workspace: Some(workspace.clone()),
    };
    let limit = settings.budget.job_seconds.0;
    let mut ending = match tokio::time::timeout(limit, run_role(&session, run, task)).await {
        Ok(outcome) => Ending::of(outcome),
        Err(_) => over_budget(
            format!("the job has run for {} s", limit.as_secs_f64()),
            "job_seconds",
        )
        .into(),
    };
    if ending.error_code().is_some_and(Code::is_own_fault) {
        // The copy may be ahead of the stored diff, and a verdict is for that diff alone.
        return Ok(ending);
    }

    jobs.set_progress(job.id, "Verifying");
    match workspace.conclude().await {
        Ok((judgement, summary)) => {
            ending.verdict = Some(judgement.verdict);
            ending.verify = Some(summary);
            ending.warnings = judgement.warnings();
        }
        Err(error) => {
            ending.error.get_or_insert(error);
        }
    }
    let sensitive = sensitive::among(workspace.changed_names().into_iter());
    let is_sensitive = sensitive.is_some();
    if let Some(warning) = sensitive {
        ending.warnings.push(warning);
    }
    if let Some(warning) = workspace.sparse_warning().await? {
        ending.warnings.push(warning);
    }
    if edit.apply {
        match reason_to_withhold(&ending, is_sensitive) {
            Some(reason) => ending.warnings.push(reason.into()),
            None => match apply(&services, job.id).await {
                Ok(mut warnings) => {
                    warnings.retain(|warning| !ending.warnings.contains(warning));
                    ending.warnings.extend(warnings);
                }
                Err(error) => ending.warnings.push(format!("not applied: {error}")),
            },
        }
    }
    if let Some(warning) = lost_conversation {
        ending.warnings.push(warning);
    }
    ending.warnings.extend(session.warnings(""));
    Ok(ending)
}

/// Why a job that was asked to apply its diff does not.
fn reason_to_withhold(ending: &Ending, is_sensitive: bool) -> Option<&'static str> {
    if ending.error.is_some() || ending.verdict != Some(Verdict::Passed) {
        Some("not applied, since it did not pass")
    } else if is_sensitive {
        Some("not applied: that needs a look first, then glm_apply")
    } else {
        None
    }
}

/// Gives the warnings that come of applying.
async fn apply(services: &Services, id: JobId) -> Result<Vec<String>> {
    let jobs = services.jobs.clone();
    let settings = services.live_settings.current()?;
    let applying = spawn_blocking(move || {
        let job = jobs.find(id)?;
        if job.is_finished() {
            return Err(Code::Cancelled.error("the job was cancelled"));
        }
        delegation::apply(&jobs, &settings, &job, &[])
    });
    Ok(applying.await??.warnings)
}
