//! `continue_job`: the conversation, the cumulative diff, and applying one job after another.

use crate::support::calc::*;
use crate::support::*;

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_follow_up_takes_in_newer_changes_and_its_diff_is_cumulative() {
    let calc = Calc::new();
    let first = calc.receipt([fix()])["job_id"].clone();
    calc.project.write("calc.py", buggy() + "# mine\n");
    let follow_up = json!({"task": "Document it", "continue_job": first, "verify": null});
    let second = calc
        .delegate([run("tail -1 calc.py > NOTES.md")], follow_up)
        .json();
    assert_eq!(second["verdict"], "passed");
    assert_eq!(changed(&second), ["NOTES.md", "calc.py"]);
    assert_eq!(
        calc.project.mock.requests()[0].tool_results().len(),
        1,
        "the conversation goes on"
    );

    let other_role = json!({
        "task": "Test it",
        "role": "tester",
        "continue_job": second["job_id"],
        "apply": true,
        "require": "weak",
    });
    calc.delegate([write("test_more.py", TEST)], other_role);
    let request = &calc.project.mock.requests()[0];
    assert!(request.tool_results().is_empty() && request.text_of("system").contains("pytest"));
    assert_contains(request.text(), "a + b");
    assert_eq!(calc.project.read("calc.py"), fixed() + "# mine\n");
    assert_eq!(calc.project.read("NOTES.md"), "# mine\n");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_long_conversation_stays_within_the_context_and_says_what_it_dropped() {
    let calc = Calc::new();
    let mut previous = Value::Null;
    let mut warnings = String::new();
    for round in 0..20 {
        let task = format!("Round {round}. {}", "0123456789".repeat(10_000));
        let arguments = json!({
            "task": task,
            "continue_job": previous,
            "verify": "true",
            "review_cycles": 0,
            "model": "glm-5",
        });
        let receipt = calc
            .delegate([write("round.txt", &round.to_string())], arguments)
            .json();
        assert_eq!(receipt["verdict"], "passed", "{receipt}");
        assert!(
            calc.project
                .mock
                .requests()
                .iter()
                .all(|request| request.text().len() < 3 * 168_000)
        );
        previous = receipt["job_id"].clone();
        warnings += &receipt["warnings"].to_string();
    }
    assert_contains(warnings, "dropped");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_follow_up_applies_on_top_of_the_job_it_continues() {
    let calc = Calc::new();
    let first = &calc.receipt([fix()])["job_id"];
    let second = &calc
        .delegate(
            [edit("calc.py", "a + b", "b + a")],
            json!({"continue_job": first}),
        )
        .json()["job_id"];
    for (id, undo, body) in [
        (first, false, "a + b"),
        (second, false, "b + a"),
        (second, true, "a + b"),
        (first, true, "a - b"),
    ] {
        calc.client
            .call("glm_apply", json!({"job_id": id, "undo": undo}))
            .answer();
        assert_eq!(calc.project.read("calc.py"), buggy().replace("a - b", body));
    }
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_follow_up_applied_after_its_first_job_keeps_the_users_edit_and_drops_what_it_dropped() {
    let calc = Calc::new();
    let first = &calc.receipt([fix(), write("spare.py", "x = 1\n")])["job_id"];
    calc.project.write("calc.py", buggy() + "# mine\n");
    let replies = [edit("calc.py", "a + b", "b + a"), run("rm spare.py")];
    let second = &calc
        .delegate(replies, json!({"continue_job": first}))
        .json()["job_id"];
    calc.apply(first).answer();
    let applied = calc.apply(second).json();
    assert_eq!(
        applied["files"],
        json!(["calc.py", "spare.py"]),
        "{applied}"
    );
    assert_eq!(applied["verified"], true, "{applied}");
    assert_eq!(
        calc.project.read("calc.py"),
        buggy().replace("a - b", "b + a") + "# mine\n"
    );
    assert!(!calc.project.exists("spare.py"));
    calc.undo(second).answer();
    assert_eq!(calc.project.read("spare.py"), "x = 1\n");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_job_that_stopped_early_in_the_middle_of_a_chain_loses_no_work() {
    let calc = Calc::new();
    calc.receipt([fix()]);
    let stuck = json!({
        "task": "Never begun",
        "continue_job": 1,
        "verify": "sleep 1000",
        "wait_seconds": 0,
    });
    let second = &calc.delegate([], stuck).json()["job_id"];
    calc.client.job("cancel", second).answer();
    let third = calc
        .delegate(
            [write("NOTES.md", "Adds.\n")],
            json!({"task": "Go on", "continue_job": second}),
        )
        .json();
    assert_eq!(third["verdict"], "passed");
    assert_eq!(changed(&third), ["NOTES.md", "calc.py"]);
    assert_contains(third["warnings"].to_string(), "task-2 stopped early");
    for earlier in ["Fix add", "Never begun"] {
        assert_contains(calc.project.mock.requests()[0].text(), earlier);
    }
    assert_contains(
        calc.project
            .cli(&["job", "forget", "task-1"])
            .exits(1)
            .stderr,
        "task-2 continues task-1",
    );
}

/// Runs a job that makes `list.txt` this text, with no exam and no review.
fn write_list(calc: &Calc, text: &str, continue_job: Option<u8>) -> Value {
    let arguments = json!({
        "verify": "true",
        "intent": "other",
        "review_cycles": 0,
        "model": "glm-5",
        "continue_job": continue_job,
    });
    calc.delegate([write("list.txt", text)], arguments).json()
}

#[test]
fn work_that_git_took_out_comes_back_once_and_with_its_task() {
    let calc = Calc::new();
    calc.project.write("list.txt", "start\n");
    calc.project.commit_all();
    write_list(&calc, "start\none\n", None);
    calc.apply(&json!(1)).answer();
    write_list(&calc, "start\none\ntwo\n", Some(1));
    calc.project.git(&["checkout", "list.txt"]);
    write_list(&calc, "start\nONE\ntwo\n", Some(2));
    let last = write_list(&calc, "start\nONE\ntwo\nthree\n", Some(3));
    assert_eq!(last["verdict"], "passed", "{last}");
    assert!(
        !calc.project.mock.requests()[0]
            .text()
            .contains("list.txt: the project")
    );

    calc.project
        .cli(&["job", "apply", "task-4", "--branch", "list"])
        .success();
    let commit = calc.project.git(&["show", "list"]);
    assert_contains(&commit, "+ONE\n+two\n+three\n");
    assert_eq!(commit.matches("Fix add").count(), 4, "{commit}");
}

#[test]
fn two_earlier_jobs_that_do_not_merge_reach_a_follow_up_as_a_conflict() {
    let calc = Calc::new();
    calc.project.write("list.txt", "start\n");
    write_list(&calc, "first job\n", None);
    calc.apply(&json!(1)).answer();
    calc.project.write("list.txt", "mine\n");
    write_list(&calc, "second job\n", Some(1));
    calc.project.write("list.txt", "start\n");

    let arguments =
        json!({"continue_job": 2, "verify": "true", "review_cycles": 0, "max_attempts": 1});
    let third = calc.delegate([], arguments).json();
    assert_eq!(third["verdict"], "failed", "{third}");
    let diff = calc.project.cli(&["job", "diff", "task-3"]).stdout;
    for line in ["+<<<<<<<", "+first job", "+second job"] {
        assert_contains(&diff, line);
    }
}
