//! The server over Streamable HTTP.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::{Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json, Router};
use http_body_util::BodyExt;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;

use super::incoming::{self, Buffer, LARGEST_MESSAGE, Refusals};
use super::projects::Projects;
use super::server::Server;
use crate::listener::connections::{self, Answering, Connection};
use crate::listener::{LOCAL_HOSTS, token};
use base::error::{Code, Result};
use jobs::app::App;

/// The time for a request's body, from the end of its headers.
const BODY_TIMEOUT: Duration = Duration::from_secs(20);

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
        .with_max_request_body_bytes(LARGEST_MESSAGE);
    let projects = Projects::new(app);
    let sessions = Arc::new(LocalSessionManager::default());
    let service =
        StreamableHttpService::new(move || Ok(Server::new(projects.clone())), sessions, config);
    let router = Router::new()
        .route_service("/mcp", service)
        .layer(middleware::from_fn(confirm_deletion))
        .layer(middleware::from_fn(answer))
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
    connections::accept_all(listener, router).await;
    Ok(())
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

/// Hands rmcp a whole, mended body, and explains one that rmcp refuses.
async fn answer(
    Extension(connection): Extension<Arc<Connection>>,
    request: Request,
    next: Next,
) -> Response {
    let (head, body) = request.into_parts();
    let is_post = head.method == Method::POST;
    let bytes = match read_body(body).await {
        Ok(bytes) => bytes,
        Err((status, refusals)) => return refusal(status, refusals),
    };
    let answering = Answering::start(connection);
    let response = next
        .run(Request::from_parts(head, bytes.clone().into()))
        .await;
    let status = response.status();
    if is_post
        && matches!(
            status,
            StatusCode::BAD_REQUEST | StatusCode::UNPROCESSABLE_ENTITY
        )
        && let Err(refusals) = incoming::parse(&bytes)
    {
        return refusal(StatusCode::BAD_REQUEST, refusals);
    }
    // The reply may be a stream that lasts for hours, so its body takes over the guard.
    response.map(|body| {
        Body::new(body.map_err(move |error| {
            let _held = &answering;
            error
        }))
    })
}

async fn read_body(mut body: Body) -> Result<Bytes, (StatusCode, Refusals)> {
    let deadline = tokio::time::Instant::now() + BODY_TIMEOUT;
    let mut buffer = Buffer::default();
    loop {
        match tokio::time::timeout_at(deadline, body.frame()).await {
            Ok(None) => break,
            Ok(Some(Ok(frame))) => buffer.push(&frame.into_data().unwrap_or_default()),
            Ok(Some(Err(error))) => {
                let why = format!("the request broke off: {error}");
                return Err((StatusCode::BAD_REQUEST, buffer.abandon(why)));
            }
            Err(_) => {
                let why = format!("the request was not whole after {BODY_TIMEOUT:?}");
                return Err((StatusCode::REQUEST_TIMEOUT, buffer.abandon(why)));
            }
        }
    }
    match buffer.finish() {
        Ok(bytes) => Ok(bytes.into()),
        Err(refusals) => Err((StatusCode::PAYLOAD_TOO_LARGE, refusals)),
    }
}

fn refusal(status: StatusCode, refusals: Refusals) -> Response {
    match refusals.as_slice() {
        [] => status.into_response(),
        [only] => (status, Json(only)).into_response(),
        batch => (status, Json(batch)).into_response(),
    }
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
