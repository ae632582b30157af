//! Delegation: a role edits a private copy, the host verifies the change, and the user applies it.

mod apply;
pub mod follow_up;
mod job_workspace;
mod merge;
pub mod sensitive;

use std::path::PathBuf;
use std::sync::Arc;

use crate::workspace::globs::{self as patterns, globs};
pub use apply::{Applied, apply, finish_interrupted_applies, undo};
pub use job_workspace::JobWorkspace;

use crate::app::App;
use crate::config::{Home, Settings};
use crate::copy::PrivateCopy;
use crate::error::{Code, Result};
use crate::jobs::spec::{Edit, PinnedRole};
use crate::jobs::{Ending, Job, JobId};

/// The usual way to have `role` edit this project, verified by the call's command, the settings' or the obvious one.
pub fn plan(
    settings: &Settings,
    role: PinnedRole,
    verify: Option<String>,
    protect: Vec<String>,
) -> Result<Edit> {
    let protect: Vec<String> = protect
        .iter()
        .map(|glob| patterns::below(&settings.directory, glob).into())
        .collect();
    globs(&protect)?;
    settings
        .delegate
        .checks
        .iter()
        .try_for_each(|check| globs(&check.paths).map(drop))?;
    let named = [verify, settings.delegate.verify.clone()]
        .into_iter()
        .flatten()
        .find(|command| !command.trim().is_empty());
    // A monorepo's checks say how it is tested better than a guess at its root does.
    let obvious = || {
        crate::evidence::obvious_command(&settings.directory)
            .filter(|_| settings.delegate.checks.is_empty())
    };
    Ok(Edit {
        role,
        members: Vec::new(),
        dispatch: None,
        review_cycles: 1,
        max_attempts: 3,
        verify: named.or_else(obvious),
        checks: settings.delegate.checks.clone(),
        protect,
        apply: false,
        continues: None,
        endpoint: settings.endpoint(),
    })
}

pub fn require_ended(job: &Job) -> Result<()> {
    if job.is_finished() {
        return Ok(());
    }
    Err(Code::InvalidArgument.error(format!(
        "{} is still {}. Wait for it with glm_job, or cancel it",
        job.id, job.status
    )))
}

pub fn copies_folder(home: &Home) -> PathBuf {
    home.data.join("copies")
}

fn copy_folder(app: &App, id: JobId) -> PathBuf {
    copies_folder(&app.environment.home).join(id.to_string())
}

/// A new snapshot of the project, in place of any that the job had.
fn fresh_copy(app: &App, settings: &Settings, id: JobId) -> Result<PrivateCopy> {
    settings.home.data_folder("copies")?;
    remove_copy(app, id);
    PrivateCopy::create(&copy_folder(app, id), settings)
}

/// A copy that cannot be removed now is tried again when a server next starts.
pub fn remove_copy(app: &App, id: JobId) {
    let folder = copy_folder(app, id);
    if let Some(Err(error)) = folder.exists().then(|| PrivateCopy::remove(&folder)) {
        tracing::warn!("{error}");
    }
}

/// Verifies the project as a direct team has left it, on a copy, where the sandbox holds.
pub async fn verify_project(
    app: &Arc<App>,
    settings: &Arc<Settings>,
    id: JobId,
    command: &str,
) -> Result<Ending> {
    let app = app.clone();
    let own_settings = settings.clone();
    let copy = tokio::task::spawn_blocking(move || fresh_copy(&app, &own_settings, id)).await??;
    crate::evidence::verify_copy(settings, Arc::new(copy), command).await
}
