//! The HTTP server that records requests and plays replies.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use axum::serve::ListenerExt;
use parking_lot::Mutex;
use serde_json::json;
use tokio::runtime::{Builder, Runtime};

use super::reply::{Piece, Reply, say};
use super::request::Request;

/// Answers every path, with "ok" until it is given a script.
pub struct Mock {
    /// Such as `http://127.0.0.1:4000`.
    pub origin: String,
    /// The origin and z.ai's base path.
    pub url: String,
    shared: Arc<Mutex<Shared>>,
    runtime: Option<Runtime>,
}

struct Shared {
    script: Box<dyn FnMut(&Request) -> Reply + Send>,
    requests: Vec<Request>,
}

impl Mock {
    pub fn start() -> Self {
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let shared = Arc::new(Mutex::new(Shared {
            script: Box::new(|_| say("ok")),
            requests: Vec::new(),
        }));
        let _entered = runtime.enter();
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let origin = format!("http://{}", socket.local_addr().unwrap());
        let listener = socket
            .listen(4096)
            .unwrap()
            .tap_io(|stream| _ = stream.set_nodelay(true));
        let router = axum::Router::new()
            .fallback(respond)
            .layer(DefaultBodyLimit::disable())
            .with_state(shared.clone());
        runtime.spawn(axum::serve(listener, router).into_future());
        Self {
            url: format!("{origin}/api/paas/v4"),
            origin,
            shared,
            runtime: Some(runtime),
        }
    }

    /// Answers by a function from now on. Like `play` and `work`, it forgets the requests so far.
    pub fn script(&self, script: impl FnMut(&Request) -> Reply + Send + 'static) {
        *self.shared.lock() = Shared {
            script: Box::new(script),
            requests: Vec::new(),
        };
    }

    /// Answers in order, repeating the last reply.
    pub fn play(&self, replies: impl IntoIterator<Item = Reply>) {
        let mut left: VecDeque<Reply> = replies.into_iter().collect();
        self.script(move |_| {
            if left.len() > 1 {
                left.pop_front().unwrap()
            } else {
                left[0].clone()
            }
        });
    }

    /// Answers the requests that offer tools in order, then with "Done."; approves every review.
    pub fn work(&self, replies: impl IntoIterator<Item = Reply>) {
        let mut left: VecDeque<Reply> = replies.into_iter().collect();
        self.script(move |request| {
            if request.offers_tools() {
                left.pop_front().unwrap_or_else(|| say("Done."))
            } else {
                say("APPROVED")
            }
        });
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.lock().requests.clone()
    }

    pub fn count(&self) -> usize {
        self.shared.lock().requests.len()
    }

    #[track_caller]
    pub fn only_request(&self) -> Request {
        let mut requests = self.requests();
        assert_eq!(requests.len(), 1, "expected exactly one request");
        requests.remove(0)
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.runtime.take().unwrap().shutdown_background();
    }
}

async fn respond(
    State(shared): State<Arc<Mutex<Shared>>>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let body = serde_json::from_slice(&body).unwrap_or_default();
    let request = Request {
        path: uri.path().into(),
        headers,
        body,
        at: Instant::now(),
        dropped: Arc::default(),
    };
    let model = request.model().to_owned();
    let dropped = request.dropped.clone();
    let reply = {
        let mut shared = shared.lock();
        let reply = (shared.script)(&request);
        shared.requests.push(request);
        reply
    };
    let playback = Playback {
        left: reply.pieces.into(),
        model,
        dropped,
    };
    for piece in reply.silence {
        playback.perform(piece).await;
    }
    let body = futures::stream::unfold(playback, |mut playback| async {
        loop {
            let output = playback.perform(playback.left.front()?.clone()).await;
            playback.left.pop_front();
            if let Some(output) = output {
                return Some((output, playback));
            }
        }
    });
    let mut response = Response::builder();
    for (name, value) in reply.headers {
        response = response.header(name, value);
    }
    response
        .status(reply.status)
        .body(Body::from_stream(body))
        .unwrap()
}

/// The server drops this when the caller hangs up, which is how a dropped request is noticed.
struct Playback {
    left: VecDeque<Piece>,
    model: String,
    dropped: Arc<AtomicBool>,
}

impl Playback {
    async fn perform(&self, piece: Piece) -> Option<io::Result<Vec<u8>>> {
        match piece {
            Piece::Raw(bytes) => return Some(Ok(bytes)),
            Piece::Frame(mut frame) => {
                frame
                    .as_object_mut()
                    .unwrap()
                    .entry("model")
                    .or_insert(json!(self.model));
                return Some(Ok(format!("data: {frame}\n\n").into()));
            }
            Piece::Cut => {
                // The pause gives the server a turn to flush what came before.
                tokio::time::sleep(Duration::from_millis(1)).await;
                return Some(Err(io::ErrorKind::ConnectionReset.into()));
            }
            Piece::Pause(span) => tokio::time::sleep(span).await,
            Piece::Wait(gate) => gate.opened().await,
        }
        None
    }
}

impl Drop for Playback {
    fn drop(&mut self) {
        self.dropped.store(!self.left.is_empty(), Ordering::SeqCst);
    }
}
