//! What the reviews of one change have come to.

use crate::Task;
use crate::findings::{self, ReviewFinding};

#[derive(Default)]
pub struct ReviewRecord {
    /// A full review has taken place in this job.
    pub was_reviewed: bool,
    /// A review that was due could not be had, or covered only part of the change.
    pub has_gap: bool,
    /// The findings that an earlier job left open, until the review cycles take them up.
    pub inherited: Vec<ReviewFinding>,
    /// The findings that this job's reviews have left open.
    pub open: Vec<ReviewFinding>,
    /// The earlier job's review had a gap, which only a full review in this job can close.
    had_gap: bool,
}

impl ReviewRecord {
    pub fn continuing(task: &Task) -> Self {
        Self {
            inherited: findings::left_open(task),
            had_gap: task.extra("earlier-review") == Some("failed"),
            ..Self::default()
        }
    }

    pub fn open_findings(&self) -> Vec<ReviewFinding> {
        [self.inherited.as_slice(), &self.open].concat()
    }

    /// The value of the outcome's extra `review`. A gap is told even beside open findings, so that
    /// a follow-up does not close it by closing them.
    pub fn status(&self) -> &'static str {
        if self.has_gap || (self.had_gap && !self.was_reviewed) {
            "failed"
        } else if !self.open_findings().is_empty() {
            "open"
        } else if self.was_reviewed {
            "approved"
        } else {
            "none"
        }
    }
}
