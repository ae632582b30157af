//! What became of jobs, one by one and summed up.

use serde::{Serialize, Serializer};

use crate::id::JobId;
use crate::usage::rounded;
use evidence::assessment::Grade;

/// What one ended job came to, with all its attempts.
pub struct JobUsage {
    pub id: JobId,
    pub project: String,
    pub works_in_a_copy: bool,
    pub grade: Option<Grade>,
    /// The part of its cost that is known.
    pub cost_usd: f64,
    /// The part of that which went to attempts whose work was not kept.
    pub other_attempts_usd: f64,
    pub is_cost_partial: bool,
    /// Attached files, and the files, searches and command output that its roles asked for.
    pub bytes_read: i64,
}

/// What became of many jobs. Only those that work in a copy can have a grade, or be applied.
#[derive(Default, Serialize)]
pub struct JobTotals {
    pub grades: Grades,
    pub never_applied: NeverApplied,
    /// In jobs that were applied, what went to the attempts that were not.
    #[serde(serialize_with = "as_rounded")]
    pub other_attempts_usd: f64,
    pub bytes_kept_from_lead: Bytes,
}

#[derive(Default, Serialize)]
pub struct Grades {
    pub strong: Share,
    pub fair: Share,
    pub weak: Share,
    /// These ended before they were verified, or are from a release without grades.
    pub none: Share,
}

#[derive(Default, Serialize)]
pub struct Share {
    pub jobs: u32,
    pub applied: u32,
    #[serde(serialize_with = "as_rounded")]
    pub cost_usd: f64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cost_is_lower_bound: bool,
}

#[derive(Default, Serialize)]
pub struct NeverApplied {
    pub jobs: u32,
    #[serde(serialize_with = "as_rounded")]
    pub cost_usd: f64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cost_is_lower_bound: bool,
}

#[derive(Default, Serialize)]
pub struct Bytes {
    pub read: i64,
    /// The size of the diffs.
    pub written: i64,
}

impl JobTotals {
    pub fn add(&mut self, job: &JobUsage, is_applied: bool) {
        let share = match job.grade {
            Some(Grade::Strong) => &mut self.grades.strong,
            Some(Grade::Fair) => &mut self.grades.fair,
            Some(Grade::Weak) => &mut self.grades.weak,
            None => &mut self.grades.none,
        };
        share.jobs += 1;
        share.cost_usd += job.cost_usd;
        share.cost_is_lower_bound |= job.is_cost_partial;
        if is_applied {
            share.applied += 1;
            self.other_attempts_usd += job.other_attempts_usd;
        } else {
            self.never_applied.jobs += 1;
            self.never_applied.cost_usd += job.cost_usd;
            self.never_applied.cost_is_lower_bound |= job.is_cost_partial;
        }
    }
}

fn as_rounded<S: Serializer>(usd: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(rounded(*usd))
}
