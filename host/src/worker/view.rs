//! Gathers what is shown of a job.

use crate::delegation;
use crate::error::Result;
use crate::jobs::{Job, JobKind, JobStore, JobView};

pub fn view(jobs: &JobStore, job: Job) -> Result<JobView> {
    let mut view = JobView {
        job,
        account: None,
        files: Vec::new(),
        applied: false,
    };
    if !view.job.is_finished() {
        return Ok(view);
    }
    let id = view.job.id;
    view.account = jobs.outcome(id)?.map(|outcome| outcome.text);
    if view.job.kind != JobKind::Text {
        view.files = jobs.file_totals(id)?;
        view.applied = delegation::is_applied(jobs, id)?;
    }
    Ok(view)
}
