//! `glm-crew doctor`.

use crate::support::*;

/// The failed checks, one a line.
fn failures(project: &Project, flags: &[&str]) -> String {
    let run = project.cli(&[&["doctor", "--json"], flags].concat());
    assert_lacks(run.text(), KEY);
    let report = run.json();
    let mut lines = String::new();
    for check in report["checks"].as_array().unwrap() {
        if check["state"] == "fail" {
            lines += check["detail"].as_str().unwrap();
            lines.push('\n');
        }
    }
    run.exits(if lines.is_empty() { 0 } else { 1 });
    lines
}

#[test]
fn a_sound_set_up_passes_and_only_online_makes_requests() {
    let project = Project::new();
    project.cli(&["install", "codex"]).success();
    let shown = project.cli(&["doctor"]).success().stdout;
    for check in [
        "key", "endpoint", "model", "sandbox", "roles", "store", "git", "clients",
    ] {
        assert_contains(&shown, format!("ok    {check}"));
    }
    assert_eq!(project.mock.count(), 0);
    assert_eq!(failures(&project, &["--online"]), "");
    assert_eq!(
        project
            .mock
            .requests()
            .iter()
            .map(Request::model)
            .collect::<Vec<_>>(),
        ["glm-4.7-flash", "glm-5", "glm-5.3", "glm-5.3-flash"]
    );
}

#[test]
fn every_fault_is_named_with_its_fix_in_one_run() {
    let mut project = Project::new();
    let url = format!("{}/v1", project.mock.url);
    project.set("GLM_BASE_URL", url);
    project.configure("[teams.web]\nmembers = ['frontent']\n[notify]\ncommand = ['/gone/bot']");
    project.write(project.home.join("roles/broken.wasm"), "");
    project.write(
        project.home.join("store/crew.db"),
        "not a database, but long enough to have a header",
    );
    project.write(project.user.join(".gemini/settings.json"), "{\n\"a\": }");
    let entry =
        json!({"command": "/gone/glm-crew", "timeout": 60_000, "env": {"GLM_CREW_WAIT": "600"}});
    project.write(
        ".mcp.json",
        json!({"mcpServers": {"glm-crew": entry}}).to_string(),
    );
    let failed = failures(&project, &[]);
    for part in [
        "must end in /paas/v4",
        "Did you mean `frontend`",
        "/gone/bot, which is not there",
        "broken.wasm",
        "move its folder aside",
        "settings.json, line 2",
        "not there. Run `glm-crew install claude-code --project`",
        "before GLM_CREW_WAIT",
    ] {
        assert_contains(&failed, part);
    }
    project.configure("[delegate]\nmodel = 'glm-5,'");
    assert_contains(failures(&project, &[]), "rung 2 of `glm-5,` is empty");
    project.configure("[roles.bakend]");
    assert_contains(
        project.cli(&["doctor"]).stdout,
        "[roles.bakend] names no role",
    );
    project.configure("[teams.web]\ntimeout = 60");
    assert_contains(failures(&project, &[]), "job_seconds");
    project.configure("retrys = 1");
    assert_contains(failures(&project, &[]), "Did you mean `retries`");
}

#[test]
fn a_key_for_another_endpoint_is_recognised() {
    let mut project = Project::new();
    for (path, reply, endpoint) in [
        ("api/paas/v4", fail(429, "1113"), "coding-plan"),
        ("api/paas/v4", fail_saying(401, "1000", KEY), "mainland"),
        ("api/coding/paas/v4", fail(429, "1309"), "international"),
    ] {
        let url = format!("{}/{path}", project.mock.origin);
        project.set("GLM_BASE_URL", url);
        project.mock.play([reply]);
        assert_contains(
            failures(&project, &["--online"]),
            format!("--endpoint {endpoint}"),
        );
    }
}

#[test]
fn a_test_notice_is_sent_only_on_request() {
    let project = Project::new();
    assert_contains(failures(&project, &["--notify"]), "Set `command`");
    project.configure("[notify]\ncommand = ['touch', '{task_id}-{status}']");
    assert_eq!(failures(&project, &[]), "");
    assert!(!project.exists("test-done"));
    assert_eq!(failures(&project, &["--notify"]), "");
    assert!(project.exists("test-done"));
    project.configure("[notify]\ncommand = ['false']");
    assert_contains(failures(&project, &["--notify"]), "exited with 1");
}
