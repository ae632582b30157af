//! Works out what the store lacks of a job's changes.

use parking_lot::Mutex;
use tokio::task::spawn_blocking;

use crate::changes::Stage;
use crate::{Checkpoint, PackedChanges};
use base::ChangeSet;
use base::error::Result;

pub struct Checkpoints {
    /// The changes as the store has them.
    saved: Mutex<ChangeSet>,
    stage: Stage,
}

impl Checkpoints {
    pub fn new(stage: Stage, saved: ChangeSet) -> Self {
        Self {
            stage,
            saved: Mutex::new(saved),
        }
    }

    /// The step from the last checkpoint to `now`. The caller must store it.
    pub async fn next(&self, now: ChangeSet) -> Result<Checkpoint> {
        let before = std::mem::replace(&mut *self.saved.lock(), now.clone());
        let stage = self.stage;
        if before.is_clone_of(&now) {
            return Ok(Checkpoint {
                stage,
                verify: None,
                written: PackedChanges::default(),
                reverted: Vec::new(),
            });
        }
        Ok(spawn_blocking(move || between(stage, &before, &now)).await?)
    }
}

fn between(stage: Stage, before: &ChangeSet, now: &ChangeSet) -> Checkpoint {
    let mut reverted = Vec::new();
    for change in before {
        if now.find(&change.path).is_none() {
            reverted.push(change.path.clone());
        }
    }
    let mut written = Vec::new();
    for change in now {
        if before.find(&change.path) != Some(change) {
            written.push(change.clone());
        }
    }
    Checkpoint {
        stage,
        verify: None,
        written: PackedChanges::with_line_counts(&written),
        reverted,
    }
}
