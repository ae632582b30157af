//! What the editor is told about a verification.

use crate::project;
use crate::text::{paragraphs, section};
use crate::workspace::Verification;

/// The request that hands a verification back, or `None` if it leaves nothing to fix.
pub fn about(verification: &Verification, diff: &str) -> Option<String> {
    let mut objections = String::new();
    for objection in &verification.objections {
        objections += &format!("- {objection}\n");
    }
    let objections = section("Objections", &objections);
    if verification.verdict == "passed" && !diff.is_empty() && !objections.is_empty() {
        return Some(paragraphs(&[
            "The checks pass, but they do not yet show that the task is done.",
            &objections,
            include_str!("../prompts/doubts.md"),
        ]));
    }

    let mut problems = Vec::new();
    if diff.is_empty() {
        problems.push("No file has changed. Code in a reply is not saved: use the tools.".into());
    }
    if verification.verdict == "failed"
        && let Some(command) = &verification.command
    {
        problems.push(format!("`{command}` failed."));
        problems.push(project::excerpt(&verification.output, 12_000));
    }
    if problems.is_empty() && objections.is_empty() {
        return None;
    }
    let problems = problems.join("\n\n");
    Some(paragraphs(&[
        &problems,
        &objections,
        include_str!("../prompts/retry.md"),
    ]))
}
