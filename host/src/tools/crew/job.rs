//! `glm_job`: looking at jobs and steering them.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{max_wait, unless_cancelled};
use crate::app::App;
use crate::error::{Code, Result};
use crate::jobs::receipt::receipt;
use crate::jobs::{Job, JobId, JobKind, changes, dispatch_files, inbox, usage};
use crate::tools::page::{Page, page};
use crate::tools::{Call, Definition, Effect, Output};
use crate::worker;
use crate::worker::recovery;

const LISTED: u32 = 20;

#[derive(Deserialize, JsonSchema)]
pub(super) struct JobTool {
    action: Action,
    #[schemars(with = "Option<String>")]
    job_id: Option<JobId>,
    wait_seconds: Option<u32>,
    /// Where the next page starts
    offset: Option<u32>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    List,
    Status,
    Wait,
    Result,
    Diff,
    Cancel,
    Resume,
}

impl Definition for JobTool {
    const NAME: &str = "glm_job";
    const DESCRIPTION: &str =
        "Follow up on a job id: wait for it, get its result or diff, cancel or resume it.";
    const EFFECT: Effect = Effect::Adds;

    async fn run(self, call: Call) -> Result<Output> {
        let (app, offset) = (&call.app, self.offset.unwrap_or(0));
        let id = || {
            self.job_id.ok_or_else(|| {
                Code::InvalidArgument.error("this action needs `job_id`, such as task-7")
            })
        };
        let job = match self.action {
            Action::List => return list(app, offset),
            Action::Diff => return diff(app, &recovery::recover(app, id()?)?, offset as usize),
            Action::Status | Action::Result => recovery::recover(app, id()?)?,
            Action::Wait => {
                let wait = worker::wait(
                    app,
                    id()?,
                    max_wait(self.wait_seconds, &call)?,
                    &call.progress,
                );
                unless_cancelled(&call, wait).await?
            }
            Action::Cancel => worker::cancel(app, id()?).and_then(|()| Job::find(app, id()?))?,
            Action::Resume => {
                let (id, max_wait) = (id()?, max_wait(self.wait_seconds.or(Some(0)), &call)?);
                worker::resume(app, id)?;
                unless_cancelled(&call, worker::wait(app, id, max_wait, &call.progress)).await?
            }
        };
        let note = if matches!(self.action, Action::Wait | Action::Result) {
            inbox::mark_fetched
        } else {
            inbox::mark_seen
        };
        note(app, &job)?;
        let mut output = match self.action {
            Action::Result => return full_result(app, &job, offset as usize),
            _ => Output::new([receipt(app, &job)?]),
        };
        if matches!(self.action, Action::Wait)
            && job.kind == JobKind::Text
            && job.status == crate::jobs::Status::Done
        {
            output.items.extend(result_of(app, &job, 0)?.items);
        }
        Ok(output)
    }
}

/// What the call that started the job gives back, if it is asked now.
pub fn result_of(app: &App, job: &Job, offset: usize) -> Result<Output> {
    if job.kind != JobKind::Text || !job.is_finished() {
        return Ok(Output::new([receipt(app, job)?]));
    }
    let answer = worker::text::answer_of(app, job)?;
    let Page { text, next_offset } = page(&answer, offset)?;
    let mut line = vec![usage::describe(job), job.id.to_string()];
    line.extend(
        job.warnings
            .iter()
            .take(5)
            .map(|warning| format!("warning: {warning}")),
    );
    line.extend(next_offset.map(|next| how_to_go_on(job, "result", next)));
    Ok(Output::new([text, &line.join(" · ")]))
}

/// A receipt holds only the start of what the role or team wrote, so this adds all of it.
fn full_result(app: &App, job: &Job, offset: usize) -> Result<Output> {
    let mut output = result_of(app, job, offset)?;
    if job.kind != JobKind::Text && job.is_finished() {
        let warnings = job
            .warnings
            .iter()
            .map(|warning| format!("\nWarning: {warning}"));
        let account = job
            .id
            .outcome(app)?
            .map(|outcome| outcome.text)
            .into_iter()
            .chain(warnings)
            .collect::<String>();
        let Page { text, next_offset } = page(&account, offset)?;
        output
            .items
            .extend((!text.is_empty()).then(|| text.to_owned()));
        output
            .items
            .extend(next_offset.map(|next| how_to_go_on(job, "result", next)));
    }
    Ok(output)
}

fn diff(app: &App, job: &Job, offset: usize) -> Result<Output> {
    let diff = changes::diff(app, job.id)?;
    let Page { text, next_offset } = page(&diff, offset)?;
    let files = changes::totals(app, job.id)?.len();
    let mut output = Output::new([
        json!({"job_id": job.id, "status": job.status, "file_count": files, "next_offset": next_offset}),
    ]);
    output
        .items
        .extend((!text.is_empty()).then(|| text.to_owned()));
    output
        .items
        .extend(next_offset.map(|next| how_to_go_on(job, "diff", next)));
    Ok(output)
}

fn how_to_go_on(job: &Job, action: &str, offset: usize) -> String {
    format!(
        "there is more: call glm_job with action={action}, job_id={}, offset={offset}",
        job.id
    )
}

fn list(app: &App, offset: u32) -> Result<Output> {
    recovery::recover_all(app)?;
    let mut jobs = Job::recent(app, LISTED + 1, offset)?;
    let next_offset = (jobs.len() > LISTED as usize).then(|| offset.saturating_add(LISTED));
    jobs.truncate(LISTED as usize);
    Ok(Output::new([
        json!({"jobs": jobs.iter().map(listed).collect::<Vec<_>>(), "next_offset": next_offset}),
    ]))
}

pub fn listed(job: &Job) -> Value {
    json!({
        "job_id": job.id,
        "kind": job.kind,
        "doer": job.doer,
        "status": job.status,
        "verdict": job.verdict,
        "task": job.subject,
        "cost_usd": job.cost_usd(),
        "created_at": dispatch_files::time(job.created_at),
    })
}
