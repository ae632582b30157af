//! The imports `save` and `restore`. What is saved goes to the store, since a resumed job replays
//! its `save` and may then execute the `restore`.

use std::sync::atomic::Ordering;

use super::journal::OpenStep;
use super::state::Session;
use crate::delegation::JobWorkspace;
use base::error::{Code, Result};
use roles::{Answer, Reply, savepoints};

impl Session {
    pub(super) fn save(&self, workspace: &JobWorkspace) -> Answer {
        self.require_own_work()?;
        let number = savepoints::next(self.savepoints.load(Ordering::Relaxed))?;
        let jobs = &self.services.jobs;
        jobs.add_savepoint(self.id, number, &workspace.changes())?;
        self.note_saved(number);
        Ok(Reply::Number(number))
    }

    pub(super) fn note_saved(&self, number: u32) {
        self.savepoints.store(number, Ordering::Relaxed);
    }

    pub(super) async fn restore(
        &self,
        workspace: &JobWorkspace,
        number: u32,
        step: &OpenStep,
    ) -> Answer {
        self.require_own_work()?;
        savepoints::require(number, self.savepoints.load(Ordering::Relaxed))?;
        let jobs = &self.services.jobs;
        jobs.keep_replaced(self.id, step.number(), &workspace.changes())?;
        workspace.restore(jobs.savepoint(self.id, number)?).await?;
        Ok(Reply::DONE)
    }

    fn require_own_work(&self) -> Result<()> {
        if self.track > 0 {
            return Err(Code::Forbidden.error("the examiner cannot save or restore its files"));
        }
        Ok(())
    }
}
