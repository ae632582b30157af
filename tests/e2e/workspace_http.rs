//! `glm_http_request`, against loopback servers that each test starts.

use std::net::TcpListener;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::support::*;

fn allow(project: &Project, origins: &[&str]) {
    let hosts: Vec<&str> = origins
        .iter()
        .map(|origin| origin.split_once("://").unwrap().1)
        .collect();
    project.configure(format!("[workspace]\nallow_hosts = {hosts:?}"));
}

fn redirect(status: u16, location: &str) -> Reply {
    http_reply(status, "text/plain", []).header("location", location)
}

#[test]
fn loopback_is_refused_in_every_spelling() {
    let project = workspace_project();
    let server = project.serve();
    for host in [
        "127.0.0.1",
        "localhost",
        "127.1",
        "2130706433",
        "0x7f000001",
        "0177.0.0.1",
        "[::ffff:127.0.0.1]",
    ] {
        let url = project.mock.origin.replace("127.0.0.1", host);
        assert_contains(
            server.refusal("http_request", json!({"url": url}), "SANDBOX_VIOLATION"),
            "allow_hosts",
        );
    }
    for url in [
        "not a url",
        "file:///none",
        &project.mock.origin.replace("http", "ftp"),
    ] {
        server.refusal("http_request", json!({"url": url}), "INVALID_PARAMS");
    }
    assert_eq!(project.mock.count(), 0);
}

#[test]
fn an_allowed_host_gets_the_request_as_given() {
    let mut project = workspace_project();
    let url = project.mock.origin.clone();
    let proxy = Mock::start();
    allow(&project, &[&url]);
    let server = project.set("http_proxy", &proxy.origin).serve();
    project.mock.play([
        json_reply(200, json!({"ok": 1})),
        http_reply(404, "text/plain; charset=euc-kr", [raw(*b"\xc7\xd1")]),
    ]);
    let data = server.data(
        "http_request",
        json!({"url": url, "method": "post", "body": {"a": [1]}, "headers": {"X-A": "b"}}),
    );
    assert_eq!(data["status"], 200);
    assert_eq!(data["body"], json!({"ok": 1}));
    assert_eq!(data["headers"]["content-type"], "application/json");
    let request = project.mock.only_request();
    assert_eq!(request.body, json!({"a": [1]}));
    let headers = ["x-a", "content-type", "authorization"].map(|name| request.header(name));
    assert_eq!(headers, [Some("b"), Some("application/json"), None]);

    let missing = server.envelope("http_request", json!({"url": url}));
    assert_eq!(missing["code"], "INTERNAL_ERROR");
    assert_eq!(missing["data"]["body"], "한");
    server.refusal(
        "http_request",
        json!({"url": url, "headers": {"X-A": "b\r\nX-B: c"}}),
        "INVALID_PARAMS",
    );
    assert_eq!(project.mock.count(), 2);
    assert_eq!(proxy.count(), 0);
}

#[test]
fn every_redirect_is_checked_and_credentials_stay_with_their_server() {
    let project = workspace_project();
    let first = &project.mock;
    let second = Mock::start();
    let server = project.serve();
    let request =
        json!({"url": first.origin, "method": "POST", "body": [1], "headers": {"X-Token": "t"}});
    first.play([redirect(303, &second.origin)]);
    allow(&project, &[&first.origin]);
    assert_contains(
        server.refusal("http_request", request.clone(), "SANDBOX_VIOLATION"),
        "redirect",
    );
    assert_eq!(second.count(), 0);

    allow(&project, &[&first.origin, &second.origin]);
    server.data("http_request", request.clone());
    assert_eq!(second.only_request().header("x-token"), None);
    assert_eq!(second.only_request().body, Value::Null);

    first.play([redirect(307, "/again")]);
    assert_contains(
        server.refusal("http_request", request, "INTERNAL_ERROR"),
        "more than 10",
    );
    assert_eq!(first.requests()[10].header("x-token"), Some("t"));
    assert_eq!(first.requests()[10].body, json!([1]));
}

#[test]
fn a_body_is_capped_and_a_silent_server_times_out() {
    let project = workspace_project();
    allow(&project, &[&project.mock.origin]);
    let server = project.serve();
    project.mock.play([http_reply(
        200,
        "text/plain",
        [raw(vec![b'a'; 6 << 20]), Piece::Wait(Gate::default())],
    )]);
    let end = server.data(
        "http_request",
        json!({"url": project.mock.origin, "offset": (5 << 20) - 3}),
    );
    assert_eq!(end["body"], "aaa");
    assert_eq!(end["truncated"], true);
    project.mock.play([stall()]);
    server.refusal(
        "http_request",
        json!({"url": project.mock.origin, "timeout": 1}),
        "TIMEOUT",
    );
}

#[test]
fn a_self_signed_certificate_is_refused() {
    let project = workspace_project();
    let making =
        "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=localhost -days 2";
    Run::of(project.program("openssl").args(making.split(' ')), "").success();
    let certificate = CertificateDer::from_pem_slice(project.read("cert").as_bytes()).unwrap();
    let key = PrivateKeyDer::from_pem_slice(project.read("key").as_bytes()).unwrap();
    #[expect(deprecated, reason = "ring is the only provider that is built")]
    let builder = rustls::ServerConfig::builder_with_provider(
        rustls::crypto::ring::default_provider().into(),
    );
    let config = builder
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate], key)
        .unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        rustls::ServerConnection::new(Arc::new(config))
            .unwrap()
            .complete_io(&mut listener.accept().unwrap().0)
    });
    allow(&project, &[&url]);
    assert_contains(
        project
            .serve()
            .refusal("http_request", json!({"url": url}), "INTERNAL_ERROR"),
        "certificate",
    );
}
