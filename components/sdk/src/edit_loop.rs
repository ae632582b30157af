//! Delegated jobs: the model edits the private copy, and the change is verified and reviewed.

use crate::conversation::Conversation;
use crate::delivery::{Delivery, Ending};
use crate::session::Session;
use crate::text::{clip, paragraphs, section};
use crate::{Brief, Failure, Outcome, Task, progress, project, tools};

const SUMMARY_BYTES: usize = 1_500;

pub fn run(brief: Brief, task: &Task) -> Result<Outcome, Failure> {
    let system = brief.system_prompt(include_str!("prompts/delegated.md"), task);
    let mut conversation = Conversation::new(system, tools::definitions(), task.state.as_deref());
    let context = if conversation.is_new() {
        project::overview()?
    } else {
        paragraphs(&[
            "Files may have changed since you last read them.",
            &project::change_so_far()?,
        ])
    };
    conversation.set_task(paragraphs(&[
        &context,
        // The host sends these two when a job is continued without its conversation.
        &quote_extra(task, "earlier-task", "The task before this one"),
        &quote_extra(task, "earlier-summary", "How it ended"),
        &section("The task", &task.with_attachments()),
    ]));

    let mut session = Session::new(conversation);
    let ending = session.work()?;
    let mut delivery = Delivery::verify(session, ending, task)?;
    delivery.review_cycles(brief, task.review_cycles)?;

    let state = Some(delivery.editor.save());
    match delivery.ending {
        Ending::Done(summary) => Ok(Outcome {
            text: clip(summary.trim(), SUMMARY_BYTES),
            state,
            extras: Vec::new(),
        }),
        Ending::Stopped(reason) => {
            progress::warn(&reason);
            Ok(Outcome {
                text: reason.clone(),
                state,
                extras: vec![("stopped".into(), reason)],
            })
        }
    }
}

fn quote_extra(task: &Task, name: &str, heading: &str) -> String {
    match task.extra(name) {
        Some(value) => section(heading, &project::excerpt(value, 8_000)),
        None => String::new(),
    }
}
