//! A copy of a commit's parent for the host's own runs, which no role ever works in.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::task::block_in_place;

use base::config::Settings;
use base::error::Result;
use base::{ChangeSet, Lock};
use evidence::{Brief, CommitRunner, LocalLab};
use sandbox::copy::PrivateCopy;

/// Dropping it removes the copy.
pub struct PastCopy {
    folder: PathBuf,
    /// This tells the folder from one that a killed process left.
    _in_use: Lock,
}

impl PastCopy {
    pub fn new(settings: &Settings) -> Result<Self> {
        let name = format!("trial-{}", uuid::Uuid::new_v4());
        let in_use = Lock::wait(&settings.home, &name)?;
        let trials = settings.home.data_folder(sandbox::TRIALS_FOLDER)?;
        Ok(Self {
            folder: trials.join(name),
            _in_use: in_use,
        })
    }

    /// Fills the copy. `changes` are those of the commit.
    pub async fn runner(
        &self,
        settings: &Arc<Settings>,
        parent: &str,
        changes: ChangeSet,
    ) -> Result<CommitRunner> {
        let copy = block_in_place(|| PrivateCopy::create_at(&self.folder, settings, Some(parent)))?;
        let lab = LocalLab::open(settings, Arc::new(copy)).await?;
        Ok(CommitRunner::new(lab, Brief::of_project(settings), changes))
    }
}

impl Drop for PastCopy {
    fn drop(&mut self) {
        // What cannot be removed now is pruned later.
        let _ = PrivateCopy::remove(&self.folder);
    }
}
