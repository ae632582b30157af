use std::ops::Range;

use serde_json::{Value, json};

use crate::model::{Message, Reply, Request, Tool};
use crate::{Failure, progress, text};

const DROPPED: &str =
    "[Earlier messages were dropped to fit the context. Read files again when you need them.]";
/// What is left of an old tool result or request once it has been shortened.
const STUB_BYTES: usize = 400;

/// A history that only grows at its end, so that the endpoint's cache keeps matching, until it has to be compacted.
pub struct Conversation {
    system: Message,
    tools: Vec<Tool>,
    history: History,
    /// The bytes that the history may take besides the task.
    room: usize,
    disclosed: bool,
    compactions: usize,
}

impl Conversation {
    /// Goes on from `state`, if there is one and it can be read.
    pub fn new(system: String, tools: Vec<Tool>, state: Option<&[u8]>) -> Self {
        let history = state.map(History::load);
        if let Some(None) = history {
            progress::warn(
                "The earlier conversation could not be read, so this one starts afresh from the files.",
            );
        }
        let history = history.flatten().unwrap_or_default();
        Self {
            system: Message::system(system),
            tools,
            history,
            room: 0,
            disclosed: false,
            compactions: 0,
        }
    }

    pub fn is_new(&self) -> bool {
        self.history.messages.is_empty()
    }

    pub fn len(&self) -> usize {
        self.history.messages.len()
    }

    /// Adds the message that compaction must keep whole.
    pub fn set_task(&mut self, text: String) {
        let tools: usize = self
            .tools
            .iter()
            .map(|tool| tool.description.len() + tool.parameters.len())
            .sum();
        let limit = Request::byte_limit();
        // The estimate is cautious, so beside a task that seems to fill the context there is usually room all the same.
        self.room = limit
            .saturating_sub(self.system.size() + tools + text.len())
            .max(limit / 5);
        self.history.task = self.history.messages.len();
        self.push(Message::user(text));
    }

    pub fn push(&mut self, message: Message) {
        self.history.messages.push(message);
    }

    /// How often the model has lost results that it had seen, and so may need to read again.
    pub fn compactions(&self) -> usize {
        self.compactions
    }

    /// Asks for the next reply, without adding it to the history.
    pub fn send(&mut self) -> Result<Reply, Failure> {
        if self.history.size() > self.room {
            self.compact();
        }
        loop {
            let mut messages = vec![self.system.clone()];
            messages.extend(self.history.dropped.then(|| Message::user(DROPPED)));
            messages.extend_from_slice(&self.history.messages);
            match (Request {
                messages,
                tools: self.tools.clone(),
                extras: Vec::new(),
            })
            .send()
            {
                Err(failure) if failure.code == "CONTEXT_TOO_LONG" => {
                    self.room = self.history.size() / 4 * 3;
                    if !self.compact() {
                        return Err(failure);
                    }
                }
                reply => return reply,
            }
        }
    }

    pub fn save(&self) -> Vec<u8> {
        self.history.save()
    }

    /// False if nothing could go.
    fn compact(&mut self) -> bool {
        let before = self.history.size();
        let kept_last_turn = self.history.shrink_to_fit(self.room);
        let shrank = self.history.size() < before;
        if shrank && !std::mem::replace(&mut self.disclosed, true) {
            progress::warn(
                "Older history was dropped from the conversation to fit the model's context.",
            );
        }
        self.compactions += usize::from(shrank && kept_last_turn);
        shrank
    }
}

#[derive(Default)]
struct History {
    messages: Vec<Message>,
    /// The index of the current task.
    task: usize,
    dropped: bool,
}

impl History {
    fn load(state: &[u8]) -> Option<Self> {
        let state: Value = serde_json::from_slice(state).ok()?;
        let messages = state["messages"]
            .as_array()?
            .iter()
            .map(Message::from_json)
            .collect::<Option<_>>()?;
        Some(Self {
            messages,
            task: 0,
            dropped: state["dropped"].as_bool()?,
        })
    }

    fn save(&self) -> Vec<u8> {
        let messages: Vec<_> = self.messages.iter().map(Message::to_json).collect();
        json!({ "messages": messages, "dropped": self.dropped })
            .to_string()
            .into_bytes()
    }

    /// Without the task.
    fn size(&self) -> usize {
        self.messages
            .iter()
            .enumerate()
            .filter(|(index, _)| *index != self.task)
            .map(|(_, one)| one.size())
            .sum()
    }

    /// Frees half of `room`, so that the new prefix lasts for many requests. The task and the latest request stay
    /// whole. So does the last turn, whose results the model has yet to see, if it fits at all: the result says so.
    fn shrink_to_fit(&mut self, room: usize) -> bool {
        let latest_request = self
            .messages
            .iter()
            .rposition(|message| message.role == "user");
        let last_turn = self
            .messages
            .iter()
            .rposition(|message| message.role != "tool")
            .unwrap_or(0);
        let (task, count) = (self.task, self.messages.len());
        let expendable = |index: &usize| *index != task && Some(*index) != latest_request;
        let (mut size, mut keep) = (self.size(), vec![true; count]);

        let mut give_up = |turns: Range<usize>, target: usize| {
            let before = size;
            for index in turns.clone().filter(expendable) {
                let message = &mut self.messages[index];
                if size > target && message.content.len() > 2 * STUB_BYTES {
                    size -= message.content.len();
                    message.content = text::clip(&message.content, STUB_BYTES);
                    size += message.content.len();
                }
            }
            for index in turns.filter(expendable) {
                let message = &self.messages[index];
                // A call and its results go together, or the endpoint refuses the request.
                keep[index] = if message.role == "tool" {
                    keep[index.saturating_sub(1)]
                } else {
                    size <= target
                };
                size -= if keep[index] { 0 } else { message.size() };
            }
            size < before
        };
        give_up(0..last_turn, room / 2);
        let kept_last_turn = !give_up(last_turn..count, room);

        self.dropped |= keep.contains(&false);
        self.task = keep.iter().take(task).filter(|kept| **kept).count();
        let mut keep = keep.into_iter();
        self.messages.retain(|_| keep.next() == Some(true));
        kept_last_turn
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::ToolCall;

    /// A task, between turns whose results have these sizes.
    fn history(turns: &[Vec<usize>], task_after: usize) -> History {
        let mut history = History::default();
        for (turn, results) in turns.iter().enumerate() {
            if turn == task_after % turns.len() {
                history.task = history.messages.len();
                history.messages.push(Message::user("task ".repeat(300)));
            }
            let call = |n| ToolCall {
                id: format!("{turn}.{n}"),
                name: "run".into(),
                arguments: "{}".into(),
            };
            let tool_calls: Vec<_> = (0..results.len()).map(call).collect();
            let answer = |(call, size): (&ToolCall, &usize)| {
                Message::tool_result(&call.id, "é".repeat(*size))
            };
            let answers: Vec<_> = tool_calls.iter().zip(results).map(answer).collect();
            history.messages.push(Message {
                tool_calls,
                reasoning: "hm".into(),
                ..Message::new("assistant", "".into())
            });
            history.messages.extend(answers);
        }
        history
    }

    #[test]
    fn old_results_are_shortened_before_any_turn_is_dropped() {
        let mut history = history(&[vec![5_000], vec![5_000], vec![1_000]], 0);
        assert!(history.shrink_to_fit(8_000));
        let sizes: Vec<_> = history
            .messages
            .iter()
            .filter(|m| m.role == "tool")
            .map(|m| m.content.len())
            .collect();
        assert_eq!((sizes, history.dropped), (vec![423, 423, 2_000], false));
    }

    #[test]
    fn unseen_results_are_shortened_only_as_far_as_they_must() {
        let mut history = history(&[vec![100], vec![2_000, 2_000]], 0);
        assert!(!history.shrink_to_fit(5_000));
        let sizes: Vec<_> = history
            .messages
            .iter()
            .filter(|m| m.role == "tool")
            .map(|m| m.content.len())
            .collect();
        assert_eq!((sizes, history.dropped), (vec![423, 4_000], true));
    }

    #[test]
    fn foreign_state_is_not_read() {
        for state in [
            &b""[..],
            b"\xff",
            b"[]",
            br#"{"messages":[1],"dropped":false}"#,
        ] {
            assert!(History::load(state).is_none());
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn compaction_fits_keeps_the_task_and_splits_no_turn(
            turns in prop::collection::vec(prop::collection::vec(0..3_000usize, 1..4), 1..20),
            task_after in 0..20usize,
            room in 0..60_000usize,
        ) {
            let mut history = history(&turns, task_after);
            history.shrink_to_fit(room);
            prop_assert!(history.size() <= room);
            prop_assert_eq!(&history.messages[history.task].content, &"task ".repeat(300));
            let calls: Vec<_> = history.messages.iter().flat_map(|m| &m.tool_calls).map(|call| &call.id).collect();
            let results: Vec<_> = history.messages.iter().flat_map(|m| &m.tool_call_id).collect();
            prop_assert_eq!(calls, results);
            prop_assert_eq!(History::load(&history.save()).unwrap().save(), history.save());
        }
    }
}
