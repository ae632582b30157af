//! What real runners cannot be made to show on demand: luck, time and faults of the lab.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use super::fake::{FakeLab, Models, changes, graded};
use super::sample::Files;
use crate::grading::Grading;
use crate::{Run, RunSpec};
use base::config::Seconds;
use base::error::{Code, Result};
use languages::ecosystems::{Outcome, TestResults};

const TAX: &str = "def tax(total):\n    return total / 5\n";
const TEST: &str = "def test_it():\n    assert tax(10) == 2\n";

fn files(entries: &[(&str, &str)]) -> Files {
    let entries = entries.iter();
    entries
        .map(|(path, text)| (path.to_string(), text.to_string()))
        .collect()
}

fn is_right(spec: &RunSpec) -> bool {
    let source = spec.changes.find("shop.py");
    source
        .and_then(|change| change.after.as_ref())
        .is_some_and(|blob| blob.bytes == TAX)
}

/// The new test and the exam's pass only on the right code.
fn usual_results(spec: &RunSpec) -> String {
    let sign = if is_right(spec) { '+' } else { '-' };
    let mut words = "test_old.py::test_it+".to_owned();
    for file in ["test_tax.py", "test_exam.py"] {
        if spec.changes.has(file) {
            words += &format!(" {file}::test_it{sign}");
        }
    }
    words
}

fn run(words: &str) -> Run {
    let results = TestResults::of(words);
    let failures = results.with_outcome(Outcome::Failed).count();
    let mut run = Run::new("pytest", Some(i32::from(failures > 0)), "");
    run.set_results(Ok(results));
    run.duration = Duration::from_secs(1);
    run
}

async fn outcome(
    grading: Grading,
    answer: impl Fn(&RunSpec) -> Result<Run> + Send + Sync + 'static,
) -> String {
    let project = files(&[("shop.py", ""), ("test_old.py", TEST)]);
    let work = changes(&project, &files(&[("shop.py", TAX), ("test_tax.py", TEST)]));
    let models = Models {
        task: "Add tax".into(),
        exam: changes(&project, &files(&[("test_exam.py", TEST)])),
    };
    let hidden = BTreeSet::from_iter(grading.hidden.clone());
    let lab = FakeLab::new(project, hidden, answer);
    graded(lab, &work, "pytest", grading, &models).await.0
}

#[tokio::test(flavor = "multi_thread")]
async fn right_work_is_strong() {
    let found = outcome(Grading::default(), |spec| Ok(run(&usual_results(spec))));
    assert_eq!(found.await, "passed strong");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_test_that_fails_on_its_third_run_is_flaky() {
    let runs = AtomicUsize::new(0);
    let found = outcome(Grading::default(), move |spec| {
        let is_whole_change = is_right(spec) && spec.changes.has("test_tax.py");
        if is_whole_change && runs.fetch_add(1, Ordering::Relaxed) == 2 {
            return Ok(run("test_tax.py::test_it-"));
        }
        Ok(run(&usual_results(spec)))
    });
    assert_eq!(found.await, "passed weak flaky");
}

#[tokio::test(flavor = "multi_thread")]
async fn questions_that_outlast_their_time_leave_a_doubt() {
    let grading = Grading {
        seconds: Some(Seconds(Duration::from_secs(2))),
        ..Grading::default()
    };
    let found = outcome(grading, |spec| Ok(run(&usual_results(spec))));
    assert_eq!(found.await, "passed weak incomplete");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_fault_of_the_lab_is_no_caught_mutant() {
    let found = outcome(Grading::default(), |spec| {
        if spec.changes.has("shop.py") && !is_right(spec) {
            return Err(Code::DiskFull.error("no room"));
        }
        Ok(run(&usual_results(spec)))
    });
    assert_eq!(found.await, "passed weak incomplete");
}

#[tokio::test(flavor = "multi_thread")]
async fn hidden_tests_that_cannot_fail_confirm_nothing() {
    let grading = Grading {
        hidden: vec!["test_old.py".into()],
        ..Grading::default()
    };
    let found = outcome(grading, |spec| Ok(run(&usual_results(spec))));
    assert_eq!(found.await, "passed fair");
}

/// The blank of `tax` fails its test on the runs with these numbers, and the real code on none.
async fn with_luck(failing: &'static [usize]) -> String {
    let runs = AtomicUsize::new(0);
    outcome(Grading::default(), move |spec| {
        if !spec.changes.has("shop.py") || is_right(spec) || spec.changes.has("test_exam.py") {
            return Ok(run(&usual_results(spec)));
        }
        Ok(
            match failing.contains(&runs.fetch_add(1, Ordering::Relaxed)) {
                true => run("test_tax.py::test_it-"),
                false => run("test_tax.py::test_it+"),
            },
        )
    })
    .await
}

#[tokio::test(flavor = "multi_thread")]
async fn a_catch_counts_only_if_it_comes_again() {
    assert_eq!(with_luck(&[0]).await, "passed weak untested_change");
    assert_eq!(with_luck(&[0, 1]).await, "passed strong");
}

#[tokio::test(flavor = "multi_thread")]
async fn rounds_count_only_if_the_controls_pass_and_both_turns_fail() {
    for (signs, expected) in [
        ("+-+-", "passed strong"),
        ("--+-", "passed weak untested_change"),
        ("+-++", "passed weak untested_change"),
        ("+---", "passed weak untested_change"),
        ("+-", "passed weak untested_change"),
    ] {
        let found = outcome(Grading::default(), move |spec| {
            let is_exam = spec.changes.has("test_exam.py");
            let mut answer = run(&usual_results(spec));
            if spec.test.mode.rounds() > 0 && !is_exam {
                let round = |sign| Some(TestResults::of(&format!("test_tax.py::test_it{sign}")));
                answer.rounds = signs.chars().map(round).collect();
            } else if spec.changes.has("shop.py") && !is_exam {
                answer = run("test_old.py::test_it+ test_tax.py::test_it+");
            }
            Ok(answer)
        });
        assert_eq!(found.await, expected, "{signs}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn reruns_of_a_slow_start_share_one_unless_a_round_fails() {
    for (signs, expected) in [("++", "passed strong"), ("+-", "passed weak flaky")] {
        let found = outcome(Grading::default(), move |spec| {
            let is_rerun = is_right(spec) && spec.changes.has("test_tax.py") && !spec.is_deciding;
            let mut answer = run(&usual_results(spec));
            if spec.test.mode.rounds() == 2 {
                let round = |sign| Some(TestResults::of(&format!("test_tax.py::test_it{sign}")));
                answer.rounds = signs.chars().map(round).collect();
            } else if is_rerun && spec.test.mode.rounds() == 0 && signs == "+-" {
                answer = run("test_tax.py::test_it-");
            }
            answer.duration = Duration::from_secs(4);
            Ok(answer)
        });
        assert_eq!(found.await, expected, "{signs}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_that_are_made_ahead_spare_later_ones_and_change_no_grade() {
    let project = files(&[("shop.py", ""), ("test_old.py", TEST)]);
    let work = changes(&project, &files(&[("shop.py", TAX), ("test_tax.py", TEST)]));
    let models = Models {
        task: "Add tax".into(),
        exam: changes(&project, &files(&[("test_exam.py", TEST)])),
    };
    for (breaks_old_test, expected) in [(false, "passed strong"), (true, "failed weak regression")]
    {
        let mut found = Vec::new();
        for has_idle_core in [false, true] {
            let lab = FakeLab::new(project.clone(), BTreeSet::new(), move |spec| {
                let mut words = usual_results(spec);
                if breaks_old_test && is_right(spec) && spec.test.selection.is_none() {
                    words = words.replacen('+', "-", 1);
                }
                let duration = Duration::from_secs(3);
                Ok(Run {
                    duration,
                    ..run(&words)
                })
            });
            lab.has_idle_core.store(has_idle_core, Ordering::Relaxed);
            let (words, evidence) =
                graded(lab.clone(), &work, "pytest", Grading::default(), &models).await;
            assert_eq!(words, expected);
            found.push((evidence, lab.runs_in_turn.load(Ordering::Relaxed)));
        }
        assert_eq!(found[0].0, found[1].0);
        assert_eq!(found[1].1 < found[0].1, !breaks_old_test);
    }
}
