//! Does the change do what was asked? Tests that an examiner wrote without seeing it have the say.

use std::collections::BTreeSet;

use futures::future::BoxFuture;
use tokio::task::block_in_place;

use super::mutants::{self, Version};
use crate::copy::Change;
use crate::ecosystems::{self, Outcome, TestResult, TestResults, classify};
use crate::error::Result;
use crate::evidence::doubts;
use crate::evidence::facts::Failure;
use crate::evidence::findings::Findings;
use crate::evidence::probe::{Cut, Probe, Prober, overlaid};
use crate::evidence::trial::{Trial, select_files};
use crate::evidence::variants::signatures;
use crate::jobs::grading::Intent;
use crate::text;

/// Whoever writes the exam. It leaves the copy in any state.
pub trait Examiner: Send + Sync {
    /// The task as the examiner gets it.
    fn task(&self) -> &str;
    /// The job's exam, which is written when it is first asked for.
    fn write(&self, signatures: String) -> BoxFuture<'_, Result<Exam>>;
    /// The exam after a second round.
    fn mend(&self, problem: String) -> BoxFuture<'_, Result<Exam>>;
}

pub struct Exam {
    /// All that the examiner changed in the snapshot.
    pub changes: Vec<Change>,
    /// The problem that it has had its second round for.
    pub problem: Option<String>,
    /// Why the examiner stopped early.
    pub failure: Option<String>,
}

/// An exam's test files, and how they fared on the change.
struct Sitting {
    files: Vec<Change>,
    probe: Probe,
    /// Why some or all of the files did not run.
    problem: Option<String>,
}

/// `source` is the change without the worker's own tests, which could clash with the exam or bend it.
pub async fn ask(
    prober: &mut Prober<'_>,
    trial: &Trial<'_>,
    source: &[Change],
    examiner: &dyn Examiner,
    findings: &mut Findings,
) -> Result<(), Cut> {
    prober.require_time()?;
    let signatures = block_in_place(|| signatures(trial.changes));
    let mut exam = examiner.write(signatures).await?;
    let mut sitting = sit(prober, trial, source, &exam).await?;
    if let Some(problem) = &sitting.problem
        && exam.problem.is_none()
        && exam.failure.is_none()
    {
        exam = examiner.mend(problem.clone()).await?;
        sitting = sit(prober, trial, source, &exam).await?;
    }
    if let Some(name) = missing_name(&exam, &sitting, source, examiner.task()) {
        let problem = sitting.problem.or(exam.problem).unwrap_or_default();
        findings.doubts.push(doubts::missing_name(&name, &problem));
        return Ok(());
    }
    let hangs = sitting.probe.has_hung;
    if !hangs && exam_tests(trial, &sitting.files, &sitting.probe.results).is_empty() {
        findings.notes.push(why_unusable(&exam, &sitting));
        return Ok(());
    }

    let selection = select_files(sitting.files.iter().map(|file| &file.path));
    let on_snapshot = prober.run(sitting.files.clone(), Some(&selection)).await?;
    if hangs {
        match on_snapshot.has_hung {
            true => findings.notes.push("the examiner's tests hang".to_owned()),
            false => findings.doubts.push(doubts::exam_hangs(&sitting.files)),
        }
        return Ok(());
    }
    let passed = mark(trial, &sitting, &on_snapshot.results, findings);
    if !passed.is_empty() && findings.doubts.is_empty() {
        let version = Version {
            changes: &overlaid(source, &sitting.files),
            usual: &sitting.probe.results,
        };
        findings.set_confirmed(mutants::can_fail(prober, version, passed).await?);
    }
    Ok(())
}

async fn sit(
    prober: &mut Prober<'_>,
    trial: &Trial<'_>,
    source: &[Change],
    exam: &Exam,
) -> Result<Sitting, Cut> {
    let mut files = exam.changes.clone();
    files.retain(|file| {
        file.before.is_none() && !file.makes_symlink() && classify(&file.path).may_be_test()
    });
    if files.is_empty() {
        let problem = exam.changes.first().map(|change| {
            format!(
                "Only new files that are named as tests are kept, and `{}` is not one.",
                change.path
            )
        });
        return Ok(Sitting {
            files,
            probe: Probe::default(),
            problem,
        });
    }
    let selection = select_files(files.iter().map(|file| &file.path));
    let probe = prober
        .run(overlaid(source, &files), Some(&selection))
        .await?;

    let mut problems = Vec::new();
    for unit in &probe.results.broken {
        if !trial.after.is_broken(&unit.name) {
            problems.push(format!("{}: {}", unit.name, unit.message));
        }
    }
    if problems.is_empty()
        && !probe.has_hung
        && exam_tests(trial, &files, &probe.results).is_empty()
    {
        problems.push("The test command ran no test from your files.".to_owned());
    }
    Ok(Sitting {
        problem: (!problems.is_empty()).then(|| problems.join("\n")),
        files,
        probe,
    })
}

/// The tests of the exam's `files` that ran.
fn exam_tests<'a>(
    trial: &Trial,
    files: &[Change],
    results: &'a TestResults,
) -> Vec<(&'a String, &'a TestResult)> {
    let mut tests = Vec::new();
    for (id, test) in &results.tests {
        let is_exam = match &test.file {
            Some(file) => Change::find(files, file).is_some(),
            None => trial.before.outcome(id).is_none() && trial.after.outcome(id).is_none(),
        };
        if is_exam && test.outcome != Outcome::Skipped {
            tests.push((id, test));
        }
    }
    tests
}

/// Counts the tests that are about the task, records those that fail, and gives the others.
fn mark(
    trial: &Trial,
    sitting: &Sitting,
    on_snapshot: &TestResults,
    findings: &mut Findings,
) -> BTreeSet<String> {
    let mut passed = BTreeSet::new();
    let mut failures = Vec::new();
    for (id, test) in exam_tests(trial, &sitting.files, &sitting.probe.results) {
        let is_kept = match on_snapshot.outcome(id) {
            Some(outcome) if trial.terms.intent == Intent::Refactor => outcome == Outcome::Passed,
            Some(outcome) => outcome == Outcome::Failed,
            None => trial.terms.intent != Intent::Refactor && on_snapshot.is_cut_short(),
        };
        match (is_kept, test.outcome) {
            (true, Outcome::Passed) => _ = passed.insert(id.clone()),
            (true, _) => failures.push(Failure::of(id, test)),
            (false, Outcome::Failed) if on_snapshot.outcome(id) == Some(Outcome::Passed) => {
                findings.notes.push(format!(
                    "the examiner's {id} passes without the change and fails with it ({}). It is \
                     not counted, since it may pin what the task changes",
                    test.message
                ));
            }
            (false, _) => {}
        }
    }
    findings.independent.passed = passed.len();
    findings.independent.ran = passed.len() + failures.len();
    if findings.independent.ran == 0 {
        let note = "none of the examiner's tests has the result on the snapshot that it should";
        findings.notes.push(note.to_owned());
    }
    let found = doubts::independent_failed(&failures, &sitting.files);
    findings.doubts.extend(found);
    passed
}

/// A name that the task gives and the exam could not build with. That is the work's fault and not
/// the exam's, even if the examiner has since dropped the tests that use it.
fn missing_name(exam: &Exam, sitting: &Sitting, source: &[Change], task: &str) -> Option<String> {
    let task = task.to_lowercase();
    let is_in_task = |name: &String| text::has_word(&task, &name.to_lowercase());
    let is_in = |files: &[Change], name: &str| {
        let mut blobs = files.iter().filter_map(|file| file.after.as_ref());
        blobs.any(|blob| text::has_word(&String::from_utf8_lossy(&blob.bytes), name))
    };
    let is_dropped = |name: &String| !is_in(&sitting.files, name) && !is_in(source, name);

    let now = ecosystems::missing_names(sitting.problem.as_deref().unwrap_or_default());
    let earlier = ecosystems::missing_names(exam.problem.as_deref().unwrap_or_default());
    now.into_iter()
        .chain(earlier.into_iter().filter(is_dropped))
        .find(is_in_task)
}

fn why_unusable(exam: &Exam, sitting: &Sitting) -> String {
    match (&sitting.problem, &exam.failure) {
        (Some(problem), _) => {
            let problem = text::head(&text::one_line(problem), 400);
            format!("the examiner's tests could not be used: {problem}")
        }
        (None, Some(failure)) => format!("the examiner failed: {failure}"),
        (None, None) => "the examiner wrote no test".to_owned(),
    }
}
