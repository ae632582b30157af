//! Schedules that run. The days on which clocks change are tested beside `Timing`.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use crate::support::*;

const APPEND: &str = r#"python3 -c "open('ran', 'a').write('x')""#;
const DAY: i64 = 86_400_000;

fn add(server: &Client, mut fields: Value) -> Value {
    fields["action"] = json!("add");
    fields["name"] = json!("n");
    server.data("schedule_task", fields)["id"].take()
}

fn act(server: &Client, action: &str, id: &Value) -> Value {
    server.data("schedule_task", json!({"action": action, "task_id": id}))
}

/// The runs, newest first, once one of them has `status`.
fn runs_once(server: &Client, id: &Value, status: &str) -> Value {
    eventually(status, || {
        column(&act(server, "runs", id)["runs"], "status").contains(&json!(status))
    });
    act(server, "runs", id)["runs"].take()
}

/// A daily pattern in UTC whose next time is half a day away.
fn daily(command: &str) -> Value {
    let cron = (Timestamp::now() + SignedDuration::from_hours(12))
        .strftime("%M %H * * *")
        .to_string();
    json!({"cron": cron, "timezone": "UTC", "command": command})
}

/// Stands in for the clock by making every schedule due that many days earlier. No server notices
/// yet.
fn let_days_pass(project: &Project, days: i64) {
    project
        .store()
        .execute("UPDATE schedules SET next_run = next_run - ?", [days * DAY])
        .unwrap();
}

#[test]
fn what_could_never_run_is_refused() {
    let project = workspace_project();
    let server = project.serve();
    for (field, value, code) in [
        ("cron", json!("every day"), "INVALID_PARAMS"),
        ("cron", json!("61 * * * *"), "INVALID_PARAMS"),
        ("cron", json!("0 0 30 2 *"), "INVALID_PARAMS"),
        ("cron", Value::Null, "INVALID_PARAMS"),
        ("at", json!("2100-01-01T00:00"), "INVALID_PARAMS"),
        ("timezone", json!("Mars/Olympus"), "INVALID_PARAMS"),
        ("name", Value::Null, "INVALID_PARAMS"),
        ("action", json!("start"), "INVALID_PARAMS"),
        ("command", json!("sudo true"), "SANDBOX_VIOLATION"),
        ("command", json!("make test && echo done"), "INVALID_PARAMS"),
        (
            "command",
            json!(r#"{"tool": "glm_dispatch", "arguments": {"task": "x", "team": "none"}}"#),
            "INVALID_PARAMS",
        ),
        ("command", json!("{broken"), "INVALID_PARAMS"),
        (
            "command",
            json!(r#"{"tool": "glm_none"}"#),
            "INVALID_PARAMS",
        ),
        (
            "command",
            json!(r#"{"tool": "glm_dispatch"}"#),
            "INVALID_PARAMS",
        ),
        (
            "command",
            json!(r#"{"tool": "glm_schedule_task", "arguments": {"action": "list"}}"#),
            "INVALID_PARAMS",
        ),
    ] {
        let mut fields =
            json!({"action": "add", "name": "n", "cron": "0 9 * * *", "command": "ls"});
        fields[field] = value;
        server.refusal("schedule_task", fields, code);
    }
    server.refusal(
        "schedule_task",
        json!({"action": "add", "name": "n", "at": "2001-01-01", "command": "ls"}),
        "INVALID_PARAMS",
    );
    server.refusal(
        "schedule_task",
        json!({"action": "remove", "task_id": "none"}),
        "FILE_NOT_FOUND",
    );
    assert_eq!(
        server.data("schedule_task", json!({"action": "list"})),
        json!({"tasks": []})
    );
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn two_servers_make_exactly_one_run() {
    let project = workspace_project();
    let servers = [project.serve(), project.serve()];
    for server in &servers {
        server.data("memory_list", json!({}));
    }
    let id = with_enough_time("adding the schedule", |seconds| {
        let at = Timestamp::now() + Duration::from_secs(u64::from(seconds) + 1);
        let fields = json!({"action": "add", "name": "n", "at": at, "command": APPEND});
        let mut added = servers[0].envelope("schedule_task", fields);
        if added["code"] == "INVALID_PARAMS" && at <= Timestamp::now() {
            return None;
        }
        assert_eq!(added["code"], "SUCCESS", "{added}");
        Some(added["data"]["id"].take())
    });
    assert_eq!(column(&runs_once(&servers[1], &id, "done"), "missed"), [0]);
    assert_eq!(project.read("ran"), "x");
    let task = &servers[1].data("schedule_task", json!({"action": "list"}))["tasks"][0];
    assert_eq!(task["active"], false);
    assert_eq!(task["last_run"]["status"], "done");
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn missed_days_are_recorded_and_caught_up_by_one_run() {
    let project = workspace_project();
    let server = project.serve();
    let id = add(&server, daily(APPEND));
    server.kill();
    let_days_pass(&project, 3);
    let servers = [project.serve(), project.serve()];
    assert_eq!(column(&runs_once(&servers[0], &id, "done"), "missed"), [2]);
    assert_eq!(project.read("ran"), "x");
}

#[test]
fn the_scheduler_command_runs_a_dispatch_for_whoever_scheduled_it() {
    let mut project = workspace_project();
    project.configure("[teams.echo]\ntype = 'direct'\ncommand = ['echo', 'report']");
    let dispatch =
        json!({"tool": "glm_dispatch", "arguments": {"task": "Nightly", "team": "echo"}});
    let server = project.set("GLM_CREW_AGENT", "night").serve();
    add(&server, daily(&dispatch.to_string()));
    server.kill();
    let_days_pass(&project, 1);
    let mut scheduler = project
        .unset("GLM_CREW_AGENT")
        .command(&["scheduler"])
        .spawn()
        .unwrap();
    let events =
        |project: &Project| project.cli(&["call", "glm_inbox"]).success().json()["events"].take();
    project.set("GLM_CREW_AGENT", "night");
    eventually("the completion", || {
        column(&events(&project), "status") == ["done"]
    });
    assert_eq!(events(project.unset("GLM_CREW_AGENT")), json!([]));
    scheduler.kill().unwrap();
    scheduler.wait().unwrap();
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn runs_never_overlap_and_a_killed_one_is_not_left_running() {
    let project = workspace_project();
    let server = project.serve();
    let id = add(
        &server,
        json!({"cron": "* * * * * *", "command": "tail -f /dev/null"}),
    );
    runs_once(&server, &id, "skipped");
    assert_eq!(act(&server, "pause", &id)["active"], false);
    server.kill();
    let statuses = column(&runs_once(&project.serve(), &id, "interrupted"), "status");
    assert!(
        statuses
            .iter()
            .rev()
            .skip(1)
            .all(|status| status == "skipped"),
        "{statuses:?}"
    );
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn an_imported_schedule_runs_once_resumed_and_its_failure_is_recorded() {
    let project = workspace_project();
    let task = |id, cron| {
        json!({
            "id": id,
            "name": "n",
            "cron": cron,
            "command": "ls none",
            "active": true,
        })
    };
    project.write(
        "data/schedule.json",
        json!([task("good", "* * * * * *"), task("bad", "often")]).to_string(),
    );
    let server = project.serve();
    let id = json!("good");
    server.refusal(
        "schedule_task",
        json!({"action": "resume", "task_id": "bad"}),
        "INVALID_PARAMS",
    );
    assert_eq!(act(&server, "runs", &id)["runs"], json!([]));
    act(&server, "resume", &id);
    assert_contains(
        runs_once(&server, &id, "failed").to_string(),
        "No such file",
    );
    assert_eq!(act(&server, "remove", &id), Value::Null);
    assert_eq!(
        column(
            &server.data("schedule_task", json!({"action": "list"}))["tasks"],
            "id"
        ),
        ["bad"]
    );
}

#[test]
fn a_pending_schedule_does_not_keep_the_server_alive() {
    let project = workspace_project();
    let mut server = project.serve_raw().initialized();
    let arguments = json!({"action": "add", "name": "n", "at": "2100-01-01", "command": "ls"});
    let response = server.request(
        "tools/call",
        json!({"name": "glm_schedule_task", "arguments": arguments}),
    );
    assert_contains(response.to_string(), "SUCCESS");
    assert_eq!(server.close(), Some(0));
}

#[test]
fn a_scheduled_delegation_reports_to_the_inbox_and_no_teams_server_takes_it() {
    let mut project = workspace_project();
    project.set("GLM_CREW_DEPTH", "1");
    let command = json!({"tool": "glm_delegate", "arguments": {"task": "Nightly"}}).to_string();
    let id = add(&project.serve(), daily(&command));
    let_days_pass(&project, 1);
    let inside_a_team = project.serve();
    inside_a_team.data("memory_list", json!({}));
    // Nothing signals a run that does not start. A slow machine cannot make this pause fail.
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(act(&inside_a_team, "runs", &id)["runs"], json!([]));
    let events = project
        .unset("GLM_CREW_DEPTH")
        .unset("GLM_CREW_TOOLSETS")
        .serve()
        .call("glm_inbox", json!({"wait_seconds": WAIT_SECONDS}))
        .json();
    assert_eq!(events["events"][0]["status"], "done");
}
