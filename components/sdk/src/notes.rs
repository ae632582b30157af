//! What the caller has said since the job began, put into words for the model.

use crate::caller::{self, Note};
use crate::text::{paragraphs, section};

const OPENING: &str = "The lead who gave you this task has written to you. Where this differs \
                       from the task, it wins, also for what you have done already.";

pub fn for_worker(notes: &[Note]) -> String {
    paragraphs(&[OPENING, &quote(notes)])
}

/// All notes under a heading, or nothing if there are none.
pub fn for_reviewer() -> String {
    section(
        "What was added to the task later, and wins over it",
        &quote(&caller::notes(0)),
    )
}

fn quote(notes: &[Note]) -> String {
    let mut parts = Vec::new();
    for note in notes {
        parts.push(match &note.question {
            Some(question) => format!("Asked: {question}\nAnswer: {}", note.text),
            None => note.text.clone(),
        });
    }
    parts.join("\n\n")
}
