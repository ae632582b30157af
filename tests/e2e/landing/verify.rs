//! Verifying a job again, on the project as it is now.

use crate::support::calc::*;
use crate::support::*;

#[test]
#[ignore = "slow: scripts/test runs it"]
fn an_apply_is_verified_for_as_long_as_the_tree_is_the_one_that_was_checked() {
    let calc = Calc::new();
    let id = &calc.receipt([fix()])["job_id"];
    calc.project.write("calc.py", buggy() + "# mine\n");
    calc.project.mock.work([]);
    let checked = calc.client.job("verify", id).json();
    assert_eq!(checked["verdict"], "passed", "{checked}");
    assert_eq!(checked["verifies"], *id);
    assert_eq!(checked["evidence"]["grade"], "fair");
    assert_eq!(calc.project.read("calc.py"), buggy() + "# mine\n");

    let applied = calc.apply(&checked["job_id"]).json();
    assert_eq!(
        (&applied["job_id"], &applied["verified"]),
        (id, &json!(true))
    );
    calc.project.write("later.py", "x = 1\n");
    assert_eq!(calc.apply(id).json()["verified"], false);
    assert_eq!(calc.client.job("verify", id).json()["verdict"], "passed");
    assert_eq!(calc.apply(id).json()["verified"], true);
    assert_eq!(calc.project.mock.count(), 0);
    let inbox = calc.client.call("glm_inbox", json!({})).json();
    assert_eq!(inbox["events"], json!([]));
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_failure_stays_with_the_job_until_it_passes_again() {
    let calc = Calc::new();
    let id = &calc.receipt([fix()])["job_id"];
    calc.project.write("test_more.py", TEST.replace("4)", "5)"));
    let output = calc.project.cli(&["job", "verify", "task-1"]).exits(1);
    assert_contains(output.stdout, "--continue-job task-1");
    calc.project.cli(&["job", "forget", "task-2"]).success();
    let status = calc.client.job("status", id).json();
    assert_eq!(status["verdict"], "failed");
    assert_eq!(status["evidence"]["grade"], "weak");
    let applied = calc.apply(id).json();
    assert_eq!(applied["verified"], false);
    assert_contains(applied["warnings"].to_string(), "verdict is failed");

    calc.undo(id).answer();
    calc.project.write("test_more.py", TEST);
    calc.project.cli(&["job", "verify", "task-1"]).success();
    let status = calc.client.job("status", id).json();
    assert_eq!(status["evidence"]["grade"], "fair", "{status}");
    let why_fair = "no independent test vouches for it: the examiner wrote no test";
    assert_eq!(status["warnings"], json!([why_fair]));
}

#[test]
fn an_applied_job_has_its_grade_back_once_an_unrelated_failure_is_gone() {
    let calc = Calc::new();
    let id = &calc.receipt([fix()])["job_id"];
    calc.apply(id).answer();
    for (sum, grade) in [("5)", "weak"), ("6)", "weak"), ("4)", "fair")] {
        calc.project.write("test_more.py", TEST.replace("4)", sum));
        calc.client.job("verify", id).answer();
        let status = calc.client.job("status", id).json();
        assert_eq!(status["evidence"]["grade"], grade, "{status}");
    }
}

#[test]
fn applying_a_job_that_bent_the_tests_does_not_make_it_pass() {
    let calc = Calc::new();
    let bent = calc.receipt([edit("test_calc.py", "4)", "0)")]);
    assert_eq!(bent["verdict"], "unverified");
    calc.apply(&bent["job_id"]).answer();
    let checked = calc.client.job("verify", &bent["job_id"]).json();
    assert_eq!(checked["verdict"], "unverified");
    assert_eq!(checked["verify"]["exit_code"], 0);
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_verification_outlives_its_processes_and_a_cancelled_one_changes_nothing() {
    let calc = Calc::new();
    let verify = json!({"verify": format!("test ! -e slow || sleep 3; {VERIFY}")});
    let id = &calc.delegate([fix()], verify).json()["job_id"];
    calc.project.write("slow", "");
    calc.project.write("test_more.py", TEST.replace("4)", "5)"));
    let start = json!({"action": "verify", "job_id": id, "wait_seconds": 0});
    let first = &calc.client.call("glm_job", start.clone()).json()["job_id"];
    calc.client.job("cancel", first).answer();
    assert_eq!(calc.client.job("status", id).json()["verdict"], "passed");

    let second = &calc.client.call("glm_job", start).json()["job_id"];
    eventually("the verification's start", || {
        calc.client.job("status", second).json()["status"] == "running"
    });
    calc.project.kill_all();
    let client = calc.project.serve();
    let checked = client.job("wait", second).json();
    assert_eq!(checked["status"], "done", "{checked}");
    assert_eq!(client.job("status", id).json()["verdict"], "failed");
}

#[test]
fn what_cannot_be_verified_is_refused_at_once() {
    let calc = Calc::new();
    let idle = &calc.receipt([])["job_id"];
    let refusal = calc.client.job("verify", idle).fails("INVALID_ARGUMENT");
    assert_contains(refusal, "no diff");
    let id = &calc.receipt([fix()])["job_id"];
    calc.project.write("calc.py", buggy().replace("a - b", "0"));
    assert_contains(calc.client.job("verify", id).fails("CONFLICT"), "calc.py");
}

#[test]
fn a_job_that_is_applied_in_part_says_so() {
    let calc = Calc::new();
    let id = &calc.receipt([fix(), write("notes.txt", "Adds.\n")])["job_id"];
    let cli = |arguments: &[&str]| calc.project.cli(arguments).success().stdout;
    cli(&["job", "apply", "task-1", "--files", "calc.py"]);
    assert_contains(cli(&["job", "show", "task-1"]), "writes the rest");
    assert_eq!(calc.client.job("status", id).json()["partly_applied"], true);
    cli(&["job", "apply", "task-1"]);
    assert_lacks(cli(&["job", "show", "task-1"]), "partly");
}
