//! Accepts HTTP connections, and drops those that hold a descriptor without making a request.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use rustix::process::{Resource, getrlimit};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

/// The time for a request's headers, from the start of the connection or the end of its last reply.
const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
const LARGEST_HEADERS: usize = 64 << 10;
const MOST_WAITING: u64 = 1024;
/// The time that a connection is sure to get, however many others arrive.
const GRACE: Duration = Duration::from_millis(500);
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// One connection, as its requests find it among their extensions.
pub struct Connection {
    /// Since when it has been without a whole request to answer.
    waiting_since: Mutex<Option<Instant>>,
    closed: CancellationToken,
}

/// While this lives, its connection is not dropped to make room for others.
pub struct Answering(Arc<Connection>);

impl Answering {
    pub fn start(connection: Arc<Connection>) -> Self {
        *connection.waiting_since.lock() = None;
        Self(connection)
    }
}

impl Drop for Answering {
    fn drop(&mut self) {
        *self.0.waiting_since.lock() = Some(Instant::now());
    }
}

/// Never returns. A failure to accept, as for want of descriptors, passes.
pub async fn accept_all(listener: TcpListener, router: Router) {
    // The other half of the descriptors is left for the requests that are being served.
    let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let most_waiting = (descriptors / 2).min(MOST_WAITING) as usize;
    let mut open: Vec<Arc<Connection>> = Vec::new();
    let mut is_failing = false;
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                is_failing = false;
                let connection = Arc::new(Connection {
                    waiting_since: Mutex::new(Some(Instant::now())),
                    closed: CancellationToken::new(),
                });
                open.push(connection.clone());
                tokio::spawn(serve(stream, router.clone(), connection));
                drop_longest_waiting(&mut open, most_waiting).await;
            }
            Err(error) => {
                if !is_failing {
                    tracing::warn!("cannot accept a connection for now: {error}");
                }
                is_failing = true;
                drop_longest_waiting(&mut open, 0).await;
                sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

/// Drops one connection if more than `allowed` are waiting.
async fn drop_longest_waiting(open: &mut Vec<Arc<Connection>>, allowed: usize) {
    loop {
        open.retain(|connection| !connection.closed.is_cancelled());
        let mut waiting = Vec::new();
        for connection in open.iter() {
            if let Some(since) = *connection.waiting_since.lock() {
                waiting.push((since, connection));
            }
        }
        if waiting.len() <= allowed {
            return;
        }
        if let Some((since, oldest)) = waiting.into_iter().min_by_key(|(since, _)| *since)
            && since.elapsed() >= GRACE
        {
            oldest.closed.cancel();
            return;
        }
        sleep(ACCEPT_PAUSE).await;
    }
}

async fn serve(stream: TcpStream, router: Router, connection: Arc<Connection>) {
    let closed = connection.closed.clone();
    // A reply is several small writes, which would otherwise wait for each other's acknowledgement.
    let _ = stream.set_nodelay(true);
    let service = TowerToHyperService::new(router.layer(Extension(connection)));
    let serving = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .max_header_size(LARGEST_HEADERS)
        .serve_connection(TokioIo::new(stream), service);
    let _mark_closed = closed.drop_guard_ref();
    if let Some(Err(error)) = closed.run_until_cancelled(serving).await {
        tracing::debug!("a connection ended: {error}");
    }
}
