//! A request that the mock has received.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use axum::http::HeaderMap;
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    pub headers: HeaderMap,
    /// Null unless it was JSON.
    pub body: Value,
    pub at: Instant,
    pub(super) dropped: Arc<AtomicBool>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap_or_default()
    }

    pub fn messages(&self) -> &[Value] {
        match self.body["messages"].as_array() {
            Some(messages) => messages,
            None => &[],
        }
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

    /// Whether there are tools to work with. The reviewer and the judge only give opinions.
    pub fn offers_tools(&self) -> bool {
        self.body["tools"][0].is_object() && !self.is_for_opinion()
    }

    pub fn offers(&self, name: &str) -> bool {
        let mut tools = self.body["tools"].as_array().into_iter().flatten();
        tools.any(|tool| tool["function"]["name"] == name)
    }

    fn is_for_opinion(&self) -> bool {
        let is_the_job = self.text_of("system").starts_with("You review a change");
        (self.offers("report_finding") && !is_the_job) || self.offers("clear_doubt")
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
