//! The messages of a conversation: how they are stored, and how they are made to fit.

use std::ops::Range;

use serde_json::{Value, json};

use crate::model::Message;
use crate::{Task, text};

/// What is left of an old tool result or request once it has been shortened.
const STUB_BYTES: usize = 400;
const MASKED: &str = "[The rest of this old output was dropped. Call again if you need it.]";

#[derive(Default)]
pub struct History {
    pub messages: Vec<Message>,
    /// The index of the current task.
    pub task: usize,
    /// Whether any message has been dropped.
    pub dropped: bool,
    /// The id of the last of the caller's notes that is among the messages.
    pub heard: u64,
    /// The indexes of the messages that pass on the caller's notes.
    pub notes: Vec<usize>,
    /// The project's files of instructions that the model has whole, each after its message's index.
    pub instructions: Vec<(usize, String)>,
}

impl History {
    /// The conversation that a task brings, which may be empty. `None` if it cannot be read.
    pub fn of(task: &Task) -> Option<Self> {
        match (&task.state, task.extra("earlier-conversation")) {
            (_, Some(conversation)) => Self::recover(conversation),
            (Some(state), None) => Self::load(state),
            (None, None) => Some(Self::default()),
        }
    }

    fn load(state: &[u8]) -> Option<Self> {
        let state: Value = serde_json::from_slice(state).ok()?;
        let mut messages = Vec::new();
        for message in state["messages"].as_array()? {
            messages.push(Message::from_json(message)?);
        }
        let mut notes = Vec::new();
        for index in state["notes"].as_array().into_iter().flatten() {
            notes.push(index.as_u64()? as usize);
        }
        let mut instructions = Vec::new();
        for pair in state["instructions"].as_array().into_iter().flatten() {
            instructions.push((pair[0].as_u64()? as usize, pair[1].as_str()?.into()));
        }
        Some(Self {
            messages,
            notes,
            instructions,
            task: 0,
            dropped: state["dropped"].as_bool()?,
            heard: state["heard"].as_u64().unwrap_or(0),
        })
    }

    /// Reads the extra `earlier-conversation`, which ends wherever its job was stopped.
    fn recover(conversation: &str) -> Option<Self> {
        let conversation: Value = serde_json::from_slice(conversation.as_bytes()).ok()?;
        let mut messages = Vec::new();
        for message in conversation.as_array()? {
            messages.push(Message::from_object(message)?);
        }
        messages.retain(|message| message.role != "system");
        let last = messages.last_mut()?;
        let mut results: Vec<Message> = Vec::new();
        for (index, call) in last.tool_calls.iter_mut().enumerate() {
            // The reply is as the model wrote it, and endpoints refuse some of what models write.
            let mut earlier_ids = results.iter().flat_map(|result| &result.tool_call_id);
            if call.id.is_empty() || earlier_ids.any(|id| *id == call.id) {
                call.id = format!("stopped_{index}");
            }
            if serde_json::from_slice::<Value>(call.arguments.as_bytes()).is_err() {
                call.arguments = "{}".into();
            }
            let result = "The job was stopped here, so this call may or may not have run.";
            results.push(Message::tool_result(&call.id, result));
        }
        messages.extend(results);
        Some(Self {
            messages,
            ..Self::default()
        })
    }

    /// `extras` are those of the outcome that the state goes with.
    pub fn save(&self, extras: &[(String, String)]) -> Vec<u8> {
        let messages: Vec<_> = self.messages.iter().map(Message::to_json).collect();
        let state = json!({
            "messages": messages,
            "dropped": self.dropped,
            "heard": self.heard,
            "notes": self.notes,
            "instructions": self.instructions,
            "extras": extras,
        });
        state.to_string().into_bytes()
    }

    /// The bytes of every message but the task.
    pub fn size(&self) -> usize {
        let mut size = 0;
        for (index, message) in self.messages.iter().enumerate() {
            if index != self.task {
                size += message.size();
            }
        }
        size
    }

    /// Once the tools' output is over `most` bytes, cuts the oldest down to its first line until a
    /// third is left. That is rare enough for the endpoint's cache to match in between.
    ///
    /// The last turn's results, which the model has yet to see, stay. Returns whether any were cut.
    pub fn mask_old_output(&mut self, most: usize) -> bool {
        let is_long =
            |message: &Message| message.role == "tool" && message.content.len() > STUB_BYTES;
        let long_ones = self.messages.iter().filter(|message| is_long(message));
        let before: usize = long_ones.map(|message| message.content.len()).sum();
        if before <= most {
            return false;
        }
        let last_reply = self.last_reply();
        let mut left = before;
        for message in &mut self.messages[..last_reply] {
            if left > most / 3 && is_long(message) {
                left -= message.content.len();
                message.content = format!("{}\n{MASKED}", text::headline(&message.content));
            }
        }
        left < before
    }

    fn last_reply(&self) -> usize {
        let mut messages = self.messages.iter();
        messages
            .rposition(|message| message.role == "assistant")
            .unwrap_or(0)
    }

    /// Frees half of `room`, so that the new prefix lasts for many requests.
    ///
    /// The task, the caller's notes and the latest request stay whole. So does the last turn, whose
    /// results the model has yet to see, if it fits at all. Returns whether it did.
    pub fn shrink_to_fit(&mut self, room: usize) -> bool {
        let count = self.messages.len();
        let mut last_turn = self.last_reply();
        if self
            .messages
            .get(last_turn)
            .is_some_and(|reply| reply.tool_calls.is_empty())
        {
            last_turn += 1;
        }
        let mut compaction = Compaction::of(self);
        compaction.shrink(0..last_turn, room / 2);
        let size_with_last_turn = compaction.size;
        compaction.shrink(last_turn..count, room);
        let kept_last_turn = compaction.size == size_with_last_turn;
        compaction.finish();
        kept_last_turn
    }
}

/// The extras that were saved with a history. State from another source has none.
pub fn saved_extras(state: &[u8]) -> Vec<(String, String)> {
    let state: Value = serde_json::from_slice(state).unwrap_or_default();
    let mut extras = Vec::new();
    for pair in state["extras"].as_array().into_iter().flatten() {
        if let Some(name) = pair[0].as_str()
            && let Some(value) = pair[1].as_str()
        {
            extras.push((name.into(), value.into()));
        }
    }
    extras
}

/// A history that is being shrunk. Messages are only marked until the end, so indexes stay valid.
struct Compaction<'a> {
    history: &'a mut History,
    latest_request: Option<usize>,
    /// For each message, whether it stays.
    keep: Vec<bool>,
    /// The bytes of those that stay, less the task.
    size: usize,
}

impl<'a> Compaction<'a> {
    fn of(history: &'a mut History) -> Self {
        let messages = &history.messages;
        Self {
            latest_request: messages.iter().rposition(|message| message.role == "user"),
            keep: vec![true; messages.len()],
            size: history.size(),
            history,
        }
    }

    /// Shortens the messages in `range`, and then drops them, oldest first, until `target` is met.
    fn shrink(&mut self, range: Range<usize>, target: usize) {
        let expendable: Vec<usize> = range.filter(|index| !self.must_stay(*index)).collect();
        for &index in &expendable {
            let content = &mut self.history.messages[index].content;
            if self.size > target && content.len() > 2 * STUB_BYTES {
                self.size -= content.len();
                *content = text::clip(content, STUB_BYTES);
                self.size += content.len();
                self.history.instructions.retain(|(at, _)| *at != index);
            }
        }
        for &index in &expendable {
            let message = &self.history.messages[index];
            // A call and its results go together, or the endpoint refuses the request.
            self.keep[index] = if message.role == "tool" {
                self.keep[index.saturating_sub(1)]
            } else {
                self.size <= target
            };
            if !self.keep[index] {
                self.size -= message.size();
            }
        }
    }

    fn must_stay(&self, index: usize) -> bool {
        let is_note = self.history.notes.contains(&index);
        is_note || index == self.history.task || Some(index) == self.latest_request
    }

    fn finish(self) {
        let history = self.history;
        let mut new_indexes = Vec::new();
        for (message, is_kept) in std::mem::take(&mut history.messages)
            .into_iter()
            .zip(self.keep)
        {
            new_indexes.push(is_kept.then_some(history.messages.len()));
            if is_kept {
                history.messages.push(message);
            } else {
                history.dropped = true;
            }
        }
        let moved = |index: usize| new_indexes.get(index).copied().flatten();
        history.task = moved(history.task).unwrap_or(0);
        history.notes = history.notes.iter().filter_map(|at| moved(*at)).collect();
        for (at, file) in std::mem::take(&mut history.instructions) {
            history.instructions.extend(moved(at).map(|at| (at, file)));
        }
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
            let mut request = Message::new("assistant", String::new());
            request.reasoning = "hm".into();
            let mut answers = Vec::new();
            for (index, size) in results.iter().enumerate() {
                let id = format!("{turn}.{index}");
                answers.push(Message::tool_result(&id, "é".repeat(*size)));
                request.tool_calls.push(ToolCall {
                    id,
                    name: "run".into(),
                    arguments: "{}".into(),
                });
            }
            history.messages.push(request);
            history.messages.extend(answers);
        }
        history
    }

    fn result_sizes(history: &History) -> Vec<usize> {
        let results = history.messages.iter().filter(|m| m.role == "tool");
        results.map(|m| m.content.len()).collect()
    }

    #[test]
    fn old_results_are_shortened_before_any_turn_is_dropped() {
        let mut history = history(&[vec![5_000], vec![5_000], vec![1_000]], 0);
        assert!(history.shrink_to_fit(8_000));
        assert_eq!(result_sizes(&history), [423, 423, 2_000]);
        assert!(!history.dropped);
    }

    #[test]
    fn unseen_results_are_shortened_only_as_far_as_they_must() {
        let mut history = history(&[vec![100], vec![2_000, 2_000]], 0);
        assert!(!history.shrink_to_fit(5_000));
        assert_eq!(result_sizes(&history), [423, 4_000]);
        assert!(history.dropped);
    }

    #[test]
    fn old_output_is_masked_in_one_batch_and_unseen_output_never() {
        let mut history = history(&[vec![500], vec![50], vec![500], vec![500], vec![500]], 0);
        assert!(!history.mask_old_output(4_000));
        assert!(history.mask_old_output(3_900));
        let stub = 201 + MASKED.len();
        assert_eq!(result_sizes(&history), [stub, 100, stub, stub, 1_000]);
        assert!(!history.mask_old_output(10));
    }

    #[test]
    fn a_note_outlasts_compaction() {
        let mut history = history(&[vec![5_000], vec![5_000]], 0);
        let note = "Keep the names. ".repeat(100);
        history.notes.push(3);
        history.messages.insert(3, Message::user(note.as_str()));
        history.messages.push(Message::user("The checks failed."));
        history.shrink_to_fit(100);
        assert_eq!(history.messages[1].content, note);
        assert_eq!(History::load(&history.save(&[])).unwrap().notes, [1]);
    }

    #[test]
    fn instructions_are_known_only_while_their_message_is_whole() {
        let mut history = history(&[vec![10], vec![10]], 1);
        history.messages.insert(0, Message::user("x".repeat(5_000)));
        history.task += 1;
        history.instructions = vec![(0, "a/AGENTS.md".into()), (3, "AGENTS.md".into())];
        history.shrink_to_fit(3_000);
        assert_eq!(history.instructions, [(3, "AGENTS.md".into())]);
        history.shrink_to_fit(0);
        let loaded = History::load(&history.save(&[])).unwrap();
        assert_eq!(loaded.instructions, [(0, "AGENTS.md".into())]);
    }

    #[test]
    fn a_recovered_conversation_answers_its_last_calls() {
        let json = r#"[{"role":"system","content":"s"},{"role":"user","content":"task"},
            {"role":"assistant","tool_calls":[{"id":"","name":"run","arguments":"{\"a"}]}]"#;
        let messages = History::recover(json).unwrap().messages;
        let roles: Vec<_> = messages.iter().map(|message| &message.role).collect();
        assert_eq!(roles, ["user", "assistant", "tool"]);
        let call = &messages[1].tool_calls[0];
        assert_eq!(messages[2].tool_call_id.as_ref(), Some(&call.id));
        assert_eq!(call.arguments, "{}");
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
            assert!(saved_extras(state).is_empty());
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
            let calls = history.messages.iter().flat_map(|m| &m.tool_calls);
            let calls: Vec<_> = calls.map(|call| &call.id).collect();
            let results: Vec<_> = history.messages.iter().flat_map(|m| &m.tool_call_id).collect();
            prop_assert_eq!(calls, results);
            let state = history.save(&[]);
            prop_assert_eq!(History::load(&state).unwrap().save(&[]), state);
        }
    }
}
