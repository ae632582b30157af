//! Each request gets an answer, and none that is broken or unfinished holds up another.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use crate::support::*;

const PARSE_ERROR: i64 = -32700;
const INVALID_REQUEST: i64 = -32600;
const INVALID_PARAMS: i64 = -32602;
const TOKEN: &str = "a-token-of-my-own-choice";

/// What makes a request one of the protocol version that has no handshake.
const META: &str = r#""_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",
    "io.modelcontextprotocol/clientCapabilities":{}}"#;

/// A call whose id comes last, as the TypeScript SDK writes it, after another in its arguments.
fn generate(prompt: impl AsRef<[u8]>) -> Vec<u8> {
    let meta = META.replace('\n', "");
    let start = format!(
        r#"{{"method":"tools/call","params":{{{meta},"name":"glm_generate","arguments":{{"prompt":"#
    );
    let end = br#","id":1}},"jsonrpc":"2.0","id":77}"#;
    [start.as_bytes(), prompt.as_ref(), end].concat()
}

/// Each with the code and the id of its error.
fn broken_requests() -> Vec<(Vec<u8>, i64, Value)> {
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let huge = format!("\"{}\"", "x".repeat(16 << 20));
    let mut all = vec![
        (generate(b"\"\xff\""), PARSE_ERROR, json!(77)),
        (generate(deep), PARSE_ERROR, json!(77)),
        (generate("NaN"), PARSE_ERROR, json!(77)),
        (generate(huge), INVALID_REQUEST, json!(77)),
    ];
    for (text, code, id) in [
        (
            r#"{"id":"a","method":"ping","params":{"#,
            PARSE_ERROR,
            json!("a"),
        ),
        (
            r#"{"method":"ping","params":{"id":3,"#,
            PARSE_ERROR,
            json!(null),
        ),
        ("hello", PARSE_ERROR, json!(null)),
        (r#"{"id":4,"method":"ping"}"#, INVALID_REQUEST, json!(4)),
        (
            r#"{"jsonrpc":"2.0","id":0.5,"method":"ping"}"#,
            INVALID_REQUEST,
            json!(0.5),
        ),
        (
            r#"[{"jsonrpc":"2.0","id":5,"method":"ping"}]"#,
            INVALID_REQUEST,
            json!(5),
        ),
        (
            r#"{"jsonrpc":"2.0","id":6,"method":"tools/call","params":{"name":5}}"#,
            INVALID_PARAMS,
            json!(6),
        ),
        (
            r#"{"jsonrpc":"2.0","id":7,"method":"initialize","params":{}}"#,
            INVALID_PARAMS,
            json!(7),
        ),
    ] {
        all.push((text.into(), code, id));
    }
    all
}

#[test]
fn a_broken_line_gets_an_error_with_its_id_at_any_stage() {
    let project = Project::new();
    let mut modern = project.serve_raw();
    modern.send(generate("\"x\""));
    assert_eq!(modern.receive()["result"]["content"][0]["text"], "ok");
    for mut client in [
        project.serve_raw(),
        project.serve_raw().initialized(),
        modern,
    ] {
        for (request, code, id) in broken_requests() {
            let logged = project.log().len();
            client.send(request);
            let reply = client.receive();
            assert_eq!((&reply["id"], &reply["error"]["code"]), (&id, &json!(code)));
            assert_contains(&project.log()[logged..], "refused a message");
        }
        client.send([b"\xef\xbb\xbf", &generate(r#""half \ud83d""#)[..], b"\r"].concat());
        assert_eq!(client.receive()["result"]["content"][0]["text"], "ok");
        assert_contains(
            project.mock.requests().last().unwrap().text(),
            "half \u{fffd}",
        );
        assert_eq!(client.close(), Some(0));
    }
}

#[test]
fn a_request_that_arrives_with_a_stray_notification_is_answered() {
    let project = Project::new();
    let mut client = project.serve_raw();
    let stray = br#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;
    client.send([stray, &b"\n"[..], &generate("\"x\"")].concat());
    assert_eq!(client.receive()["id"], 77);
}

#[test]
fn a_name_that_no_tool_or_role_can_have_is_a_protocol_error() {
    let project = Project::new();
    let mut client = project.serve_raw().initialized();
    for name in ["generate", "", "glm_", "glm_a b"] {
        let reply = client.request("tools/call", json!({"name": name}));
        assert_eq!(reply["error"]["code"], INVALID_PARAMS, "{name}");
        assert_contains(reply["error"]["message"].as_str().unwrap(), "glm_generate");
    }
    let reply = client.request("tools/call", json!({"name": "glm_xyz"}));
    assert_contains(reply["result"]["content"].to_string(), "ROLE_NOT_FOUND");
}

#[test]
fn a_root_may_be_a_bare_path() {
    let mut project = Project::new();
    let note = project.write("../50%25 #1/note.txt", "the client's root");
    let roots = json!([{"uri": note.parent().unwrap()}]);
    let command = project.unset("PROJECT_ROOT").command(&["serve"]);
    let client = Client::connect_with(command, Era::Legacy, json!({"roots": {}}), roots);
    let arguments = json!({"prompt": "x", "files": ["note.txt"]});
    client.call("glm_generate", arguments).answer();
    assert_contains(project.mock.only_request().text(), "the client's root");
}

#[test]
fn progress_and_ping_go_on_while_the_store_is_busy() {
    let project = Project::new();
    let mut client = project.serve_raw().initialized();
    let mut call = json!({"name": "glm_generate", "arguments": {"prompt": "x"}});
    client.request("tools/call", call.clone());
    let store = project.store();
    store.execute_batch("BEGIN IMMEDIATE").unwrap();
    call["_meta"] = json!({"progressToken": 1});
    let id = client.post("tools/call", call);
    for _ in 0..2 {
        assert_eq!(client.receive()["method"], "notifications/progress");
    }
    assert_eq!(client.request("ping", json!({}))["result"], json!({}));
    store.execute_batch("COMMIT").unwrap();
    let mut reply = client.receive();
    while reply["id"] != id {
        reply = client.receive();
    }
    assert_eq!(reply["result"]["content"][0]["text"], "ok");
}

#[test]
fn half_a_pair_is_mended_in_arguments_and_kept_in_a_clients_file() {
    let project = Project::new();
    let arguments = r#"{"prompt": "half \ud83d"}"#;
    project.cli(&["call", "glm_generate", arguments]).success();
    assert_contains(project.mock.only_request().text(), "half \u{fffd}");
    Run::of(&mut project.command(&["hook"]), arguments).success();

    let saved = "{\n  \"history\": \"cut \\uD83D\"\n}\n";
    project.write(".mcp.json", saved);
    project
        .cli(&["install", "claude-code", "--project"])
        .success();
    assert_contains(project.read(".mcp.json"), "glm-crew");
    project
        .cli(&["uninstall", "claude-code", "--project"])
        .success();
    assert_eq!(project.read(".mcp.json"), saved);
}

/// Starts a server that may open 128 files, and gives its address.
fn serve_http(project: &mut Project) -> String {
    let script = r#"ulimit -n 128; exec "$0" serve --http 0"#;
    let mut command = project.set("GLM_CREW_TOKEN", TOKEN).program("/bin/sh");
    #[expect(clippy::zombie_processes, reason = "the project ends it")]
    let _server = command.args(["-c", script, BINARY]).spawn().unwrap();
    eventually("the server listening", || project.log().contains("/mcp."));
    let log = project.log();
    let (_, url) = log.split_once("http://").unwrap();
    url.split_once('/').unwrap().0.to_owned()
}

fn headers(length: usize) -> String {
    format!(
        "POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n\
         Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n\
         MCP-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call\r\nMcp-Name: glm_generate\r\n\
         Connection: close\r\nContent-Length: {length}\r\n\r\n"
    )
}

fn send(address: &str, bytes: &[u8]) -> TcpStream {
    let mut stream = TcpStream::connect(address).unwrap();
    stream
        .set_read_timeout(Some(Duration::from_secs(120)))
        .unwrap();
    stream.write_all(bytes).unwrap();
    stream
}

fn post(address: &str, body: &[u8]) -> TcpStream {
    send(address, &[headers(body.len()).as_bytes(), body].concat())
}

/// All that the server sends before it closes the connection.
fn response(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

#[test]
fn a_broken_body_gets_an_error_with_its_id() {
    let mut project = Project::new();
    let address = serve_http(&mut project);
    for (request, code, id) in broken_requests() {
        let logged = project.log().len();
        let text = response(post(&address, &request));
        let reply: Value = text.split_once("\r\n\r\n").unwrap().1.parse().expect(&text);
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&id, &json!(code)));
        assert_contains(&project.log()[logged..], "refused a message");
    }
    let body = [b"\xef\xbb\xbf", &generate(r#""half \ud83d""#)[..]].concat();
    assert_contains(response(post(&address, &body)), r#""text":"ok""#);
    assert_contains(project.mock.only_request().text(), "half \u{fffd}");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn unfinished_requests_are_dropped_and_block_no_call() {
    let mut project = Project::new();
    let gate = Gate::default();
    project.mock.play([say("slow").after(&gate), say("quick")]);
    let address = serve_http(&mut project);
    let slow = post(&address, &generate("\"x\""));
    eventually("the slow request", || project.mock.count() == 1);

    let half_body = headers(100) + r#"{"id":9,"#;
    let starts = ["", "POST /mcp HTTP/1.1\r\nHost: loc", &half_body];
    let mut unfinished = Vec::new();
    for start in starts.iter().cycle().take(210) {
        unfinished.push(send(&address, start.as_bytes()));
    }
    assert_contains(response(post(&address, &generate("\"x\""))), "quick");

    let timed_out = response(unfinished.pop().unwrap());
    assert_contains(&timed_out, "408");
    assert_contains(&timed_out, r#""id":9"#);
    for stream in unfinished {
        assert_lacks(response(stream), "200 OK");
    }
    gate.open();
    assert_contains(response(slow), "slow");
}
