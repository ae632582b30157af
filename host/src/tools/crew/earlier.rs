//! What a follow-up takes over from the job that `continue_job` names.

use tokio::task::block_in_place;

use base::Change;
use base::error::{Code, Result};
use base::workspace::Workspace;
use evidence::grading::Grading;
use jobs::app::App;
use jobs::changes::Stage;
use jobs::link::{JobLink, LinkKind};
use jobs::spec::{Delegation, Work};
use jobs::worker::recovery;
use jobs::{JobId, delegation};

/// A job that follows no other has the default.
#[derive(Default)]
pub(super) struct Earlier {
    pub continues: Option<(JobId, Delegation)>,
    /// The check with whose change the work is graded.
    pub mends: Option<JobId>,
    pub verify: Option<String>,
    pub grading: Grading,
}

impl Earlier {
    pub fn of(app: &App, continue_job: Option<JobId>) -> Result<Self> {
        let Some(id) = continue_job else {
            return Ok(Self::default());
        };
        let id = app.jobs.owner_of_diff(id)?;
        recovery::recover(app, id)?.require_ended()?;
        let spec = app.jobs.spec(id)?;
        let mends = spec.mends();
        match spec.work {
            Work::Edit(edit) => Ok(Self {
                // Mends that are in the project have settled their check.
                mends: match mends {
                    Some(_) if delegation::is_applied(&app.jobs, id)? => None,
                    mends => mends,
                },
                verify: edit.verify.clone(),
                grading: edit.grading.clone(),
                continues: Some((id, *edit)),
            }),
            Work::Check(checking) => {
                block_in_place(|| require_in_project(app, id, &checking.comparison.name))?;
                Ok(Self {
                    continues: None,
                    mends: Some(id),
                    verify: checking.verify,
                    // What a check requires is no licence to apply other work unread.
                    grading: Grading {
                        require: None,
                        ..checking.grading
                    },
                })
            }
            _ => Err(Code::InvalidArgument.error(format!(
                "{id} did not work on a private copy, so it cannot be continued here. A question \
                 goes on with glm_ask"
            ))),
        }
    }

    pub fn links(&self) -> Vec<JobLink> {
        let continued = self.continues.as_ref().map(|(id, _)| *id);
        [
            LinkKind::Continues.to(continued),
            LinkKind::Mends.to(self.mends),
        ]
        .concat()
    }
}

/// Mends apply on top of the checked change, so no file may be as it was without that.
fn require_in_project(app: &App, check: JobId, name: &str) -> Result<()> {
    let tree = Workspace::scratch(app.environment.root()?)?.admitting_generated();
    let checked = app.jobs.changes(check, Stage::Diff)?;
    let is_there = |change: &&Change| {
        let now = tree.inspect(&change.path);
        now.is_ok_and(|now| now != change.before)
    };
    let Some(missing) = checked.iter().find(|change| !is_there(change)) else {
        return Ok(());
    };
    Err(Code::InvalidArgument.error(format!(
        "the project's files do not have the change that {check} checked, which is {name}: it is \
         not in {}. Check that out, or check again, and then follow up",
        missing.path
    )))
}
