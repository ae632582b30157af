//! What `tell`, `resume` and `cancel` mean for a plan and for a step.

use super::launch;
use crate::app::App;
use crate::changes::Stage;
use crate::delegation;
use crate::dispatch_files::DispatchFiles;
use crate::plans::Phase;
use crate::{Job, JobId, JobStore, Status};
use base::error::{Code, Result};

/// The job that does a step now, if `id` is one that has been sent back since.
pub fn latest_job(jobs: &JobStore, id: JobId) -> Result<JobId> {
    Ok(jobs.step_of(id)?.map_or(id, |step| step.job))
}

/// Keeps a `message` if there is one, and has the plan or the step that `job` is go on.
pub fn go_on(app: &App, job: &Job, message: Option<&str>) -> Result<()> {
    let jobs = &app.jobs;
    let plan = jobs.load(job.plan.unwrap_or(job.id))?;
    let refuse = |why: String| Err(Code::InvalidArgument.error(why));
    let step = match jobs.step_of(job.id)? {
        Some(step) if step.has_landed() => {
            return refuse(format!(
                "step `{}` has landed. Tell its plan {}, or build on that with `continue_job`",
                step.name, plan.id
            ));
        }
        Some(step) => Some(step),
        // The plan has passed on the question of the first step that asks.
        None if plan.status() == Status::Waiting => jobs
            .steps(plan.id)?
            .into_iter()
            .find(|step| step.phase == Phase::Asking),
        None => None,
    };
    if plan.status() == Status::Done {
        return refuse(format!(
            "all steps of {} have landed. To build on it, pass it to glm_delegate as `continue_job`",
            plan.id
        ));
    }
    if plan.state.is_over() && delegation::is_applied(jobs, plan.id)? {
        return refuse(format!(
            "{} is applied. Undo it first, or hand over the other steps as a new plan",
            plan.id
        ));
    }
    revive(app, &plan, step.map(|step| step.job), message)
}

/// A plan that waits for the answer to a step that was cancelled has other things to do.
pub fn after_cancelling_a_step(app: &App, plan: JobId) -> Result<()> {
    let plan = app.jobs.load(plan)?;
    match plan.status() {
        Status::Waiting => revive(app, &plan, None, None),
        _ => Ok(()),
    }
}

fn revive(app: &App, plan: &Job, step: Option<JobId>, message: Option<&str>) -> Result<()> {
    let spec = app.jobs.spec(plan.id)?;
    if plan.is_finished() {
        spec.require_endpoints(&*app.settings()?)?;
    }
    let needs_worker = app.jobs.revive_plan(plan.id, step, message)?;
    app.signal.notify();
    if !needs_worker {
        return Ok(());
    }
    if let Some(files) = DispatchFiles::of(&app.environment, plan, &spec) {
        files.withdraw_completion();
    }
    launch::spawn_worker(&app.environment, plan.id)
}

/// A step's diff starts from what its plan had landed, so by itself it fits only a project that has that.
pub fn require_own_work(jobs: &JobStore, job: &Job) -> Result<()> {
    let Some(plan) = job.plan else {
        return Ok(());
    };
    let fits =
        jobs.changes(job.id, Stage::Floor)?.is_empty() || delegation::is_applied(jobs, plan)?;
    if fits && jobs.load(plan)?.state.is_over() {
        return Ok(());
    }
    Err(Code::InvalidArgument.error(format!(
        "{} is a step of the plan {plan}, and its diff rests on the other steps. Use {plan}, or apply \
         that first",
        job.id
    )))
}
