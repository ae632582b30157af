//! What a model should know about the private copy before it starts.

use crate::model::Request;
use crate::text::{clip, fenced, paragraphs, section};
use crate::{Failure, workspace};

const MAPPED_FILES: usize = 150;

/// A short map, the project's instructions for agents, how its checks stand, and the change so far.
pub fn overview() -> Result<String, Failure> {
    Ok(paragraphs(&[
        &map()?,
        &instructions()?,
        &baseline()?,
        &change_so_far()?,
    ]))
}

pub(crate) fn change_so_far() -> Result<String, Failure> {
    Ok(section(
        "The change so far, already in the files",
        &excerpt(&workspace::diff()?, 16_000),
    ))
}

/// A code block of at most `limit` bytes, and fewer for a model with a small context.
pub(crate) fn excerpt(text: &str, limit: usize) -> String {
    fenced(&clip(text, limit.min(Request::byte_limit() / 12)))
}

fn map() -> Result<String, Failure> {
    let files = workspace::list_files(".", MAPPED_FILES as u32 + 1)?;
    let mut paths: Vec<_> = files
        .iter()
        .take(MAPPED_FILES)
        .map(|file| file.path.as_str())
        .collect();
    paths.sort();
    let heading = if files.len() > MAPPED_FILES {
        "Some of the project's files"
    } else {
        "The project's files"
    };
    Ok(section(heading, &excerpt(&paths.join("\n"), 8_000)))
}

fn instructions() -> Result<String, Failure> {
    for name in ["AGENTS.md", "CLAUDE.md"] {
        match workspace::read(name) {
            Ok(text) => {
                return Ok(section(
                    &format!("The project's {name}"),
                    &excerpt(&text, 12_000),
                ));
            }
            Err(failure) if failure.is_fatal() => return Err(failure),
            Err(_) => {}
        }
    }
    Ok(String::new())
}

fn baseline() -> Result<String, Failure> {
    let baseline = workspace::baseline()?;
    let body = match baseline.command {
        None => "No command tests the whole project, so check your work as best you can.".into(),
        Some(command) if baseline.verdict == "failed" => {
            let output = excerpt(&baseline.output, 4_000);
            paragraphs(&[
                &format!("The work is judged by `{command}`, which failed before any change."),
                &output,
            ])
        }
        Some(command) if baseline.verdict == "passed" => {
            format!("The work is judged by `{command}`, which passed before any change.")
        }
        Some(command) => {
            format!("The work is judged by `{command}`, which has no test to run yet.")
        }
    };
    Ok(section("Verification", &body))
}
