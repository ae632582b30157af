//! The server over Streamable HTTP.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::{fs, io};

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::http::{Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;

use super::{Projects, Server};
use crate::app::App;
use crate::config::{Home, Secret, replace_file, variable};
use crate::db::Lock;
use crate::error::{Code, Context, Result};
use crate::text;

/// Room for the longest task with every character escaped.
const LARGEST_BODY: usize = 16 << 20;
const SHORTEST_TOKEN: usize = 16;
const LOCAL_HOSTS: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

/// Serves at `/mcp` until the process is ended. `announce` is told where, once requests can come.
pub async fn serve(
    app: Arc<App>,
    address: SocketAddr,
    hosts: Vec<String>,
    announce: impl Fn(String),
) -> Result<()> {
    let (token, source) = token(&app.environment.home)?;
    let listener = TcpListener::bind(address).await.map_err(|error| {
        Code::InvalidArgument.error(format!(
            "cannot listen on {address}: {error}. Give --http another address"
        ))
    })?;
    let address = listener.local_addr()?;
    let config = StreamableHttpServerConfig::default()
        .with_allowed_hosts(
            LOCAL_HOSTS
                .map(String::from)
                .into_iter()
                .chain([address.to_string()])
                .chain(hosts),
        )
        .with_allowed_origins(LOCAL_HOSTS.map(|host| format!("http://{host}:*")))
        .with_max_request_body_bytes(LARGEST_BODY);
    let projects = Projects::new(app);
    let sessions = Arc::new(LocalSessionManager::default());
    let service =
        StreamableHttpService::new(move || Ok(Server::new(projects.clone())), sessions, config);
    let router = Router::new()
        .route_service("/mcp", service)
        .layer(middleware::from_fn(confirm_deletion))
        .layer(middleware::from_fn_with_state(token, require_token));
    announce(format!(
        "Serving at http://{address}/mcp. The bearer token is in {source}"
    ));
    if !address.ip().is_loopback() {
        tracing::warn!(
            "other machines can reach this address, and the token travels unencrypted; put TLS in front"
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
        .trim_start_matches(':')
        .parse();
    let local = port.map(|port| (Ipv4Addr::LOCALHOST, port).into());
    local
        .or_else(|_| given.parse())
        .map_err(|_| "expected a port, or an IP address and port like 127.0.0.1:8765")
}

async fn require_token(State(token): State<Secret>, request: Request, next: Next) -> Response {
    let offered = request
        .headers()
        .get(AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '));
    let offered = offered.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    if offered
        .is_some_and(|(_, offered)| offered.trim().as_bytes().ct_eq(token.0.as_bytes()).into())
    {
        return next.run(request).await;
    }
    let advice = "Send the header `Authorization: Bearer TOKEN`. The server says where its token is when it starts.\n";
    (
        StatusCode::UNAUTHORIZED,
        [(WWW_AUTHENTICATE, "Bearer")],
        advice,
    )
        .into_response()
}

/// rmcp answers the end of a session with 202, which the official Python client reports as a failure.
async fn confirm_deletion(request: Request, next: Next) -> Response {
    let deleting = request.method() == Method::DELETE;
    let response = next.run(request).await;
    if deleting && response.status() == StatusCode::ACCEPTED {
        StatusCode::NO_CONTENT.into_response()
    } else {
        response
    }
}

/// The token, and where it is kept.
fn token(home: &Home) -> Result<(Secret, String)> {
    let (token, source) = match variable("GLM_CREW_TOKEN") {
        Some(token) => (token, "GLM_CREW_TOKEN".to_owned()),
        None => (saved_token(home)?, home.token_file().display().to_string()),
    };
    if token.len() < SHORTEST_TOKEN || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Code::InvalidConfig.error(format!(
            "the token in {source} must be one word of at least {SHORTEST_TOKEN} ASCII characters. Replace it, or \
             remove it to have one made"
        )));
    }
    Ok((Secret(token), source))
}

fn saved_token(home: &Home) -> Result<String> {
    let (path, _alone) = (home.token_file(), Lock::wait(home, "token")?);
    match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let token = hex::encode(rand::random::<[u8; 32]>());
            replace_file(&path, token.as_bytes()).map(|()| token)
        }
        read => Ok(
            text::decode(&read.context(format!("cannot read {}", path.display()))?)
                .trim()
                .to_owned(),
        ),
    }
}
