//! Which work of earlier jobs a follow-up takes over, and which it finds in the project.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::iter::once;

use super::in_tree::InTree;
use super::{conflicts, follow_up, lineage};
use crate::changes::Stage;
use crate::link::BaseFile;
use crate::{Job, JobId, JobStore};
use base::error::Result;
use base::{Change, ChangeSet};

#[derive(Default)]
pub struct Inheritance {
    /// What each job has changed that the project lacks and no later diff holds, the latest first.
    pub missing: Vec<(JobId, ChangeSet)>,
    /// The record of this, for the follow-up's own follow-ups.
    pub files: Vec<BaseFile>,
}

impl Inheritance {
    /// For a job that begins now, with the work of its `predecessors`.
    pub fn of(jobs: &JobStore, predecessors: &[JobId]) -> Result<Self> {
        let mut in_tree = InTree::new(jobs, jobs.project_folder());
        let tips = lineage::tips(jobs, predecessors);
        let mut all = Self::default();
        for (index, tip) in tips.iter().enumerate() {
            let chain = once(tip.clone()).chain(lineage::earlier_jobs(jobs, tip.id));
            let Self { mut missing, files } = Self::of_chain(jobs, &mut in_tree, chain)?;
            if let Some((_, own)) = missing.first_mut() {
                *own = from_common_work(jobs, tip.id, own, &tips[index + 1..])?;
            }
            let is_known = |id: JobId| all.missing.iter().any(|(known, _)| *known == id);
            missing.retain(|(id, _)| !is_known(*id));
            let new: Vec<BaseFile> = files
                .into_iter()
                .filter(|it| !is_known(it.earlier))
                .collect();
            all.files.extend(new);
            all.missing.extend(missing);
        }
        all.missing.sort_by_key(|(id, _)| Reverse(id.0));
        Ok(all)
    }

    /// For a step that is sent back. It takes all of its work, whatever the user's tree has.
    pub fn of_step(jobs: &JobStore, predecessors: &[JobId]) -> Result<Self> {
        let mut inheritance = Self::default();
        for earlier in lineage::tips(jobs, predecessors).iter().map(|job| job.id) {
            let diff = jobs.changes(earlier, Stage::Diff)?;
            inheritance.files.extend(diff.paths().map(|path| BaseFile {
                earlier,
                path: path.to_owned(),
                is_taken_over: true,
            }));
            inheritance.missing.push((earlier, diff));
        }
        Ok(inheritance)
    }

    /// `chain` has one job and those that it builds on, the latest first.
    fn of_chain(
        jobs: &JobStore,
        in_tree: &mut InTree,
        chain: impl Iterator<Item = Job>,
    ) -> Result<Self> {
        let mut inheritance = Self::default();
        // Whether a job's change to a file is in a later diff. The latest record of it counts.
        let mut is_in_later_diff = HashMap::new();
        // A job that never got its copy took nothing over.
        let chain = chain.filter(|job| job.snapshot_at.is_some());
        for (position, earlier) in chain.map(|job| job.id).enumerate() {
            // The latest diff has the work of the older jobs, except what was applied when it began.
            // Git may have taken that out since. What the user has undone stays out.
            if position == 0 || jobs.was_applied(earlier)? {
                let standing = in_tree.standing(earlier)?;
                let mut missing = Vec::new();
                for change in jobs.changes(earlier, Stage::Diff)? {
                    let path = change.path.clone();
                    let is_taken_over = if standing.is_delivered(&path) {
                        false
                    } else if is_in_later_diff.get(&(earlier, path.clone())) == Some(&true) {
                        continue;
                    } else {
                        missing.push(change.clone());
                        !in_tree.has_already(&change)
                    };
                    inheritance.files.push(BaseFile {
                        earlier,
                        path,
                        is_taken_over,
                    });
                }
                inheritance.missing.push((earlier, missing.into()));
                if standing.is_applied() {
                    break;
                }
            }
            for file in jobs.base_of(earlier)? {
                let record = is_in_later_diff.entry((file.earlier, file.path));
                record.or_insert(file.is_taken_over);
            }
        }
        Ok(inheritance)
    }

    /// All the missing work together, with markers where one job's does not merge with another's.
    pub fn changes(&self) -> Result<ChangeSet> {
        let mut changes = ChangeSet::default();
        for (_, older) in &self.missing {
            changes = conflicts::mark(older.overlay(&changes), |_| Ok(None))?;
        }
        Ok(changes)
    }
}

/// The `changes` of `id`, starting from the work that it shares with an `older` job where both have
/// changed a file. That work would otherwise be in conflict with itself.
fn from_common_work(
    jobs: &JobStore,
    id: JobId,
    changes: &ChangeSet,
    older: &[Job],
) -> Result<ChangeSet> {
    let mut changes = changes.clone();
    for other in older {
        let others = follow_up::inherited_jobs(jobs, other.id)?;
        let mut common = follow_up::inherited_jobs(jobs, id)?;
        common.retain(|job| others.iter().any(|it| it.id == job.id));
        let theirs = jobs.changes(other.id, Stage::Diff)?;
        for shared in common.iter().rev() {
            for base in jobs.changes(shared.id, Stage::Diff)? {
                if let Some(own) = changes.find(&base.path).filter(|_| theirs.has(&base.path)) {
                    changes.insert(Change {
                        before: base.after,
                        ..own.clone()
                    });
                }
            }
        }
    }
    Ok(changes)
}
