//! A scheduled run that goes wrong is heard of, through the inbox and the notify command.

use std::fs;

use crate::support::*;

/// Adds a schedule that is due at once, and then not for most of a day.
fn add_due(project: &Project, command: &str) -> String {
    let in_half_a_day = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(12);
    let arguments = json!({
        "action": "add",
        "name": "nightly",
        "cron": in_half_a_day.strftime("%M %H * * *").to_string(),
        "timezone": "UTC",
        "command": command,
    });
    let added = project.cli(&["call", "glm_schedule_task", &arguments.to_string()]);
    let id = added.success().json()["data"]["id"].take();
    let make_due = "UPDATE schedules SET next_run = next_run - 86400000";
    project.store().execute(make_due, []).unwrap();
    id.as_str().unwrap().to_owned()
}

/// A notify command that runs `script` with the message as `$0`.
fn notify(project: &Project, script: &str, more_settings: &str) {
    let command = json!(["sh", "-c", script, "{message}"]);
    project.configure(format!("[notify]\ncommand = {command}\n{more_settings}"));
}

fn notices(project: &Project) -> Vec<String> {
    let text = fs::read_to_string(project.root.join("../notices")).unwrap_or_default();
    text.lines().map(String::from).collect()
}

fn inbox(client: &Client) -> Value {
    client.call("glm_inbox", json!({})).json()
}

#[test]
fn a_failed_run_stays_in_its_owners_inbox_until_the_runs_are_read() {
    let mut project = workspace_project();
    project.set("GLM_CREW_TOOLSETS", "all");
    let id = add_due(&project, "cat missing.txt");
    let client = project.serve();
    eventually("the failure", || {
        inbox(&client)["failed_schedules"].is_array()
    });
    let heard = inbox(&client);
    assert_eq!(heard["events"], json!([]));
    assert_eq!(heard["failed_schedules"][0]["task_id"], id);
    assert_eq!(heard["failed_schedules"][0]["status"], "failed");
    assert_eq!(project.cli(&["inbox", "--json"]).success().json(), heard);
    let printed = project.cli(&["inbox"]).success().stdout;
    assert_contains(printed, "schedule `nightly` failed");

    project.set("GLM_CREW_AGENT", "other");
    let of_other = project.cli(&["inbox", "--json"]).success().json();
    assert_eq!(of_other, json!({"events": []}));

    client.data("schedule_task", json!({"action": "runs", "task_id": id}));
    assert_eq!(inbox(&client), json!({"events": []}));
}

#[test]
fn a_notice_survives_a_failing_command_and_a_crash() {
    let project = workspace_project();
    let fail_then_hang = "[ -e ../failed ] || { touch ../failed; exit 1; }; touch hung; sleep 1000";
    notify(&project, fail_then_hang, "timeout = 1000");
    let id = add_due(&project, "cat missing.txt");
    let _first = project.serve();
    eventually("the second try", || project.exists("hung"));
    let heard = project.cli(&["inbox", "--json"]).success().json();
    let warning = heard["failed_schedules"][0]["warning"].to_string();
    assert_contains(warning, "exited with 1");
    project.kill_all();

    notify(&project, r#"echo "$0" >> ../notices"#, "");
    let _next = project.serve();
    eventually("the notice", || !notices(&project).is_empty());
    let expected =
        format!("schedule `nightly` failed. Call glm_schedule_task with action=runs, task_id={id}");
    assert_eq!(notices(&project), [expected]);
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn a_run_whose_process_is_killed_is_reported_by_a_server_that_was_already_up() {
    let project = workspace_project();
    let message = "message = '{task_id} {team} {status}{verdict}{report_path}'";
    notify(&project, r#"echo "$0" >> ../notices"#, message);
    let id = add_due(&project, "tail -f /dev/null");
    let runner = project.serve();
    eventually("the run", || {
        let tasks = runner.data("schedule_task", json!({"action": "list"}));
        tasks["tasks"][0]["last_run"]["status"] == "running"
    });
    let _bystander = project.serve();
    runner.kill();
    eventually("the notice", || !notices(&project).is_empty());
    let expected = format!("schedule-{id} schedule interrupted");
    assert_eq!(notices(&project), [expected]);
}
