//! Sums up what became of jobs: their grades, the work that was never applied, and what the lead was
//! spared.

use std::collections::HashMap;
use std::path::Path;

use tokio::task::block_in_place;

use crate::JobStore;
use crate::changes::Stage;
use crate::delegation::InTree;
use crate::totals::JobTotals;
use base::diff::{Binaries, patch};
use base::error::Result;

/// Of the jobs that were made in the last `days` days and have ended, in this project or in all.
pub fn job_totals(jobs: &JobStore, days: u32, all_projects: bool) -> Result<JobTotals> {
    let mut totals = JobTotals::default();
    let mut trees = HashMap::new();
    for job in jobs.usage_by_job(days, all_projects)? {
        totals.bytes_kept_from_lead.read += job.bytes_read;
        if !job.works_in_a_copy {
            continue;
        }
        let diff = jobs.changes(job.id, Stage::Diff)?;
        let diff = block_in_place(|| patch(&diff, Binaries::Named));
        totals.bytes_kept_from_lead.written += diff.len() as i64;

        let tree = trees
            .entry(job.project.clone())
            .or_insert_with(|| InTree::new(jobs, Path::new(&job.project)));
        // The store knows of work that has since been rewritten, and the tree of what git brought.
        let is_applied = jobs.was_applied(job.id)? || tree.standing(job.id)?.is_applied();
        totals.add(&job, is_applied);
    }
    Ok(totals)
}
