//! A job that grades a change which glm-crew did not make.

use std::sync::Arc;

use tokio::task::spawn_blocking;

use super::finished::{self, FinishedChange};
use super::queue;
use crate::app::App;
use crate::changes::Stage;
use crate::checking::CheckedChange;
use crate::delegation::copies;
use crate::spec::{Checking, Spec};
use crate::{Ending, Job};
use base::error::Result;
use base::workspace::globs::protected_in;
use roles::Outcome;
use sandbox::copy::PrivateCopy;

const LANE: &str = "check";

pub async fn run(app: &App, job: &Job, spec: &Arc<Spec>, checking: &Checking) -> Result<Ending> {
    let app = app.with_project_settings(checking.project_settings.clone());
    let (jobs, settings) = (&app.jobs, app.settings()?);
    let _place = queue::take_place(jobs, &settings, job.id, LANE).await?;
    sandbox::probe(&settings, true).await?;
    jobs.set_progress(job.id, "Copying the project as it was before the change");
    let (own_app, own_job, own_checking) = (app.clone(), job.clone(), checking.clone());
    let (copy, checked) =
        spawn_blocking(move || prepare(&own_app, &own_job, &own_checking)).await??;
    let name = &checking.comparison.name;
    let change = FinishedChange::new(name.clone(), checked, checking.graders.clone());
    let (mut ending, _) =
        finished::grade(&app.services(), &settings, job, spec, copy, change).await?;
    ending.outcome = Some(Outcome::new(format!("Checked {name}.")));
    ending.note(checking.notes.clone());
    Ok(ending)
}

/// Makes the copy and stores the change. A resumed job keeps the change that it first read.
fn prepare(app: &App, job: &Job, checking: &Checking) -> Result<(PrivateCopy, CheckedChange)> {
    let settings = app.settings()?;
    let hidden = protected_in(&settings.directory, &checking.graders.grading.hidden)?;
    let mut checked = CheckedChange::read(&settings, &checking.comparison, &hidden)?;
    let mut copy = copies::create_rewound(&settings, job.id, &checked.rewind)?;
    copy.hide(|path| hidden.is_match(path));
    if job.snapshot_at.is_some() {
        checked.changes = app.jobs.changes(job.id, Stage::Diff)?;
        return Ok((copy, checked));
    }
    app.jobs
        .replace_diff(job.id, &copy.manifest(), &checked.changes)?;
    Ok((copy, checked))
}
