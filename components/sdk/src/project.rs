//! What a model should know about the private copy before it starts.

pub use crate::map::map;
use crate::model::Request;
use crate::text::{clip, fenced, paragraphs, section};
use crate::types::unless_fatal;
use crate::{Failure, Task, source, workspace};

/// What the instructions that are given at one time may take together.
const INSTRUCTION_BYTES: usize = 40_000;

/// Instructions for agents, put into words for the model.
pub struct Instructions {
    pub text: String,
    /// The files that they come from.
    pub files: Vec<String>,
}

/// A short map, how the project's checks stand, and the change so far.
pub fn overview(task: &Task) -> Result<String, Failure> {
    Ok(paragraphs(&[&map(task)?, &baseline()?, &change_so_far()?]))
}

/// The diff under a heading, or nothing if no file has changed.
pub fn change_so_far() -> Result<String, Failure> {
    Ok(section(
        "The change so far, already in the files",
        &excerpt(&workspace::diff()?, 16_000),
    ))
}

/// A code block of at most `limit` bytes, and fewer for a model with a small context.
pub fn excerpt(text: &str, limit: usize) -> String {
    fenced(&clip(text, limit.min(Request::byte_limit() / 12)))
}

/// The project's instructions for agents that hold at its root and for `paths`, less the files that
/// are `known`.
pub fn instructions(paths: &[String], known: &[String]) -> Result<Instructions, Failure> {
    let files = unless_fatal(source::instructions(paths, known))?.unwrap_or_default();
    // Short files are given whole, and the long ones share what is left.
    let mut sizes: Vec<_> = files.iter().map(|file| file.content.len()).collect();
    sizes.sort();
    let mut room = INSTRUCTION_BYTES.min(Request::byte_limit() / 8);
    let mut share = room;
    for (index, size) in sizes.iter().enumerate() {
        share = room / (sizes.len() - index);
        if *size > share {
            break;
        }
        room -= size;
    }
    let mut sections = Vec::new();
    for file in &files {
        let content = fenced(&clip(&file.content, share));
        let heading = format!("The project's instructions in {}", file.path);
        sections.push(section(&heading, &content));
    }
    Ok(Instructions {
        text: sections.join("\n\n"),
        files: files.into_iter().map(|file| file.path).collect(),
    })
}

fn baseline() -> Result<String, Failure> {
    let baseline = workspace::baseline()?;
    let Some(command) = baseline.command else {
        let advice = "No command tests the whole project, so check your work as best you can.";
        return Ok(section("Verification", advice));
    };
    let standing = match baseline.verdict.as_str() {
        "failed" => paragraphs(&[
            "failed before any change.",
            &excerpt(&baseline.output, 4_000),
        ]),
        "passed" => "passed before any change.".into(),
        _ => match baseline.objections.first() {
            Some(objection) => format!("{objection}."),
            None => "has no test to run yet.".into(),
        },
    };
    let body = format!("The work is judged by `{command}`, which {standing}");
    Ok(section("Verification", &body))
}
