//! A critique in a fresh context: the reviewer sees the task and the work, but not how the work
//! came about.

use crate::model::{Message, Reply, Request};
use crate::text::{clip, fenced, headline, paragraphs, section};
use crate::{Brief, Failure, Task, diff, extras, notes, progress, project};

const REVIEW: &str = include_str!("prompts/review.md");

/// What a reviewer said of a diff.
pub(crate) struct Opinion {
    /// The reply, or `None` if it approves.
    pub findings: Option<String>,
    /// The reviewer saw only part of the diff, or was cut off amid its findings.
    pub is_partial: bool,
}

/// The reviewer's findings, or `None` if it approves. It takes one request, without tools.
pub fn critique(brief: Brief, task: &Task, work: &str) -> Result<Option<String>, Failure> {
    let instructions = paragraphs(&[REVIEW, &section("Checklist", brief.checklist)]);
    let reply = ask(brief, task, &instructions, work)?;
    Ok(findings_in(reply))
}

/// [`critique`] of a change, of which the reviewer sees as much as fits.
pub fn critique_diff(brief: Brief, task: &Task, diff: &str) -> Result<Option<String>, Failure> {
    Ok(full_review(brief, task, diff, "")?.findings)
}

/// Reviews a change against the checklist. `open` tells of findings that must be looked at again.
pub(crate) fn full_review(
    brief: Brief,
    task: &Task,
    diff: &str,
    open: &str,
) -> Result<Opinion, Failure> {
    let instructions = paragraphs(&[
        REVIEW,
        include_str!("prompts/severity.md"),
        &section("Checklist", brief.checklist),
    ]);
    let mut reminder = String::new();
    if !open.is_empty() {
        let request = "Repeat, before any new finding, each of these that is right and not mended.";
        reminder = paragraphs(&[open, request]);
    }
    ask_about_diff(brief, task, &instructions, diff, &reminder)
}

/// Asks only whether the findings that `open` tells of are settled.
pub(crate) fn closing_look(
    brief: Brief,
    task: &Task,
    diff: &str,
    open: &str,
) -> Result<Opinion, Failure> {
    ask_about_diff(
        brief,
        task,
        include_str!("prompts/closing_look.md"),
        diff,
        open,
    )
}

fn ask_about_diff(
    brief: Brief,
    task: &Task,
    instructions: &str,
    diff: &str,
    open: &str,
) -> Result<Opinion, Failure> {
    let limit = Request::byte_limit() / 2;
    let is_clipped = diff.len() > limit;
    if is_clipped {
        progress::warn(
            "The diff is too long to review whole: the reviewer saw its start and its end.",
        );
    }
    let files = diff::files(diff);
    let paths: Vec<_> = files.iter().map(|file| file.path.into()).collect();
    let work = paragraphs(&[
        &notes::for_reviewer(),
        &project::instructions(&paths, &[])?,
        &extras::evidence_needed(task),
        &section("The change to review", &fenced(&clip(diff, limit))),
        open,
    ]);
    let reply = ask(brief, task, instructions, &work)?;
    let cut_off = reply.cut_off;
    let findings = findings_in(reply);
    Ok(Opinion {
        is_partial: is_clipped || (cut_off && findings.is_some()),
        findings,
    })
}

fn ask(brief: Brief, task: &Task, instructions: &str, work: &str) -> Result<Reply, Failure> {
    let system = brief.system_prompt(instructions, task);
    let user = paragraphs(&[&section("The task", &task.with_attachments()), work]);
    Request::without_tools(vec![Message::system(system), Message::user(user)]).send()
}

fn findings_in(reply: Reply) -> Option<String> {
    if approves(&reply.message.content) {
        return None;
    }
    Some(reply.message.content)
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
