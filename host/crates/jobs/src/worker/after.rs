//! A job with `after`, which waits for other jobs and then begins with their work.

use std::time::Duration;

use tokio::task::block_in_place;

use super::recovery;
use crate::app::App;
use crate::delegation;
use crate::spec::Work;
use crate::{Job, JobId, JobStore};
use base::error::{Code, Result};
use base::text;
use evidence::assessment::Grade;

/// The end of a job wakes this at once. It only has to look for workers that have died.
const LOOK_EVERY: Duration = Duration::from_secs(5);

/// An error says why the job is not to begin.
pub async fn wait_for_earlier_jobs(app: &App, job: &Job) -> Result<()> {
    let jobs = &app.jobs;
    let spec = jobs.spec(job.id)?;
    let has_begun = job.snapshot_at.is_some() || jobs.attempt_count(job.id)? > 0;
    let Some(edit) = spec
        .work
        .edit()
        .filter(|_| !spec.after().is_empty() && !has_begun)
    else {
        return Ok(());
    };
    let earlier = until_all_are_over(app, job.id, &spec.after()).await?;
    for other in &earlier {
        require_sound(other)?;
    }
    let mut grading = edit.grading.clone();
    let predecessors = jobs.predecessors(job.id)?;
    let verify = edit.verify.as_deref();
    block_in_place(|| delegation::add_inherited_terms(jobs, &predecessors, verify, &mut grading))?;
    let context = context(jobs, &earlier)?;
    jobs.update_spec(job.id, |spec| {
        spec.work.set_grading(&grading);
        if let Work::Edit(edit) = &mut spec.work {
            edit.context = Some(context.clone());
        }
    })
}

async fn until_all_are_over(app: &App, id: JobId, others: &[JobId]) -> Result<Vec<Job>> {
    let mut signals = app.signal.listen()?;
    loop {
        let found = others.iter().map(|other| recovery::recover(app, *other));
        let found: Vec<Job> = found.collect::<Result<_>>()?;
        let Some(open) = found.iter().find(|other| !other.state.is_over()) else {
            return Ok(found);
        };
        let line = format!("waiting for {}", open.id);
        if app.jobs.load(id)?.progress != line {
            app.jobs.set_progress(id, &line);
        }
        let _ = tokio::time::timeout(LOOK_EVERY, signals.changed()).await;
    }
}

fn require_sound(other: &Job) -> Result<()> {
    let id = other.id;
    let why = match &other.error {
        Some(error) => format!(
            "stopped early ({}). Resume {id}, and then this job",
            error.code
        ),
        None if other.grade() >= Some(Grade::Fair) => return Ok(()),
        None => format!("is weak. Mend {id} with `continue_job`, and delegate this after that job"),
    };
    Err(Code::NotStarted.error(format!("it was to follow {id}, which {why}")))
}

fn context(jobs: &JobStore, earlier: &[Job]) -> Result<String> {
    let mut context = "Your task builds on these, whose work is in your copy:".to_owned();
    for other in earlier {
        let summary = jobs.outcome(other.id)?.map(|outcome| outcome.text);
        let summary = text::head(&summary.unwrap_or_default(), 1500);
        context += &format!("\n\n{}\n{summary}", other.subject);
    }
    Ok(context)
}
