//! Teams that end their jobs with `job finish`.

use super::fixture::*;
use crate::support::*;

#[test]
fn an_external_team_ends_its_job_and_reminders_stop_at_five() {
    let project = with_direct_team(
        "command = ['sh', '-c', 'echo x >> ../handed']\ncompletion = 'external'",
        "remind_after = 0.1",
    );
    let client = project.serve();
    let id = &dispatch(&client, "Do it");
    eventually("the dispatch to the team", || {
        client.job("status", id).text().contains("job finish")
    });
    project.kill_all();

    project.write("r.md", "\u{feff}All built.");
    project
        .cli(&["job", "finish", "task-1", "--report", "r.md"])
        .success();
    eventually("the reminders", || notices(&project).len() == 6);
    eventually("the worker leaving", || project.processes().is_empty());
    assert_eq!(notices(&project).len(), 6);
    assert_eq!(project.read("../handed"), "x\n");
    assert_contains(record(&project, "reports", id, "md"), "\nAll built.");
    let output = project
        .cli(&["job", "finish", "task-1", "--report", "r.md"])
        .exits(1);
    assert_contains(output.stderr, "ended already");
}

/// A project whose external team has taken its first job, and has not reported in time.
fn after_a_silent_team() -> (Project, Client) {
    with_enough_time("the team's command ending", |seconds| {
        let command = "command = ['sh', '-c', 'echo x >> ../handed']";
        let team = format!("{command}\ncompletion = 'external'\ntimeout = {seconds}");
        let project = with_direct_team(&team, "");
        let client = project.serve();
        let receipt = client.job("wait", &dispatch(&client, "Do it")).json();
        assert_eq!(receipt["status"], "failed");
        // The same limit covers the command, which a slow machine may not get through.
        if receipt["error"].to_string().contains("did not finish") {
            return None;
        }
        Some((project, client))
    })
}

#[test]
fn silence_is_a_completion_too() {
    let (project, _client) = after_a_silent_team();
    eventually("the notice", || notices(&project) == ["task-1 failed"]);
    assert_contains(
        record(&project, "reports", &json!("task-1"), "md"),
        "did not report",
    );
}

#[test]
fn a_report_that_comes_after_the_time_out_is_still_taken() {
    let (project, client) = after_a_silent_team();
    let id = &json!("task-1");
    project.configure("");
    Run::of(
        &mut project.command(&["job", "finish", "task-1", "--report", "-"]),
        "Late, but built.",
    )
    .success();
    eventually("the worker leaving", || project.processes().len() == 1);
    // This acknowledges the failure, which is all that the lead has seen.
    let [again] = &events(&client, json!({"ack": [id], "wait_seconds": WAIT_SECONDS}))[..] else {
        panic!("expected one event")
    };
    assert_eq!(again["status"], "done");
    assert_eq!(events(&client, json!({"ack": [id]})).len(), 0);
    assert_eq!(client.job("wait", id).json()["summary"], "Late, but built.");
    assert_eq!(project.read("../handed"), "x\n");
}

#[test]
fn an_external_team_can_report_failure() {
    let project = with_direct_team("command = ['sh', '~/team.sh']\ncompletion = 'external'", "");
    project.write(project.user.join("team.sh"), "touch handed");
    let id = &dispatch(&project.serve(), "Do it");
    eventually("the dispatch to the team", || project.exists("handed"));
    Run::of(
        &mut project.command(&["job", "finish", "task-1", "--failed", "--report", "-"]),
        "No access.",
    )
    .success();
    eventually("the notice", || notices(&project) == ["task-1 failed"]);
    assert_contains(record(&project, "reports", id, "md"), "No access.");
}
