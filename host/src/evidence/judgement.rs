//! A decision as the role, the lead and the store get it.

use super::decide::{Decision, decide_on_runs};
use super::reasons::{Objection, Remark};
use super::run::Run;
use crate::jobs::{Verdict, VerifySummary};
use crate::roles::Verification;
use crate::text;

const TAIL_LINES: usize = 8;
const TAIL_BYTES: usize = 2000;

#[derive(Clone)]
pub struct Judgement {
    pub verdict: Verdict,
    objections: Vec<Objection>,
    remarks: Vec<Remark>,
    /// The run to show: the one that failed, or else the first.
    run: Option<Run>,
}

impl Judgement {
    pub(super) fn new(decision: Decision, shown: Option<&Run>) -> Self {
        Self {
            verdict: decision.verdict,
            objections: decision.objections,
            remarks: decision.remarks,
            run: shown.cloned(),
        }
    }

    /// Judges a run by itself, with no change and no baseline.
    pub(super) fn of_run(run: Option<&Run>) -> Self {
        Self::new(decide_on_runs(run.as_slice(), Vec::new()), run)
    }

    pub fn warnings(&self) -> Vec<String> {
        let objections = self.objections.iter().map(Objection::to_string);
        let remarks = self.remarks.iter().map(Remark::to_string);
        objections.chain(remarks).collect()
    }

    pub fn for_role(&self) -> Verification {
        let run = self.run.as_ref();
        Verification {
            verdict: self.verdict.to_string(),
            command: run.map(|run| run.command.clone()),
            output: run.map(|run| run.output.clone()).unwrap_or_default(),
            objections: self.objections.iter().map(Objection::to_string).collect(),
        }
    }

    pub fn summary(&self) -> VerifySummary {
        let Some(run) = &self.run else {
            return VerifySummary::default();
        };
        VerifySummary {
            command: Some(run.command.clone()),
            exit_code: run.exit_code,
            tail: tail(run),
            ..VerifySummary::default()
        }
    }
}

/// The few lines of a run's output that a receipt has room for.
fn tail(run: &Run) -> String {
    let gist: &[String] = match &run.tally {
        Some(tally) => &tally.gist,
        None => &[],
    };
    if run.succeeded() && !gist.is_empty() {
        return text::tail(&gist.join("\n"), TAIL_BYTES);
    }
    let lines: Vec<&str> = run
        .output
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();
    let last_lines = &lines[lines.len().saturating_sub(TAIL_LINES)..];
    // The last lines need not be about the tests: Cargo's standard error comes after them.
    let mut shown = last_lines.to_vec();
    for line in gist {
        if !last_lines.iter().any(|last| last.contains(line.as_str())) {
            shown.push(line);
        }
    }
    text::tail(&shown.join("\n"), TAIL_BYTES)
}
