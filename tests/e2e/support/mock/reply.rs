//! The replies that a script can give, from a plain answer down to single bytes.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub struct Reply {
    /// These are waited out before the status line is sent.
    pub(super) silence: Vec<Piece>,
    pub(super) status: u16,
    pub(super) headers: Vec<(&'static str, String)>,
    pub(super) pieces: Vec<Piece>,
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

    pub(super) async fn opened(&self) {
        self.0.cancelled().await;
    }
}

impl Reply {
    pub fn after(mut self, gate: &Gate) -> Self {
        self.silence.push(Piece::Wait(gate.clone()));
        self
    }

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
            if let Some(old) = frame.get_mut("usage") {
                *old = usage.clone();
            }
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

/// A call of one tool. Arguments given as a JSON string are sent as they are, so they can be
/// malformed.
pub fn call(tool: &str, arguments: Value) -> Reply {
    calls([(tool, arguments)])
}

pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Reply {
    static MADE: AtomicUsize = AtomicUsize::new(0);
    let mut tool_calls = Vec::new();
    for (index, (name, arguments)) in calls.into_iter().enumerate() {
        let arguments = match arguments {
            Value::String(text) => text,
            other => other.to_string(),
        };
        let id = format!("call_{}", MADE.fetch_add(1, Ordering::Relaxed));
        let function = json!({"name": name, "arguments": arguments});
        tool_calls
            .push(json!({"index": index, "id": id, "type": "function", "function": function}));
    }
    message(
        json!({"content": null, "tool_calls": tool_calls}),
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
    let choice = json!({"index": 0, "delta": {}, "finish_reason": reason});
    Piece::Frame(json!({"id": "r1", "choices": [choice], "usage": usage}))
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
