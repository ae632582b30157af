//! Has the team's lead read the project and make the steps.

use std::sync::Arc;

use tokio::task::block_in_place;

use super::PlanWork;
use crate::delegation::JobWorkspace;
use crate::plans::{self, Order, Origin};
use crate::session::{Grants, Place, RoleRun, Session, run_role_in_time};
use crate::spec::test_commands;
use base::ChangeSet;
use base::error::{Code, Context, Result};
use evidence::{LocalLab, Panel};

impl PlanWork {
    pub(super) async fn split(&self) -> Result<()> {
        let jobs = self.jobs();
        let (job, spec) = (jobs.load(self.id)?, jobs.spec(self.id)?);
        let edit = spec.work.clone().into_edit()?;
        let copy = block_in_place(|| self.copy_of_snapshot())?;
        let lab = LocalLab::open(&self.settings, Arc::new(copy)).await?;
        let snapshot =
            JobWorkspace::for_examiner(self.settings.clone(), &lab, ChangeSet::default());
        let run = RoleRun {
            role: edit.role.clone(),
            grants: Grants {
                crew: true,
                ask: edit.may_ask,
                ..Grants::READER
            },
            place: Place::Copy(snapshot.await?),
            panel: Panel::default(),
        };
        let mut task = spec.role_task();
        task.extras
            .push(("split".into(), test_commands(&edit.verify, &edit.checks)));
        let (services, settings) = (self.services.clone(), self.settings.clone());
        let session = Session::for_worker(services, settings, &job, Arc::new(spec.clone()), 0)?;
        let outcome = run_role_in_time(&session, run, task).await?;

        let lead = &edit.role.name;
        let Some(json) = outcome.extra("steps") else {
            return Err(Code::RoleFailed.error(format!(
                "the role {lead} made no steps. Give `steps` yourself, or use a lead that can `split`"
            )));
        };
        let naming = format!("the steps that the role {lead} made");
        let orders: Vec<Order> = serde_json::from_str(json)
            .map_err(|error| Code::RoleFailed.error(format!("{naming}: {error}")))?;
        let mut steps = Vec::new();
        for order in plans::checked(orders).context(&naming)? {
            steps.push(
                plans::new_step(&self.settings, &spec, order, Origin::Lead).context(&naming)?,
            );
        }
        jobs.add_steps(self.id, &steps)
    }
}
