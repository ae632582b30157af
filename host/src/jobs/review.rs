//! What a review has found, and what it has not looked at.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::roles::{Finding, Outcome, SEVERITIES};

/// The name of the extra under which a job's outcome holds this.
const EXTRA: &str = "review-report";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ReviewReport {
    /// What was reviewed, in words.
    pub reviewed: String,
    pub findings: Vec<Finding>,
    /// Files that were passed over on purpose, as `path: reason`.
    pub skipped: Vec<String>,
    /// Files that were to be reviewed and were not, or not to their end.
    pub unfinished: Vec<String>,
    /// What the model said where it reported no finding.
    pub remarks: String,
}

impl ReviewReport {
    /// `None` unless the outcome is a review's.
    pub fn of(outcome: &Outcome) -> Option<Self> {
        serde_json::from_str(outcome.extra(EXTRA)?).ok()
    }

    pub fn to_outcome(&self) -> Result<Outcome> {
        Ok(Outcome {
            extras: vec![(EXTRA.into(), serde_json::to_string(self)?)],
            ..Outcome::new(self.to_string())
        })
    }

    /// Whether the change may go in as far as this review can tell.
    pub fn is_clear(&self) -> bool {
        let is_high = |finding: &Finding| finding.severity == SEVERITIES[0];
        self.unfinished.is_empty() && !self.findings.iter().any(is_high)
    }
}

/// Editors and CI services turn lines of this form into links.
impl Display for ReviewReport {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Finding {
            path,
            line,
            severity,
            text,
        } in &self.findings
        {
            let text = text.replace('\n', "\n    ");
            writeln!(formatter, "{path}:{line}: {severity}: {text}")?;
        }
        if !self.remarks.is_empty() {
            let remarks = self.remarks.replace('\n', "\n    ");
            writeln!(formatter, "The reviewer says: {remarks}")?;
        }
        for file in &self.skipped {
            writeln!(formatter, "Skipped {file}")?;
        }
        for file in &self.unfinished {
            writeln!(formatter, "NOT REVIEWED {file}")?;
        }
        let count = match self.findings.len() {
            0 => "No findings".to_owned(),
            1 => "1 finding".to_owned(),
            count => format!("{count} findings"),
        };
        let gap = if self.unfinished.is_empty() {
            ""
        } else {
            ", but the review is incomplete"
        };
        write!(formatter, "{count} in {}{gap}.", self.reviewed)
    }
}
