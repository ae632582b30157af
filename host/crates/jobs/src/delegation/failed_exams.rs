//! Keeps the exams that a job's work has failed, and hands them on to its follow-ups.

use std::sync::Arc;

use super::lineage;
use crate::link::LinkKind;
use crate::{JobId, JobStore};
use base::error::Result;
use evidence::FailedExams;
use evidence::failed_exam::FailedExam;

struct InStore {
    jobs: JobStore,
    id: JobId,
}

impl FailedExams for InStore {
    fn all(&self) -> Result<Vec<FailedExam>> {
        self.jobs.failed_exams(self.id)
    }

    fn add(&self, exam: &FailedExam) -> Result<()> {
        self.jobs.add_failed_exam(self.id, exam)
    }
}

pub fn of(jobs: &JobStore, id: JobId) -> Arc<dyn FailedExams> {
    let jobs = jobs.clone();
    Arc::new(InStore { jobs, id })
}

/// Gives a follow-up the failures that the work before it has not cleared.
pub fn inherit(jobs: &JobStore, id: JobId) -> Result<()> {
    let mut earlier = lineage::tips(jobs, &jobs.predecessors(id)?);
    if earlier.is_empty()
        && let Some(check) = jobs.linked(id, LinkKind::Mends)?
    {
        earlier.push(jobs.load(check)?);
    }
    for earlier in earlier.iter().filter(|job| !job.has_cleared_its_failures()) {
        jobs.inherit_failed_exams(id, earlier.id)?;
    }
    Ok(())
}
