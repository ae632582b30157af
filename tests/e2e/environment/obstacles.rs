//! A job that no model could pass is not paid for.

use super::{assert_passes, delegate};
use crate::support::calc::{Calc, TEST, VERIFY, changed, fix, write};
use crate::support::*;

const NO_ENGINE: &str = "Cannot connect to the Docker daemon at unix:///var/run/docker.sock";

/// Adds a test that runs `line`, beside the one that the task makes pass.
fn add_test(calc: &Calc, line: &str) {
    let test = TEST.replace("self.assertEqual(calc.add(2, 2), 4)", line);
    calc.project.write("test_store.py", test);
}

fn has_climbed(calc: &Calc) -> bool {
    let requests = calc.project.mock.requests();
    requests.iter().any(|request| request.model() == "dear")
}

#[test]
fn a_suite_that_runs_out_of_time_costs_nothing() {
    let calc = Calc::new();
    calc.project.configure("[delegate]\ntimeout = 0.5");
    let outcome = calc.delegate([fix()], json!({"verify": "sleep 600"}));
    assert_contains(outcome.fails("VERIFY_UNAVAILABLE"), "`[delegate] timeout`");
    assert_eq!(calc.project.mock.count(), 0);
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_task_about_a_hang_gets_one_try() {
    let calc = Calc::new();
    calc.project.configure("[delegate]\ntimeout = 3");
    let arguments = json!({
        "task": "add hangs",
        "verify": "grep -q 'a + b' calc.py || sleep 600",
        "model": "cheap,dear",
        "intent": "other",
    });
    let mended = calc.delegate([fix()], arguments.clone()).json();
    assert_eq!(mended["verdict"], "passed");
    let unmended = calc.delegate([write("a.py", "")], arguments);
    assert_contains(unmended.text(), "runs out of time with the change");
    assert_eq!(calc.project.mock.count(), 2);
}

#[test]
fn a_test_that_needs_docker_stops_the_job_until_it_is_a_known_failure() {
    let calc = Calc::new();
    add_test(&calc, &format!("raise OSError('{NO_ENGINE}')"));
    let outcome = calc.delegate([fix()], json!({}));
    assert_contains(outcome.fails("VERIFY_UNAVAILABLE"), "Docker engine");
    assert_eq!(calc.project.mock.count(), 0);

    calc.project
        .configure("[delegate]\nknown_failures = ['test_store.py']");
    let receipt = calc.delegate([fix()], json!({"intent": "other"})).json();
    assert_eq!(receipt["verdict"], "passed", "{receipt}");
}

#[test]
fn a_check_that_cannot_pass_stops_the_job_at_its_first_verification_and_the_work_is_kept() {
    let calc = Calc::new();
    let check =
        |command: &str| format!("[[delegate.checks]]\npaths = ['*.py']\ncommand = '{command}'");
    calc.project
        .configure(check(&format!("echo {NO_ENGINE}; exit 1")));
    let arguments = json!({"verify": VERIFY, "model": "cheap,dear"});
    let outcome = calc.delegate([write("a.py", "")], arguments);
    assert_contains(outcome.text(), "VERIFY_UNAVAILABLE");
    assert_contains(outcome.text(), "Docker engine");
    assert_eq!(calc.project.mock.count(), 2);
    assert_eq!(changed(&outcome.json()), ["a.py"]);
}

#[test]
fn tests_that_still_miss_a_server_start_no_other_model() {
    let calc = Calc::new();
    add_test(
        &calc,
        "__import__('socket').create_connection(('127.0.0.1', 5432))",
    );
    let arguments = json!({"verify": format!("{VERIFY} test_store"), "model": "cheap,dear"});
    let receipt = calc.delegate([fix()], arguments).json();
    assert_eq!(receipt["verify"]["blocked_by_sandbox"], true, "{receipt}");
    assert_contains(receipt["warnings"].to_string(), "ports = [5432]");
    assert!(!has_climbed(&calc));
}

#[test]
fn a_mistyped_script_is_paid_for_once() {
    let calc = Calc::new();
    let arguments = json!({"verify": "python3 chekc.py", "model": "cheap,dear"});
    assert_contains(
        calc.delegate([fix()], arguments.clone()).text(),
        "nothing to run",
    );
    assert!(!has_climbed(&calc));
    let added = calc.delegate([write("chekc.py", "")], arguments).json();
    assert_eq!(added["verdict"], "passed");
}

#[test]
fn an_ignored_module_is_named_and_climbs_no_rung() {
    let calc = Calc::new();
    calc.project.write("local_settings.py", "");
    calc.project
        .write("test_store.py", "import local_settings\n");
    let outcome = calc.delegate([fix()], json!({"model": "cheap,dear"}));
    assert_contains(outcome.text(), "lacks `local_settings.py`");
    assert!(!has_climbed(&calc));
}

#[test]
fn an_ignored_folder_is_there_and_empty() {
    let project = Project::new();
    project.write(".gitignore", "/data\n");
    project.write("data/orders.db", "private\n");
    project.write("a.txt", "a\n");
    project.commit_all();
    let verify = "test ! -e data/orders.db && touch data/test.db";
    let work = [call(
        "write_file",
        json!({"path": "b.txt", "content": "b\n"}),
    )];
    assert_passes(delegate(&project, verify, work), &["b.txt"]);

    project.write("a.txt", "b\n");
    let checked = project.cli(&["check", "--offline", "--json", "--verify", verify]);
    assert_eq!(checked.json()["verify"]["baseline_exit_code"], 0);
}
