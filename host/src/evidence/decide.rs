//! The rules that turn evidence into a verdict. Nothing here does I/O.

use super::facts::{CommandRuns, Evidence};
use super::reasons::{Objection, Remark};
use super::run::Run;
use super::weakening;
use crate::copy::Change;
use crate::ecosystems::{self, classify};
use crate::jobs::Verdict;

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub verdict: Verdict,
    pub objections: Vec<Objection>,
    pub remarks: Vec<Remark>,
}

pub fn decide(evidence: &Evidence, changes: &[Change]) -> Decision {
    if changes.is_empty() {
        return Decision {
            verdict: Verdict::Unverified,
            objections: Vec::new(),
            remarks: vec![Remark::NothingChanged],
        };
    }

    let mut objections = weakening::find(changes, &scripts(evidence), had_tests(evidence));
    objections.extend(evidence.commands.iter().filter_map(shortfall));
    let were_failing = evidence.runs_before().any(Run::has_failed_tests);
    let only_tests_changed = changes
        .iter()
        .all(|change| classify(&change.path).may_be_test());
    if objections.is_empty() && were_failing && only_tests_changed {
        objections.push(Objection::OnlyTestsChanged);
    }

    for link in &evidence.refused_links {
        objections.push(Objection::RefusedLink(link.clone()));
    }

    let runs: Vec<&Run> = evidence.runs_after().collect();
    let mut decision = decide_on_runs(&runs, objections);
    if !evidence.left_out.is_empty() {
        let paths = evidence.left_out.clone();
        if decision.verdict == Verdict::Failed {
            decision.objections.push(Objection::LeftOut { paths });
        } else {
            decision.remarks.push(Remark::LeftOut { paths });
        }
    }
    decision
}

/// Decides on what the runs themselves show, given the `objections` that were found elsewhere.
pub fn decide_on_runs(runs: &[&Run], mut objections: Vec<Objection>) -> Decision {
    for run in runs {
        if run.ran_no_test() {
            let command = run.command.clone();
            objections.push(Objection::RanNoTest { command });
        }
    }
    for run in runs {
        if run.succeeded() && run.has_failed_tests() {
            let command = run.command.clone();
            objections.push(Objection::FailureMasked { command });
        }
    }
    let mut remarks = Vec::new();
    if runs.is_empty() {
        remarks.push(Remark::NoCommand);
    }

    let has_failed = runs
        .iter()
        .any(|run| !run.succeeded() && !run.found_no_test());
    let verdict = if has_failed {
        Verdict::Failed
    } else if runs.is_empty() || !objections.is_empty() {
        Verdict::Unverified
    } else {
        Verdict::Passed
    };
    Decision {
        verdict,
        objections,
        remarks,
    }
}

/// The files that the commands run as programs.
fn scripts(evidence: &Evidence) -> Vec<String> {
    evidence
        .commands
        .iter()
        .flat_map(|runs| ecosystems::scripts_in(&runs.command, &runs.cwd))
        .collect()
}

/// A project is taken to have had tests unless every command's baseline shows that it had none.
fn had_tests(evidence: &Evidence) -> bool {
    if evidence.commands.is_empty() {
        return true;
    }
    evidence.commands.iter().any(|runs| {
        let tally = runs.before.as_ref().and_then(|run| run.tally.as_ref());
        tally.is_none_or(|tally| tally.ran > 0 || tally.skipped > 0)
    })
}

/// A run that exits 0 having done less than its baseline did was cut short somehow.
fn shortfall(runs: &CommandRuns) -> Option<Objection> {
    let before = runs.before.as_ref()?.tally.as_ref()?;
    let run = runs.after.as_ref()?;
    // A run of no test at all has an objection of its own.
    if !run.succeeded() || before.ran == 0 || run.ran_no_test() {
        return None;
    }
    let Some(after) = &run.tally else {
        return Some(Objection::NoSummary);
    };
    if after.ran < before.ran {
        return Some(Objection::FewerTests {
            before: before.ran,
            after: after.ran,
        });
    }
    None
}

#[cfg(test)]
mod tests;
