//! What a review has found, and what it has not looked at.

use std::fmt::{self, Display};
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use base::error::Result;
use base::text::{self, pattern};
use roles::{Finding, Outcome, SEVERITIES};

/// The name of the extra under which a job's outcome holds this.
const EXTRA: &str = "review-report";
static PLACE: LazyLock<Regex> = pattern!(r"([\w./-]+\.[A-Za-z]\w*)`?(?::|,? line )\d");

#[derive(Default, Serialize, Deserialize)]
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

    /// Keeps what the model said beside its findings, unless that only repeats them. If it names
    /// a line that no finding has, a fault may have gone unrecorded.
    pub fn take_remarks(&mut self, said: &str) {
        let is_recorded = |name: &str| self.findings.iter().any(|it| it.path.ends_with(name));
        let mut places = PLACE.captures_iter(said);
        let unrecorded = places.find(|place| !is_recorded(&place[1]));
        if let Some(place) = &unrecorded {
            let name = text::head(&place[1], 200);
            let why = "the reviewer speaks of it, but recorded no finding";
            self.unfinished.push(format!("{name}: {why}"));
        }
        if unrecorded.is_some() || self.findings.is_empty() {
            self.remarks = text::head(said.trim(), 3000);
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_that_is_only_spoken_of_keeps_a_review_from_being_clear() {
        let finding = Finding {
            path: "src/a.py".into(),
            line: 2,
            severity: "low".into(),
            text: "Odd.".into(),
        };
        for (count, said, is_kept, is_clear) in [
            (0, "All 3 files look right.", true, true),
            (0, "auth.py:12 has an injection.", true, false),
            (1, "I reported a.py:2.", false, true),
            (1, "Also, `auth.py` line 12 is unsafe.", true, false),
        ] {
            let mut report = ReviewReport {
                findings: vec![finding.clone(); count],
                ..ReviewReport::default()
            };
            report.take_remarks(said);
            let found = (report.remarks == said, report.is_clear());
            assert_eq!(found, (is_kept, is_clear), "{said}");
        }
    }
}
