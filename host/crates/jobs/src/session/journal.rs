//! Each import that a job's roles called, with its answer.
//!
//! The journal is the transcript, the source of role tests, and the means to resume: a second run
//! is given the recorded answers, and executes nothing until they run out.

use std::collections::{HashMap, VecDeque};

use serde::Serialize;

use super::notes::Notes;
use crate::journal::{JournalRow, TRACK_SHIFT};
use base::error::{Code, Result};
use base::text;
use model::Message;
use roles::{Answer, Import, ModelCall};

/// What one run may add to the store.
const LARGEST_JOURNAL: usize = 256 << 20;
/// An answer of at least this size is the base for the next one to the same request. Stored
/// journals rely on that, so this must never grow.
const LARGE_ANSWER: usize = 4096;

#[derive(Serialize)]
pub struct Step {
    pub role: String,
    /// Whether it is the examiner's.
    pub is_exam: bool,
    /// A chat lacks its first `shared` messages, which are those of the chat before it.
    pub request: Import,
    pub shared: u32,
    pub answer: Answer,
}

/// Reads a job's stored steps.
pub fn steps(rows: Vec<JournalRow>) -> Result<Vec<Step>> {
    let mut tracks: HashMap<u32, EarlierAnswers> = HashMap::new();
    let mut steps = Vec::new();
    for row in rows {
        let earlier_answers = tracks.entry(row.track()).or_default();
        let request: Import = serde_json::from_str(&row.request)?;
        let answer = request.parse_answer(&earlier_answers.expand(&row)?)?;
        steps.push(Step {
            is_exam: row.track() > 0,
            role: row.role,
            request,
            shared: row.shared_messages,
            answer,
        });
    }
    Ok(steps)
}

/// The warnings that came with the model's replies among these steps.
pub fn reply_warnings(rows: Vec<JournalRow>) -> Result<Vec<String>> {
    let mut notes = Notes::default();
    for step in steps(rows)? {
        notes.note_reply(&step.answer);
    }
    Ok(notes.warnings(""))
}

/// A running job's place in its journal.
#[derive(Default)]
pub(super) struct Cursor {
    next_step: i64,
    recorded: VecDeque<JournalRow>,
    last_chat: Vec<Message>,
    earlier_answers: EarlierAnswers,
    bytes_written: usize,
}

pub(super) enum Next {
    Replay(Answer),
    Execute(OpenStep),
}

/// A step that is about to be executed, and so has no answer yet.
pub(super) struct OpenStep(JournalRow);

impl OpenStep {
    pub fn number(&self) -> i64 {
        self.0.step
    }

    pub fn is_first(&self) -> bool {
        self.0.step == 0
    }
}

impl Cursor {
    pub fn replaying(mut rows: Vec<JournalRow>, track: u32) -> Self {
        rows.retain(|row| row.track() == track);
        Self {
            next_step: i64::from(track) << TRACK_SHIFT,
            recorded: rows.into(),
            ..Self::default()
        }
    }

    pub fn advance(&mut self, role: &str, import: &Import) -> Result<Next> {
        let step = self.next_step;
        self.next_step += 1;
        let mut request = serde_json::to_string(import)?;
        let digest = text::sha256(&request);
        let mut shared = 0;
        // Each chat repeats the conversation so far. Stored whole, a journal would grow with the
        // square of its length.
        if let Import::Model(ModelCall::Chat { messages, tools }) = import {
            shared = common_length(self.last_chat.iter(), messages.iter());
            let new_messages = &messages[shared..];
            if shared > 0 {
                let rest = ModelCall::Chat {
                    messages: new_messages.into(),
                    tools: tools.clone(),
                };
                request = serde_json::to_string(&rest)?;
            }
            self.last_chat.truncate(shared);
            self.last_chat.extend_from_slice(new_messages);
        }

        if let Some(row) = self.recorded.pop_front() {
            if row.digest != digest {
                return Err(Code::Interrupted.error(format!(
                    "at step {step} the role asked for something else than on its first run, so \
                     the job cannot be resumed. Its diff is kept: go on with `continue_job`"
                )));
            }
            return Ok(Next::Replay(
                import.parse_answer(&self.earlier_answers.expand(&row)?)?,
            ));
        }
        if self.bytes_written > LARGEST_JOURNAL {
            return Err(Code::BudgetExceeded
                .error("the job has read and written over 256 MiB. Split the task"));
        }
        Ok(Next::Execute(OpenStep(JournalRow {
            step,
            role: role.into(),
            digest,
            request,
            shared_messages: shared as u32,
            answer: String::new(),
            same_start: 0,
            same_end: 0,
            settled: false,
        })))
    }

    /// The row to store for a step that has been executed.
    pub fn complete(
        &mut self,
        step: OpenStep,
        answer: &Answer,
        settled: bool,
    ) -> Result<JournalRow> {
        let mut row = JournalRow { settled, ..step.0 };
        self.earlier_answers
            .shorten(serde_json::to_string(answer)?, &mut row);
        self.bytes_written += row.request.len() + row.answer.len();
        Ok(row)
    }
}

/// The last large answer to each request. A role reads a whole file for every page and every edit
/// of it, so the answers to one request are mostly the same.
#[derive(Default)]
struct EarlierAnswers(HashMap<String, String>);

impl EarlierAnswers {
    /// Puts into `row` the part of `answer` that is new.
    fn shorten(&mut self, answer: String, row: &mut JournalRow) {
        let earlier = self.0.get(&row.digest).map_or("", String::as_str);
        let start = answer.floor_char_boundary(common_length(earlier.bytes(), answer.bytes()));
        let same_end = common_length(
            earlier[start..].bytes().rev(),
            answer[start..].bytes().rev(),
        );
        let end = answer.ceil_char_boundary(answer.len() - same_end);
        row.answer = answer[start..end].to_owned();
        row.same_start = start as u32;
        row.same_end = (answer.len() - end) as u32;
        self.remember(&row.digest, &answer);
    }

    /// The whole answer of `row`.
    fn expand(&mut self, row: &JournalRow) -> Result<String> {
        let earlier = self.0.get(&row.digest).map_or("", String::as_str);
        let start = earlier.get(..row.same_start as usize);
        let end = earlier
            .len()
            .checked_sub(row.same_end as usize)
            .and_then(|at| earlier.get(at..));
        let (Some(start), Some(end)) = (start, end) else {
            return Err(
                Code::Internal.error(format!("step {} of the job's journal is damaged", row.step))
            );
        };
        let answer = [start, &row.answer, end].concat();
        self.remember(&row.digest, &answer);
        Ok(answer)
    }

    fn remember(&mut self, digest: &str, answer: &str) {
        if answer.len() >= LARGE_ANSWER {
            self.0.insert(digest.to_owned(), answer.to_owned());
        }
    }
}

/// How many items two sequences have in common at their start.
fn common_length<T: PartialEq>(
    one: impl Iterator<Item = T>,
    other: impl Iterator<Item = T>,
) -> usize {
    one.zip(other)
        .take_while(|(left, right)| left == right)
        .count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use roles::{Reply, WorkspaceCall};

    fn read(path: &str) -> Import {
        Import::Workspace(WorkspaceCall::Read { path: path.into() })
    }

    fn chat(texts: &[&str]) -> Import {
        let messages = texts.iter().map(|text| Message::user(*text)).collect();
        Import::Model(ModelCall::Chat {
            messages,
            tools: Vec::new(),
        })
    }

    fn execute(cursor: &mut Cursor, import: &Import, answer: &Answer) -> JournalRow {
        let Ok(Next::Execute(step)) = cursor.advance("backend", import) else {
            panic!("not executed")
        };
        cursor.complete(step, answer, true).unwrap()
    }

    fn record_reads(texts: &[String]) -> Vec<JournalRow> {
        let mut cursor = Cursor::default();
        texts
            .iter()
            .map(|text| execute(&mut cursor, &read("a"), &Ok(Reply::Text(text.clone()))))
            .collect()
    }

    fn replayed_text(cursor: &mut Cursor, import: &Import) -> String {
        match cursor.advance("backend", import) {
            Ok(Next::Replay(Ok(Reply::Text(text)))) => text,
            _ => panic!("not replayed"),
        }
    }

    #[test]
    fn a_second_run_replays_and_then_goes_on() {
        let mut cursor = Cursor::replaying(record_reads(&["one".into()]), 0);
        assert_eq!(replayed_text(&mut cursor, &read("a")), "one");
        assert_eq!(execute(&mut cursor, &read("b"), &Ok(Reply::DONE)).step, 1);
    }

    #[test]
    fn a_role_that_asks_for_something_else_is_stopped() {
        let mut cursor = Cursor::replaying(record_reads(&["one".into()]), 0);
        let error = cursor.advance("backend", &read("b")).err().unwrap();
        assert_eq!(error.code, Code::Interrupted);
    }

    #[test]
    fn a_chat_is_stored_without_what_the_one_before_had() {
        let mut cursor = Cursor::default();
        let failure = Err(Code::Timeout.error("late"));
        execute(&mut cursor, &chat(&["first"]), &failure);
        let row = execute(&mut cursor, &chat(&["first", "second"]), &failure);
        assert_eq!(row.shared_messages, 1);
        assert_eq!(
            row.request,
            serde_json::to_string(&chat(&["second"])).unwrap()
        );
    }

    #[test]
    fn a_file_that_is_read_again_is_stored_once_even_if_it_was_edited() {
        let half = "value = 1\n".repeat(5000);
        let file = format!("{half}old{half}");
        let rows = record_reads(&[file.clone(), file, format!("{half}new{half}")]);
        assert_eq!([&rows[1].answer, &rows[2].answer], ["", "new"]);
    }

    #[test]
    fn a_full_journal_stops_the_job() {
        let mut cursor = Cursor {
            bytes_written: LARGEST_JOURNAL + 1,
            ..Cursor::default()
        };
        let error = cursor.advance("backend", &read("a")).err().unwrap();
        assert_eq!(error.code, Code::BudgetExceeded);
    }

    #[test]
    fn a_step_whose_base_is_missing_is_an_error() {
        let file = "x".repeat(LARGE_ANSWER);
        let mut rows = record_reads(&[file.clone(), file]);
        rows.remove(0);
        assert!(steps(rows).err().unwrap().message.contains("damaged"));
    }

    proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 48, ..base::testing::seeded() })]

        #[test]
        fn every_answer_comes_back_whole(
            versions in prop::collection::vec(("[가각é\"]{0,3}", 0..3usize, "[가간è]{0,3}"), 1..6),
        ) {
            let texts: Vec<String> = versions
                .iter()
                .map(|(start, blocks, end)| format!("{start}{}{end}", "가".repeat(blocks * 1000)))
                .collect();
            let mut cursor = Cursor::replaying(record_reads(&texts), 0);
            for text in &texts {
                prop_assert_eq!(&replayed_text(&mut cursor, &read("a")), text);
            }
        }
    }
}
