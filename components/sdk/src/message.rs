use serde_json::{Value, json};

use crate::Failure;
use crate::model::{self, Message, Reply, Request, ToolCall};

impl Message {
    pub fn system(content: impl Into<String>) -> Self {
        Self::new("system", content.into())
    }

    pub fn user(content: impl Into<String>) -> Self {
        Self::new("user", content.into())
    }

    pub fn tool_result(call_id: &str, content: impl Into<String>) -> Self {
        Self {
            tool_call_id: Some(call_id.into()),
            ..Self::new("tool", content.into())
        }
    }

    pub(crate) fn new(role: &str, content: String) -> Self {
        Self {
            role: role.into(),
            content,
            reasoning: String::new(),
            tool_calls: Vec::new(),
            tool_call_id: None,
        }
    }

    /// Roughly the bytes that this message adds to a request.
    pub(crate) fn size(&self) -> usize {
        const FRAMING: usize = 32;
        let calls: usize = self
            .tool_calls
            .iter()
            .map(|call| FRAMING + call.arguments.len())
            .sum();
        FRAMING + self.content.len() + self.reasoning.len() + calls
    }

    pub(crate) fn to_json(&self) -> Value {
        let calls: Vec<_> = self
            .tool_calls
            .iter()
            .map(|call| json!([call.id, call.name, call.arguments]))
            .collect();
        json!([
            self.role,
            self.content,
            self.reasoning,
            calls,
            self.tool_call_id
        ])
    }

    pub(crate) fn from_json(value: &Value) -> Option<Self> {
        let mut tool_calls = Vec::new();
        for call in value[3].as_array()? {
            tool_calls.push(ToolCall {
                id: text_at(call, 0)?,
                name: text_at(call, 1)?,
                arguments: text_at(call, 2)?,
            });
        }
        Some(Self {
            role: text_at(value, 0)?,
            content: text_at(value, 1)?,
            reasoning: text_at(value, 2)?,
            tool_calls,
            tool_call_id: text_at(value, 4),
        })
    }

    /// Reads a message as the host writes it.
    pub(crate) fn from_object(value: &Value) -> Option<Self> {
        let field = |object: &Value, name: &str| object[name].as_str().map(String::from);
        let mut tool_calls = Vec::new();
        for call in value["tool_calls"].as_array().into_iter().flatten() {
            tool_calls.push(ToolCall {
                id: field(call, "id")?,
                name: field(call, "name")?,
                arguments: field(call, "arguments")?,
            });
        }
        Some(Self {
            role: field(value, "role")?,
            content: field(value, "content").unwrap_or_default(),
            reasoning: field(value, "reasoning").unwrap_or_default(),
            tool_calls,
            tool_call_id: field(value, "tool_call_id"),
        })
    }
}

fn text_at(list: &Value, index: usize) -> Option<String> {
    list[index].as_str().map(String::from)
}

impl Request {
    pub fn without_tools(messages: Vec<Message>) -> Self {
        Self {
            messages,
            tools: Vec::new(),
            extras: Vec::new(),
        }
    }

    pub fn send(&self) -> Result<Reply, Failure> {
        model::chat(self)
    }

    /// How many bytes a request may hold. Code, English and Korean all take about three or more
    /// for a token.
    pub fn byte_limit() -> usize {
        (model::input_limit() as usize).saturating_mul(3)
    }
}
