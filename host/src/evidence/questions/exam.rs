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
use crate::{syntax, text};

/// Whoever writes the exam. It leaves the copy in any state.
pub trait Examiner: Send + Sync {
    /// The task as the examiner gets it.
    fn task(&self) -> Result<String>;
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
    if let Some(name) = missing_name(&exam, &sitting, source, &examiner.task()?) {
        let problem = sitting.problem.or(exam.problem).unwrap_or_default();
        findings.doubts.push(doubts::missing_name(&name, &problem));
        return Ok(());
    }
    let breaks_off = sitting.probe.breaks_off();
    if !breaks_off && exam_tests(trial, &sitting.files, &sitting.probe.results).is_empty() {
        findings.notes.push(why_unusable(&exam, &sitting));
        return Ok(());
    }

    let selection = select_files(sitting.files.iter().map(|file| &file.path));
    let on_snapshot = prober.run(sitting.files.clone(), Some(&selection)).await?;
    let passed = mark(trial, &sitting, &on_snapshot.results, findings);
    if !findings.doubts.is_empty() {
        return Ok(());
    }
    if breaks_off && !on_snapshot.breaks_off() {
        findings
            .doubts
            .push(doubts::exam_breaks_off(&sitting.files));
    } else if breaks_off {
        let note = "the examiner's tests hang or crash, with the change and without it";
        findings.notes.push(note.to_owned());
    } else if sitting.problem.is_some() {
        findings.notes.push(why_unusable(&exam, &sitting));
    } else if let Some(note) = possible_regression(trial, &sitting, &on_snapshot.results) {
        findings.notes.push(note);
    } else if passed.is_empty() {
        let note = "none of the examiner's tests has the result on the snapshot that it should";
        findings.notes.push(note.to_owned());
    } else {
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
    prober.point_at(&files, &trial.after);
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
        && !probe.breaks_off()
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
        if is_kept && test.outcome == Outcome::Passed {
            passed.insert(id.clone());
        } else if is_kept {
            failures.push(Failure::of(id, test));
        }
    }
    findings.independent.passed = passed.len();
    findings.independent.ran = passed.len() + failures.len();
    let found = doubts::independent_failed(&failures, &sitting.files);
    findings.doubts.extend(found);
    passed
}

/// A test that passed on the snapshot and fails now shows a regression, or else pins what the task
/// changes. That is too little for a doubt, and too much for `strong`.
fn possible_regression(
    trial: &Trial,
    sitting: &Sitting,
    on_snapshot: &TestResults,
) -> Option<String> {
    for (id, test) in exam_tests(trial, &sitting.files, &sitting.probe.results) {
        if test.outcome == Outcome::Failed && on_snapshot.outcome(id) == Some(Outcome::Passed) {
            return Some(format!(
                "the examiner's {id} passes without the change and fails with it ({}). That is a \
                 regression, unless it pins what the task changes",
                test.message
            ));
        }
    }
    None
}

/// A name that the task gives and the exam could not build with. That is the work's fault and not
/// the exam's, even if the examiner has since dropped the tests that use it.
fn missing_name(exam: &Exam, sitting: &Sitting, source: &[Change], task: &str) -> Option<String> {
    let task = task.to_lowercase();
    let is_in_task = |name: &String| text::has_word(&task, &name.to_lowercase());
    let now = ecosystems::missing_names(sitting.problem.as_deref().unwrap_or_default());
    if let Some(name) = now.into_iter().find(is_in_task) {
        return Some(name);
    }

    let earlier = ecosystems::missing_names(exam.problem.as_deref()?);
    let exam_code = code_of(&sitting.files);
    let work = code_of(source);
    earlier.into_iter().filter(is_in_task).find(|name| {
        let word = name.to_lowercase();
        let marked = [format!("{word}("), format!("`{word}`"), format!(".{word}")];
        // For "add a discount" the examiner may have guessed `discount`, and not `apply_discount`.
        let is_code = marked.iter().any(|form| task.contains(form))
            || name.chars().skip(1).any(|letter| !letter.is_lowercase());
        let was_a_guess = !is_code && work.to_lowercase().contains(&word);
        !was_a_guess && !text::has_word(&exam_code, name) && !text::has_word(&work, name)
    })
}

fn code_of(files: &[Change]) -> String {
    let mut code = String::new();
    for file in files {
        if let Some(blob) = &file.after {
            code += &block_in_place(|| syntax::without_comments(&file.path, &blob.bytes));
            code.push('\n');
        }
    }
    code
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
