//! The MCP front: the only part that knows the protocol.

pub mod http;
mod projects;
mod server;
mod session;
mod tasks;

use std::sync::Arc;

pub use projects::Projects;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
pub use server::Server;

use crate::app::App;
use crate::error::{Code, Result};

/// Serves one client on standard input and output, until it closes them.
pub async fn serve_stdio(app: Arc<App>) -> Result<()> {
    let projects = Projects::new(app);
    loop {
        match Server::new(projects.clone())
            .serve(rmcp::transport::io::stdio_pipes())
            .await
        {
            Ok(running) => return Ok(running.waiting().await.map(drop)?),
            Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
            // A stray message before the first request is no reason to leave the client without a server.
            Err(ServerInitializeError::ExpectedInitializeRequest(_)) => {}
            Err(error) => {
                return Err(Code::Internal.error(format!("the client's handshake failed: {error}")));
            }
        }
    }
}
