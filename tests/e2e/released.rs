//! Roles and stores of released versions keep working. `tests/released/README.md` says what they hold.

use std::fs;

use crate::support::calc::{changed, write};
use crate::support::*;

fn with_old_roles() -> Project {
    let mut project = Project::new();
    for name in ["old-worker.wasm", "old-lead.wasm"] {
        let role = fs::read(repository().join("tests/released/wit-1.0.0").join(name)).unwrap();
        project.write(project.home.join("roles").join(name), role);
    }
    project.configure(
        "[jobs]\nkeep_days = 100_000\n[teams.old]\nlead = 'old-lead'\nmembers = ['old-worker']",
    );
    project.set("GLM_CREW_TOOLSETS", "all");
    project
}

/// The store, moved to this test's project and mock.
fn with_old_store() -> Project {
    let project = with_old_roles();
    project.write(
        project.home.join("store/crew.db"),
        fs::read(repository().join("tests/released/store-1/crew.db")).unwrap(),
    );
    project.write("applied.txt", "applied\n");
    let store = project.store();
    for table in ["jobs", "usage", "notes", "actions", "imports", "schedules"] {
        store
            .execute(
                &format!("UPDATE {table} SET project = ?"),
                [project.root.to_str()],
            )
            .unwrap();
    }
    store
        .execute(
            "UPDATE specs SET spec = json_replace(spec, '$.work.endpoint', ?)",
            [&project.mock.url],
        )
        .unwrap();
    project
}

#[test]
fn roles_built_for_wit_1_0_0_answer_edit_and_lead() {
    let project = with_old_roles();
    let client = project.serve();
    assert_eq!(
        client.call("glm_old_worker", json!({"task": "x"})).answer(),
        "ok"
    );
    project.mock.script(
        |request| match (request.offers_tools(), request.tool_results().len()) {
            (true, 0) => write("made.txt", "made\n"),
            _ => say("APPROVED"),
        },
    );
    let arguments =
        json!({"team": "old", "task": "x", "verify": "test -f made.txt", "wait_seconds": 100});
    let receipt = client.call("glm_dispatch", arguments).json();
    assert_eq!(
        (&receipt["verdict"], changed(&receipt)),
        (&json!("passed"), vec!["made.txt"])
    );
}

#[test]
fn a_store_of_format_1_opens_whole() {
    let project = with_old_store();
    let client = project.serve();
    let jobs = client.call("glm_job", json!({"action": "list"})).json();
    assert_eq!(
        column(&jobs["jobs"], "status"),
        ["failed", "done", "done", "done", "done"]
    );
    assert_eq!(
        client.job("result", &json!("task-1")).answer(),
        "안녕하세요"
    );
    assert_contains(
        project.cli(&["job", "show", "task-4"]).success().stdout,
        "Wrote team.txt.",
    );
    assert_eq!(
        column(
            &client.call("glm_inbox", json!({})).json()["events"],
            "job_id"
        ),
        ["task-4"]
    );
    assert_contains(
        project.cli(&["usage", "--days", "100000"]).success().stdout,
        "old-worker",
    );
    assert_eq!(client.data("action_log", json!({}))["total"], 2);
    assert_eq!(
        client.data("memory_get", json!({"key": "stack"}))["value"],
        "FastAPI"
    );
    assert_eq!(
        column(
            &client.data("schedule_task", json!({"action": "list"}))["tasks"],
            "name"
        ),
        ["new century"]
    );

    project.cli(&["job", "apply", "task-2"]).success();
    project.cli(&["job", "undo", "task-3"]).success();
    assert_eq!(
        (project.read("pending.txt"), project.exists("applied.txt")),
        ("pending\n".into(), false)
    );
}

#[test]
fn a_job_in_a_store_of_format_1_resumes_without_paying_twice() {
    let project = with_old_store();
    // Puts the job's role in the cache.
    project.cli(&["role", "list"]).success();
    project.mock.work([]);
    project.cli(&["job", "resume", "task-5"]).success();
    let receipt = project
        .cli(&["job", "wait", "task-5", "--json"])
        .success()
        .json();
    assert_eq!(
        (&receipt["verdict"], changed(&receipt)),
        (&json!("passed"), vec!["stopped.txt"])
    );
    assert_eq!(project.mock.requests()[0].tool_results().len(), 1);
}
