//! Which work of earlier jobs a follow-up takes over, and which it finds in the project.

use std::collections::HashMap;

use super::conflicts;
use super::in_tree::InTree;
use crate::changes::Stage;
use crate::link::BaseFile;
use crate::{Job, JobId, JobStore};
use base::ChangeSet;
use base::error::Result;

#[derive(Default)]
pub struct Inheritance {
    /// What each job has changed that the project lacks and no later diff holds, the latest first.
    pub missing: Vec<(JobId, ChangeSet)>,
    /// The record of this, for the follow-up's own follow-ups.
    pub files: Vec<BaseFile>,
}

impl Inheritance {
    /// For a follow-up that begins now. `chain` has the jobs that it continues, the latest first.
    pub fn of(jobs: &JobStore, chain: impl Iterator<Item = Job>) -> Result<Self> {
        let mut in_tree = InTree::new(jobs, jobs.project_folder());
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
