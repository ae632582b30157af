//! Completions always arrive.

use std::collections::BTreeSet;

use super::fixture::*;
use crate::support::*;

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
    let outcome = client.call("glm_generate", json!({"prompt": "x"}));
    assert_contains(outcome.items.last().unwrap(), "task-1 done (unverified)");
    assert_lacks(client.call("glm_roles", json!({})).text(), "task-1");
    assert_contains(
        project.cli(&["inbox", "--wait"]).success().stdout,
        "reports/task-1.md",
    );

    let other = project.set("GLM_CREW_AGENT", "other").serve();
    assert_eq!(events(&other, json!({})).len(), 0);
    let outcome = other.call("glm_inbox", json!({"ack": [id]}));
    assert_contains(outcome.fails("INVALID_ARGUMENT"), "`lead`");
    assert_eq!(events(&client, json!({})).len(), 1);
    assert_eq!(events(&client, json!({"ack": [id]})).len(), 0);
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn failures_are_completions_too() {
    for (team, error) in [
        (
            "command = ['sh', '-c', 'echo {env:BOT_KEY} broke >&2; exit 3']",
            "exited with 3: [redacted] broke",
        ),
        ("command = ['no-such-agent']", "did not start"),
        ("command = ['sleep', '100']\ntimeout = 0.2", "TIMEOUT"),
    ] {
        let mut project = with_direct_team(team, "");
        let client = project.set("BOT_KEY", "made-up-bot-key").serve();
        let id = &dispatch(&client, "Do it");
        eventually("the notice", || notices(&project) == ["task-1 failed"]);
        assert_contains(record(&project, "reports", id, "md"), error);
    }
}

#[test]
fn a_notice_is_retried_and_a_hanging_one_delays_nothing() {
    let project = Project::new();
    let script = "[ $0 = task-1 ] && sleep 1000; \
                  [ -e ../failed ] && echo $0 >> ../notices || { touch ../failed; exit 1; }";
    let notify = json!(["sh", "-c", script, "{task_id}"]);
    project.configure(format!(
        "[jobs]\nworkers = 1\n[teams.dev1]\ntype = 'direct'\n\
        command = ['true']\n[notify]\ncommand = {notify}\ntimeout = 1000"
    ));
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
#[ignore = "slow: scripts/test runs it"]
fn a_hundred_jobs_from_four_servers_all_arrive() {
    let project = with_direct_team(
        "command = ['sh', '-c', 'until [ -e go ]; do sleep 0.5; done']",
        "[jobs]\nworkers = 100",
    );
    let servers: Vec<Client> = (0..4).map(|_| project.serve()).collect();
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
    assert_eq!(ids.len(), 100);
    assert_eq!(arrived.len(), 100);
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
fn notify_on_adds_other_kinds_of_job() {
    let project = with_direct_team("command = ['true']", "on = ['delegate']");
    project
        .cli(&["delegate", "Look around", "--wait-seconds", "0"])
        .success();
    eventually("the notice", || notices(&project) == ["task-1 done"]);
}
