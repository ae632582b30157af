//! Notes, the action log, and the import of both from antigravity_glm_mcp.

use std::fs;

use crate::support::*;

#[test]
fn notes_are_found_and_deleted_in_every_category_the_usual_first() {
    let project = workspace_project();
    let server = project.serve();
    for category in ["aaa", "context", "code"] {
        server.data(
            "memory_save",
            json!({"key": "k", "value": "stale", "category": category}),
        );
        server.data(
            "memory_save",
            json!({"key": "k", "value": category.repeat(40), "category": category}),
        );
    }
    let listed = server.data("memory_list", json!({"limit": 1}));
    assert_eq!(listed["total"], 3);
    assert_eq!(
        column(&listed["entries"], "preview"),
        vec![json!("code".repeat(25))]
    );
    assert_eq!(
        server.data("memory_get", json!({"key": "k", "category": "aaa"}))["value"],
        "aaa".repeat(40)
    );
    for category in ["code", "context", "aaa"] {
        assert_eq!(
            server.data("memory_get", json!({"key": "k"}))["category"],
            category
        );
        assert_eq!(
            server.data("memory_delete", json!({"key": "k"})),
            Value::Null
        );
    }
    server.refusal("memory_delete", json!({"key": "k"}), "FILE_NOT_FOUND");
}

#[test]
fn notes_have_limits_an_expiry_and_one_project() {
    let mut project = workspace_project();
    let server = project.serve();
    for bad in [
        json!({"key": ""}),
        json!({"category": "../x"}),
        json!({"value": "v".repeat((1 << 20) + 1)}),
    ] {
        let note = merged(json!({"key": "k", "value": "v"}), &bad);
        server.refusal("memory_save", note, "INVALID_PARAMS");
    }
    server.refusal("memory_list", json!({"limit": 101}), "INVALID_PARAMS");
    let now = || jiff::Timestamp::now().as_second() as f64;
    let earliest = now() + 7200.0;
    server.data(
        "memory_save",
        json!({"key": "k", "value": "v", "ttl_hours": 2}),
    );
    let latest = now() + 7201.0;
    let note = server.data("memory_get", json!({"key": "k"}));
    assert!((earliest..latest).contains(&note["expires_at"].as_f64().unwrap()));
    let other = project.write("other/f", "").parent().unwrap().to_owned();
    assert_eq!(
        project
            .set("PROJECT_ROOT", other)
            .serve()
            .data("memory_list", json!({}))["total"],
        0
    );
}

#[test]
fn the_log_records_calls_and_keeps_no_secret() {
    let project = workspace_project();
    let server = project.serve();
    server.data(
        "file_create",
        json!({"path": "a.txt", "content": "hunter2"}),
    );
    server.data(
        "memory_save",
        json!({"key": "k", "value": format!("the key is {KEY}")}),
    );
    server.envelope(
        "http_request",
        json!({
            "url": format!("{}/?token=hunter2", project.mock.origin),
            "headers": {"X": "hunter2"},
        }),
    );
    server.envelope("file_read", json!({"path": KEY, "password": "hunter2"}));
    let logs = server.data("action_log", json!({}))["logs"].take();
    assert_eq!(
        column(&logs, "action"),
        [
            "glm_file_read",
            "glm_http_request",
            "glm_memory_save",
            "glm_file_create"
        ]
    );
    assert_eq!(column(&logs, "success"), [false, false, true, true]);
    assert_contains(logs[0]["error"].to_string(), "does not exist");
    let filtered = server.data("action_log", json!({"action_filter": "glm_file_create"}));
    assert_eq!(
        column(&filtered["logs"], "params"),
        [json!({"path": "a.txt", "content": "[7 bytes]"})]
    );
    assert_eq!(
        server.data("action_log", json!({"limit": 1, "offset": 2}))["logs"][0],
        logs[0]
    );
    for file in fs::read_dir(project.home.join("store")).unwrap() {
        let stored = String::from_utf8_lossy(&fs::read(file.unwrap().path()).unwrap()).into_owned();
        assert!(!stored.contains("hunter2") && !stored.contains(KEY));
    }
}

fn old_note(value: &str) -> Value {
    json!({"value": value, "created_at": "2026-03-02T09:15:00.120000", "category": "general"})
}

fn old_call(number: usize) -> String {
    let params = json!({"n": number, "content": "hunter2"});
    let call = json!({
        "action": "old",
        "params": params,
        "success": true,
        "duration": 0.5,
        "error": null,
        "timestamp": "2026-03-02T09:16:00",
    });
    format!("{call}\r\n")
}

#[test]
fn old_data_is_imported_once_on_first_use_and_left_as_it_was() {
    let mut project = workspace_project();
    project.set("TZ", "Asia/Seoul");
    let notes = json!({"포트": old_note("8080"), "expired": {"value": "x", "expires_at": 1.5}});
    let tasks =
        json!([{"id": "t1", "name": "n", "cron": "* * * * * *", "command": "ls", "active": true}]);
    let files = [
        ("data/memory/general.json", format!("\u{feff}{notes}")),
        ("data/action_logs.jsonl", old_call(1) + &old_call(2)),
        ("data/schedule.json", tasks.to_string()),
    ];
    for (path, text) in &files {
        project.write(path, text);
    }
    let server = project.serve();
    assert_eq!(
        server.data("memory_get", json!({"key": "포트"})),
        old_note("8080")
    );
    server.refusal("memory_get", json!({"key": "expired"}), "FILE_NOT_FOUND");
    let logs = server.data("action_log", json!({"action_filter": "old"}))["logs"].take();
    assert_eq!(
        column(&logs, "params"),
        [2, 1].map(|number| json!({"n": number, "content": "[7 bytes]"}))
    );
    assert_eq!(logs[0]["timestamp"], "2026-03-02T09:16:00");
    let task = &server.data("schedule_task", json!({"action": "list"}))["tasks"][0];
    assert_eq!(task["id"], "t1");
    assert_eq!(task["active"], false);
    assert_eq!(task["last_run"], Value::Null);

    server.data("memory_delete", json!({"key": "포트"}));
    let again = project.cli(&["import", "--json"]).success().json();
    assert_eq!(again["notes"], 0);
    assert_eq!(again["actions"], 0);
    assert_eq!(again["schedules"], 0);
    project
        .serve()
        .refusal("memory_get", json!({"key": "포트"}), "FILE_NOT_FOUND");
    for (path, text) in files {
        assert_eq!(project.read(path), text);
    }
}

#[test]
fn a_damaged_file_is_named_and_can_be_imported_after_repair() {
    let project = workspace_project();
    project.write("data/memory/code.json", "{\"torn\": {\"val");
    project.write(
        "data/memory/general.json",
        json!({"good": old_note("1"), "bad": 7}).to_string(),
    );
    project.write("data/action_logs.jsonl", format!("{{torn\n{}", old_call(1)));
    project.write("data/schedule.json", " \n");
    let server = project.serve();
    let first = server.envelope("memory_list", json!({}));
    assert_eq!(column(&first["data"]["entries"], "key"), ["good"]);
    for name in ["code.json", "general.json", "action_logs.jsonl"] {
        assert_contains(first["message"].to_string(), name);
    }
    assert_lacks(first["message"].to_string(), "schedule.json");

    project.write(
        "data/memory/code.json",
        json!({"torn": old_note("2")}).to_string(),
    );
    assert_contains(project.cli(&["import"]).success().stdout, "notes 1,");
    assert_eq!(
        server.data("memory_get", json!({"key": "torn"}))["category"],
        "code"
    );
}

#[test]
fn the_log_keeps_its_latest_ten_thousand_calls() {
    let project = workspace_project();
    project.write(
        "data/action_logs.jsonl",
        (0..10_005).map(old_call).collect::<String>(),
    );
    let server = project.serve();
    server.data("memory_list", json!({}));
    let oldest = server.data("action_log", json!({"offset": 9999}));
    assert_eq!(oldest["total"], 1);
    assert_eq!(oldest["logs"][0]["params"]["n"], 6);
}

#[test]
fn old_backups_are_ordered_by_time_and_flagged_when_ambiguous() {
    let project = workspace_project();
    let backups = [
        ("a.b.py.20260302_091800.11.bak", "older"),
        ("a.b.py.20260303_091800.2.bak", "newer"),
    ];
    for (name, text) in backups {
        project.write(format!(".glm_backups/{name}"), text);
    }
    project.write("src/a.b.py", "current");
    let server = project.serve();
    let restored = server.data("file_rollback", json!({"path": "src/a.b.py"}));
    assert_eq!(restored["version"], 2);
    assert_eq!(restored["ambiguous"], false);
    assert_eq!(project.read("src/a.b.py"), "newer");

    project.write("lib/a.b.py", "namesake");
    let restored = server.envelope("file_rollback", json!({"path": "src/a.b.py", "version": 2}));
    assert_eq!(project.read("src/a.b.py"), "older");
    assert_eq!(restored["data"]["ambiguous"], true);
    assert_contains(restored["message"].to_string(), "lib/a.b.py");
    for (name, text) in backups {
        assert_eq!(project.read(format!(".glm_backups/{name}")), text);
    }
}
