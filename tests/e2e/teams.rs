//! `glm_dispatch`: both types of team, their records, and completions that always arrive.

use std::collections::BTreeSet;

use crate::support::calc::{changed, write};
use crate::support::*;

const RECORDS: &str = ".glm-crew/memory";

/// A team `dev1`, and a notify command that appends its one argument to `../notices`.
fn with_direct_team(team: &str, notify: &str) -> Project {
    let project = Project::new();
    let command = json!(["sh", "-c", r#"echo "$0" >> ../notices"#, "{message}"]);
    project.configure(format!(
        "[teams.dev1]\ntype = 'direct'\n{team}\n[notify]\ncommand = {command}\nmessage = '{{task_id}} {{status}}'\n{notify}"
    ));
    project
}

fn notices(project: &Project) -> Vec<String> {
    std::fs::read_to_string(project.root.join("../notices"))
        .unwrap_or_default()
        .lines()
        .map(String::from)
        .collect()
}

fn dispatch(client: &Client, task: &str) -> Value {
    client
        .call("glm_dispatch", json!({"team": "dev1", "task": task}))
        .json()["job_id"]
        .clone()
}

fn events(client: &Client, arguments: Value) -> Vec<Value> {
    client.call("glm_inbox", arguments).json()["events"]
        .as_array()
        .unwrap()
        .clone()
}

fn record(project: &Project, folder: &str, id: &Value, extension: &str) -> String {
    project.read(format!(
        "{RECORDS}/{folder}/{}.{extension}",
        id.as_str().unwrap()
    ))
}

#[test]
fn a_glm_team_leaves_one_verified_diff_and_its_records() {
    let project = Project::new();
    project.commit_all();
    project.configure(
        "[teams.pair]\nmembers = ['backend', 'tester']\ndone_dir = '../done'\n[roles.tester]\nmodel = 'glm-5.3'",
    );
    project.mock.script(
        |request| match (request.offers_tools(), request.tool_results().len()) {
            (false, _) => say("APPROVED"),
            (true, 0) => write(&format!("{}.txt", request.model()), "made\n"),
            (true, _) => say(format!("Wrote for {}.", request.model())),
        },
    );
    let client = project.serve();
    let arguments = json!({"team": "pair", "task": "파일을 만들어라", "verify": "cat glm-5.txt glm-5.3.txt", "level": "security"});
    let id = &client.call("glm_dispatch", arguments).json()["job_id"];
    let [event] = &events(&client, json!({"wait_seconds": 100}))[..] else {
        panic!("expected one event")
    };
    assert_eq!(
        (&event["job_id"], &event["verdict"]),
        (id, &json!("passed"))
    );

    let done: Value = serde_json::from_str(&project.read("../done/task-1.done")).unwrap();
    assert_eq!(
        [&done["team"], &done["status"], &done["report_path"]],
        [&json!("pair"), &json!("done"), &event["report_path"]]
    );
    assert_contains(record(&project, "tasks", id, "md"), "파일을 만들어라");
    for part in [
        "Verdict: passed",
        "backend",
        "Wrote for glm-5.3.",
        "Security",
        "glm-5.txt +1 -0",
    ] {
        assert_contains(record(&project, "reports", id, "md"), part);
    }
    let daily = project.root.join(RECORDS).join("daily").read_dir().unwrap();
    assert_eq!(
        daily
            .map(|day| project.read(day.unwrap().path()).lines().count())
            .sum::<usize>(),
        2
    );
    let to_tester = project
        .mock
        .requests()
        .into_iter()
        .find(|request| request.model() == "glm-5.3")
        .unwrap();
    assert_contains(to_tester.text(), "Wrote for glm-5.");
    assert_eq!(
        changed(&client.job("status", id).json()),
        ["glm-5.3.txt", "glm-5.txt"]
    );
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn unknown_names_list_the_valid_ones() {
    let project = Project::new();
    project.configure("[teams.odd]\nmembers = ['nobody']");
    let client = project.serve();
    for (arguments, code, valid) in [
        (
            json!({"task": "x", "team": "crow"}),
            "INVALID_ARGUMENT",
            "crew, odd",
        ),
        (
            json!({"task": "x", "model": "glm-5"}),
            "INVALID_ARGUMENT",
            "team, task, level",
        ),
        (
            json!({"task": "x", "level": "urgent"}),
            "INVALID_ARGUMENT",
            "normal, critical, security",
        ),
        (
            json!({"task": "x", "team": "odd"}),
            "ROLE_NOT_FOUND",
            "backend, frontend",
        ),
    ] {
        assert_contains(client.call("glm_dispatch", arguments).fails(code), valid);
    }
}

#[test]
fn a_completion_is_pushed_every_way_and_kept_for_its_addressee() {
    let mut project = with_direct_team(
        "command = ['sh', '-c', 'until [ -e go ]; do sleep 0.05; done; cat']",
        "",
    );
    let client = project.serve();
    let id = &dispatch(&client, "Do it");
    project.write("go", "");
    eventually("the notice", || notices(&project) == ["task-1 done"]);
    eventually("the MCP notification", || {
        client.notifications("notifications/message").len() == 1
    });
    assert_contains(
        client
            .call("glm_generate", json!({"prompt": "x"}))
            .items
            .last()
            .unwrap(),
        "task-1 done (unverified)",
    );
    assert_lacks(client.call("glm_roles", json!({})).text(), "task-1");
    assert_contains(
        project.cli(&["inbox", "--wait"]).success().stdout,
        "reports/task-1.md",
    );

    let other = project.set("GLM_CREW_AGENT", "other").serve();
    assert_eq!(events(&other, json!({})).len(), 0);
    assert_contains(
        other
            .call("glm_inbox", json!({"ack": [id]}))
            .fails("INVALID_ARGUMENT"),
        "`lead`",
    );
    assert_eq!(events(&client, json!({})).len(), 1);
    assert_eq!(events(&client, json!({"ack": [id]})).len(), 0);
}

#[test]
fn a_task_stays_text_whatever_it_holds() {
    let project = with_direct_team(
        r#"command = ['sh', '-c', 'printf %s "$0"; env', '{prompt}']"#,
        "",
    );
    let client = project.serve();
    let odd = "\"따옴표\" $(touch made) `touch made` {status} {env:ZAI_API_KEY}";
    for task in [odd.to_owned(), odd.repeat(20_000)] {
        let id = &dispatch(&client, &task);
        assert_eq!(client.job("wait", id).json()["status"], "done");
        assert!(record(&project, "tasks", id, "md").contains(&task));
        let report = record(&project, "reports", id, "md");
        for part in [
            "glm_backend, model glm-5",
            "tasks/task-",
            "GLM_CREW_AGENT=dev1\n",
        ] {
            assert_contains(&report, part);
        }
        assert_lacks(report, "ZAI_API_KEY=");
    }
    assert_contains(
        project.read(format!("{RECORDS}/reports/task-1.md")),
        format!("\n{odd}\n"),
    );
    assert!(!project.exists("made"));
}

#[test]
fn a_direct_team_gets_a_verdict_only_from_the_hosts_own_run() {
    let project = with_direct_team("command = ['touch', 'made.txt']", "");
    for (verify, verdict) in [
        ("test -f made.txt", "passed"),
        ("test -f other.txt", "failed"),
        ("", "unverified"),
    ] {
        let done = project.cli(&[
            "dispatch",
            "dev1",
            "Make it",
            "--verify",
            verify,
            "--wait-seconds",
            "100",
            "--json",
        ]);
        assert_eq!(done.json()["verdict"], verdict);
        assert_eq!(
            done.stdout.contains("perhaps its tests too"),
            verdict == "passed"
        );
    }
}

#[test]
fn failures_and_silence_are_completions_too() {
    for (team, error) in [
        (
            "command = ['sh', '-c', 'echo {env:BOT_KEY} broke >&2; exit 3']",
            "exited with 3: [redacted] broke",
        ),
        ("command = ['no-such-agent']", "did not start"),
        ("command = ['sleep', '100']\ntimeout = 0.2", "TIMEOUT"),
        (
            "command = ['true']\ncompletion = 'external'\ntimeout = 1",
            "did not report",
        ),
    ] {
        let mut project = with_direct_team(team, "");
        let client = project.set("BOT_KEY", "made-up-bot-key").serve();
        let id = &dispatch(&client, "Do it");
        eventually("the notice", || notices(&project) == ["task-1 failed"]);
        assert_contains(record(&project, "reports", id, "md"), error);
    }
}

#[test]
fn an_external_team_ends_its_job_and_reminders_stop_at_five() {
    let project = with_direct_team(
        "command = ['sh', '-c', 'echo x >> ../handed']\ncompletion = 'external'",
        "remind_after = 0.1",
    );
    let client = project.serve();
    let id = &dispatch(&client, "Do it");
    eventually("the handing over", || {
        client.job("status", id).text().contains("job finish")
    });
    project.kill_all();

    project.write("r.md", "\u{feff}All built.");
    project
        .cli(&["job", "finish", "task-1", "--report", "r.md"])
        .success();
    eventually("the reminders", || notices(&project).len() == 6);
    eventually("the worker leaving", || project.processes().is_empty());
    assert_eq!(
        (notices(&project).len(), project.read("../handed")),
        (6, "x\n".into())
    );
    assert_contains(record(&project, "reports", id, "md"), "\nAll built.");
    assert_contains(
        project
            .cli(&["job", "finish", "task-1", "--report", "r.md"])
            .exits(1)
            .stderr,
        "ended already",
    );
}

#[test]
fn a_report_that_comes_after_the_time_out_is_still_taken() {
    let project = with_direct_team(
        "command = ['sh', '-c', 'echo x >> ../handed']\ncompletion = 'external'\ntimeout = 2",
        "",
    );
    let client = project.serve();
    let id = &dispatch(&client, "Do it");
    assert_eq!(client.job("wait", id).json()["status"], "failed");
    project.configure("");
    Run::of(
        &mut project.command(&["job", "finish", "task-1", "--report", "-"]),
        "Late, but built.",
    )
    .success();
    eventually("the worker leaving", || project.processes().len() == 1);
    // This acknowledges the failure, which is all that the lead has seen.
    let [again] = &events(&client, json!({"ack": [id], "wait_seconds": 100}))[..] else {
        panic!("expected one event")
    };
    assert_eq!(
        (
            &again["status"],
            events(&client, json!({"ack": [id]})).len()
        ),
        (&json!("done"), 0)
    );
    assert_eq!(client.job("wait", id).json()["summary"], "Late, but built.");
    assert_eq!(project.read("../handed"), "x\n");
}

#[test]
fn a_notice_is_retried_and_a_hanging_one_delays_nothing() {
    let project = Project::new();
    let script = r#"[ $0 = task-1 ] && sleep 1000; [ -e ../failed ] && echo $0 >> ../notices || { touch ../failed; exit 1; }"#;
    let notify = json!(["sh", "-c", script, "{task_id}"]);
    project.configure(format!("[jobs]\nworkers = 1\n[teams.dev1]\ntype = 'direct'\ncommand = ['true']\n[notify]\ncommand = {notify}\ntimeout = 1000"));
    let client = project.serve();
    client.job("wait", &dispatch(&client, "First"));
    let second = &dispatch(&client, "Second");
    eventually("the second try", || notices(&project) == ["task-2"]);
    assert_eq!(events(&client, json!({})).len(), 2);
    assert_contains(
        client.job("status", second).json()["warnings"].to_string(),
        "notify command exited with 1",
    );

    // The notice that hung is sent after a crash, by whichever server comes next.
    project.kill_all();
    project.configure(format!(
        "[notify]\ncommand = {}",
        json!(["sh", "-c", "echo $0 >> ../notices", "{task_id}"])
    ));
    let _next = project.serve();
    eventually("the first notice", || {
        notices(&project).contains(&"task-1".into())
    });
}

#[test]
fn dispatch_has_a_bounded_depth_and_only_the_top_is_notified() {
    let command = json!([BINARY, "dispatch", "dev1", "Again", "--wait-seconds", "100"]);
    let project = with_direct_team(&format!("command = {command}"), "[jobs]\nworkers = 1");
    let client = project.serve();
    let receipt = client.job("wait", &dispatch(&client, "Again")).json();
    assert_eq!(receipt["status"], "failed");
    assert_contains(
        project.read(format!("{RECORDS}/reports/task-3.md")),
        "3 teams deep",
    );
    eventually("the workers leaving", || project.processes().len() == 1);
    assert_eq!(
        (notices(&project), events(&client, json!({})).len()),
        (vec!["task-1 failed".into()], 1)
    );
}

#[test]
fn a_cloned_projects_symlink_cannot_lead_the_records_out() {
    let project = with_direct_team("command = ['true']", "");
    std::os::unix::fs::symlink(&project.user, project.root.join(".glm-crew")).unwrap();
    assert_contains(
        project.cli(&["dispatch", "dev1", "Do it"]).exits(1).stderr,
        "cannot write",
    );
    assert!(!project.user.join("memory").exists());
}

#[test]
fn a_hundred_jobs_from_four_servers_all_arrive() {
    let project = with_direct_team(
        "command = ['sh', '-c', 'until [ -e go ]; do sleep 0.5; done']",
        "[jobs]\nworkers = 100",
    );
    let servers = [(); 4].map(|()| project.serve());
    let calls: Vec<_> = (0..100)
        .map(|n| {
            servers[n % 4].start(
                "glm_dispatch",
                json!({"team": "dev1", "task": format!("No. {n}")}),
            )
        })
        .collect();
    let ids: BTreeSet<String> = calls
        .into_iter()
        .map(|call| call.finish().json()["job_id"].as_str().unwrap().into())
        .collect();
    project.write("go", "");
    eventually("a hundred notices", || {
        notices(&project).into_iter().collect::<BTreeSet<_>>().len() == 100
    });
    let arrived = events(&servers[0], json!({}));
    assert_eq!((ids.len(), arrived.len()), (100, 100));
    for event in arrived {
        assert!(ids.contains(event["job_id"].as_str().unwrap()));
        assert_contains(
            record(&project, "events", &event["job_id"], "done"),
            r#""status": "done""#,
        );
        assert_contains(record(&project, "reports", &event["job_id"], "md"), "No. ");
    }
}

#[test]
fn records_go_where_the_settings_said_at_dispatch_even_if_those_break_meanwhile() {
    let project = Project::new();
    let command = json!([
        "sh",
        "-c",
        "touch begun; until [ -e go ]; do sleep 0.05; done; exit 3"
    ]);
    project.configure(format!(
        "[teams.dev1]\ntype = 'direct'\ncommand = {command}\n[projects.{:?}]\nrecords_dir = 'memory'",
        project.root
    ));
    let waiting = project.serve();
    let call = waiting.start(
        "glm_dispatch",
        json!({"team": "dev1", "task": "Do it", "wait_seconds": 100}),
    );
    eventually("the command running", || project.exists("begun"));
    project.configure("typo = 1");
    project.write("go", "");
    let receipt = call.finish().json();
    assert_contains(receipt["error"].to_string(), "TEAM_FAILED");
    assert_eq!(
        receipt["report_path"],
        json!(project.root.join("memory/reports/task-1.md"))
    );
    assert!(project.exists("memory/events/task-1.done"));
}

#[test]
fn notify_on_adds_other_kinds_of_job() {
    let project = with_direct_team("command = ['true']", "on = ['delegate']");
    project
        .cli(&["delegate", "Look around", "--wait-seconds", "0"])
        .success();
    eventually("the notice", || notices(&project) == ["task-1 done"]);
}

#[test]
fn an_external_team_can_report_failure() {
    let project = with_direct_team("command = ['sh', '~/team.sh']\ncompletion = 'external'", "");
    project.write(project.user.join("team.sh"), "touch handed");
    let id = &dispatch(&project.serve(), "Do it");
    eventually("the handing over", || project.exists("handed"));
    Run::of(
        &mut project.command(&["job", "finish", "task-1", "--failed", "--report", "-"]),
        "No access.",
    )
    .success();
    eventually("the notice", || notices(&project) == ["task-1 failed"]);
    assert_contains(record(&project, "reports", id, "md"), "No access.");
}
