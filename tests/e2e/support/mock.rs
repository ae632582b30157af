//! A scripted z.ai on loopback. It uses nothing else of the harness, so that a benchmark can include this file.

use std::collections::VecDeque;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use axum::serve::ListenerExt;
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};
use tokio_util::sync::CancellationToken;

/// Answers every path, with "ok" until it is given a script.
pub struct Mock {
    /// Such as `http://127.0.0.1:4000`.
    pub origin: String,
    /// The origin and z.ai's base path.
    pub url: String,
    stage: Arc<Mutex<Stage>>,
    runtime: Option<Runtime>,
}

struct Stage {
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
        let stage = Arc::new(Mutex::new(Stage {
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
            .tap_io(|stream| drop(stream.set_nodelay(true)));
        let router = axum::Router::new()
            .fallback(respond)
            .layer(DefaultBodyLimit::disable())
            .with_state(stage.clone());
        runtime.spawn(axum::serve(listener, router).into_future());
        Self {
            url: format!("{origin}/api/paas/v4"),
            origin,
            stage,
            runtime: Some(runtime),
        }
    }

    /// Answers by a function from now on. Like `play` and `work`, it forgets the requests so far.
    pub fn script(&self, script: impl FnMut(&Request) -> Reply + Send + 'static) {
        *self.stage.lock().unwrap() = Stage {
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
        self.stage.lock().unwrap().requests.clone()
    }

    pub fn count(&self) -> usize {
        self.stage.lock().unwrap().requests.len()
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

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    pub headers: HeaderMap,
    /// Null unless it was JSON.
    pub body: Value,
    #[allow(dead_code, reason = "for the benchmarks")]
    pub at: Instant,
    dropped: Arc<AtomicBool>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap_or_default()
    }

    pub fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().map_or(&[], Vec::as_slice)
    }

    /// The content of all messages.
    pub fn text(&self) -> String {
        self.messages()
            .iter()
            .map(content)
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// The content of one role's messages.
    pub fn text_of(&self, role: &str) -> String {
        self.contents_of(role).join("\n")
    }

    pub fn tool_results(&self) -> Vec<String> {
        self.contents_of("tool")
    }

    pub fn offers_tools(&self) -> bool {
        self.body["tools"]
            .as_array()
            .is_some_and(|tools| !tools.is_empty())
    }

    /// Whether the caller has hung up before the end of the reply.
    pub fn dropped(&self) -> bool {
        self.dropped.load(Ordering::SeqCst)
    }

    fn contents_of(&self, role: &str) -> Vec<String> {
        self.messages()
            .iter()
            .filter(|message| message["role"] == role)
            .map(content)
            .collect()
    }
}

fn content(message: &Value) -> String {
    match &message["content"] {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        parts => parts.to_string(),
    }
}

#[derive(Clone)]
pub struct Reply {
    /// Waited out before the status line is sent.
    silence: Vec<Piece>,
    status: u16,
    headers: Vec<(&'static str, String)>,
    pieces: Vec<Piece>,
}

#[derive(Clone)]
pub enum Piece {
    Raw(Vec<u8>),
    /// One event. It names the requested model unless it has a `model` of its own.
    Frame(Value),
    Pause(Duration),
    Wait(Gate),
    /// Breaks the connection.
    Cut,
}

/// Holds replies back until the test opens it.
#[derive(Clone, Default)]
pub struct Gate(CancellationToken);

impl Gate {
    pub fn open(&self) {
        self.0.cancel();
    }
}

impl Reply {
    pub fn after(mut self, gate: &Gate) -> Self {
        self.silence.push(Piece::Wait(gate.clone()));
        self
    }

    #[allow(dead_code, reason = "for the benchmarks")]
    pub fn delayed(mut self, seconds: f64) -> Self {
        self.silence.push(pause(seconds));
        self
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    /// Replaces the usage, which is otherwise 1,000 prompt tokens and 100 completion tokens.
    pub fn usage(self, usage: Value) -> Self {
        self.edit_frames(|frame| {
            frame
                .get_mut("usage")
                .into_iter()
                .for_each(|old| *old = usage.clone())
        })
    }

    pub fn answered_by(self, model: &str) -> Self {
        self.edit_frames(|frame| frame["model"] = json!(model))
    }

    fn edit_frames(mut self, edit: impl Fn(&mut Value)) -> Self {
        for piece in &mut self.pieces {
            if let Piece::Frame(frame) = piece {
                edit(frame);
            }
        }
        self
    }
}

pub fn say(text: impl AsRef<str>) -> Reply {
    message(json!({"content": text.as_ref()}), "stop")
}

/// A reply with any fields, such as `reasoning_content`, and any finish reason.
pub fn message(fields: Value, finish_reason: &str) -> Reply {
    stream([delta(fields), finish(finish_reason), done()])
}

/// A call of one tool. Arguments given as a JSON string are sent as they are, so they can be malformed.
pub fn call(tool: &str, arguments: Value) -> Reply {
    calls([(tool, arguments)])
}

pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Reply {
    static MADE: AtomicUsize = AtomicUsize::new(0);
    let calls = calls.into_iter().enumerate().map(|(index, (name, arguments))| {
        let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
        let id = format!("call_{}", MADE.fetch_add(1, Ordering::Relaxed));
        json!({"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
    });
    message(
        json!({"content": null, "tool_calls": calls.collect::<Vec<_>>()}),
        "tool_calls",
    )
}

pub fn fail(status: u16, code: &str) -> Reply {
    fail_saying(status, code, "refused")
}

pub fn fail_saying(status: u16, code: &str, message: &str) -> Reply {
    json_reply(status, json!({"error": {"code": code, "message": message}}))
}

/// A reply of `/web_search`, from titles, links and summaries.
pub fn search_results<'a>(results: impl IntoIterator<Item = (&'a str, &'a str, &'a str)>) -> Reply {
    let results = results
        .into_iter()
        .map(|(title, link, text)| json!({"title": title, "link": link, "content": text}));
    json_reply(
        200,
        json!({"id": "s1", "search_result": results.collect::<Vec<_>>()}),
    )
}

/// Never answers.
pub fn stall() -> Reply {
    say("").after(&Gate::default())
}

pub fn json_reply(status: u16, body: Value) -> Reply {
    http_reply(status, "application/json", [raw(body.to_string())])
}

pub fn stream(pieces: impl IntoIterator<Item = Piece>) -> Reply {
    http_reply(200, "text/event-stream", pieces)
}

pub fn http_reply(
    status: u16,
    content_type: &str,
    pieces: impl IntoIterator<Item = Piece>,
) -> Reply {
    let headers = vec![("content-type", content_type.to_owned())];
    Reply {
        silence: Vec::new(),
        status,
        headers,
        pieces: pieces.into_iter().collect(),
    }
}

pub fn chunk(text: &str) -> Piece {
    delta(json!({"content": text}))
}

pub fn delta(fields: Value) -> Piece {
    Piece::Frame(json!({"id": "r1", "choices": [{"index": 0, "delta": fields}]}))
}

pub fn finish(reason: &str) -> Piece {
    let usage = json!({"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100});
    Piece::Frame(
        json!({"id": "r1", "choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage}),
    )
}

pub fn done() -> Piece {
    raw("data: [DONE]\n\n")
}

pub fn raw(bytes: impl Into<Vec<u8>>) -> Piece {
    Piece::Raw(bytes.into())
}

pub fn pause(seconds: f64) -> Piece {
    Piece::Pause(Duration::from_secs_f64(seconds))
}

async fn respond(
    State(stage): State<Arc<Mutex<Stage>>>,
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
    let (model, dropped) = (request.model().to_owned(), request.dropped.clone());
    let reply = {
        let mut stage = stage.lock().unwrap();
        let reply = (stage.script)(&request);
        stage.requests.push(request);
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
    let response = reply
        .headers
        .into_iter()
        .fold(Response::builder(), |built, (name, value)| {
            built.header(name, value)
        });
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
                // Gives the server a turn to flush what came before.
                tokio::time::sleep(Duration::from_millis(1)).await;
                return Some(Err(io::ErrorKind::ConnectionReset.into()));
            }
            Piece::Pause(span) => tokio::time::sleep(span).await,
            Piece::Wait(gate) => gate.0.cancelled().await,
        }
        None
    }
}

impl Drop for Playback {
    fn drop(&mut self) {
        self.dropped.store(!self.left.is_empty(), Ordering::SeqCst);
    }
}
