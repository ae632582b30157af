//! The rules that turn evidence into a verdict. Nothing here does I/O.

use crate::facts::{CommandRuns, Evidence, OldTests};
use crate::known_failures::{Excuse, excuse};
use crate::reasons::{Objection, Remark, Weakening};
use crate::run::Run;
use crate::shift::{Lost, Shift};
use crate::terms::Terms;
use crate::{Verdict, unresolved, weakening};
use base::{Change, ChangeSet, diff, text};
use languages::ecosystems::{self, Outcome, TestId, classify, dependencies_in, names_dependencies};

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub verdict: Verdict,
    pub objections: Vec<Objection>,
    pub remarks: Vec<Remark>,
}

pub fn decide(evidence: &Evidence, changes: &ChangeSet) -> Decision {
    if changes.is_empty() {
        return Decision {
            verdict: Verdict::Unverified,
            objections: Vec::new(),
            remarks: vec![Remark::NothingChanged],
        };
    }

    let unresolved = unresolved::find(&evidence.conflicts, changes);
    if !unresolved.is_empty() {
        return Decision {
            verdict: Verdict::Failed,
            objections: unresolved,
            remarks: Vec::new(),
        };
    }

    let mut objections = edits_to_tests(evidence, changes);
    if let OldTests::Fail(failures) = &evidence.old_tests {
        objections.push(Objection::OldTestsFail(failures.clone()));
    }
    let mut runs = Vec::new();
    let mut remarks = Vec::new();
    for command in &evidence.commands {
        let Some(run) = &command.after else {
            continue;
        };
        let excuse = excuse(command, &evidence.terms);
        if run.succeeded() || excuse == Excuse::Granted {
            objections.extend(shortfall(command, evidence));
        } else {
            remarks.extend(command.advice.iter().cloned().map(Remark::Advice));
            remarks.extend(earlier_failure(command, excuse, changes, &evidence.terms));
        }
        if excuse != Excuse::Granted {
            runs.push(run);
        }
    }
    objections.extend(rewritten_by_runs(evidence));
    if objections.is_empty() && were_failures_ended_by_tests(evidence, changes) {
        objections.push(Objection::OnlyTestsChanged);
    }
    for link in &evidence.refused_links {
        objections.push(Objection::RefusedLink(link.clone()));
    }

    let mut decision = decide_on_runs(&runs, objections);
    decision.remarks = remarks;
    if evidence.runs_after().next().is_none() {
        decision = without_command(decision.objections);
    }
    if decision.verdict == Verdict::Failed && !evidence.terms.has_setup {
        decision
            .remarks
            .extend(changes.iter().find_map(not_installed));
    }
    for run in evidence.runs_after() {
        if run.is_without_hooks {
            let command = run.command.clone();
            decision.remarks.push(Remark::WithoutHooks { command });
        }
        if let Some(path) = run.uncompiled.clone() {
            let command = run.command.clone();
            decision.remarks.push(Remark::OldBuild { command, path });
            if decision.verdict == Verdict::Passed {
                decision.verdict = Verdict::Unverified;
            }
        }
    }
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

pub fn without_command(objections: Vec<Objection>) -> Decision {
    Decision {
        verdict: Verdict::Unverified,
        objections,
        remarks: vec![Remark::NoCommand],
    }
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

    let has_failed = runs
        .iter()
        .any(|run| !run.succeeded() && !run.found_no_test());
    let verdict = if has_failed {
        Verdict::Failed
    } else if objections.is_empty() {
        Verdict::Passed
    } else {
        Verdict::Unverified
    };
    Decision {
        verdict,
        objections,
        remarks: Vec::new(),
    }
}

/// Verification never updates what tests expect. A file that the baseline rewrites too is scratch space.
fn rewritten_by_runs(evidence: &Evidence) -> Vec<Objection> {
    let mut paths: Vec<&String> = evidence
        .runs_after()
        .flat_map(|run| &run.rewritten)
        .collect();
    paths.retain(|path| !evidence.terms.may_change_file(path));
    paths.retain(|path| {
        !evidence
            .runs_before()
            .any(|run| run.rewritten.contains(path))
    });
    let how = Weakening::RewrittenByRun;
    paths
        .into_iter()
        .map(|path| Objection::Weakens {
            path: path.clone(),
            how,
        })
        .collect()
}

fn not_installed(change: &Change) -> Option<Remark> {
    let named = |file| dependencies_in(&change.path, &text::decode(diff::bytes(file)));
    let has_more = || !named(&change.after).is_subset(&named(&change.before));
    (names_dependencies(&change.path) && has_more())
        .then(|| Remark::NotInstalled(change.path.clone()))
}

/// Any edit may ask less of the code. Where the old tests have held on the new source, only the removal of a test or an assertion is still worth an
/// objection.
fn edits_to_tests(evidence: &Evidence, changes: &ChangeSet) -> Vec<Objection> {
    let mut objections = weakening::find(changes, &scripts(evidence), had_tests(evidence));
    objections.retain(|objection| match objection {
        Objection::Weakens { path, .. } if evidence.terms.may_change_file(path) => false,
        Objection::Weakens { how, .. } if evidence.old_tests == OldTests::Hold => {
            matches!(how, Weakening::DeletesTests | Weakening::DropsAssertion)
        }
        _ => true,
    });
    objections
}

/// The files that the commands run as programs.
pub fn scripts(evidence: &Evidence) -> Vec<String> {
    evidence
        .commands
        .iter()
        .flat_map(|runs| ecosystems::scripts_in(&runs.command, &runs.cwd))
        .chain(evidence.runs_before().flat_map(|run| run.scripts.clone()))
        .chain(evidence.terms.helpers.clone())
        .collect()
}

/// A project is taken to have had tests unless every command's baseline shows that it had none.
pub fn had_tests(evidence: &Evidence) -> bool {
    if evidence.commands.is_empty() {
        return true;
    }
    evidence.commands.iter().any(|runs| {
        let tally = runs.before.as_ref().and_then(|run| run.tally.as_ref());
        tally.is_none_or(|tally| tally.ran > 0 || tally.skipped > 0 || tally.broken)
    })
}

/// A run that is acceptable, but has done less than its baseline did, was cut short somehow.
fn shortfall(runs: &CommandRuns, evidence: &Evidence) -> Option<Objection> {
    let baseline = runs.before.as_ref()?;
    let run = runs.after.as_ref()?;
    let mut expected = baseline.tally.as_ref()?.ran;
    // A run of no test at all has an objection of its own.
    if expected == 0 || run.ran_no_test() {
        return None;
    }
    let Some(tally) = &run.tally else {
        return Some(Objection::NoSummary);
    };
    // Go's summary says `ok` for a package whose `TestMain` runs none of its tests.
    if baseline.results.is_ok() && run.results.is_err() && runs.report.is_none() {
        return Some(Objection::NoResults);
    }
    if let (Ok(before), Ok(after)) = (&baseline.results, &run.results) {
        if after.stopped_early {
            return Some(Objection::NoSummary);
        }
        let Lost {
            skipped: mut tests,
            vanished,
        } = Lost::between(before, after, &evidence.terms);
        // A test that held on the new source before it vanished may just have a new name.
        if evidence.old_tests != OldTests::Hold {
            tests.extend(vanished);
        }
        if !tests.is_empty() {
            return Some(Objection::TestsNotRun(tests.into_iter().collect()));
        }
        for (id, test) in &before.tests {
            let runs_now = after.outcome(id) > Some(Outcome::Skipped);
            if test.outcome != Outcome::Skipped && !runs_now && evidence.terms.may_change_test(test)
            {
                expected = expected.saturating_sub(1);
            }
        }
    }
    if tally.ran < expected {
        return Some(Objection::FewerTests {
            before: expected,
            after: tally.ran,
        });
    }
    None
}

/// Tells the lead when a command that fails now is not the change's doing.
fn earlier_failure(
    runs: &CommandRuns,
    excuse: Excuse,
    changes: &ChangeSet,
    terms: &Terms,
) -> Option<Remark> {
    let baseline = runs.before.as_ref()?;
    let run = runs.after.as_ref()?;
    let command = runs.command.clone();
    if excuse == Excuse::MayBeCutShort {
        return Some(Remark::KnownFailuresCutShort { command });
    }
    if baseline.succeeded() || run.found_no_test() {
        return None;
    }
    if let (Ok(before), Ok(after)) = (&baseline.results, &run.results) {
        let shift = Shift::between(before, after, changes);
        // Hidden tests are meant to fail until the task is done.
        let is_hidden = |id: &TestId| terms.is_hidden(id, &after.tests[id]);
        if shift.broken.is_empty()
            && !shift.still_failing.is_empty()
            && !shift.still_failing.iter().any(is_hidden)
        {
            let tests = shift.still_failing.into_iter().collect();
            return Some(Remark::StillFailing(tests));
        }
    }
    if let Err(reason) = &run.results
        && !terms.known_failures.is_empty()
    {
        return Some(Remark::NoResultsToExcuse(reason.clone()));
    }
    // A main command that fails before the change is the usual start of a task.
    if runs.is_check {
        return Some(Remark::FailedBefore { command });
    }
    None
}

/// Whether failing tests pass now although only tests have changed, and not as the task asked.
fn were_failures_ended_by_tests(evidence: &Evidence, changes: &ChangeSet) -> bool {
    let were_failing = match evidence.results() {
        Some((before, after)) => before
            .with_outcome(Outcome::Failed)
            .any(|(id, _)| after.outcome(id) != Some(Outcome::Failed)),
        None => evidence.runs_before().any(Run::has_failed_tests),
    };
    let mut paths = changes.iter().map(|change| &change.path);
    were_failing
        && paths.clone().all(|path| classify(path).may_be_test())
        && !paths.all(|path| evidence.terms.may_change_file(path))
}

#[cfg(test)]
mod tests;
