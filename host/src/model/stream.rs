//! Joins the frames of a streamed reply into one message.

use std::borrow::Cow;

use serde_json::Value;

use super::fault::{Fault, Retry};
use super::message::{Message, Reply, ToolCall, Usage};
use crate::error::Code;
use crate::text;

const MOST_TOOL_CALLS: usize = 1024;

/// A server may cut an emoji between two frames, and a `String` cannot hold half of one. Until the
/// reply is whole, each half is kept as the private-use character this far above it.
const HALF_OFFSET: u32 = 0x10_0000;

#[derive(Default)]
pub(super) struct Assembly {
    content: String,
    reasoning: String,
    calls: Vec<(i64, ToolCall)>,
    finish_reason: Option<String>,
    has_halves: bool,
    pub usage: Usage,
    pub model: Option<String>,
    /// The endpoint calls the field `reasoning`, not `reasoning_content`.
    pub short_reasoning_name: bool,
}

impl Assembly {
    /// Takes in one frame as it was sent.
    pub fn add_text(&mut self, json: &str) -> Result<(), Fault> {
        let json = text::replace_lone_surrogates(json, |_, unit| {
            char::from_u32(HALF_OFFSET + u32::from(unit))
                .into_iter()
                .collect()
        });
        self.has_halves |= matches!(json, Cow::Owned(_));
        let Ok(frame) = serde_json::from_str(&json) else {
            return Err(Fault::broken("a frame of the reply is not JSON"));
        };
        self.add(&frame)
    }

    /// Takes in one frame, or a whole reply from a server that does not stream.
    pub fn add(&mut self, frame: &Value) -> Result<(), Fault> {
        if !frame["error"].is_null() || (frame["choices"].is_null() && !frame["code"].is_null()) {
            return Err(Fault::of_body(200, frame));
        }
        if self.model.is_none()
            && let Some(model) = filled(&frame["model"])
        {
            self.model = Some(text::head(&text::one_line(model), 100));
        }
        let usage = &frame["usage"];
        if usage.is_object() {
            self.usage = Usage {
                prompt_tokens: count(&usage["prompt_tokens"]),
                cached_tokens: count(&usage["prompt_tokens_details"]["cached_tokens"]),
                completion_tokens: count(&usage["completion_tokens"]),
            };
        }
        let choice = &frame["choices"][0];
        if let Some(reason) = filled(&choice["finish_reason"]) {
            self.finish_reason = Some(reason.to_owned());
        }
        let delta = if choice["delta"].is_object() {
            &choice["delta"]
        } else {
            &choice["message"]
        };
        self.content += delta["content"].as_str().unwrap_or_default();
        if let Some(thought) = filled(&delta["reasoning_content"]) {
            self.reasoning += thought;
        } else if let Some(thought) = filled(&delta["reasoning"]) {
            self.reasoning += thought;
            self.short_reasoning_name = true;
        }
        for piece in delta["tool_calls"].as_array().into_iter().flatten() {
            self.add_call(piece);
        }
        if self.calls.len() > MOST_TOOL_CALLS {
            return Err(Fault::broken(format!(
                "the reply holds over {MOST_TOOL_CALLS} tool calls"
            )));
        }
        Ok(())
    }

    fn add_call(&mut self, piece: &Value) {
        let index = piece["index"].as_i64().unwrap_or(-1);
        let id = filled(&piece["id"]);
        let name = filled(&piece["function"]["name"]);
        // Some servers give every call the same index, so a named piece with another id starts a
        // new one.
        let starts_another = |call: &ToolCall| {
            name.is_some() && id.is_some_and(|id| !call.id.is_empty() && id != call.id)
        };
        let position = match self.calls.iter().rposition(|(known, _)| *known == index) {
            Some(latest) if !starts_another(&self.calls[latest].1) => latest,
            _ => {
                self.calls.push((index, ToolCall::default()));
                self.calls.len() - 1
            }
        };
        let call = &mut self.calls[position].1;
        if call.id.is_empty() {
            call.id = id.unwrap_or_default().to_owned();
        }
        if call.name.is_empty() {
            call.name = name.unwrap_or_default().to_owned();
        }
        match &piece["function"]["arguments"] {
            Value::String(part) => call.arguments += part,
            Value::Null => {}
            whole => call.arguments = whole.to_string(),
        }
    }

    pub fn finish(&mut self) -> Result<Reply, Fault> {
        let reason = self
            .finish_reason
            .take()
            .ok_or_else(|| Fault::broken("the reply ended before it was complete"))?;
        if let Some(fault) = Fault::of_finish(&reason) {
            return Err(fault);
        }
        if self.has_halves {
            self.content = join_halves(&self.content);
            self.reasoning = join_halves(&self.reasoning);
            for (_, call) in &mut self.calls {
                call.arguments = join_halves(&call.arguments);
            }
        }
        let cut_off = reason == "length";
        let (thought, answer) = split_thinking(&self.content);
        let reasoning = if self.reasoning.is_empty() {
            thought
        } else {
            &self.reasoning
        };
        if answer.trim().is_empty() && self.calls.is_empty() {
            return Err(empty_reply(cut_off));
        }
        let mut tool_calls = Vec::new();
        for (position, (_, mut call)) in self.calls.drain(..).enumerate() {
            if call.id.is_empty() {
                call.id = format!("call_{position}");
            }
            call.arguments = text::mend_json(&call.arguments).into_owned();
            tool_calls.push(call);
        }
        let message = Message {
            role: "assistant".into(),
            content: answer.to_owned(),
            reasoning: reasoning.to_owned(),
            tool_calls,
            ..Message::default()
        };
        Ok(Reply {
            message,
            cut_off,
            prompt_tokens: self.usage.prompt_tokens,
        })
    }
}

/// Makes characters of the halves that have found each other, and U+FFFD of the rest.
fn join_halves(text: &str) -> String {
    let mut units = Vec::new();
    for character in text.chars() {
        match u32::from(character).checked_sub(HALF_OFFSET) {
            Some(half @ 0xd800..=0xdfff) => units.push(half as u16),
            _ => units.extend_from_slice(character.encode_utf16(&mut [0; 2])),
        }
    }
    String::from_utf16_lossy(&units)
}

fn empty_reply(cut_off: bool) -> Fault {
    if cut_off {
        let message = "thinking used all of max_tokens. Raise `max_tokens` or lower `effort`";
        return Fault::new(Code::EmptyReply, Retry::WithoutThinking, message);
    }
    let message = "the model answered with nothing. Try again, or rephrase";
    Fault::new(Code::EmptyReply, Retry::Never, message)
}

fn count(tokens: &Value) -> u32 {
    tokens.as_u64().unwrap_or(0).try_into().unwrap_or(u32::MAX)
}

fn filled(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// Parts thinking that leaked into the content from the answer. A tag that the answer itself holds,
/// in code, in quotes, as a word or after an opening tag of its own, stays.
fn split_thinking(content: &str) -> (&str, &str) {
    if let Some(opened) = content.trim_start().strip_prefix("<think>") {
        let (thought, answer) = opened.split_once("</think>").unwrap_or((opened, ""));
        return (thought, answer.trim_start());
    }
    match content.split_once("</think>") {
        Some((before, after)) if !is_part_of_answer(before, after) => (before, after.trim_start()),
        _ => ("", content),
    }
}

/// Whether the closing tag between `before` and `after` is something that the answer speaks of.
fn is_part_of_answer(before: &str, after: &str) -> bool {
    let line = before.rsplit('\n').next().unwrap_or_default();
    let in_code_block = before.matches("```").count() % 2 == 1;
    let in_tool_call =
        before.matches("<tool_call>").count() > before.matches("</tool_call>").count();
    let in_quotes = ['`', '"']
        .iter()
        .any(|&quote| line.matches(quote).count() % 2 == 1 && after.contains(quote));
    let is_a_word = ['\'', ' ']
        .iter()
        .any(|&around| before.ends_with(around) && after.starts_with(around));
    in_code_block || in_tool_call || in_quotes || is_a_word || before.contains("<think>")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn assemble(deltas: impl IntoIterator<Item = Value>) -> Result<Reply, Fault> {
        let mut assembly = Assembly::default();
        for delta in deltas {
            assembly.add(&json!({"choices": [{"delta": delta}]}))?;
        }
        assembly.add(&json!({"choices": [{"finish_reason": "stop"}]}))?;
        assembly.finish()
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn interleaved_pieces_join_by_index(
            pieces in prop::collection::vec((-1..3i64, "[^<]{0,8}"), 1..30),
        ) {
            let deltas = pieces.iter().map(|(index, part)| json!({
                "content": part,
                "tool_calls": [{
                    "index": index,
                    "id": format!("id{index}"),
                    "function": {"name": "f", "arguments": part},
                }],
            }));
            let message = assemble(deltas).unwrap().message;
            let content: String = pieces.iter().map(|(_, part)| part.as_str()).collect();
            prop_assert_eq!(message.content, content);
            for (index, _) in &pieces {
                let own = pieces.iter().filter(|piece| piece.0 == *index);
                let own = own.map(|(_, part)| part.as_str());
                let id = format!("id{index}");
                let calls: Vec<_> = message.tool_calls.iter().filter(|it| it.id == id).collect();
                prop_assert_eq!(calls.len(), 1);
                prop_assert_eq!(&calls[0].arguments, &own.collect::<String>());
            }
        }
    }

    #[test]
    fn calls_that_share_an_index_stay_apart_and_object_arguments_become_text() {
        let function = json!({"name": "f", "arguments": {"a": 1}});
        let call = |id| json!({"tool_calls": [{"index": -1, "id": id, "function": function}]});
        let calls = assemble([call("x"), call("y")]).unwrap().message.tool_calls;
        let seen: Vec<_> = calls
            .iter()
            .map(|call| (call.id.as_str(), call.arguments.as_str()))
            .collect();
        assert_eq!(seen, [("x", r#"{"a":1}"#), ("y", r#"{"a":1}"#)]);
    }

    #[test]
    fn an_emoji_cut_between_frames_is_joined_and_a_lone_half_is_replaced() {
        let mut assembly = Assembly::default();
        for delta in [
            r#"{"content": "a\ud83d"}"#,
            r#"{"content": "\ude00b\ud83d"}"#,
            r#"{"tool_calls": [{"function": {"name": "f", "arguments": "[\"\\ud83d"}}]}"#,
            r#"{"tool_calls": [{"function": {"arguments": "\\ude00\\ud83d \udc00\"]"}}]}"#,
        ] {
            let frame =
                format!(r#"{{"choices": [{{"delta": {delta}, "finish_reason": "stop"}}]}}"#);
            assembly.add_text(&frame).unwrap();
        }
        let message = assembly.finish().unwrap().message;
        assert_eq!(message.content, "a😀b\u{fffd}");
        let arguments: Value = message.tool_calls[0].arguments.parse().unwrap();
        assert_eq!(arguments, json!(["😀\u{fffd} \u{fffd}"]));
    }

    #[test]
    fn only_leaked_thinking_is_taken_out() {
        assert_eq!(split_thinking("adding up</think>12"), ("adding up", "12"));
        assert_eq!(
            split_thinking("<think>try ```x``` </think>\n12"),
            ("try ```x``` ", "12")
        );
        assert_eq!(split_thinking("<think>on and on"), ("on and on", ""));
        for answer in [
            "```python\nEND = x</think>\n```",
            "Strip the `</think>` tag.",
            "text.split(\"</think>\")",
            "text.split('</think>')",
            "It writes <think>this</think> first.",
            "<tool_call>write_file<arg_key>content</arg_key>\
             <arg_value></think></arg_value></tool_call>",
        ] {
            assert_eq!(split_thinking(answer), ("", answer));
        }
    }
}
