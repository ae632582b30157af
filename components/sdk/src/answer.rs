//! Text calls: a draft, then cycles of critique and revision.

use crate::model::{Message, Request};
use crate::{Brief, Failure, Outcome, Task, progress, review, text};

pub fn run(brief: Brief, task: &Task) -> Result<Outcome, Failure> {
    let opening = [
        Message::system(brief.system_prompt(brief.format, task)),
        Message::user(task.with_attachments()),
    ];
    progress::report("Drafting");
    let first = Request::without_tools(opening.to_vec()).send()?;
    let mut draft = first.message;
    // A revision of a draft that did not fit would not fit either.
    let cycles = if first.cut_off { 0 } else { task.review_cycles };
    for cycle in 1..=cycles {
        progress::report(&format!("Review {cycle} of {cycles}"));
        match improve(brief, task, &opening, &draft) {
            Ok(Some(revision)) => draft = revision,
            Ok(None) => break,
            Err(cause) => {
                progress::warn(&format!(
                    "Review cycle {cycle} failed, so this is the draft from before it. {cause}"
                ));
                break;
            }
        }
    }
    Ok(Outcome::from_text(draft.content))
}

/// The revised draft, or `None` if the reviewer approves of this one.
fn improve(
    brief: Brief,
    task: &Task,
    opening: &[Message],
    draft: &Message,
) -> Result<Option<Message>, String> {
    let work = text::section("The answer to review", &text::fenced(&draft.content));
    let findings = match review::critique(brief, task, &work) {
        Ok(Some(findings)) => findings,
        Ok(None) => return Ok(None),
        Err(failure) => return Err(failure.explain()),
    };
    progress::report("Revising");
    let request = text::paragraphs(&[include_str!("prompts/revise_answer.md"), &findings]);
    let mut messages = opening.to_vec();
    messages.push(draft.clone());
    messages.push(Message::user(request));
    let reply = Request::without_tools(messages)
        .send()
        .map_err(|failure| failure.explain())?;
    if reply.cut_off {
        return Err("The revision was cut off at the output limit.".into());
    }
    Ok(Some(reply.message))
}
