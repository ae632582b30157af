//! The hooks that check Claude Code's own work.

use super::*;

const SETTINGS: &str = ".claude/settings.json";

fn with_hooks() -> Project {
    let shop = Shop::new();
    shop.configure(&format!("verify = '{VERIFY}'"));
    for _ in 0..2 {
        shop.project
            .cli(&["install", "claude-code", "--check-hook"])
            .success();
    }
    shop.project
}

fn fire(project: &Project, name: &str, is_going_on: bool) -> Run {
    fire_with(project, name, json!({"stop_hook_active": is_going_on}))
}

fn fire_with(project: &Project, name: &str, fields: Value) -> Run {
    let settings = project.read(project.user.join(SETTINGS));
    let settings: Value = serde_json::from_str(&settings).unwrap();
    let groups = settings["hooks"][name].as_array().unwrap();
    assert_eq!(groups.len(), 1);
    let line = groups[0]["hooks"][0]["command"].as_str().unwrap();
    let event = merged(json!({"session_id": "a", "hook_event_name": name}), &fields);
    Run::of(project.program("sh").args(["-c", line]), &event.to_string())
}

fn prompt(project: &Project) {
    assert_eq!(
        fire(project, "UserPromptSubmit", false).success().text(),
        ""
    );
}

#[test]
fn claude_hears_of_a_doubt_once() {
    let project = with_hooks();
    prompt(&project);
    add_tax(&project, "total / 5", Some(IDLE_TEST));
    commit(&project, "Add tax");
    assert_contains(
        fire(&project, "Stop", false).exits(2).stderr,
        "--> shop.py:5",
    );
    add_tax(&project, "total / 4", Some(IDLE_TEST));
    assert_eq!(fire(&project, "Stop", true).success().text(), "");
    assert_eq!(fire(&project, "Stop", false).success().text(), "");

    project.write("test_tax.py", suite("self.fail()"));
    assert_contains(
        fire(&project, "Stop", false).exits(2).stderr,
        "fails with the change",
    );
    assert_eq!(project.mock.requests().len(), 0);
    assert_eq!(
        project
            .cli(&["inbox", "--json"])
            .success()
            .stdout
            .matches("task-")
            .count(),
        0
    );
    project.cli(&["uninstall", "claude-code"]).success();
    assert!(!project.user.join(SETTINGS).exists());
}

#[test]
fn the_users_own_work_is_not_claudes() {
    let project = with_hooks();
    add_tax(&project, "total / 5", Some(IDLE_TEST));
    prompt(&project);
    assert_eq!(fire(&project, "Stop", false).success().text(), "");
    assert!(!project.cli(&["job", "list"]).stdout.contains("task-"));
    project.write("README.md", "Sells tea.\n");
    assert_eq!(fire(&project, "Stop", false).success().text(), "");
}

#[test]
fn what_keeps_it_from_checking_is_told_to_the_user_once() {
    let project = Project::new();
    project
        .cli(&["install", "claude-code", "--check-hook"])
        .success();
    project.write("notes.txt", "one\n");
    assert_eq!(fire(&project, "Stop", false).success().text(), "");
    project.commit_all();
    project.write("notes.txt", "two\n");
    let reply = fire(&project, "Stop", false).success().json();
    assert_contains(reply["systemMessage"].as_str().unwrap(), "no test command");
    project.write("notes.txt", "three\n");
    assert_eq!(fire(&project, "Stop", false).success().text(), "");
}

#[test]
fn a_failure_is_told_again_when_other_work_brings_it_back() {
    let project = with_hooks();
    for price in ["6", "6", "7"] {
        prompt(&project);
        project.write("shop.py", SHIPPING.replace('5', price));
        fire(&project, "Stop", false).exits(2);
        project.write("shop.py", SHIPPING);
        fire(&project, "Stop", true).success();
    }
}

#[test]
fn pushed_commits_are_claudes_and_pulled_ones_are_not() {
    let project = with_hooks();
    project.git(&["branch", "start"]);
    prompt(&project);
    project.write("shop.py", "broken(");
    commit(&project, "Break it");
    project.git(&["update-ref", "refs/remotes/origin/topic", "HEAD"]);
    fire(&project, "Stop", false).exits(2);

    let author = "--author=Another <another@example.com>";
    project.git(&["commit", "--quiet", "--amend", "--no-edit", author]);
    project.git(&["update-ref", "refs/remotes/origin/topic", "HEAD"]);
    project.git(&["switch", "--quiet", "start"]);
    prompt(&project);
    project.git(&["merge", "--quiet", "origin/topic"]);
    assert_eq!(fire(&project, "Stop", false).success().text(), "");
}

#[test]
fn a_mend_that_breaks_the_tests_is_told_to_the_user() {
    let project = with_hooks();
    prompt(&project);
    add_tax(&project, "total / 5", Some(IDLE_TEST));
    fire(&project, "Stop", false).exits(2);
    add_tax(&project, "total / 4", Some(GOOD_TEST));
    let reply = fire(&project, "Stop", true).success().json();
    assert_contains(reply["systemMessage"].to_string(), "fails with the change");
}

#[test]
fn more_untested_code_is_news_and_a_document_is_not() {
    let project = with_hooks();
    for (path, status) in [("a.py", 2), ("b.py", 2), ("README.md", 0)] {
        prompt(&project);
        project.write(path, SHIPPING);
        fire(&project, "Stop", false).exits(status);
    }
}

#[test]
fn a_suite_that_fails_already_is_told_to_the_user() {
    let project = with_hooks();
    project.write("test_old.py", suite("self.fail()"));
    commit(&project, "Fail");
    prompt(&project);
    add_tax(&project, "total / 5", None);
    let reply = fire(&project, "Stop", false).success().json();
    assert_contains(reply["systemMessage"].to_string(), "failing already");
}

#[test]
fn work_in_a_worktree_is_checked_there() {
    let project = with_hooks();
    let tree = project.user.join("other");
    prompt(&project);
    let folder = tree.to_str().unwrap();
    project.git(&["worktree", "add", "--quiet", folder]);
    project.write(tree.join("shop.py"), "broken(");
    project.git(&[
        "-C",
        folder,
        "commit",
        "--quiet",
        "--all",
        "--message",
        "Break it",
    ]);
    let run = fire_with(&project, "Stop", json!({"cwd": tree}));
    assert_contains(run.exits(2).stderr, "--> shop.py:1");
}

#[test]
fn a_failure_that_goes_on_is_told_once() {
    let project = with_hooks();
    project.write("shop.py", SHIPPING.replace('5', "6"));
    for (path, status) in [("README.md", 0), ("a.py", 2), ("b.py", 0)] {
        prompt(&project);
        project.write(path, SHIPPING);
        fire(&project, "Stop", false).exits(status);
    }
}
