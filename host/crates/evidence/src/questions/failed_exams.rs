//! Does the change pass what it, or the work before it, has failed? A new exam, a new conversation or
//! another intent is no answer to a failure.

use std::collections::BTreeSet;

use parking_lot::Mutex;

use super::exam::{self, Sitting};
use crate::doubts;
use crate::facts::Failure;
use crate::failed_exam::{ExamFailure, FailedExam};
use crate::findings::Findings;
use crate::probe::{Cut, Probe, Prober};
use crate::trial::Trial;
use base::error::Result;
use base::{ChangeSet, text};
use languages::ecosystems::{self, Outcome, TestId, TestResults};

const EXCUSED: &str = "a test that another attempt failed cannot be run on this work, since it needs \
                       a name that only the other attempt has";

/// Where the failures of one job's work are kept.
pub trait FailedExams: Send + Sync {
    fn all(&self) -> Result<Vec<FailedExam>>;
    fn add(&self, exam: &FailedExam) -> Result<()>;
}

/// For work that no later process takes up.
#[derive(Default)]
pub struct InMemory(Mutex<Vec<FailedExam>>);

impl FailedExams for InMemory {
    fn all(&self) -> Result<Vec<FailedExam>> {
        Ok(self.0.lock().clone())
    }

    fn add(&self, exam: &FailedExam) -> Result<()> {
        self.0.lock().push(exam.clone());
        Ok(())
    }
}

/// Sits each of the `exams` again. The `latest` exam has been sat and counted already.
pub async fn ask(
    prober: &Prober<'_>,
    trial: &Trial<'_>,
    source: &ChangeSet,
    exams: &[FailedExam],
    latest: Option<&Sitting>,
    findings: &mut Findings,
) -> Result<(), Cut> {
    let work = exam::code_of(source) + &paths_of(source);
    for failed in exams {
        let counted = latest.filter(|sitting| sitting.files == failed.files);
        let sitting = match counted {
            Some(sitting) => sitting,
            None => &exam::sit(prober, trial, source, &failed.files).await?,
        };
        let foreign_names = foreign_names(failed, &work);
        let is_excused = |message: &str| {
            let paths = failed.files.iter().map(|file| file.path.as_str());
            let missing = ecosystems::missing_names_for(paths, message);
            missing.iter().any(|name| foreign_names.contains(&name))
        };
        let problem = sitting.problem.as_deref().unwrap_or_default();
        let (mut failing, mut regressed) = (Vec::new(), Vec::new());
        for failure in &failed.failures {
            let (id, group) = match failure {
                ExamFailure::Test(id) => (id, &mut failing),
                ExamFailure::Regression(id) => (id, &mut regressed),
                ExamFailure::MissingName(name) if !text::has_word(&work, name) => {
                    findings.add_new([doubts::missing_name(name, "")]);
                    continue;
                }
                ExamFailure::Unfinished if is_excused(problem) => {
                    findings.leave_unconfirmed(EXCUSED);
                    continue;
                }
                ExamFailure::Unfinished if !is_clean(sitting) => {
                    findings.add_new([doubts::exam_still_fails(&failed.files, problem)]);
                    continue;
                }
                ExamFailure::MissingName(_) | ExamFailure::Unfinished => continue,
            };
            let left = still_failing(id, &sitting.probe, problem);
            if left.as_ref().is_some_and(|left| is_excused(&left.message)) {
                findings.leave_unconfirmed(EXCUSED);
                continue;
            }
            let mut left = Vec::from_iter(left);
            let has_passed = left.is_empty();
            let is_regression = matches!(failure, ExamFailure::Regression(_));
            exam::drop_struck(&mut left, is_regression, &failed.files, trial, findings);
            if counted.is_none() && (has_passed || !left.is_empty()) {
                findings.independent.ran += 1;
                findings.independent.passed += usize::from(has_passed);
            }
            group.extend(left);
        }
        findings.add_new(doubts::independent_failed(&failing, &failed.files));
        findings.add_new(doubts::exam_regressions(&regressed, &failed.files));
    }
    Ok(())
}

/// Which of the `tests` that earlier work failed does the command not show to pass?
pub fn not_passing<'a>(tests: &'a [TestId], trial: &Trial) -> Vec<&'a TestId> {
    let mut left = Vec::new();
    for id in tests {
        let file = id.unit();
        let is_let_off =
            trial.terms.may_change_file(file) || trial.terms.known_failures.has_test(id);
        if !is_let_off && !has_passed(id, &trial.after) {
            left.push(id);
        }
    }
    left
}

/// What another attempt made up, its exam uses, and this `work` does not have. A test that fails for
/// want of that says nothing about this work.
fn foreign_names<'a>(failed: &'a FailedExam, work: &str) -> Vec<&'a String> {
    if !failed.is_of_other_work {
        return Vec::new();
    }
    let exam_code = exam::code_of(&failed.files);
    let used: BTreeSet<&str> = text::words(&exam_code).collect();
    let present: BTreeSet<&str> = text::words(work).collect();
    let names = failed.invented_names.iter();
    names
        .filter(|name| used.contains(name.as_str()) && !present.contains(name.as_str()))
        .collect()
}

fn paths_of(changes: &ChangeSet) -> String {
    let paths: Vec<&str> = changes.iter().map(|change| change.path.as_str()).collect();
    paths.join("\n")
}

fn is_clean(sitting: &Sitting) -> bool {
    let mut failures = sitting.probe.results.with_outcome(Outcome::Failed);
    let is_of_exam = |file: &String| sitting.files.has(file);
    sitting.problem.is_none()
        && !sitting.probe.breaks_off()
        && !failures.any(|(_, test)| test.file.as_ref().is_none_or(is_of_exam))
}

/// How the test fails now, if it does. A test that no longer runs has not passed.
fn still_failing(id: &TestId, probe: &Probe, problem: &str) -> Option<Failure> {
    if has_passed(id, &probe.results) {
        return None;
    }
    for found in cases_of(id, &probe.results) {
        let test = &probe.results.tests[found];
        if test.outcome == Outcome::Failed {
            return Some(Failure::of(found, test));
        }
    }
    Some(Failure {
        name: id.clone(),
        file: None,
        message: format!("It failed earlier, and now it does not run. {problem}"),
    })
}

fn has_passed(id: &TestId, results: &TestResults) -> bool {
    let outcomes = cases_of(id, results).into_iter();
    outcomes.filter_map(|id| results.outcome(id)).max() == Some(Outcome::Passed)
}

/// The test with this id. Parameters can differ from run to run, so failing that, all cases of its function.
fn cases_of<'a>(id: &TestId, results: &'a TestResults) -> Vec<&'a TestId> {
    if let Some((found, _)) = results.tests.get_key_value(id) {
        return vec![found];
    }
    let function = id.function();
    let ids = results.tests.keys();
    ids.filter(|found| found.function() == function).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use base::Change;

    #[test]
    fn only_a_pass_clears_a_failure() {
        for (results, is_cleared) in [
            ("t::a[1]+ t::a[2]- t::b-", true),
            ("t::a[1]-", false),
            ("t::a[1]~", false),
            ("t::b+", false),
            ("!t", false),
            ("t::a[7]+ t::a[8]+", true),
            ("t::a[7]+ t::a[8]-", false),
        ] {
            let probe = Probe {
                results: TestResults::of(results),
                ..Probe::default()
            };
            let left = still_failing(&"t::a[1]".into(), &probe, "");
            assert_eq!(left.is_none(), is_cleared, "{results}");
        }
    }

    #[test]
    fn only_what_another_attempt_made_up_is_foreign() {
        let signatures = "shop.py\n  def tax(total)\n  def levy(total)\n  def spare()";
        let mut failed = FailedExam {
            files: vec![Change::of("test_exam.py", "-", "shop.tax(1) shop.levy(1)")].into(),
            invented_names: exam::invented_names(signatures, "Add Tax."),
            is_of_other_work: true,
            ..FailedExam::default()
        };
        assert_eq!(foreign_names(&failed, "shop.py def duty"), ["levy"]);
        assert!(foreign_names(&failed, "shop.py def levy").is_empty());
        failed.is_of_other_work = false;
        assert!(foreign_names(&failed, "shop.py def duty").is_empty());
    }
}
