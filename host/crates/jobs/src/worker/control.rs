//! What a caller can do to a job: submit it, list it, tell it things, cancel it and resume it.

use tokio::task::block_in_place;

use super::{completion, launch, plan_control, prune, recovery};
use crate::app::App;
use crate::dispatch_files::DispatchFiles;
use crate::spec::{EVAL_AGENT, Spec, Work};
use crate::{Ending, Job, JobId, JobKind, Status, delegation};
use base::error::{Code, Result};
use sandbox::copy::PrivateValues;

const LONGEST_MESSAGE: usize = 32_000;

/// Stores a job durably, then starts its worker.
pub fn submit(app: &App, spec: &Spec) -> Result<JobId> {
    block_in_place(|| {
        app.jobs.remember_project()?;
        let pinning = app.roles.compiler.pin(&spec.role_hashes())?;
        let id = app.jobs.create_queued(spec)?;
        drop(pinning);
        if let Err(error) = start(app, id, spec) {
            completion::finish(app, id, &Ending::from(error.clone()))?;
            return Err(error);
        }
        app.signal.notify();
        Ok(id)
    })
}

fn start(app: &App, id: JobId, spec: &Spec) -> Result<()> {
    let job = app.jobs.load(id)?;
    if let Some(files) = DispatchFiles::of(&app.environment, &job, spec) {
        files.write_dispatch()?;
    }
    launch::spawn_worker(&app.environment, id)
}

/// The project's jobs as they really stand, newest first.
pub fn list(app: &App, limit: u32, offset: u32) -> Result<Vec<Job>> {
    app.jobs.follow_renames()?;
    recovery::recover_all(app)?;
    app.jobs.recent(limit, offset)
}

/// Ends the job. Whoever runs it sees that and drops its work, processes included.
pub fn cancel(app: &App, id: JobId) -> Result<Job> {
    let id = plan_control::latest_job(&app.jobs, id)?;
    let job = app.jobs.find(id)?;
    let was_waiting = job.status() == Status::Waiting;
    completion::finish(
        app,
        id,
        &Code::Cancelled.error("the job was cancelled").into(),
    )?;
    app.signal.notify();
    if was_waiting {
        // It has no worker to clear its copy away.
        block_in_place(|| prune::remove_leftovers(&app.jobs))?;
    }
    if let Some(plan) = job.plan {
        plan_control::cancel_step(app, plan, id)?;
    }
    recovery::recover(app, id)
}

/// Keeps a message for the job's worker to hear. A job that was waiting for one goes on. Gives
/// the job to follow from here, which for a step that is done again is its plan.
pub fn tell(app: &App, id: JobId, message: &str) -> Result<JobId> {
    let refuse = |why: String| Err(Code::InvalidArgument.error(why));
    let message = message.trim();
    if message.is_empty() {
        return refuse("`message` is blank. Say what the worker should know".into());
    }
    if message.len() > LONGEST_MESSAGE {
        return refuse(format!(
            "`message` is over the limit of {LONGEST_MESSAGE} bytes. Shorten it"
        ));
    }
    let job = recovery::recover(app, id)?;
    let spec = app.jobs.spec(id)?;
    let Work::Edit(edit) = &spec.work else {
        return refuse(format!(
            "{id} has no role at work in a private copy, so nobody would hear it. Start a new job"
        ));
    };
    let settings = app.settings()?;
    if !job.state.is_over() {
        edit.require_hearing(
            "Cancel the job, and give the message to a follow-up with `continue_job`",
        )?;
    }
    if job.status() == Status::Waiting {
        spec.require_endpoints(&settings)?;
    }
    PrivateValues::of(&settings)?.require_absent("the message", message)?;
    let message = settings.redact(message);
    if job.plan.is_some() || edit.plan.is_some() {
        return plan_control::go_on(app, &job, Some(&message));
    }
    match app.jobs.tell(id, &message)? {
        None => refuse(format!(
            "{id} has ended. Give the message as the task of a follow-up, with `continue_job`"
        )),
        Some(Status::Waiting) => {
            if let Some(files) = DispatchFiles::of(&app.environment, &job, &spec) {
                files.withdraw_completion();
            }
            app.signal.notify();
            launch::spawn_worker(&app.environment, id).map(|()| id)
        }
        Some(_) => Ok(id),
    }
}

/// Runs a job that stopped early again, from its journal. Gives the job to follow, as [`tell`] does.
pub fn resume(app: &App, id: JobId) -> Result<JobId> {
    let job = recovery::recover(app, plan_control::latest_job(&app.jobs, id)?)?;
    if !job.is_finished() {
        return Ok(job.id);
    }
    job.require_ended()?;
    let spec = app.jobs.spec(id)?;
    if job.plan.is_some() || spec.work.edit().is_some_and(|edit| edit.plan.is_some()) {
        return plan_control::go_on(app, &job, None);
    }
    if let Some(reason) = reason_not_to_resume(app, &job)? {
        return Err(Code::InvalidArgument.error(format!("{id} {reason}")));
    }
    if let Work::Edit(_) | Work::Check(_) = &spec.work {
        spec.require_endpoints(&*app.settings()?)?;
    }
    if let Some(files) = DispatchFiles::of(&app.environment, &job, &spec) {
        files.withdraw_completion();
    }
    // A team's report of its own failure would otherwise be taken for the finished work.
    let drop_outcome = job.error_code() == Some(Code::TeamFailed);
    app.jobs.reopen(id, drop_outcome)?;
    app.signal.notify();
    launch::spawn_worker(&app.environment, id).map(|()| id)
}

fn reason_not_to_resume(app: &App, job: &Job) -> Result<Option<&'static str>> {
    Ok(if job.status() == Status::Done {
        Some("ran to its end. To build on it, pass it to glm_delegate as `continue_job`")
    } else if job.kind == JobKind::Text {
        Some("is a text call, which is not resumed. Make the call again")
    } else if job.kind == JobKind::Dispatch && app.jobs.spec(job.id)?.work.edit().is_none() {
        // A direct team's work is in the project from the start.
        None
    } else if job.agent == EVAL_AGENT {
        // Its diff is for an earlier commit, and may well be what the project has by now.
        None
    } else if job.kind.can_be_applied() && delegation::is_applied(&app.jobs, job.id)? {
        Some("is applied. Undo it first, or build on it with `continue_job`")
    } else {
        None
    })
}
