//! MCP over stdio, in both protocol versions.

use crate::support::*;

#[test]
fn both_protocol_versions_get_the_guide_the_tools_and_an_answer() {
    let project = Project::new();
    for (era, version) in [(Era::Legacy, "2025-11-25"), (Era::Modern, "2026-07-28")] {
        let client = project.serve_in(era);
        assert_eq!(client.hello()["protocolVersion"], version);
        let guide = client.hello()["instructions"].to_string();
        let tools = client.tool_names();
        let named: Vec<_> = guide
            .split('`')
            .filter(|word| word.starts_with("glm_"))
            .collect();
        assert!(named.contains(&"glm_delegate"));
        for name in named {
            assert!(tools.contains(&name.to_string()), "{name}");
        }
        assert_eq!(
            client.call("glm_backend", json!({"task": "x"})).answer(),
            "ok"
        );
    }
}

#[test]
fn the_tool_list_is_small_and_its_schemas_are_flat_and_typed() {
    let mut project = Project::new();
    let size = json!(project.serve().tools()).to_string().len();
    assert!(size <= 11_000, "{size} bytes");
    for tool in project.set("GLM_CREW_TOOLSETS", "all").serve().tools() {
        for word in [
            "\"$ref\"",
            "\"$schema\"",
            "\"anyOf\"",
            "\"oneOf\"",
            "\"outputSchema\"",
        ] {
            assert_lacks(tool.to_string(), word);
        }
        assert!(tool["annotations"].is_object(), "{tool}");
        for (name, property) in tool["inputSchema"]["properties"].as_object().unwrap() {
            assert!(property["type"].is_string(), "{} {name}", tool["name"]);
            assert!(
                property["type"] != "array" || property["items"].is_object(),
                "{} {name}",
                tool["name"]
            );
        }
    }
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn progress_keeps_coming_while_the_model_is_silent() {
    let project = Project::new();
    for era in Era::BOTH {
        let gate = Gate::default();
        project.mock.play([say("late").after(&gate)]);
        let client = project.serve_in(era);
        let call = client.start("glm_backend", json!({"task": "x"}));
        eventually("the request", || project.mock.count() == 1);
        let before = client.notifications("notifications/progress").len();
        eventually("more progress", || {
            client.notifications("notifications/progress").len() >= before + 2
        });
        gate.open();
        assert_eq!(call.finish().answer(), "late");
        let heard = client.notifications("notifications/progress");
        assert!(heard.is_sorted_by(
            |earlier, later| earlier["progress"].as_f64() < later["progress"].as_f64()
        ));
    }
}

#[test]
fn cancelling_a_text_call_drops_its_request() {
    let project = Project::new();
    for (era, reply) in [
        (Era::Legacy, stall()),
        (
            Era::Modern,
            stream([chunk("Hel"), Piece::Wait(Gate::default())]),
        ),
    ] {
        project.mock.play([reply]);
        let client = project.serve_in(era);
        let call = client.start("glm_backend", json!({"task": "x"}));
        eventually("the request", || project.mock.count() == 1);
        call.cancel();
        eventually("the request being dropped", || {
            project.mock.only_request().dropped()
        });
        // The request is dropped a moment before the job's end is stored.
        let status =
            || client.call("glm_job", json!({"action": "list"})).json()["jobs"][0]["status"].take();
        eventually("the job ending", || status() != "running");
        assert_eq!(status(), "cancelled");
    }
}

#[test]
fn malformed_input_does_not_end_the_server() {
    let project = Project::new();
    let nested = "[".repeat(100_000);
    let garbage: [&[u8]; 8] = [
        b"{not json",
        b"",
        b"\xff\xfe",
        b"[]",
        b"42",
        br#"{"jsonrpc":"2.0","id":"stray","result":{}}"#,
        br#"{"jsonrpc":"2.0","method":"notifications/unheard-of"}"#,
        nested.as_bytes(),
    ];
    let mut client = project.serve_raw();
    for line in garbage {
        client.send(line);
    }
    let mut client = client.initialized();
    for line in garbage {
        client.send(line);
    }
    assert_eq!(
        client.request("no/such", json!({}))["error"]["code"],
        -32601
    );
    assert!(client.request("tools/call", json!({"name": 5}))["error"].is_object());
    let response = client.request(
        "tools/call",
        json!({"name": "glm_generate", "arguments": {"prompt": "x"}}),
    );
    assert_eq!(response["result"]["content"][0]["text"], "ok");
    assert_eq!(client.close(), Some(0));
}

#[test]
fn the_server_exits_when_its_input_ends_even_during_a_call() {
    let project = Project::new();
    assert_eq!(project.serve_raw().close(), Some(0));
    project.mock.play([stall()]);
    let mut client = project.serve_raw().initialized();
    let params = json!({"name": "glm_generate", "arguments": {"prompt": "x"}});
    client.send(
        json!({"jsonrpc": "2.0", "id": 9, "method": "tools/call", "params": params}).to_string(),
    );
    eventually("the request", || project.mock.count() == 1);
    assert_eq!(client.close(), Some(0));
}

#[test]
fn the_clients_first_root_is_the_project_unless_one_is_set() {
    let mut project = Project::new();
    project.write("note.txt", "the set root");
    let elsewhere = project.write("../내 프로젝트/note.txt", "the client's root");
    let uri = url::Url::from_directory_path(elsewhere.parent().unwrap()).unwrap();
    let roots = json!([{"uri": uri.as_str()}]);
    for expected in ["the set root", "the client's root"] {
        project.mock.play([say("ok")]);
        let client = Client::connect_with(
            project.command(&["serve"]),
            Era::Legacy,
            json!({"roots": {}}),
            roots.clone(),
        );
        client
            .call(
                "glm_generate",
                json!({"prompt": "x", "files": ["note.txt"]}),
            )
            .answer();
        assert_contains(project.mock.only_request().text(), expected);
        project.unset("PROJECT_ROOT");
    }
}

#[test]
fn a_slow_call_is_a_task_for_a_client_that_takes_them_and_any_server_answers_for_it() {
    let mut project = Project::new();
    let gate = Gate::default();
    project.set("GLM_CREW_WAIT", "0");
    project.mock.play([say("late").after(&gate), stall()]);
    let capabilities = json!({"extensions": {"io.modelcontextprotocol/tasks": {}}});
    let connect = || {
        Client::connect_with(
            project.command(&["serve"]),
            Era::Modern,
            capabilities.clone(),
            json!([]),
        )
    };
    let client = connect();
    let other = connect();
    let start = || {
        let created = client.request(
            "tools/call",
            json!({"name": "glm_generate", "arguments": {"prompt": "x"}}),
        );
        json!({"taskId": created.unwrap()["taskId"]})
    };
    let get = |task: &Value| other.request("tasks/get", task.clone()).unwrap();

    let task = start();
    assert_eq!(get(&task)["status"], "working");
    gate.open();
    eventually("the task completing", || {
        get(&task)["status"] == "completed"
    });
    assert_eq!(get(&task)["result"]["content"][0]["text"], "late");

    let task = start();
    other.request("tasks/cancel", task.clone()).unwrap();
    assert_eq!(get(&task)["status"], "cancelled");
    assert!(
        other
            .request("tasks/get", json!({"taskId": "task-99"}))
            .is_err()
    );
}
