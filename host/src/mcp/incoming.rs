//! From the bytes of one line or body to a message, or to the errors that answer it.

use std::borrow::Cow;

use rmcp::ErrorData;
use rmcp::model::*;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::envelope::Scanner;
use base::text;

/// Room for the longest task with every character escaped.
pub const LARGEST_MESSAGE: usize = 16 << 20;

/// The JSON-RPC errors for bytes that cannot be served, one for each request found in them. There
/// are none for a notification or a response, which are never answered.
pub type Refusals = Vec<Value>;

/// Collects one message. Past the limit it keeps nothing but what an answer needs.
#[derive(Default)]
pub struct Buffer {
    bytes: Vec<u8>,
    overflow: Option<Scanner>,
}

impl Buffer {
    pub fn push(&mut self, bytes: &[u8]) {
        if self.overflow.is_none() && self.bytes.len() + bytes.len() > LARGEST_MESSAGE {
            self.overflow = Some(scan(&std::mem::take(&mut self.bytes)));
        }
        match &mut self.overflow {
            Some(scanner) => scanner.feed(bytes),
            None => self.bytes.extend_from_slice(bytes),
        }
    }

    pub fn is_blank(&self) -> bool {
        self.overflow.is_none() && self.bytes.trim_ascii().is_empty()
    }

    /// The message, with what is harmless mended. Fails if it is over the limit.
    pub fn finish(self) -> Result<Vec<u8>, Refusals> {
        if let Some(scanner) = self.overflow {
            let message = format!(
                "the request is over the limit of {} MiB. Pass large text by its path in `files`",
                LARGEST_MESSAGE >> 20
            );
            return Err(refuse(scanner, ErrorData::invalid_request(message, None)));
        }
        let mut bytes = self.bytes;
        if bytes.starts_with("\u{feff}".as_bytes()) {
            bytes.drain(.."\u{feff}".len());
        }
        if let Ok(json) = str::from_utf8(&bytes)
            && let Cow::Owned(mended) = text::mend_json(json)
        {
            return Ok(mended.into_bytes());
        }
        Ok(bytes)
    }

    /// Answers a message that will never be whole.
    pub fn abandon(self, why: String) -> Refusals {
        let scanner = self.overflow.unwrap_or_else(|| scan(&self.bytes));
        refuse(scanner, ErrorData::parse_error(why, None))
    }
}

pub fn parse(bytes: &[u8]) -> Result<ClientJsonRpcMessage, Refusals> {
    let message = match serde_json::from_slice(bytes) {
        Ok(message) => message,
        Err(error) => return Err(explain(bytes, &error)),
    };
    if let JsonRpcMessage::Request(request) = &message
        && let ClientRequest::CustomRequest(unknown) = &request.request
        && let Some(error) = wrong_params(unknown, unknown.get_meta())
    {
        return Err(refuse(scan(bytes), error));
    }
    Ok(message)
}

/// rmcp takes a known method with the wrong parameters for an unknown one. This is the error that
/// such a request deserves, or `None` if its method really is unknown.
pub fn wrong_params(request: &CustomRequest, meta: &RequestMetaObject) -> Option<ErrorData> {
    let is_later_protocol = meta
        .protocol_version()
        .is_some_and(|version| !version.has_initialize());
    let params = request.params.clone().unwrap_or_else(|| json!({}));
    let cause = match request.method.as_str() {
        // The later version has dropped these methods.
        "initialize" | "logging/setLevel" | "ping" if is_later_protocol => return None,
        "initialize" => misfit::<InitializeRequestParams>(params),
        "logging/setLevel" => "`level` must be a level such as \"info\"".to_owned(),
        "tools/call" => misfit::<CallToolRequestParams>(params),
        "tools/list" => misfit::<PaginatedRequestParams>(params),
        "tasks/get" | "tasks/cancel" => misfit::<GetTaskParams>(params),
        "tasks/update" => misfit::<UpdateTaskParams>(params),
        "ping" | "server/discover" | "subscriptions/listen" => misfit::<JsonObject>(params),
        _ => return None,
    };
    let message = format!("the params of {} are wrong: {cause}", request.method);
    Some(ErrorData::invalid_params(message, None))
}

fn misfit<T: DeserializeOwned>(params: Value) -> String {
    match serde_path_to_error::deserialize::<_, T>(params) {
        Ok(_) => "they do not follow the protocol's schema".to_owned(),
        Err(error) => text::head(&text::in_plain_types(&error.to_string()), 300),
    }
}

fn explain(bytes: &[u8], error: &serde_json::Error) -> Refusals {
    // Unlike a full parse, this one has no limit on depth.
    let syntax = serde_json::from_slice::<IgnoredAny>(bytes);
    let error = if let Err(cause) = str::from_utf8(bytes) {
        ErrorData::parse_error(format!("the request is not UTF-8 text: {cause}"), None)
    } else if let Err(cause) = syntax {
        ErrorData::parse_error(format!("the request is not JSON: {cause}"), None)
    } else if !error.is_data() {
        ErrorData::parse_error(format!("the request cannot be read: {error}"), None)
    } else if bytes.trim_ascii_start().starts_with(b"[") {
        let message = "batches are not supported. Send each request by itself";
        ErrorData::invalid_request(message, None)
    } else if is_notification(bytes) {
        tracing::warn!("ignored a notification that does not follow the protocol");
        return Vec::new();
    } else {
        let message = "this is not a JSON-RPC request. It needs `jsonrpc` set to \"2.0\", a string \
                       or a whole number as `id`, a string as `method`, and an object as `params`";
        ErrorData::invalid_request(message, None)
    };
    refuse(scan(bytes), error)
}

fn is_notification(bytes: &[u8]) -> bool {
    let message: Value = serde_json::from_slice(bytes).unwrap_or_default();
    message["method"].is_string() && message.get("id").is_none()
}

fn scan(bytes: &[u8]) -> Scanner {
    let mut scanner = Scanner::default();
    scanner.feed(bytes);
    scanner
}

fn refuse(scanner: Scanner, error: ErrorData) -> Refusals {
    let envelopes = scanner.finish();
    let mut refusals = Vec::new();
    let mut responses = 0;
    for envelope in &envelopes {
        if envelope.has_outcome && !envelope.has_method {
            responses += 1;
        } else if let Some(id) = &envelope.id
            && !id.is_null()
        {
            refusals.push(json!({"jsonrpc": "2.0", "id": id, "error": error}));
        }
    }
    log_refusal(&error);
    // Answering a response could set off an endless exchange of errors.
    if refusals.is_empty() && responses == 0 {
        refusals.push(json!({"jsonrpc": "2.0", "error": error}));
    }
    refusals
}

pub fn log_refusal(error: &ErrorData) {
    // What is wrong with the params may be said by quoting them, and arguments are not logged.
    let summary = match error.message.split_once(": ") {
        Some((summary, _)) if error.code == ErrorCode::INVALID_PARAMS => summary,
        _ => &error.message,
    };
    tracing::warn!("refused a message from the client: {summary}");
}
