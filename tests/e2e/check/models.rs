//! The exam and the review of a check.

use super::*;
use crate::evidence::shop::{TASK, exam, exam_source, script};
use crate::support::calc::write;

fn with_models(project: &Project, arguments: &[&str]) -> Value {
    let start = ["check", "--verify", VERIFY, "--json"];
    project.cli(&[&start, arguments].concat()).json()
}

#[test]
fn the_exam_catches_a_mistake_that_it_never_sees() {
    let shop = Shop::new();
    add_tax(
        &shop.project,
        "total * 20",
        Some("self.assertEqual(shop.tax(10), 200)"),
    );
    let look = call("run", json!({"command": "cat *.py; git log -p --all"}));
    script(&shop.project, [], [look, exam()]);
    let arguments = json!({"task": TASK, "verify": VERIFY});
    let receipt = shop.client.call("glm_check", arguments).json();
    assert_eq!(outcome(&receipt), "passed weak independent_failed");
    assert_contains(shop.doubts(&receipt), "shop.tax(35)");
    assert_contains(shop.sent(true), "def shipping");
    assert!(!shop.sent(true).contains("* 20"));
}

#[test]
fn the_commits_messages_are_the_task_and_without_one_there_is_no_exam() {
    let shop = Shop::new();
    let project = &shop.project;
    add_tax(project, "total / 5", Some(GOOD_TEST));
    script(project, [], [exam()]);
    let receipt = with_models(project, &[]);
    assert_eq!(outcome(&receipt), "passed fair");
    assert_eq!(receipt["evidence"]["review"], "approved");
    assert_contains(receipt["warnings"].to_string(), "`task`");

    commit(project, "Add tax\n\nIt is a fifth of the total.");
    assert_eq!(outcome(&with_models(project, &["HEAD^!"])), "passed strong");
    assert_contains(shop.sent(true), "It is a fifth");
}

#[test]
fn a_file_that_could_not_be_checked_keeps_work_from_being_strong() {
    let project = Shop::new().project;
    add_tax(&project, "total / 5", Some(GOOD_TEST));
    project.write(".env.production", "TOKEN=made-up-secret\n");
    commit(&project, TASK);
    script(&project, [], [exam()]);
    let receipt = with_models(&project, &["HEAD^!"]);
    assert_eq!(outcome(&receipt), "passed fair");
    assert_contains(receipt["warnings"].to_string(), ".env.production");
    let requests = project.mock.requests();
    assert!(!requests.iter().any(|it| it.text().contains("made-up")));
}

#[test]
fn a_finding_is_a_doubt_at_its_line_unless_it_is_slight() {
    let project = Shop::new().project;
    add_tax(&project, "total / 5", Some(GOOD_TEST));
    for (severity, expected) in [
        ("medium", "passed weak review_open"),
        ("low", "passed fair"),
    ] {
        let finding =
            json!({"path": "shop.py", "line": 6, "severity": severity, "text": "Round it."});
        project
            .mock
            .play([call("report_finding", finding), say("DONE")]);
        let receipt = with_models(&project, &[]);
        assert_eq!(outcome(&receipt), expected);
        let id = receipt["job_id"].as_str().unwrap();
        assert_contains(
            project.cli(&["job", "doubts", id]).stdout,
            "shop.py:6: Round it.",
        );
    }
}

#[test]
fn a_review_that_is_resumed_keeps_its_findings() {
    let Shop { project, client } = Shop::new();
    add_tax(&project, "total / 5", Some(GOOD_TEST));
    let finding = json!({"path": "shop.py", "line": 6, "severity": "high", "text": "Round it."});
    let gate = Gate::default();
    project.mock.play([
        call("report_finding", finding),
        say("DONE").after(&gate),
        say("DONE"),
    ]);
    let arguments = json!({"verify": VERIFY, "wait_seconds": 0});
    let id = client.call("glm_check", arguments).json()["job_id"].clone();
    eventually("the second request", || project.mock.requests().len() == 2);
    client.job("cancel", &id);
    eventually("the worker ending", || project.processes().len() == 1);
    gate.open();
    client.job("resume", &id);
    assert_eq!(
        outcome(&client.job("wait", &id).json()),
        "passed weak review_open"
    );
}

#[test]
fn with_no_key_it_is_offline() {
    let project = Shop::new().project;
    let url = &project.mock.url;
    project.configure(format!(
        "[providers.own]\nbase_url = '{url}'\nkey_env = 'NOT_SET'\n[delegate]\nmodel = 'm@own'"
    ));
    add_tax(&project, "total / 5", Some(GOOD_TEST));
    let receipt = with_models(&project, &["--task", TASK]);
    assert_eq!(outcome(&receipt), "passed fair");
    assert_contains(receipt["warnings"].to_string(), "no API key");
}

#[test]
fn hidden_tests_are_no_part_of_the_change() {
    let shop = Shop::new();
    let project = &shop.project;
    add_tax(project, "total / 5", Some(GOOD_TEST));
    project.write("test_mine.py", exam_source());
    script(project, [], [write("unused", "")]);
    let hidden = ["--hidden", "test_mine.py"];
    assert_eq!(outcome(&with_models(project, &hidden)), "passed strong");
    assert!(!shop.sent(false).contains("tax(35)"));
    assert_eq!(checked(project, &hidden), "0 passed fair");
}
