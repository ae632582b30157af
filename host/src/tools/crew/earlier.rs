//! What a follow-up takes over from the job that `continue_job` names, and a job from those in `after`.

use tokio::task::block_in_place;

use base::Change;
use base::error::{Code, Context, Result};
use base::workspace::Workspace;
use evidence::grading::Grading;
use jobs::app::App;
use jobs::changes::Stage;
use jobs::graders::Graders;
use jobs::link::{JobLink, LinkKind};
use jobs::spec::{Delegation, Work};
use jobs::worker::{self, recovery};
use jobs::{JobId, delegation};

const MOST_AWAITED: usize = 100;

/// A job that follows no other has the default.
#[derive(Default)]
pub(super) struct Earlier {
    pub continues: Option<(JobId, Delegation)>,
    /// The check with whose change the work is graded.
    pub mends: Option<JobId>,
    pub after: Vec<(JobId, Delegation)>,
    pub verify: Option<String>,
    pub grading: Grading,
}

impl Earlier {
    pub fn of(app: &App, continue_job: Option<JobId>) -> Result<Self> {
        let Some(id) = continue_job else {
            return Ok(Self::default());
        };
        let id = app.jobs.owner_of_diff(id)?;
        let job = recovery::recover(app, id)?;
        job.require_ended()?;
        worker::require_own_work(&app.jobs, &job)?;
        let spec = app.jobs.spec(id)?;
        let mends = spec.mends();
        match spec.work {
            Work::Edit(edit) => Ok(Self {
                // Mends that are in the project have settled their check.
                mends: match mends {
                    Some(_) if job.plan.is_some() || delegation::is_applied(&app.jobs, id)? => None,
                    mends => mends,
                },
                verify: edit.verify.clone(),
                grading: Grading {
                    hidden: edit.hidden(),
                    ..edit.grading.clone()
                },
                continues: Some((id, *edit)),
                after: Vec::new(),
            }),
            Work::Check(checking) => {
                Self::mending(app, id, &checking.comparison.name, checking.graders)
            }
            Work::Direct { graders, .. } if job.evidence.is_some() => {
                Self::mending(app, id, "the team's work", *graders)
            }
            _ => Err(Code::InvalidArgument.error(format!(
                "{id} did not work on a private copy, so it cannot be continued here. A question \
                 goes on with glm_ask"
            ))),
        }
    }

    fn mending(app: &App, id: JobId, name: &str, graders: Graders) -> Result<Self> {
        block_in_place(|| require_in_project(app, id, name))?;
        Ok(Self {
            mends: Some(id),
            verify: graders.verify,
            // What a check requires is no licence to apply other work unread.
            grading: Grading {
                require: None,
                ..graders.grading
            },
            ..Self::default()
        })
    }

    /// Adds the jobs to wait for. Their work will be in the diff, so what they might change and had to
    /// pass holds for that too.
    pub fn after(mut self, app: &App, ids: &[JobId]) -> Result<Self> {
        if ids.len() > MOST_AWAITED {
            let message =
                format!("`after` has over {MOST_AWAITED} jobs. Use `steps` of glm_dispatch");
            return Err(Code::InvalidArgument.error(message));
        }
        for id in ids {
            let job = app
                .jobs
                .find(app.jobs.owner_of_diff(*id).context("`after`")?)?;
            worker::require_own_work(&app.jobs, &job)?;
            let spec = app.jobs.spec(job.id)?;
            let Some(edit) = spec.work.edit().filter(|_| spec.replay().is_none()) else {
                return Err(Code::InvalidArgument.error(format!(
                    "`after` names {id}, which has no work in a private copy to build on. Leave it out"
                )));
            };
            if self.after.iter().all(|(known, _)| *known != job.id) {
                self.after.push((job.id, edit.clone()));
            }
        }
        Ok(self)
    }

    pub fn links(&self) -> Vec<JobLink> {
        let continued = self.continues.as_ref().map(|(id, _)| *id);
        [
            LinkKind::Continues.to(continued),
            LinkKind::After.to(self.after.iter().map(|(id, _)| *id)),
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
