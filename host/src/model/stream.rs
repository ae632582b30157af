//! Joins the frames of a streamed reply into one message.

use serde_json::Value;

use super::fault::{Fault, Retry};
use super::{Message, Reply, ToolCall, Usage};
use crate::error::Code;

const MOST_TOOL_CALLS: usize = 1024;

#[derive(Default)]
pub(super) struct Assembly {
    content: String,
    reasoning: String,
    calls: Vec<(i64, ToolCall)>,
    finish_reason: Option<String>,
    pub usage: Usage,
    pub model: Option<String>,
    /// The endpoint calls the field `reasoning`, not `reasoning_content`.
    pub short_reasoning_name: bool,
}

impl Assembly {
    /// Takes in one frame, or a whole reply from a server that does not stream.
    pub fn add(&mut self, frame: &Value) -> Result<(), Fault> {
        if !frame["error"].is_null() || (frame["choices"].is_null() && !frame["code"].is_null()) {
            return Err(Fault::of_body(200, frame));
        }
        if let (None, Some(model)) = (&self.model, filled(&frame["model"])) {
            self.model = Some(crate::text::head(&crate::text::one_line(model), 100));
        }
        if let usage @ Value::Object(_) = &frame["usage"] {
            let count = |value: &Value| {
                value
                    .as_u64()
                    .map_or(0, |count| count.try_into().unwrap_or(u32::MAX))
            };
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
        let (id, name) = (filled(&piece["id"]), filled(&piece["function"]["name"]));
        // Some servers give every call the same index, so a named piece with another id starts a new one.
        let starts_another = |call: &ToolCall| {
            name.is_some() && id.is_some_and(|id| !call.id.is_empty() && id != call.id)
        };
        let latest = self.calls.iter().rposition(|(known, _)| *known == index);
        let position = latest
            .filter(|&at| !starts_another(&self.calls[at].1))
            .unwrap_or_else(|| {
                self.calls.push((index, ToolCall::default()));
                self.calls.len() - 1
            });
        let call = &mut self.calls[position].1;
        for (field, value) in [(&mut call.id, id), (&mut call.name, name)] {
            if field.is_empty() {
                *field = value.unwrap_or_default().to_owned();
            }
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
        let cut_off = reason == "length";
        let (thought, answer) = split_thinking(&self.content);
        let reasoning = if self.reasoning.is_empty() {
            thought
        } else {
            &self.reasoning
        };
        if answer.trim().is_empty() && self.calls.is_empty() {
            return Err(if cut_off {
                let fix = "Raise `max_tokens` or lower `effort`";
                Fault::new(
                    Code::EmptyReply,
                    Retry::WithoutThinking,
                    format!("thinking used all of max_tokens. {fix}"),
                )
            } else {
                Fault::new(
                    Code::EmptyReply,
                    Retry::Never,
                    "the model answered with nothing. Try again, or rephrase",
                )
            });
        }
        let tool_calls = self
            .calls
            .drain(..)
            .enumerate()
            .map(|(position, (_, mut call))| {
                if call.id.is_empty() {
                    call.id = format!("call_{position}");
                }
                call
            });
        let message = Message {
            role: "assistant".into(),
            content: answer.to_owned(),
            reasoning: reasoning.to_owned(),
            tool_calls: tool_calls.collect(),
            ..Message::default()
        };
        Ok(Reply {
            message,
            cut_off,
            prompt_tokens: self.usage.prompt_tokens,
        })
    }
}

fn filled(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// Parts thinking that leaked into the content from the answer. A tag that the answer itself holds, in code, in quotes, as a word or
/// after an opening tag of its own, stays.
fn split_thinking(content: &str) -> (&str, &str) {
    if let Some(opened) = content.trim_start().strip_prefix("<think>") {
        return opened
            .split_once("</think>")
            .map_or((opened, ""), |(thought, answer)| {
                (thought, answer.trim_start())
            });
    }
    let Some((before, after)) = content.split_once("</think>") else {
        return ("", content);
    };
    let open = |opening: &str, closing: &str| {
        before.matches(opening).count() > before.matches(closing).count()
    };
    let line = before.rsplit('\n').next().unwrap_or_default();
    let in_answer = before.matches("```").count() % 2 == 1
        || open("<tool_call>", "</tool_call>")
        || before.contains("<think>")
        || ['`', '"']
            .iter()
            .any(|&quote| line.matches(quote).count() % 2 == 1 && after.contains(quote))
        || ['\'', ' ']
            .iter()
            .any(|&around| before.ends_with(around) && after.starts_with(around));
    if in_answer {
        ("", content)
    } else {
        (before, after.trim_start())
    }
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
        fn interleaved_pieces_join_by_index(pieces in prop::collection::vec((-1..3i64, "[^<]{0,8}"), 1..30)) {
            let deltas = pieces.iter().map(|(index, part)| json!({
                "content": part,
                "tool_calls": [{"index": index, "id": format!("id{index}"), "function": {"name": "f", "arguments": part}}],
            }));
            let message = assemble(deltas).unwrap().message;
            prop_assert_eq!(message.content, pieces.iter().map(|(_, part)| part.as_str()).collect::<String>());
            for (index, _) in &pieces {
                let own = pieces.iter().filter(|piece| piece.0 == *index).map(|(_, part)| part.as_str());
                let calls: Vec<_> = message.tool_calls.iter().filter(|call| call.id == format!("id{index}")).collect();
                prop_assert_eq!(calls.len(), 1);
                prop_assert_eq!(&calls[0].arguments, &own.collect::<String>());
            }
        }
    }

    #[test]
    fn calls_that_share_an_index_stay_apart_and_object_arguments_become_text() {
        let call = |id| json!({"tool_calls": [{"index": -1, "id": id, "function": {"name": "f", "arguments": {"a": 1}}}]});
        let calls = assemble([call("x"), call("y")]).unwrap().message.tool_calls;
        let seen: Vec<_> = calls
            .iter()
            .map(|call| (call.id.as_str(), call.arguments.as_str()))
            .collect();
        assert_eq!(seen, [("x", r#"{"a":1}"#), ("y", r#"{"a":1}"#)]);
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
            "<tool_call>write_file<arg_key>content</arg_key><arg_value></think></arg_value></tool_call>",
        ] {
            assert_eq!(split_thinking(answer), ("", answer));
        }
    }
}
