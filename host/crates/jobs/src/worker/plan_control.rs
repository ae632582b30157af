//! What `tell`, `resume` and `cancel` mean for a plan and for a step.

use super::launch;
use crate::app::App;
use crate::changes::Stage;
use crate::delegation;
use crate::dispatch_files::DispatchFiles;
use crate::plans::{Phase, Setback, Step};
use crate::{Job, JobId, JobStore, Status};
use base::error::{Code, Result};

/// The job that does a step now, if `id` is one that has been sent back since.
pub fn latest_job(jobs: &JobStore, id: JobId) -> Result<JobId> {
    Ok(jobs.step_of(id)?.map_or(id, |step| step.job))
}

/// Keeps a `message` if there is one, and has the plan or the step that `job` is go on. Gives the
/// job to follow.
pub fn go_on(app: &App, job: &Job, message: Option<&str>) -> Result<JobId> {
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
    revive(app, &plan, step.map(|step| step.job), message)?;
    Ok(if job.state.is_over() { plan.id } else { job.id })
}

/// For a step whose `job` has been cancelled, if that was still at work.
pub fn cancel_step(app: &App, plan: JobId, job: JobId) -> Result<()> {
    let step = app.jobs.step_of(job)?;
    if step.is_some_and(|it| matches!(it.phase, Phase::Landing | Phase::SentBack)) {
        let setback = Setback {
            reason: "it was cancelled before it landed.".into(),
            request: "Your work on this task is in your copy. See that it still holds.".into(),
            is_final: true,
            intent: None,
        };
        app.jobs.refuse_landing(plan, job, &setback)?;
    }
    if let Some(step) = app.jobs.step_of(job)?.filter(Step::has_landed) {
        return Err(Code::InvalidArgument.error(format!(
            "step `{}` has landed already. Tell its plan {plan} what to change, or cancel that",
            step.name
        )));
    }
    // A plan that was waiting for this step's answer has other things to do.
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
    let has_landed = jobs.step_of(job.id)?.is_some_and(|step| step.has_landed());
    let is_on_bare_project = !has_landed && jobs.changes(job.id, Stage::Floor)?.is_empty();
    let fits = is_on_bare_project || delegation::is_applied(jobs, plan)?;
    if fits && jobs.load(plan)?.state.is_over() {
        return Ok(());
    }
    Err(Code::InvalidArgument.error(format!(
        "{} is a step of the plan {plan}, and its diff rests on the other steps. Use {plan}, or apply \
         that first",
        job.id
    )))
}
