use crate::history::History;
use crate::model::{Message, Reply, Request, Tool};
use crate::project::{self, Instructions};
use crate::{Failure, caller, notes, progress};

const DROPPED: &str =
    "[Earlier messages were dropped to fit the context. Read files again when you need them.]";

/// A history that only grows at its end, so that the endpoint's cache keeps matching, until old
/// output is masked or it has to be compacted.
pub struct Conversation {
    system: Message,
    tools: Vec<Tool>,
    history: History,
    /// The bytes that the history may take besides the task.
    room: usize,
    /// The bytes of tool output above which the oldest is masked.
    kept_output: usize,
    warned_of_compaction: bool,
    compactions: usize,
}

impl Conversation {
    pub fn new(system: String, tools: Vec<Tool>, history: History, kept_output: usize) -> Self {
        Self {
            system: Message::system(system),
            tools,
            history,
            room: 0,
            kept_output,
            warned_of_compaction: false,
            compactions: 0,
        }
    }

    pub fn add_tools(&mut self, tools: Vec<Tool>) {
        self.tools.extend(tools);
    }

    pub fn is_new(&self) -> bool {
        self.history.messages.is_empty()
    }

    pub fn len(&self) -> usize {
        self.history.messages.len()
    }

    /// Adds the message that compaction must keep whole.
    pub fn set_task(&mut self, text: String) {
        let mut fixed_bytes = self.system.size() + text.len();
        for tool in &self.tools {
            fixed_bytes += tool.description.len() + tool.parameters.len();
        }
        let limit = Request::byte_limit();
        // The estimate is cautious, so there is usually room even beside a task that seems to fill
        // the context.
        self.room = limit.saturating_sub(fixed_bytes).max(limit / 5);
        self.history.task = self.history.messages.len();
        self.push(Message::user(text));
    }

    pub fn push(&mut self, message: Message) {
        self.history.messages.push(message);
    }

    /// Adds what the caller has said since it was last heard. Returns whether there was anything.
    pub fn hear(&mut self) -> bool {
        let news = caller::notes(self.history.heard);
        let Some(last) = news.last() else {
            return false;
        };
        self.history.heard = last.id;
        self.history.notes.push(self.len());
        self.push(Message::user(notes::for_worker(&news)));
        true
    }

    pub fn heard(&self) -> u64 {
        self.history.heard
    }

    /// The project's instructions for these files that the model does not have yet.
    pub fn new_instructions(&self, paths: &[String]) -> Result<Instructions, Failure> {
        let given = self.history.instructions.iter();
        let known: Vec<String> = given.map(|(_, file)| file.clone()).collect();
        project::instructions(paths, &known)
    }

    /// Records that the latest message holds the instructions in these files.
    pub fn note_instructions(&mut self, files: Vec<String>) {
        let latest = self.len().saturating_sub(1);
        for file in files {
            self.history.instructions.push((latest, file));
        }
    }

    /// How often the model has lost results that it had seen, and so may need to read again.
    pub fn compactions(&self) -> usize {
        self.compactions
    }

    /// Asks for the next reply, without adding it to the history.
    pub fn send(&mut self) -> Result<Reply, Failure> {
        let most_output = self.kept_output.min(self.room / 3 * 2);
        if self.history.mask_old_output(most_output) {
            self.compactions += 1;
        }
        if self.history.size() > self.room {
            self.compact();
        }
        loop {
            match self.request().send() {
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

    pub fn save(&self, extras: &[(String, String)]) -> Vec<u8> {
        self.history.save(extras)
    }

    fn request(&self) -> Request {
        let mut messages = vec![self.system.clone()];
        if self.history.dropped {
            messages.push(Message::user(DROPPED));
        }
        messages.extend_from_slice(&self.history.messages);
        Request {
            messages,
            tools: self.tools.clone(),
            extras: Vec::new(),
        }
    }

    /// Returns false if the history could not be made any smaller.
    fn compact(&mut self) -> bool {
        let size_before = self.history.size();
        let kept_last_turn = self.history.shrink_to_fit(self.room);
        if self.history.size() >= size_before {
            return false;
        }
        if !self.warned_of_compaction {
            self.warned_of_compaction = true;
            progress::warn(
                "Older history was dropped from the conversation to fit the model's context.",
            );
        }
        if kept_last_turn {
            self.compactions += 1;
        }
        true
    }
}
