//! The jobs whose work a job builds on: the one that it continues, those that it comes after, and theirs.

use std::cmp::Reverse;
use std::collections::HashSet;

use crate::link::LinkKind;
use crate::{Job, JobId, JobStore};

/// The jobs that `id` continues, the latest first, as far as they are still stored.
pub fn continued_jobs(jobs: &JobStore, id: JobId) -> impl Iterator<Item = Job> {
    let continued_by = |id| jobs.load(jobs.linked(id, LinkKind::Continues).ok()??).ok();
    std::iter::successors(continued_by(id), move |job| continued_by(job.id))
}

/// All jobs that `id` builds on, as far as they are still stored. Each comes before those that it
/// builds on itself.
pub fn earlier_jobs(jobs: &JobStore, id: JobId) -> Vec<Job> {
    walk(jobs, predecessors(jobs, id), |_| true)
}

/// The jobs whose diffs hold the work of those `named`, the latest first. A job that never got its copy
/// took nothing over, and one that another builds on is in that other's diff.
pub fn tips(jobs: &JobStore, named: &[JobId]) -> Vec<Job> {
    let mut tips = walk(jobs, named.to_vec(), |job| job.snapshot_at.is_none());
    tips.retain(|job| job.snapshot_at.is_some());
    let behind = tips.iter().flat_map(|job| earlier_jobs(jobs, job.id));
    let behind: HashSet<JobId> = behind.map(|job| job.id).collect();
    tips.retain(|job| !behind.contains(&job.id));
    tips
}

pub fn predecessors(jobs: &JobStore, id: JobId) -> Vec<JobId> {
    jobs.predecessors(id).unwrap_or_default()
}

/// The jobs `next`, and those behind each that `leads_on`, the latest first.
fn walk(jobs: &JobStore, mut next: Vec<JobId>, leads_on: impl Fn(&Job) -> bool) -> Vec<Job> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    while let Some(id) = next.pop() {
        if seen.insert(id)
            && let Ok(job) = jobs.load(id)
        {
            if leads_on(&job) {
                next.extend(predecessors(jobs, id));
            }
            found.push(job);
        }
    }
    found.sort_by_key(|job| Reverse(job.id.0));
    found
}
