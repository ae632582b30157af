//! Carries a plan out so that the tree and the store agree, whenever the process dies.
//!
//! The files are staged, the writes are stored, the files are swapped in, and the store is told. So
//! a process that dies halfway leaves enough for the next to finish.

use std::collections::HashSet;

use super::batch::{self, Batch, Stop};
use super::merge;
use super::write_plan::WritePlan;
use crate::changes::Stage;
use crate::{JobId, JobStore};
use base::config::Settings;
use base::diff::{self, Presence};
use base::error::{Code, Context, Error, Result};
use base::workspace::{Phase, Staging, Workspace};
use base::{ChangeSet, text};

/// How often a plan is made anew because a file was saved after it was read.
const MOST_REPLANS: usize = 3;

pub fn open_tree(settings: &Settings) -> Result<Workspace> {
    Ok(Workspace::project(settings)?.admitting_generated())
}

pub fn finish_interrupted_applies(jobs: &JobStore, settings: &Settings) -> Result<()> {
    let unfinished = jobs.jobs_being_written()?;
    let tree = match open_tree(settings) {
        Ok(tree) => tree,
        Err(_) if unfinished.is_empty() => return Ok(()),
        Err(error) => return Err(error),
    };
    if unfinished.is_empty() && Staging::left_behind(&tree).is_none() {
        return Ok(());
    }
    tree.exclusively(|tree| recover(jobs, tree))
}

/// The writes of one apply or undo.
pub struct TreeWriter<'a> {
    pub jobs: &'a JobStore,
    pub tree: &'a Workspace,
    pub id: JobId,
    /// `Applying` or `Undoing`.
    pub stage: Stage,
}

impl TreeWriter<'_> {
    /// Writes what `plan` says, given what applies of the job have written so far.
    pub fn write(&self, plan: impl Fn(&ChangeSet) -> Result<WritePlan>) -> Result<WritePlan> {
        let written = self.write_if(plan, |_| Ok(true))?;
        Ok(written.unwrap_or_default())
    }

    /// Like [`Self::write`], but writes and gives nothing unless the plan `is_approved`. That is
    /// asked while no other writer has the tree.
    pub fn write_if(
        &self,
        plan: impl Fn(&ChangeSet) -> Result<WritePlan>,
        is_approved: impl Fn(&WritePlan) -> Result<bool>,
    ) -> Result<Option<WritePlan>> {
        // A merge can take seconds, so the first plan is made before the tree is locked.
        let written = self.jobs.changes(self.id, Stage::Applied)?;
        let mut planned = plan(&written)?;
        self.tree.exclusively(|tree| {
            recover(self.jobs, tree)?;
            let written_now = self.jobs.changes(self.id, Stage::Applied)?;
            if written_now != written {
                planned = plan(&written_now)?;
            }
            let mut replans = 0;
            loop {
                if !is_approved(&planned)? {
                    return Ok(None);
                }
                match self.try_to_write(&planned) {
                    Ok(()) => return Ok(Some(planned)),
                    Err(Stop::Failed(error)) => return Err(error),
                    Err(Stop::Overtaken(path)) if replans == MOST_REPLANS => {
                        return Err(keeps_changing(&path));
                    }
                    Err(Stop::Overtaken(_)) => planned = plan(&written_now)?,
                }
                replans += 1;
            }
        })
    }

    fn try_to_write(&self, plan: &WritePlan) -> Result<(), Stop> {
        if plan.writes.is_empty() {
            return Ok(());
        }
        // A batch passes over these, and another apply may have been taken back since the plan.
        for write in plan.writes.iter().filter(|write| write.is_empty()) {
            if self
                .tree
                .inspect(&write.path)
                .is_ok_and(|now| now != write.before)
            {
                return Err(Stop::Overtaken(write.path.clone()));
            }
        }
        let mut batch = Batch::stage(self.tree, &plan.writes).map_err(nothing_changed)?;
        if let Err(error) = self.jobs.begin_writes(self.id, self.stage, &plan.writes) {
            batch.clear();
            return Err(nothing_changed(error).into());
        }
        let Err(stop) = self.commit(&mut batch, &plan.records) else {
            batch.finish();
            return Ok(());
        };
        let remarks = batch.roll_back().context(HALF_WRITTEN)?;
        if self.jobs.end_writes(self.id, self.stage, &[]).is_ok() {
            batch.clear();
        } else {
            batch.abandon()?;
            return Err(explain(stop, &remarks).into());
        }
        match stop {
            Stop::Overtaken(_) if remarks.is_empty() => Err(stop),
            _ => Err(explain(stop, &remarks).into()),
        }
    }

    fn commit(&self, batch: &mut Batch, records: &ChangeSet) -> Result<(), Stop> {
        batch.swap_in()?;
        // One new symlink may lead through another, so they are checked once all are in place. An
        // undo only brings back those that the user had.
        if self.stage == Stage::Applying {
            for change in records.iter().filter(|change| change.makes_symlink()) {
                self.tree.check_symlink(&change.path)?;
            }
        }
        Ok(self.jobs.end_writes(self.id, self.stage, records)?)
    }

    /// Makes the rest of the `writes` that a dead process began, or else takes back the others.
    fn finish(&self, writes: ChangeSet, unwritten: &HashSet<String>) -> Result<()> {
        let mut done = Vec::new();
        let mut left = Vec::new();
        for write in writes {
            let Ok(now) = self.tree.inspect(&write.path) else {
                continue;
            };
            let is_unwritten = unwritten.contains(&write.path) && now != write.after;
            if is_unwritten || diff::presence(&write, &now) == Presence::Absent {
                left.push(write);
            } else {
                done.push(write);
            }
        }
        let done = ChangeSet::from(done);
        let Err(error) = self.write_rest(&left.into(), &done) else {
            return Ok(());
        };
        tracing::warn!("{} was interrupted and is taken back: {error}", self.id);
        // A file that conflicts has the user's own edit on these lines, and keeps it.
        let reversed = done.reverse(|path| self.tree.inspect(path));
        reversed
            .and_then(|reversed| self.write_once(&reversed.changes, &ChangeSet::default()))
            .context(HALF_WRITTEN)
    }

    fn write_rest(&self, left: &ChangeSet, done: &ChangeSet) -> Result<()> {
        let writes = merge::require_clean(left.rebase(|path| self.tree.inspect(path))?)?;
        self.write_once(&writes, &done.with(&writes))
    }

    /// Unlike [`Self::try_to_write`], this leaves the stored writes in place if it fails.
    fn write_once(&self, writes: &ChangeSet, records: &ChangeSet) -> Result<()> {
        let mut batch = Batch::stage(self.tree, writes)?;
        let Err(stop) = self.commit(&mut batch, records) else {
            batch.finish();
            return Ok(());
        };
        let remarks = batch.roll_back()?;
        batch.clear();
        Err(explain(stop, &remarks))
    }
}

const HALF_WRITTEN: &str =
    "only some files are written; the next glm_apply, or a server's start, writes the rest";

/// Finishes what a dead writer began. The caller holds the tree's lock.
fn recover(jobs: &JobStore, tree: &Workspace) -> Result<()> {
    let staging = Staging::left_behind(tree);
    let mut unfinished = Vec::new();
    for id in jobs.jobs_being_written()? {
        for stage in [Stage::Applying, Stage::Undoing] {
            let writes = jobs.changes(id, stage)?;
            if writes.is_empty() {
                continue;
            }
            let mut unwritten = HashSet::new();
            if let Some(staging) = &staging {
                match staging.phase() {
                    Phase::Filling => {}
                    Phase::Swapping => unwritten = batch::salvage(tree, staging, &writes)?,
                    Phase::Abandoned => {
                        jobs.end_writes(id, stage, &[])?;
                        continue;
                    }
                }
            }
            unfinished.push((
                TreeWriter {
                    jobs,
                    tree,
                    id,
                    stage,
                },
                writes,
                unwritten,
            ));
        }
    }
    if let Some(staging) = staging {
        // The store may have been moved aside, and the slots then have the only copy of old files.
        if staging.phase() == Phase::Swapping && unfinished.is_empty() {
            staging.keep_all()?;
        }
        staging.clear()?;
    }
    for (writer, writes, unwritten) in unfinished {
        writer.finish(writes, &unwritten)?;
    }
    Ok(())
}

/// The error of a batch that was rolled back, with the `remarks` of its rollback.
fn explain(stop: Stop, remarks: &[String]) -> Error {
    let mut error = match stop {
        Stop::Overtaken(path) => keeps_changing(&path),
        Stop::Failed(error) => nothing_changed(error),
    };
    if !remarks.is_empty() {
        error.message += &format!(". However, {}", text::head(&remarks.join("; "), 1000));
    }
    error
}

fn keeps_changing(path: &str) -> Error {
    Code::Conflict.error(format!(
        "nothing was changed, because `{path}` was being saved at the same time. Try again"
    ))
}

fn nothing_changed(error: Error) -> Error {
    error.during("nothing was changed, because a write failed")
}
