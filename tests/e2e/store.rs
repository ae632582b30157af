//! What is kept of a job beside its result, and what happens when the store is disturbed.

use std::fs;

use crate::support::calc::{Calc, VERIFY, edit, fix};
use crate::support::*;

#[test]
fn a_server_notices_that_its_store_was_moved_aside() {
    let calc = Calc::new();
    let project = &calc.project;
    project.mock.play([stall()]);
    let stranded = calc
        .client
        .start("glm_delegate", json!({"task": "Fix add", "verify": VERIFY}));
    eventually("the first request", || project.mock.count() == 1);

    fs::rename(project.home.join("store"), project.home.join("aside")).unwrap();
    assert_contains(stranded.finish().fails("INTERRUPTED"), "moved or removed");
    // The new job has the id of the one whose worker is still waiting for the model.
    let receipt = calc.receipt([fix()]);
    assert_eq!(receipt["job_id"], "task-1");
    assert_eq!(receipt["verdict"], "passed");
}

#[test]
fn the_log_of_a_dead_worker_is_named_and_goes_with_its_job() {
    let mut project = Calc::new().project;
    project.mock.play([stall()]);
    project
        .cli(&[
            "delegate",
            "Fix add",
            "--verify",
            VERIFY,
            "--wait-seconds",
            "0",
        ])
        .success();
    eventually("the first request", || project.mock.count() == 1);
    project.kill_all();

    let elsewhere = format!("{}/another", project.mock.origin);
    project.set("GLM_BASE_URL", elsewhere);
    let receipt = project
        .cli(&["job", "wait", "task-1", "--json"])
        .exits(1)
        .json();
    let log = project.home.join("logs/task-1.log");
    assert_contains(receipt["error"].as_str().unwrap(), log.to_str().unwrap());
    assert_contains(project.read(&log), "starts a worker");
    project.cli(&["job", "forget", "task-1"]).success();
    assert!(!log.exists());
}

#[test]
fn what_stops_a_worker_is_in_its_log() {
    let project = Calc::new().project;
    project
        .cli(&["delegate", "Fix add", "--verify", "no-such-program"])
        .exits(1);
    assert_contains(
        project.read(project.home.join("logs/task-1.log")),
        "VERIFY_UNAVAILABLE",
    );
}

#[test]
fn a_file_that_is_read_in_pages_is_journalled_once() {
    let calc = Calc::new();
    let table = "value = 1\n".repeat(20_000);
    calc.project.write("table.txt", &table);
    let mut replies = Vec::new();
    for line in 1..=10 {
        replies.push(call(
            "read_file",
            json!({"path": "table.txt", "start_line": line, "end_line": line}),
        ));
    }
    replies.push(fix());
    assert_eq!(calc.receipt(replies)["verdict"], "passed");
    let sum = "SELECT sum(length(answer)) FROM journal";
    let stored: u32 = calc
        .project
        .store()
        .query_row(sum, [], |row| row.get(0))
        .unwrap();
    assert!((stored as usize) < 2 * table.len(), "{stored} bytes");

    let shown = calc
        .project
        .cli(&["job", "show", "task-1", "--json"])
        .success()
        .json();
    let steps = shown["steps"].as_array().unwrap();
    assert_eq!(
        steps
            .iter()
            .filter(|step| step["answer"]["Ok"] == table.as_str())
            .count(),
        10
    );
}

#[test]
fn delegate_with_apply_fails_unless_it_applied() {
    let project = Calc::new().project;
    let arguments = [
        "delegate",
        "Fix add",
        "--verify",
        VERIFY,
        "--apply",
        "--require=fair",
    ];
    project.mock.work([edit("test_calc.py", ", 4)", ", 0)")]);
    assert_contains(project.cli(&arguments).exits(1).stdout, "not applied");
    project.mock.work([fix()]);
    project.cli(&arguments).success();
}

#[test]
fn resume_gives_a_team_that_failed_its_task_again() {
    let project = Project::new();
    project.configure(
        "[teams.outside]\ntype = 'direct'\ncompletion = 'external'\n\
         command = ['sh', '-c', 'echo x >> runs']",
    );
    project.write("runs", "");
    project.write("report.md", "I gave up.");
    project.cli(&["dispatch", "outside", "Do it"]).success();
    eventually("the first run", || project.read("runs") == "x\n");
    project
        .cli(&[
            "job",
            "finish",
            "task-1",
            "--failed",
            "--report",
            "report.md",
        ])
        .success();
    eventually("the worker leaving", || project.processes().is_empty());
    project.cli(&["job", "resume", "task-1"]).success();
    eventually("the second run", || project.read("runs") == "x\nx\n");
}
