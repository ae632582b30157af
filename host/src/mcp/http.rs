//! The server over Streamable HTTP.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::{Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;

use super::projects::Projects;
use super::server::Server;
use super::token;
use crate::app::App;
use crate::error::{Code, Result};

/// Room for the longest task with every character escaped.
const LARGEST_BODY: usize = 16 << 20;
const LOCAL_HOSTS: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

/// Serves at `/mcp` until the process is ended. `announce` is told where, once requests can come.
pub async fn serve(
    app: Arc<App>,
    address: SocketAddr,
    mut hosts: Vec<String>,
    announce: impl Fn(String),
) -> Result<()> {
    let (token, source) = token::load(&app.environment.home)?;
    let listener = TcpListener::bind(address).await.map_err(|error| {
        Code::InvalidArgument.error(format!(
            "cannot listen on {address}: {error}. Give --http another address"
        ))
    })?;
    let address = listener.local_addr()?;
    hosts.extend(LOCAL_HOSTS.map(String::from));
    hosts.push(address.to_string());
    let config = StreamableHttpServerConfig::default()
        .with_allowed_hosts(hosts)
        .with_allowed_origins(LOCAL_HOSTS.map(|host| format!("http://{host}:*")))
        .with_max_request_body_bytes(LARGEST_BODY);
    let projects = Projects::new(app);
    let sessions = Arc::new(LocalSessionManager::default());
    let service =
        StreamableHttpService::new(move || Ok(Server::new(projects.clone())), sessions, config);
    let router = Router::new()
        .route_service("/mcp", service)
        .layer(middleware::from_fn(confirm_deletion))
        .layer(middleware::from_fn_with_state(token, token::require));
    announce(format!(
        "Serving at http://{address}/mcp. The bearer token is in {source}"
    ));
    if !address.ip().is_loopback() {
        tracing::warn!(
            "other machines can reach this address, and the token travels unencrypted; put TLS \
             in front"
        );
    }
    // A reply is several small writes, which would otherwise wait for each other's acknowledgement.
    Ok(axum::serve(
        listener.tap_io(|stream| drop(stream.set_nodelay(true))),
        router,
    )
    .await?)
}

/// Parses the value of `--http`. Without an IP address, it is on loopback.
pub fn address(given: &str) -> Result<SocketAddr, &'static str> {
    let port = given
        .trim_start_matches("localhost")
        .trim_start_matches(':');
    if let Ok(port) = port.parse() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    given
        .parse()
        .map_err(|_| "expected a port, or an IP address and port like 127.0.0.1:8765")
}

/// rmcp answers the end of a session with 202, which the official Python client reports as a
/// failure.
async fn confirm_deletion(request: Request, next: Next) -> Response {
    let deleting = request.method() == Method::DELETE;
    let response = next.run(request).await;
    if deleting && response.status() == StatusCode::ACCEPTED {
        StatusCode::NO_CONTENT.into_response()
    } else {
        response
    }
}
