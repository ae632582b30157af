//! The server on standard input and output, one message to a line.
//!
//! rmcp's own transport passes over a line that it cannot parse, and its client then waits forever.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::transport::io::{StdioReader, StdioWriter, stdio_pipes};
use rmcp::{RoleServer, ServiceExt};
use serde::Serialize;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::sync::Mutex;
use tokio::task::JoinHandle;
use tokio_util::bytes::Bytes;

use super::incoming::{self, Buffer, Refusals};
use super::projects::Projects;
use super::server::Server;
use base::error::{Code, Result};
use jobs::app::App;

/// A client that has stopped reading does not hold up the server's exit for longer.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// Serves one client on standard input and output, until it closes them.
pub async fn serve_stdio(app: Arc<App>) -> Result<()> {
    let projects = Projects::new(app);
    let stdio = Stdio::open();
    loop {
        match Server::new(projects.clone()).serve(stdio.clone()).await {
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

/// Clones share their buffers, so a handshake that starts again loses no input.
#[derive(Clone)]
struct Stdio {
    input: Arc<Mutex<Input>>,
    output: Arc<Mutex<Output>>,
}

impl Stdio {
    fn open() -> Self {
        let (reader, writer) = stdio_pipes();
        let input = Input {
            reader: BufReader::new(reader),
            line: Buffer::default(),
            refusing: None,
        };
        let output = Output {
            writer,
            unsent: Bytes::new(),
        };
        Self {
            input: Arc::new(Mutex::new(input)),
            output: Arc::new(Mutex::new(output)),
        }
    }
}

// rmcp may drop any of these futures part way, so all progress is kept in `Input` and `Output`.
impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let output = self.output.clone();
        async move { output.lock().await.write_line(&message).await }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let mut input = self.input.lock().await;
        loop {
            if let Some(refusing) = &mut input.refusing {
                let _ = refusing.await;
                input.refusing = None;
            }
            let line = input.read_line().await?;
            match line.finish().and_then(|bytes| incoming::parse(&bytes)) {
                Ok(message) => return Some(message),
                Err(refusals) => {
                    input.refusing = Some(tokio::spawn(send_all(self.output.clone(), refusals)));
                }
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        let flush = async { self.output.lock().await.flush().await };
        tokio::time::timeout(CLOSE_TIMEOUT, flush).await?
    }
}

async fn send_all(output: Arc<Mutex<Output>>, refusals: Refusals) -> io::Result<()> {
    for refusal in refusals {
        output.lock().await.write_line(&refusal).await?;
    }
    Ok(())
}

struct Input {
    reader: BufReader<StdioReader>,
    line: Buffer,
    /// The answer to the last line. No more is read until it is written, so answers cannot pile up.
    refusing: Option<JoinHandle<io::Result<()>>>,
}

impl Input {
    /// The next line that is not blank, or `None` at the end of the input.
    async fn read_line(&mut self) -> Option<Buffer> {
        loop {
            let available = match self.reader.fill_buf().await {
                Ok(available) => available,
                Err(error) => {
                    tracing::error!("cannot read standard input: {error}");
                    return None;
                }
            };
            let at_end = available.is_empty();
            let line_end = available.iter().position(|byte| *byte == b'\n');
            let length = line_end.unwrap_or(available.len());
            self.line.push(&available[..length]);
            self.reader
                .consume(length + usize::from(line_end.is_some()));
            if line_end.is_none() && !at_end {
                continue;
            }
            let line = std::mem::take(&mut self.line);
            if !line.is_blank() {
                return Some(line);
            }
            if at_end {
                return None;
            }
        }
    }
}

struct Output {
    writer: StdioWriter,
    /// The rest of a line whose sender went away. It goes out before the next.
    unsent: Bytes,
}

impl Output {
    async fn write_line(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.writer.write_all_buf(&mut self.unsent).await?;
        self.unsent = line.into();
        self.flush().await
    }

    async fn flush(&mut self) -> io::Result<()> {
        self.writer.write_all_buf(&mut self.unsent).await?;
        self.unsent = Bytes::new();
        self.writer.flush().await
    }
}
