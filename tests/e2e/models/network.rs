//! Proxies and certificates, with servers of the test's own on loopback.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, mpsc};
use std::thread;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::*;

fn take(stream: &mut TcpStream, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    stream.read_exact(&mut bytes).unwrap();
    bytes
}

/// Takes one SOCKS 5 connection to `target`, wherever it asks to go, and tells of it.
fn serve_socks(listener: &TcpListener, target: &str, used: &mpsc::Sender<()>) {
    let (mut client, _) = listener.accept().unwrap();
    let methods = take(&mut client, 2)[1];
    take(&mut client, methods.into());
    client.write_all(&[5, 0]).unwrap();
    let address_length = match take(&mut client, 4)[3] {
        1 => 4,
        4 => 16,
        _ => take(&mut client, 1)[0].into(),
    };
    take(&mut client, address_length + 2);
    used.send(()).unwrap();
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
    let mut server = TcpStream::connect(target).unwrap();
    let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
    thread::spawn(move || io::copy(&mut from, &mut to));
    let _ = io::copy(&mut server, &mut client);
}

#[test]
fn a_socks_proxy_is_used() {
    let mut project = Project::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = format!("socks5h://{}", listener.local_addr().unwrap());
    let target = project.mock.origin.replace("http://", "");
    let (used, uses) = mpsc::channel();
    thread::spawn(move || serve_socks(&listener, &target, &used));
    // The mock under a spelling that does not count as loopback, which would bypass the proxy.
    let url = project.mock.url.replace("127.0.0.1", "[::ffff:127.0.0.1]");
    let client = project
        .set("GLM_BASE_URL", url)
        .set("ALL_PROXY", proxy)
        .serve();
    assert_eq!(ask(&client, "glm-5").answer(), "ok");
    assert!(uses.try_recv().is_ok());
}

/// Answers every request with "over TLS", and tells of each connection.
fn serve_tls(listener: &TcpListener, config: &Arc<ServerConfig>, used: &mpsc::Sender<()>) {
    let reply = json!({"choices": [{"message": {"content": "over TLS"}, "finish_reason": "stop"}]});
    let reply = reply.to_string();
    for socket in listener.incoming() {
        used.send(()).unwrap();
        let connection = ServerConnection::new(config.clone()).unwrap();
        let mut stream = StreamOwned::new(connection, socket.unwrap());
        if stream.read(&mut [0; 1]).is_ok() {
            let length = reply.len();
            write!(
                stream,
                "HTTP/1.1 200 OK\r\ncontent-length: {length}\r\n\r\n{reply}"
            )
            .unwrap();
            let _ = io::copy(&mut stream, &mut io::sink());
        }
    }
}

#[test]
fn an_unknown_authority_fails_at_once_and_names_the_variable_that_mends_it() {
    let mut project = Project::new();
    for name in ["ours", "unrelated"] {
        let arguments = format!(
            "req -x509 -newkey rsa:2048 -nodes -keyout {name}.key -out {name}.pem -subj /CN={name} \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
        );
        Run::of(project.program("openssl").args(arguments.split(' ')), "").success();
    }
    let [certificate, key, unrelated] =
        ["ours.pem", "ours.key", "unrelated.pem"].map(|name| project.root.join(name));
    // This installs the process's provider of cryptography.
    let _ = model::http_client_builder();
    let provider = CryptoProvider::get_default().unwrap().clone();
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(
            vec![CertificateDer::from_pem_file(&certificate).unwrap()],
            PrivateKeyDer::from_pem_file(key).unwrap(),
        )
        .unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    project.set(
        "GLM_BASE_URL",
        format!("https://{}/v1", listener.local_addr().unwrap()),
    );
    let (used, uses) = mpsc::channel();
    thread::spawn(move || serve_tls(&listener, &Arc::new(config), &used));

    let client = project.set("SSL_CERT_FILE", unrelated).serve();
    assert_contains(ask(&client, "m").fails("SERVER_ERROR"), "set SSL_CERT_FILE");
    assert_eq!(uses.try_iter().count(), 1);
    let client = project.set("SSL_CERT_FILE", certificate).serve();
    assert_eq!(ask(&client, "m").answer(), "over TLS");
}
