//! Gathers what is shown of a job.

use crate::delegation::InTree;
use crate::{Job, JobKind, JobStore, JobView};
use base::error::Result;

pub fn view(jobs: &JobStore, job: Job) -> Result<JobView> {
    let mut view = JobView {
        job,
        account: None,
        files: Vec::new(),
        applied: false,
        was_made_in_place: false,
        is_partly_applied: false,
        verifies: None,
        attempt_count: 0,
        steps: Vec::new(),
    };
    if view.job.kind == JobKind::Dispatch {
        view.steps = jobs.steps(view.job.id)?;
    }
    if !view.job.is_finished() {
        return Ok(view);
    }
    let id = view.job.id;
    view.account = jobs.outcome(id)?.map(|outcome| outcome.text);
    if view.job.kind != JobKind::Text {
        let owner = jobs.owner_of_diff(id)?;
        view.verifies = (owner != id).then_some(owner);
        view.was_made_in_place =
            view.job.kind == JobKind::Dispatch && jobs.spec(id)?.work.graders().is_some();
        view.attempt_count = jobs.attempt_count(id)?;
        view.files = jobs.file_totals(owner)?;
        if view.job.kind.can_be_applied() {
            let standing = InTree::new(jobs, jobs.project_folder()).standing(owner)?;
            view.applied = standing.is_applied();
            view.is_partly_applied = standing.is_partly_applied();
        }
    }
    Ok(view)
}
