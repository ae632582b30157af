//! `serve --http`.

use std::os::unix::fs::PermissionsExt;

use reqwest::header::{HeaderMap, HeaderName};

use crate::support::*;

struct Server {
    url: String,
    token: String,
}

struct Response {
    status: u16,
    headers: HeaderMap,
    body: String,
}

impl Server {
    /// Listens on a free port of loopback, with the saved token.
    fn start(project: &Project, flags: &[&str]) -> Self {
        let earlier = project.log().len();
        #[expect(clippy::zombie_processes, reason = "the project ends it")]
        let _server = project
            .command(&[&["serve", "--http", "0"], flags].concat())
            .spawn()
            .unwrap();
        eventually("the server listening", || {
            project.log()[earlier..].contains("/mcp.")
        });
        let url = project.log()[earlier..]
            .split(' ')
            .find(|word| word.starts_with("http://127.0.0.1:"))
            .unwrap()
            .to_owned();
        Self {
            url: url.trim_end_matches('.').into(),
            token: project.read(project.home.join("token")),
        }
    }

    /// A header replaces the usual one of its name, and an empty one removes it.
    fn post(&self, headers: &[(&'static str, &str)], body: impl ToString) -> Response {
        let bearer = format!("Bearer {}", self.token);
        let usual = [
            ("authorization", &*bearer),
            ("content-type", "application/json"),
            ("accept", "application/json, text/event-stream"),
        ];
        let mut all = HeaderMap::new();
        for (name, value) in usual.iter().chain(headers) {
            all.remove(*name);
            if !value.is_empty() {
                all.insert(HeaderName::from_static(name), value.parse().unwrap());
            }
        }
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let client = model::http_client_builder()
                .no_proxy()
                .tls_certs_only([])
                .build()
                .unwrap();
            let response = client
                .post(&self.url)
                .headers(all)
                .body(body.to_string())
                .send()
                .await
                .unwrap();
            Response {
                status: response.status().as_u16(),
                headers: response.headers().clone(),
                body: response.text().await.unwrap(),
            }
        })
    }
}

fn initialize() -> Value {
    let params = json!({
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "e2e", "version": "1"},
    });
    json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params})
}

#[test]
fn a_tool_is_called_in_both_protocol_versions() {
    let project = Project::new();
    project.mock.play([say("over the wire")]);
    let server = Server::start(&project, &[]);
    let params = json!({"name": "glm_generate", "arguments": {"prompt": "x"}});
    let mut call = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": params});

    let hello = server.post(&[], initialize());
    let session = [(
        "mcp-session-id",
        hello.headers["mcp-session-id"].to_str().unwrap(),
    )];
    server.post(
        &session,
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
    );
    assert_contains(server.post(&session, &call).body, "over the wire");
    assert_eq!(
        server
            .post(&[session[0], ("authorization", "")], &call)
            .status,
        401
    );

    call["params"]["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let modern = [
        ("mcp-protocol-version", "2026-07-28"),
        ("mcp-method", "tools/call"),
        ("mcp-name", "glm_generate"),
    ];
    assert_contains(server.post(&modern, &call).body, "over the wire");
}

#[test]
fn a_method_that_the_later_version_has_dropped_is_not_found_there() {
    let project = Project::new();
    let server = Server::start(&project, &[]);
    let params = json!({"_meta": {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }});
    for method in ["initialize", "logging/setLevel", "ping"] {
        let headers = [
            ("mcp-protocol-version", "2026-07-28"),
            ("mcp-method", method),
        ];
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let response = server.post(&headers, request);
        assert_eq!(response.status, 404, "{method}: {}", response.body);
        assert_contains(response.body, "-32601");
    }
}

#[test]
fn the_token_host_origin_and_size_are_checked() {
    let project = Project::new();
    let server = Server::start(&project, &["--allow-host", "crew.test"]);
    for (header, status) in [
        (("authorization", ""), 401),
        (("authorization", "Bearer"), 401),
        (
            ("authorization", &*format!("Bearer {}", &server.token[..20])),
            401,
        ),
        (("authorization", &*format!("Basic {}", server.token)), 401),
        (("authorization", &*format!("bearer {}", server.token)), 200),
        (("origin", "https://other.test"), 403),
        (("origin", "http://localhost.other.test"), 403),
        (("origin", "null"), 403),
        (("origin", "http://localhost:6274"), 200),
        (("host", "other.test"), 403),
        (("host", "crew.test:8765"), 200),
    ] {
        assert_eq!(
            server.post(&[header], initialize()).status,
            status,
            "{header:?}"
        );
    }
    assert_eq!(server.post(&[], " ".repeat((16 << 20) + 1)).status, 413);
    assert!((400..500).contains(&server.post(&[], "{not json").status));
    assert_eq!(server.post(&[], initialize()).status, 200);
}

#[test]
fn the_token_is_made_once_kept_private_and_never_weak() {
    let mut project = Project::new();
    let first = Server::start(&project, &[]);
    let second = Server::start(&project, &[]);
    assert_eq!(first.token, second.token);
    assert_eq!(first.token.len(), 64);
    let token_file = project.home.join("token").metadata().unwrap();
    assert_eq!(token_file.permissions().mode() & 0o777, 0o600);
    assert_lacks(project.log(), &first.token);

    let taken = first
        .url
        .trim_start_matches("http://")
        .trim_end_matches("/mcp");
    assert_contains(
        project.cli(&["serve", "--http", taken]).exits(1).stderr,
        "another address",
    );
    let output = project.cli(&["serve", "--http", "somewhere"]).exits(2);
    assert_contains(output.stderr, "expected a port");

    let own = Server::start(
        project.set("GLM_CREW_TOKEN", "a-token-of-my-own-choice"),
        &[],
    );
    assert_eq!(own.post(&[], initialize()).status, 401);
    assert_eq!(
        own.post(
            &[("authorization", "Bearer a-token-of-my-own-choice")],
            initialize()
        )
        .status,
        200
    );
    assert_contains(
        project
            .set("GLM_CREW_TOKEN", "1234")
            .cli(&["serve", "--http", "0"])
            .exits(1)
            .stderr,
        "at least 16",
    );
}
