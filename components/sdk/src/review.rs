//! A critique in a fresh context: the reviewer sees the task and the work, but not how the work
//! came about.

use crate::model::{Message, Request};
use crate::text::{clip, fenced, headline, paragraphs, section};
use crate::{Brief, Failure, Task, progress};

/// The reviewer's findings, or `None` if it approves. It takes one request, without tools.
pub fn critique(brief: Brief, task: &Task, work: &str) -> Result<Option<String>, Failure> {
    let checklist = section("Checklist", brief.checklist);
    let instructions = paragraphs(&[include_str!("prompts/review.md"), &checklist]);
    let system = brief.system_prompt(&instructions, task);
    let user = paragraphs(&[&section("The task", &task.with_attachments()), work]);
    let request = Request::without_tools(vec![Message::system(system), Message::user(user)]);
    let reply = request.send()?.message.content;
    if approves(&reply) {
        return Ok(None);
    }
    Ok(Some(reply))
}

/// [`critique`] of a change, of which the reviewer sees as much as fits.
pub fn critique_diff(brief: Brief, task: &Task, diff: &str) -> Result<Option<String>, Failure> {
    let limit = Request::byte_limit() / 2;
    if diff.len() > limit {
        progress::warn(
            "The diff is too long to review whole: the reviewer saw its start and its end.",
        );
    }
    let work = section("The change to review", &fenced(&clip(diff, limit)));
    critique(brief, task, &work)
}

fn approves(reply: &str) -> bool {
    headline(reply)
        .trim_matches(|c: char| !c.is_alphanumeric() && c != '?')
        .eq_ignore_ascii_case("APPROVED")
}

#[cfg(test)]
mod tests {
    use super::approves;

    #[test]
    fn only_a_first_line_of_approved_approves() {
        for reply in ["APPROVED", "\n**APPROVED**\r\nGood work.", "## Approved."] {
            assert!(approves(reply), "{reply}");
        }
        for reply in [
            "NOT APPROVED",
            "APPROVED, if you fix the query",
            "1. Fix it\nAPPROVED",
            "Approved?",
            "",
        ] {
            assert!(!approves(reply), "{reply}");
        }
    }
}
