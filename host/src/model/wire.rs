//! The JSON body of a chat request.

use serde_json::{Value, json};

use super::catalog::{self, Thinking};
use super::message::{Effort, Message, Request, Tool};
use crate::config::Settings;
use crate::error::{Code, Result};

/// z.ai's endpoints share this path, also behind a proxy. Other servers may reject its extra
/// fields.
pub fn is_zai(settings: &Settings) -> bool {
    settings.base_url.path().contains("/paas/v4")
}

/// `reasoning_field` is the name under which this endpoint sends reasoning, and so expects it back.
pub(super) fn body(settings: &Settings, request: &Request, reasoning_field: &str) -> Result<Value> {
    let messages: Vec<Value> = request
        .messages
        .iter()
        .map(|each| message(each, reasoning_field))
        .collect();
    let mut body = json!({"model": request.model, "stream": true});
    body["messages"] = messages.into();
    if let Some(max_tokens) = catalog::max_tokens(settings, &request.model, request.max_tokens) {
        body["max_tokens"] = max_tokens.into();
    }
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(tool).collect::<Result<_>>()?;
    }
    if is_zai(settings) {
        add_zai_fields(&mut body, request);
    } else {
        body["stream_options"] = json!({"include_usage": true});
        if let Some(effort) = request.effort {
            body["reasoning_effort"] = json!(effort);
        }
    }
    Ok(body)
}

fn add_zai_fields(body: &mut Value, request: &Request) {
    let known = catalog::thinking(&request.model);
    if known == Some(Thinking::Never) {
        return;
    }
    if !request.tools.is_empty() {
        // Without `tool_stream` a long call is silent until it is whole, which trips the time-out.
        body["tool_stream"] = true.into();
        body["thinking"] = json!({"type": "enabled", "clear_thinking": false});
    }
    match (known.unwrap_or(Thinking::OnOrOff), request.effort) {
        (Thinking::Always, Some(Effort::None)) => body["reasoning_effort"] = json!(Effort::Low),
        (Thinking::Always, Some(Effort::Medium)) => body["reasoning_effort"] = json!(Effort::High),
        (_, Some(Effort::None)) => body["thinking"] = json!({"type": "disabled"}),
        (Thinking::Always | Thinking::Graded, Some(effort)) => {
            body["reasoning_effort"] = json!(effort)
        }
        _ => {}
    }
}

fn message(message: &Message, reasoning_field: &str) -> Value {
    let mut wire = json!({"role": message.role, "content": message.content});
    if !message.images.is_empty() {
        let images = message
            .images
            .iter()
            .map(|url| json!({"type": "image_url", "image_url": {"url": url}}));
        wire["content"] = images
            .chain([json!({"type": "text", "text": message.content})])
            .collect();
    }
    if !message.reasoning.is_empty() {
        wire[reasoning_field] = message.reasoning.as_str().into();
    }
    if !message.tool_calls.is_empty() {
        let calls = message.tool_calls.iter().map(|call| {
            let function = json!({"name": call.name, "arguments": call.arguments});
            json!({"id": call.id, "type": "function", "function": function})
        });
        wire["tool_calls"] = calls.collect();
    }
    if let Some(id) = &message.tool_call_id {
        wire["tool_call_id"] = id.as_str().into();
    }
    wire
}

fn tool(tool: &Tool) -> Result<Value> {
    let parameters: Value = serde_json::from_str(&tool.parameters).map_err(|error| {
        Code::InvalidArgument.error(format!(
            "the parameters of the tool `{}` are not JSON: {error}",
            tool.name
        ))
    })?;
    let function =
        json!({"name": tool.name, "description": tool.description, "parameters": parameters});
    Ok(json!({"type": "function", "function": function}))
}
