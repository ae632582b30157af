//! What a role that only reads has before it: the project, and for a review the diff.

use std::sync::Arc;

use parking_lot::Mutex;

use super::subject::Subject;
use crate::review::ReviewReport;
use base::ChangeSet;
use base::config::Settings;
use base::error::Result;
use base::workspace::{Overlay, View, citations};
use evidence::Grader;
use roles::{Answer, Findings, Outcome, Reader, Reply, SourceCall, WorkspaceCall};
use sandbox::copy::{PrivateValues, tree_for_models};

pub struct Desk {
    /// For a check's review, which may try tests on its change.
    pub checked: Option<(Arc<Grader>, ChangeSet)>,
    settings: Arc<Settings>,
    values: Arc<PrivateValues>,
    view: View,
    review: Option<Review>,
}

struct Review {
    name: String,
    diff: String,
    skipped: Vec<String>,
    findings: Mutex<Findings>,
    /// A change must not write the instructions that its reviewer goes by.
    before: View,
}

impl Desk {
    /// The model may read the ignored files that `named` names.
    pub fn for_question(settings: &Arc<Settings>, named: &[String]) -> Result<Self> {
        Ok(Self {
            view: View::new(tree_for_models(settings, named)?, Overlay::new()),
            values: PrivateValues::of(settings)?,
            settings: settings.clone(),
            checked: None,
            review: None,
        })
    }

    pub fn for_review(
        settings: &Arc<Settings>,
        subject: Subject,
        named: &[String],
    ) -> Result<Self> {
        let tree = tree_for_models(settings, named)?;
        let mut before = subject.overlay.clone();
        before.extend(subject.originals);
        Ok(Self {
            view: View::new(tree.clone(), subject.overlay),
            values: PrivateValues::of(settings)?,
            settings: settings.clone(),
            checked: None,
            review: Some(Review {
                name: subject.name,
                diff: subject.diff,
                skipped: subject.skipped,
                findings: Mutex::new(Findings::new(subject.deleted)),
                before: View::new(tree, before),
            }),
        })
    }

    pub fn answer(&self, call: &WorkspaceCall) -> Answer {
        match (call, &self.review) {
            (WorkspaceCall::Diff, Some(review)) => Ok(Reply::Text(review.diff.clone())),
            (WorkspaceCall::Diff, None) => Ok(Reply::Text(String::new())),
            _ => self.with_reader(&self.view, |reader| reader.workspace(call)),
        }
    }

    pub fn answer_source(&self, call: &SourceCall) -> Answer {
        match (call, &self.review) {
            (SourceCall::ReportFinding { finding }, Some(review)) => {
                let added = review.findings.lock().add(&self.view, finding);
                added.map(Reply::Done)
            }
            (SourceCall::Instructions { .. }, Some(review)) => {
                self.with_reader(&review.before, |reader| reader.source(call))
            }
            _ => self.with_reader(&self.view, |reader| reader.source(call)),
        }
    }

    /// The job's outcome, from the role's, and what the caller must be warned of. The host checks
    /// for itself, whatever the role has done.
    pub fn conclude(&self, result: Result<Outcome>) -> Result<(Outcome, Vec<String>)> {
        let Some(review) = &self.review else {
            let outcome = result?;
            let problems = citations::check(&self.view, &outcome.text);
            let mut warnings = Vec::new();
            if !problems.is_empty() {
                let list = base::text::head(&problems.join(", "), 1500);
                warnings.push(format!("these citations do not hold: {list}"));
            }
            return Ok((outcome, warnings));
        };

        let mut report = ReviewReport {
            reviewed: review.name.clone(),
            findings: review.findings.lock().sorted(),
            skipped: review.skipped.clone(),
            ..ReviewReport::default()
        };
        match result {
            Ok(outcome) => {
                let lines = |name| outcome.extra(name).unwrap_or("").lines().map(String::from);
                report.skipped.extend(lines("skipped"));
                report.unfinished.extend(lines("unfinished"));
                report.take_remarks(&outcome.text);
            }
            Err(error) if report.findings.is_empty() => return Err(error),
            // The findings so far are paid for.
            Err(error) => report.unfinished.push(format!("the rest: {error}")),
        }
        Ok((report.to_outcome()?, review.findings.lock().warnings()))
    }

    fn with_reader(&self, view: &View, read: impl FnOnce(Reader) -> Answer) -> Answer {
        read(Reader {
            view,
            redact: &|text| self.values.redact(&self.settings.redact(text)),
        })
    }
}
