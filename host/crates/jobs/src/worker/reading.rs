//! A text job whose role reads the user's project.

use std::sync::Arc;

use tokio::sync::watch;
use tokio::task::block_in_place;

use super::text::{Running, start_doing};
use crate::app::App;
use crate::reading::Desk;
use crate::session::{Grants, Place, RoleRun, run_role_in_time};
use crate::spec::{Spec, Work};
use crate::{Ending, JobId, JobStore, Warning};
use base::config::Settings;
use base::error::{Code, Result};
use roles::Task;

pub fn start(
    app: &Arc<App>,
    settings: Arc<Settings>,
    spec: Spec,
    desk: Desk,
    progress: watch::Sender<String>,
) -> Result<Running> {
    let Work::Read { role, .. } = &spec.work else {
        return Err(Code::Internal.error("this job does not read the project"));
    };
    let task = Task {
        state: earlier_state(&app.jobs, spec.continues())?,
        ..spec.role_task()
    };
    let desk = Arc::new(desk);
    let run = RoleRun {
        role: role.clone(),
        grants: Grants::READER,
        place: Place::Project(desk.clone()),
        panel: Default::default(),
    };
    start_doing(app, settings, spec, progress, |session, _| async move {
        let result = run_role_in_time(&session, run, task).await;
        match block_in_place(|| desk.conclude(result)) {
            Ok((outcome, _)) if outcome.text.trim().is_empty() => Code::EmptyReply
                .error("the answer is empty. Try again, or rephrase")
                .into(),
            Ok((outcome, warnings)) => Ending {
                warnings: warnings.into_iter().map(Warning::Note).collect(),
                ..Ending::of(Ok(outcome))
            },
            Err(error) => error.into(),
        }
    })
}

/// The conversation of the job that is continued.
pub fn earlier_state(jobs: &JobStore, continues: Option<JobId>) -> Result<Option<Vec<u8>>> {
    let Some(id) = continues else {
        return Ok(None);
    };
    Ok(jobs.outcome(id)?.and_then(|outcome| outcome.state))
}
