//! Writes several files wholly or not at all, while the user may be saving any of them.
//!
//! Each new version is staged first, and then trades places with the file in the tree. If what
//! comes out is not what the write was planned on, everything is swapped back.

use std::collections::HashSet;

use base::diff::{self, Presence};
use base::error::{Code, Error, Result};
use base::workspace::{Blob, Phase, Slot, Staging, Workspace};
use base::{Change, ChangeSet};

/// How often a file may be saved again while an earlier save of it is being put back.
const MOST_RESCUES: usize = 50;

pub struct Batch<'a> {
    tree: &'a Workspace,
    staging: Staging<'a>,
    /// In the order of their slots.
    writes: Vec<&'a Change>,
    swapped: usize,
}

/// Why a batch could not be swapped in.
#[derive(Debug, PartialEq)]
pub enum Stop {
    /// This file is no longer what its write was planned on, so a new plan may succeed.
    Overtaken(String),
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl<'a> Batch<'a> {
    /// Takes all the space that the writes need, and leaves the tree as it is.
    pub fn stage(tree: &'a Workspace, writes: &'a [Change]) -> Result<Self> {
        let mut writes: Vec<&Change> = writes.iter().filter(|write| !write.is_empty()).collect();
        // Removals go first, so that a file and a folder can change places.
        writes.sort_by_key(|write| write.after.is_some());
        let paths = writes.iter().map(|write| write.path.clone()).collect();
        let staging = Staging::begin(tree, paths)?;
        let mut batch = Self {
            tree,
            staging,
            writes,
            swapped: 0,
        };
        if let Err(error) = batch.fill() {
            batch.clear();
            return Err(error);
        }
        Ok(batch)
    }

    fn fill(&mut self) -> Result<()> {
        for (index, write) in self.writes.iter().enumerate() {
            self.staging.fill(Slot::Main(index), write.after.as_ref())?;
        }
        self.staging.enter(Phase::Swapping)
    }

    pub fn swap_in(&mut self) -> Result<(), Stop> {
        while let Some(write) = self.writes.get(self.swapped) {
            if self.tree.inspect(&write.path)? != write.before {
                return Err(Stop::Overtaken(write.path.clone()));
            }
            self.swap_next()?;
        }
        self.staging.sync()?;
        // A program that had a file open may have written to it since it came out.
        for index in 0..self.swapped {
            self.check_swapped_out(index)?;
        }
        Ok(())
    }

    fn swap_next(&mut self) -> Result<(), Stop> {
        let index = self.swapped;
        self.staging.swap(Slot::Main(index))?;
        self.swapped += 1;
        self.check_swapped_out(index)
    }

    fn check_swapped_out(&self, index: usize) -> Result<(), Stop> {
        let Change { path, before, .. } = self.writes[index];
        if !self.staging.wait_for_writers(Slot::Main(index)) {
            return Err(Stop::Failed(Code::Conflict.error(format!(
                "another program has `{path}` open for writing. Close it there, then try again"
            ))));
        }
        if self.staging.read(Slot::Main(index))? != *before {
            return Err(Stop::Overtaken(path.clone()));
        }
        Ok(())
    }

    /// Takes the writes back and keeps what the user has saved meanwhile. Returns a remark for each
    /// file where both were not possible.
    pub fn roll_back(&mut self) -> Result<Vec<String>> {
        for index in (0..self.swapped).rev() {
            let write = self.writes[index];
            if self.tree.inspect(&write.path)? == write.after {
                self.staging.swap(Slot::Main(index))?;
            }
        }
        self.staging.sync()?;
        let mut remarks = Vec::new();
        for (index, write) in self.writes[..self.swapped].iter().enumerate() {
            let base = write.after.clone();
            if let Some(remark) = rescue(self.tree, &self.staging, index, write, base)? {
                remarks.push(remark);
            }
        }
        for write in &self.writes[..self.swapped] {
            if write.before.is_none() {
                self.tree.remove_empty_parents(&write.path);
            }
        }
        self.swapped = 0;
        Ok(remarks)
    }

    /// Turns the files that came out into backups. The store has them too, so nothing here can fail
    /// the apply.
    pub fn finish(self) {
        for (index, write) in self.writes.iter().enumerate() {
            if let Err(error) = self.staging.keep_as_backup(Slot::Main(index)) {
                tracing::warn!("cannot back up `{}`: {error}", write.path);
            }
            if write.after.is_none() {
                self.tree.remove_empty_parents(&write.path);
            }
        }
        self.clear();
    }

    /// Leaves word that the batch was rolled back, for when the store cannot be told.
    pub fn abandon(mut self) -> Result<()> {
        self.staging.enter(Phase::Abandoned)
    }

    /// What cannot be removed now is tried again before the next apply.
    pub fn clear(self) {
        if let Err(error) = self.staging.clear() {
            tracing::warn!("{error}");
        }
    }
}

/// Empties the slots of a batch whose process died, putting back any save of the user's that is in
/// one. Returns the paths whose write is known not to have been completed.
pub fn salvage(tree: &Workspace, staging: &Staging, writes: &ChangeSet) -> Result<HashSet<String>> {
    let mut unwritten = HashSet::new();
    for (index, path) in staging.paths().iter().enumerate() {
        let Some(write) = writes.find(path) else {
            continue;
        };
        let main = Slot::Main(index);
        staging.keep_as_backup(Slot::Spare(index))?;
        if staging.read(Slot::Aside(index))?.is_some() {
            if tree.inspect(path)?.is_none() {
                staging.swap(Slot::Aside(index))?;
            } else if staging.read(main)?.is_none() {
                staging.shift(Slot::Aside(index), main)?;
            }
            staging.keep_as_backup(Slot::Aside(index))?;
        }
        let held = staging.read(main)?;
        if held == write.before {
            staging.keep_as_backup(main)?;
            continue;
        }
        unwritten.insert(path.clone());
        if held.is_some() && held != write.after {
            let base = match diff::presence(write, &held) {
                Presence::Absent => write.before.clone(),
                _ => write.after.clone(),
            };
            if let Some(remark) = rescue(tree, staging, index, write, base)? {
                tracing::warn!("{remark}");
            }
        }
    }
    Ok(unwritten)
}

/// The main slot and the tree hold two versions of a file that both come from `base`. Puts the
/// edits of both into the tree, or else says where they are.
fn rescue(
    tree: &Workspace,
    staging: &Staging,
    index: usize,
    write: &Change,
    mut base: Option<Blob>,
) -> Result<Option<String>> {
    let main = Slot::Main(index);
    let spare = Slot::Spare(index);
    let path = &write.path;
    let left_as_saved = format!("`{path}` was saved meanwhile and is left as it was saved");
    let mut remark = None;
    for _ in 0..MOST_RESCUES {
        if !staging.wait_for_writers(main) {
            break;
        }
        let held = staging.read(main)?;
        if held == base {
            return Ok(remark);
        }
        let now = tree.inspect(path)?;
        let combined = diff::combine_saves(&base, &held, &now);
        if combined.as_ref() == Some(&now) {
            return Ok(remark);
        }
        if let Some(combined) = combined
            && staging.fill(spare, combined.as_ref()).is_ok()
        {
            staging.swap(spare)?;
            staging.shift(spare, main)?;
        } else if now == write.before || now == write.after {
            staging.swap(main)?;
            remark = Some(left_as_saved.clone());
        } else {
            break;
        }
        base = now;
    }
    match staging.keep_as_backup(main)? {
        Some(backup) => Ok(Some(format!(
            "{left_as_saved}, with its other version in {}",
            backup.display()
        ))),
        None => Ok(Some(left_as_saved)),
    }
}

#[cfg(test)]
mod tests;
