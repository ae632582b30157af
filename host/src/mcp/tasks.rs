//! Jobs as MCP tasks. A task is only a view of the store, so it outlives the server and any server
//! can answer for it.

use rmcp::ErrorData;
use rmcp::model::{CreateTaskResult, DetailedTask, GetTaskResult, Task, TaskPayload, TaskStatus};

use super::convert::result;
use crate::tools::crew;
use base::error::{Code, Error, Result};
use base::format_time as time;
use jobs::app::App;
use jobs::worker::{self, recovery};
use jobs::{Job, JobId, Status};
use tooling::Output;

const POLL_INTERVAL_MS: u64 = 2000;

pub(super) fn create(app: &App, id: JobId) -> Result<CreateTaskResult> {
    Ok(CreateTaskResult::new(task(&app.jobs.find(id)?)))
}

pub(super) fn get(app: &App, id: &str) -> Result<GetTaskResult> {
    let job = find(app, id)?;
    app.jobs.mark_seen(&job)?;
    let payload = match job.status() {
        Status::Queued | Status::Running => TaskPayload::Working,
        Status::Cancelled => TaskPayload::Cancelled,
        // A task fails only with a protocol error; a job's failure or question is its tool's result.
        Status::Done | Status::Failed | Status::Interrupted | Status::Waiting => {
            let output = crew::result_of(&app.jobs, &job, 0).unwrap_or_else(Output::from);
            let result = serde_json::to_value(result(output)).and_then(serde_json::from_value)?;
            TaskPayload::Completed { result }
        }
    };
    Ok(GetTaskResult::new(DetailedTask::new(task(&job), payload)))
}

pub(super) fn cancel(app: &App, id: &str) -> Result<()> {
    worker::cancel(app, find(app, id)?.id)?;
    Ok(())
}

pub(super) fn find(app: &App, id: &str) -> Result<Job> {
    let id = id.parse().map_err(|why| Code::InvalidArgument.error(why))?;
    recovery::recover(app, id)
}

fn task(job: &Job) -> Task {
    let updated = job.state.finished_at().unwrap_or(job.created_at);
    let mut task = Task::new(
        job.id,
        TaskStatus::Working,
        time(job.created_at),
        time(updated),
    );
    if !job.progress.is_empty() {
        task.status_message = Some(job.progress.clone());
    }
    task.with_poll_interval_ms(POLL_INTERVAL_MS)
}

pub(super) fn protocol_error(error: Error) -> ErrorData {
    match error.code {
        Code::InvalidArgument => ErrorData::invalid_params(error.to_string(), None),
        _ => ErrorData::internal_error(error.to_string(), None),
    }
}
