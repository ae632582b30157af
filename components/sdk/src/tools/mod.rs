//! The tools that the model edits with.

mod arguments;
mod lazy;
mod replace;

use serde_json::{Map, Value, json};

pub use self::arguments::Arguments;
pub use self::replace::Edit;
use crate::model::{self, Request};
use crate::{Failure, progress, text, workspace};

const TOOLS: &[Tool] = &[
    Tool {
        name: "read_file",
        description: "Read a text file, or a range of its lines counted from 1.",
        required: &["path"],
        optional: &[("start_line", "integer"), ("end_line", "integer")],
        effect: Effect::Reads,
        run: read_file,
    },
    Tool {
        name: "write_file",
        description: "Create a file, or replace one, with its complete content. Prefer edit_file for existing files.",
        required: &["path", "content"],
        optional: &[],
        effect: Effect::Writes,
        run: write_file,
    },
    Tool {
        name: "edit_file",
        description: "Replace `old` with `new`. Copy `old` from the file, with enough lines to occur only once.",
        required: &["path", "old", "new"],
        optional: &[],
        effect: Effect::Writes,
        run: edit_file,
    },
    Tool {
        name: "delete_file",
        description: "Delete a file.",
        required: &["path"],
        optional: &[],
        effect: Effect::Writes,
        run: delete_file,
    },
    Tool {
        name: "list_files",
        description: "List the files below a folder, by default the whole project.",
        required: &[],
        optional: &[("path", "string")],
        effect: Effect::Reads,
        run: list_files,
    },
    Tool {
        name: "grep",
        description: "Find lines that match a regular expression, in the project or below `path`.",
        required: &["pattern"],
        optional: &[("path", "string")],
        effect: Effect::Reads,
        run: grep,
    },
    Tool {
        name: "run",
        description: "Run a shell command at the project's root, in a sandbox that usually has no network.",
        required: &["command"],
        optional: &[("timeout_seconds", "integer")],
        effect: Effect::Runs,
        run,
    },
    Tool {
        name: "report_blocker",
        description: "Stop, because a package, service or fact that you cannot get is missing. Say exactly which.",
        required: &["needs"],
        optional: &[],
        effect: Effect::Stops,
        run: |arguments| arguments.text("needs").map(String::from),
    },
];

const OUTPUT_BYTES: usize = 30_000;
const LISTED_FILES: usize = 300;
const LISTED_HITS: usize = 100;

struct Tool {
    name: &'static str,
    description: &'static str,
    /// All strings. The first says, in the status line, what a call is about.
    required: &'static [&'static str],
    /// Names with their JSON types.
    optional: &'static [(&'static str, &'static str)],
    effect: Effect,
    run: fn(&Arguments) -> Result<String, Failure>,
}

#[derive(Clone, Copy)]
pub enum Effect {
    Reads,
    Writes,
    Runs,
    Stops,
}

pub fn definitions() -> Vec<model::Tool> {
    let define = |tool: &Tool| {
        let typed = tool
            .required
            .iter()
            .map(|name| (*name, "string"))
            .chain(tool.optional.iter().copied());
        let properties: Map<String, Value> = typed
            .map(|(name, kind)| (name.into(), json!({ "type": kind })))
            .collect();
        let parameters =
            json!({ "type": "object", "properties": properties, "required": tool.required })
                .to_string();
        model::Tool {
            name: tool.name.into(),
            description: tool.description.into(),
            parameters,
        }
    };
    TOOLS.iter().map(define).collect()
}

/// Runs a tool. Its output is bounded.
pub fn call(name: &str, arguments: &Arguments) -> Result<(Effect, String), Failure> {
    let Some(tool) = TOOLS
        .iter()
        .find(|tool| tool.name.eq_ignore_ascii_case(name.trim()))
    else {
        let names: Vec<_> = TOOLS.iter().map(|tool| tool.name).collect();
        return Err(invalid(format!(
            "There is no tool `{}`. Use: {}.",
            text::headline(name),
            names.join(", ")
        )));
    };
    let subject = tool
        .required
        .first()
        .and_then(|name| arguments.text(name).ok())
        .unwrap_or("");
    progress::report(format!("{} {}", tool.name, text::headline(subject)).trim_end());
    Ok((
        tool.effect,
        text::clip(&(tool.run)(arguments)?, output_limit()),
    ))
}

fn output_limit() -> usize {
    (Request::byte_limit() / 6).clamp(1_000, OUTPUT_BYTES)
}

fn invalid(message: impl Into<String>) -> Failure {
    Failure::new("INVALID_ARGUMENT", message)
}

fn read_file(arguments: &Arguments) -> Result<String, Failure> {
    let content = workspace::read(arguments.text("path")?)?;
    let lines: Vec<_> = content.lines().collect();
    if lines.is_empty() {
        return Ok("[The file is empty.]".into());
    }
    let first = arguments
        .number("start_line")?
        .map_or(1, |line| line.max(1) as usize);
    let last = arguments
        .number("end_line")?
        .map_or(lines.len(), |line| lines.len().min(line as usize));
    if first > last {
        return Err(invalid(format!(
            "That range is empty. The file has lines 1 to {}.",
            lines.len()
        )));
    }
    let (mut page, mut shown) = (String::new(), first - 1);
    let room = output_limit() - 100;
    while shown < last && (page.is_empty() || page.len() + lines[shown].len() < room) {
        page += lines[shown];
        page.push('\n');
        shown += 1;
    }
    if first > 1 || shown < lines.len() {
        page += &format!(
            "[Lines {first} to {shown} of {}. Use start_line for others.]",
            lines.len()
        );
    }
    Ok(page)
}

fn write_file(arguments: &Arguments) -> Result<String, Failure> {
    let (path, mut content) = (
        arguments.text("path")?,
        arguments.text("content")?.to_owned(),
    );
    match workspace::read(path) {
        Ok(existing) => {
            lazy::check(&existing, &content).map_err(invalid)?;
            // The model never sees line endings, so it cannot mean to change them.
            if existing.contains("\r\n")
                && existing.matches("\r\n").count() == existing.matches('\n').count()
            {
                content = content.replace("\r\n", "\n").replace('\n', "\r\n");
            }
        }
        Err(failure) if failure.is_fatal() => return Err(failure),
        Err(_) => {}
    }
    workspace::write(path, &content)?;
    Ok(format!("Wrote {path}."))
}

fn edit_file(arguments: &Arguments) -> Result<String, Failure> {
    let (path, old, new) = (
        arguments.text("path")?,
        arguments.text("old")?,
        arguments.text("new")?,
    );
    lazy::check(old, new).map_err(invalid)?;
    let edit = replace::resolve(&workspace::read(path)?, old, new).map_err(invalid)?;
    workspace::edit(path, &edit.old, &edit.new)?;
    Ok(format!("Edited {path}."))
}

fn delete_file(arguments: &Arguments) -> Result<String, Failure> {
    let path = arguments.text("path")?;
    workspace::delete(path)?;
    Ok(format!("Deleted {path}."))
}

fn list_files(arguments: &Arguments) -> Result<String, Failure> {
    let files = workspace::list_files(arguments.folder(), LISTED_FILES as u32 + 1)?;
    Ok(listing(
        files
            .iter()
            .map(|file| format!("{} ({} bytes)", file.path, file.size))
            .collect(),
        LISTED_FILES,
    ))
}

fn grep(arguments: &Arguments) -> Result<String, Failure> {
    let hits = workspace::grep(
        arguments.text("pattern")?,
        arguments.folder(),
        LISTED_HITS as u32 + 1,
    )?;
    let line = |hit: &workspace::Hit| {
        format!(
            "{}:{}: {}",
            hit.path,
            hit.line_number,
            text::headline(&hit.line)
        )
    };
    Ok(listing(hits.iter().map(line).collect(), LISTED_HITS))
}

fn listing(mut lines: Vec<String>, limit: usize) -> String {
    if lines.len() > limit {
        lines.truncate(limit);
        lines.push("[There are more. Narrow the search.]".into());
    }
    if lines.is_empty() {
        "Nothing found.".into()
    } else {
        lines.join("\n")
    }
}

fn run(arguments: &Arguments) -> Result<String, Failure> {
    let done = workspace::run(
        arguments.text("command")?,
        arguments.number("timeout_seconds")?,
    )?;
    let status = done
        .exit_code
        .map_or("The command ran out of time.".into(), |code| {
            format!("Exit code {code}.")
        });
    Ok(text::paragraphs(&[&status, &done.output]))
}
