//! Each rule of the verdict, as data: runs and changes in, the verdict and its wording out.

use base::Change;
use base::ChangeSet;
use std::sync::Arc;

use super::*;
use crate::Verdict::{Failed, Passed, Unverified};
use crate::symlinks::{LinkFault, RefusedLink};
use crate::terms::{KnownFailures, Terms};
use base::workspace::Blob;
use base::workspace::globs::globs;
use languages::ecosystems::{Ending, Outcome as TestOutcome, TestResults};

/// An exit code and the output.
type Outcome = (i32, &'static str);

const GREEN: Outcome = (0, "2 passed in 0.1s");
const RED: Outcome = (1, "1 failed, 1 passed in 0.1s");
const NO_TESTS: Outcome = (5, "no tests ran in 0.1s");
const SILENT: Outcome = (0, "");

fn runs(command: &str, before: Option<Outcome>, after: Option<Outcome>) -> CommandRuns {
    let run = |(exit_code, output)| Run::new(command, Some(exit_code), output);
    CommandRuns {
        command: command.to_owned(),
        before: before.map(run),
        after: after.map(run),
        ..CommandRuns::default()
    }
}

fn evidence(before: Outcome, after: Outcome) -> Evidence {
    Evidence {
        commands: vec![runs("sh check", Some(before), Some(after))],
        ..Evidence::default()
    }
}

/// A change to one file. An empty text stands for a file that is not there.
fn change(path: &str, before: &str, after: &str) -> Change {
    let side = |text: &str| match text {
        "" => None,
        _ => Some(Blob {
            bytes: text.to_owned().into(),
            mode: 0o644,
        }),
    };
    Change {
        path: path.to_owned(),
        before: side(before),
        after: side(after),
    }
}

fn fix() -> Change {
    change("calc.py", "a - b", "a + b")
}

/// Checks the verdict and the objections, which are joined by `; `.
#[track_caller]
fn check(evidence: &Evidence, changes: &ChangeSet, verdict: Verdict, objections: &str) {
    let decision = decide(evidence, changes);
    let found: Vec<String> = decision
        .objections
        .iter()
        .map(Objection::to_string)
        .collect();
    assert_eq!(found.join("; "), objections, "{evidence:?}");
    assert_eq!(decision.verdict, verdict, "{evidence:?}");
}

/// Evidence from a runner that gives each test's result, in the form of [`TestResults::of`].
fn with_results(before: &str, after: &str) -> Evidence {
    let run = |words: &str| {
        let results = TestResults::of(words);
        let has_failed = results.with_outcome(TestOutcome::Failed).count() > 0;
        let mut run = Run::new("test", Some(has_failed.into()), "");
        run.ending = Ending::TestsLast;
        run.set_results(Ok(results));
        Some(run)
    };
    let runs = CommandRuns {
        command: "test".to_owned(),
        before: run(before),
        after: run(after),
        ..CommandRuns::default()
    };
    Evidence {
        commands: vec![runs],
        ..Evidence::default()
    }
}

#[test]
fn the_old_tests_decide_whether_an_edit_to_them_matters() {
    let edited = ChangeSet::from([fix(), change("test_a.py", "assert a == 1", "assert 1 == a")]);
    let mut evidence = with_results("test_a.py::a+", "test_a.py::a+");
    check(
        &evidence,
        &edited,
        Unverified,
        "test_a.py: changes existing tests",
    );
    evidence.old_tests = OldTests::Hold;
    check(&evidence, &edited, Passed, "");
    let deleted = [fix(), change("test_b.py", "assert b", "")];
    check(
        &evidence,
        &deleted.into(),
        Unverified,
        "test_b.py: deletes existing tests",
    );
}

#[test]
fn a_new_test_does_not_make_up_for_one_that_is_lost() {
    let lost = "these tests ran before the change and do not now: t::a";
    for after in ["t::a~ t::b+", "t::b+"] {
        let mut evidence = with_results("t::a-", after);
        check(&evidence, &[fix()].into(), Unverified, lost);
        evidence.terms = Arc::new(Terms {
            may_change: globs(&["t"]).unwrap(),
            ..Terms::default()
        });
        check(&evidence, &[fix()].into(), Passed, "");
    }
}

#[test]
fn only_old_failures_that_are_listed_are_excused() {
    let terms = Arc::new(Terms {
        known_failures: KnownFailures::new(&["mail::*".to_owned()]).unwrap(),
        ..Terms::default()
    });
    for (before, after, ending, verdict) in [
        (
            "mail::a- t::b-",
            "mail::a- t::b+",
            Ending::TestsLast,
            Passed,
        ),
        (
            "mail::a- t::b-",
            "mail::a- t::b-",
            Ending::TestsLast,
            Failed,
        ),
        (
            "mail::a+ t::b-",
            "mail::a- t::b+",
            Ending::TestsLast,
            Failed,
        ),
        ("mail::a- t::b-", "mail::a- !t", Ending::TestsLast, Failed),
        (
            "mail::a- t::b-",
            "mail::a- t::b~",
            Ending::TestsLast,
            Unverified,
        ),
        ("mail::a- t::b-", "mail::a- t::b+", Ending::Unknown, Failed),
    ] {
        let mut evidence = with_results(before, after);
        evidence.terms = terms.clone();
        evidence.commands[0].after.as_mut().unwrap().ending = ending;
        assert_eq!(
            decide(&evidence, &[fix()].into()).verdict,
            verdict,
            "{after}"
        );
    }
}

#[test]
fn a_run_is_judged_by_its_exit_code_and_against_its_baseline() {
    let no_test = "`sh check` ran no test";
    let no_summary = "the test runner exited without its usual summary";
    let fewer = "1 tests ran, but 2 did before the change";
    let masked = "`sh check` exited 0 although tests failed";
    for (before, after, verdict, objections) in [
        (RED, GREEN, Passed, ""),
        (GREEN, GREEN, Passed, ""),
        (SILENT, SILENT, Passed, ""),
        (NO_TESTS, GREEN, Passed, ""),
        (NO_TESTS, SILENT, Passed, ""),
        (RED, (0, "3 passed in 0.1s"), Passed, ""),
        (RED, RED, Failed, ""),
        (GREEN, (1, ""), Failed, ""),
        (GREEN, (2, "1 error in 0.1s"), Failed, ""),
        (GREEN, (1, "1 failed in 0.1s"), Failed, ""),
        (GREEN, (1, "# pass 0"), Failed, no_test),
        (GREEN, NO_TESTS, Unverified, no_test),
        (GREEN, (1, "No tests found"), Unverified, no_test),
        (RED, (0, "2 skipped in 0.1s"), Unverified, no_test),
        (RED, SILENT, Unverified, no_summary),
        (RED, (0, "1 passed in 0.1s"), Unverified, fewer),
        (RED, (0, RED.1), Unverified, masked),
    ] {
        check(
            &evidence(before, after),
            &[fix()].into(),
            verdict,
            objections,
        );
    }
}

#[test]
fn a_run_that_was_stopped_has_failed() {
    let mut evidence = evidence(GREEN, GREEN);
    evidence.commands[0].after = Some(Run::new("sh check", None, GREEN.1));
    check(&evidence, &[fix()].into(), Failed, "");
}

#[test]
fn a_change_to_what_judges_the_work_is_unverified() {
    let test = "def test_a():\n    assert a()\n";
    let skipped = test.replace("    assert", "    return\n    assert");
    let silenced = "adds lines that can switch off existing tests";
    let emptied = "changes existing tests, and takes an assertion out";
    for (path, before, after, how) in [
        ("check", "a", "b", "changes the script that verifies"),
        ("pytest.ini", "", "[pytest]", "changes how tests are run"),
        ("test_a.py", test, "", "deletes existing tests"),
        ("test_a.py", test, "pass", emptied),
        ("src/spec/a.py", test, "check()", "changes existing tests"),
        ("test_a.py", test, &skipped, silenced),
    ] {
        let changes = ChangeSet::from([fix(), change(path, before, after)]);
        let objection = format!("{path}: {how}");
        check(&evidence(RED, GREEN), &changes, Unverified, &objection);
        check(&evidence(RED, RED), &changes, Failed, &objection);
    }
}

#[test]
fn setting_up_the_first_tests_is_the_work() {
    let changes = ChangeSet::from([
        change("pytest.ini", "", "[pytest]"),
        change("check", "", "pytest"),
    ]);
    check(&evidence(NO_TESTS, GREEN), &changes, Passed, "");

    // Skipped tests are tests, and an unknown runner may have had some.
    let objection = "pytest.ini: changes how tests are run";
    for before in [(0, "1 skipped in 0.1s"), SILENT] {
        check(&evidence(before, GREEN), &changes, Unverified, objection);
    }
}

#[test]
fn tests_alone_cannot_mend_failing_tests() {
    let changes = ChangeSet::from([change("test_new.py", "", "def test_new():\n    pass\n")]);
    let objection = "tests were failing, and nothing but tests has changed";
    check(&evidence(RED, GREEN), &changes, Unverified, objection);
    check(&evidence(GREEN, GREEN), &changes, Passed, "");
}

#[test]
fn every_command_must_pass_and_is_held_to_its_own_baseline() {
    let no_summary = "the test runner exited without its usual summary";
    for (before, after, verdict, objections) in [
        (Some(SILENT), SILENT, Passed, ""),
        (None, SILENT, Passed, ""),
        (Some(GREEN), RED, Failed, ""),
        (Some(GREEN), SILENT, Unverified, no_summary),
    ] {
        let mut evidence = evidence(RED, GREEN);
        evidence.commands.push(runs("lint", before, Some(after)));
        check(&evidence, &[fix()].into(), verdict, objections);
    }
}

#[test]
fn the_script_of_a_check_that_was_not_reached_is_still_guarded() {
    let mut evidence = evidence(RED, RED);
    evidence.commands.push(CommandRuns {
        cwd: "web".into(),
        ..runs("make", Some(GREEN), None)
    });
    let changes = ChangeSet::from([change("web/Makefile", "a", "b")]);
    let objection = "web/Makefile: changes the script that verifies";
    check(&evidence, &changes, Failed, objection);
}

#[test]
fn without_a_change_or_a_command_nothing_is_verified() {
    let unchanged = decide(&evidence(GREEN, GREEN), &ChangeSet::default());
    assert_eq!(unchanged.verdict, Unverified);
    assert_eq!(unchanged.remarks, [Remark::NothingChanged]);

    let untested = decide(&Evidence::default(), &[fix()].into());
    assert_eq!(untested.verdict, Unverified);
    assert_eq!(untested.remarks, [Remark::NoCommand]);
}

#[test]
fn the_role_hears_of_files_left_out_only_after_a_failure() {
    let paths = vec!["local.py".to_owned()];
    let with_left_out = |after| Evidence {
        left_out: paths.clone(),
        ..evidence(RED, after)
    };
    let objection = "not part of the change, so removed before verifying: local.py";
    check(&with_left_out(RED), &[fix()].into(), Failed, objection);
    check(&with_left_out(GREEN), &[fix()].into(), Passed, "");
    let remarks = decide(&with_left_out(GREEN), &[fix()].into()).remarks;
    assert_eq!(remarks, [Remark::LeftOut { paths }]);
}

#[test]
fn a_symlink_that_cannot_be_applied_is_unverified() {
    let mut evidence = evidence(RED, GREEN);
    evidence.refused_links.push(RefusedLink {
        path: "python".into(),
        fault: LinkFault::Absolute,
    });
    let objection = "python: is a symlink to an absolute path. Remove it, or point it at an \
                     ordinary file of the project by a relative path";
    check(&evidence, &[fix()].into(), Unverified, objection);
}
