//! The server on standard input and output.

use std::sync::Arc;

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

use super::projects::Projects;
use super::server::Server;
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
            Ok(running) => {
                running.waiting().await?;
                return Ok(());
            }
            Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
            // A stray message before the first request is no reason to leave the client without a
            // server.
            Err(ServerInitializeError::ExpectedInitializeRequest(_)) => {}
            Err(error) => {
                return Err(Code::Internal.error(format!("the client's handshake failed: {error}")));
            }
        }
    }
}
