//! What the reviews of one change have come to.

use crate::Task;
use crate::text::{clip, paragraphs};

const FINDINGS_BYTES: usize = 6_000;

#[derive(Default)]
pub struct ReviewRecord {
    /// A full review has taken place in this job.
    pub was_reviewed: bool,
    /// A review that was due could not be had, or covered only part of the change.
    pub has_gap: bool,
    /// The findings that an earlier job left open, until the review cycles take them up.
    pub inherited: String,
    /// The findings that this job's reviews have left open.
    pub open: String,
    /// The earlier job's review had a gap, which only a full review in this job can close.
    had_gap: bool,
}

impl ReviewRecord {
    pub fn continuing(task: &Task) -> Self {
        Self {
            inherited: task.extra("earlier-findings").unwrap_or("").trim().into(),
            had_gap: task.extra("earlier-review") == Some("failed"),
            ..Self::default()
        }
    }

    pub fn open_findings(&self) -> String {
        clip(&paragraphs(&[&self.inherited, &self.open]), FINDINGS_BYTES)
    }

    /// The value of the outcome's extra `review`.
    pub fn status(&self) -> &'static str {
        if !self.open_findings().is_empty() {
            return "open";
        }
        if self.has_gap || (self.had_gap && !self.was_reviewed) {
            return "failed";
        }
        if self.was_reviewed {
            "approved"
        } else {
            "none"
        }
    }
}
