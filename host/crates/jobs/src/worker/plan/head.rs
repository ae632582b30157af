//! A plan's head: one snapshot of the project, and all that has landed on it.

use parking_lot::Mutex;

use crate::changes::Stage;
use crate::delegation::{copies, require_clean};
use crate::{JobId, JobStore};
use base::ChangeSet;
use base::config::Settings;
use base::error::Result;
use base::workspace::globs::protected_in;
use sandbox::copy::{PrivateCopy, Rewind};

pub struct Head {
    /// Every other copy of the plan is made of its snapshot, so no step sees what the user edits
    /// meanwhile. No command runs in it.
    pub copy: PrivateCopy,
    /// The plan's diff, as the store has it.
    changes: Mutex<ChangeSet>,
}

impl Head {
    /// This blocks. A plan that was resumed has lost its copy, and moves to the project as it is now.
    pub fn open(jobs: &JobStore, settings: &Settings, id: JobId) -> Result<Self> {
        let mut changes = jobs.changes(id, Stage::Diff)?;
        let kept = jobs
            .load(id)?
            .snapshot_at
            .and_then(|_| copies::take_over(&settings.home, id).ok());
        let mut copy = match kept {
            Some(copy) => copy,
            None => new_copy(settings, id, &changes)?,
        };
        // A worker may have died between taking a snapshot and storing the diff that fits it.
        changes = require_clean(changes.rebase(|path| copy.original(path))?)?;
        changes.retain(|change| !change.is_empty());
        jobs.replace_diff(id, &copy.manifest(), &changes)?;

        let spec = jobs.spec(id)?;
        let hidden = spec.work.edit().map(|edit| &edit.grading.hidden[..]);
        let hidden = protected_in(copy.tree(), hidden.unwrap_or_default())?;
        copy.hide(|path| hidden.is_match(path));
        Ok(Self {
            copy,
            changes: Mutex::new(changes),
        })
    }

    pub fn changes(&self) -> ChangeSet {
        self.changes.lock().clone()
    }

    /// For a landing that has been stored.
    pub fn move_to(&self, changes: ChangeSet) {
        *self.changes.lock() = changes;
    }
}

/// A file in which the user's edits clash with what has `landed` stays as the plan knew it. That
/// conflict then comes up when the plan is applied, as it would for any job.
fn new_copy(settings: &Settings, id: JobId, landed: &ChangeSet) -> Result<PrivateCopy> {
    let mut rewind = Rewind::default();
    loop {
        let copy = copies::create_for_plan(settings, id, &rewind)?;
        let conflicts = landed.rebase(|path| copy.original(path))?.conflicts;
        let known = rewind.files.len();
        for conflict in conflicts {
            rewind
                .files
                .insert(conflict.change.path, conflict.change.before);
        }
        if rewind.files.len() == known {
            return Ok(copy);
        }
    }
}
