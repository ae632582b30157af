//! What each tool does. Each returns the text that the model gets.

use super::arguments::{Arguments, invalid};
use super::{lazy, replace};
use crate::model::Request;
use crate::types::unless_fatal;
use crate::{Failure, diff, text, workspace};

const OUTPUT_BYTES: usize = 30_000;
/// A page leaves this much room for the line that says where it ends.
const PAGE_FOOTER_BYTES: usize = 100;
const LISTED_FILES: usize = 300;
const LISTED_HITS: usize = 100;

/// The bytes that one result may take, which are fewer for a model with a small context.
pub fn output_limit() -> usize {
    (Request::byte_limit() / 6).clamp(1_000, OUTPUT_BYTES)
}

/// Refuses a path that the snapshot has. A file that this job created may be changed again.
pub fn require_new_file(path: &str) -> Result<(), Failure> {
    if unless_fatal(workspace::read(path))?.is_none() {
        return Ok(());
    }
    let change = workspace::diff()?;
    for file in diff::files(&change) {
        if file.created && file.path == path.trim_start_matches("./") {
            return Ok(());
        }
    }
    Err(invalid(format!(
        "{path} is part of the project, and you may only add files. Write a new one."
    )))
}

pub fn read_file(arguments: &Arguments) -> Result<String, Failure> {
    let content = workspace::read(arguments.text("path")?)?;
    let lines: Vec<_> = content.lines().collect();
    let total = lines.len();
    if total == 0 {
        return Ok("[The file is empty.]".into());
    }
    let first = arguments.number("start_line")?.unwrap_or(1).max(1) as usize;
    let last = match arguments.number("end_line")? {
        Some(line) => total.min(line as usize),
        None => total,
    };
    if first > last {
        return Err(invalid(format!(
            "That range is empty. The file has lines 1 to {total}."
        )));
    }

    let room = output_limit() - PAGE_FOOTER_BYTES;
    let mut page = String::new();
    let mut last_shown = first - 1;
    for line in &lines[first - 1..last] {
        if !page.is_empty() && page.len() + line.len() >= room {
            break;
        }
        page += line;
        page.push('\n');
        last_shown += 1;
    }
    if first > 1 || last_shown < total {
        page += &format!("[Lines {first} to {last_shown} of {total}. Use start_line for others.]");
    }
    Ok(page)
}

pub fn write_file(arguments: &Arguments) -> Result<String, Failure> {
    let path = arguments.text("path")?;
    let mut content = arguments.text("content")?.to_owned();
    if let Some(existing) = unless_fatal(workspace::read(path))? {
        lazy::check(&existing, &content).map_err(invalid)?;
        // The model never sees line endings, so it cannot mean to change them.
        if uses_only_crlf(&existing) {
            content = content.replace("\r\n", "\n").replace('\n', "\r\n");
        }
    }
    workspace::write(path, &content)?;
    Ok(format!("Wrote {path}."))
}

fn uses_only_crlf(text: &str) -> bool {
    let crlf_count = text.matches("\r\n").count();
    crlf_count > 0 && crlf_count == text.matches('\n').count()
}

pub fn edit_file(arguments: &Arguments) -> Result<String, Failure> {
    let path = arguments.text("path")?;
    let old = arguments.text("old")?;
    let new = arguments.text("new")?;
    lazy::check(old, new).map_err(invalid)?;
    let edit = replace::resolve(&workspace::read(path)?, old, new).map_err(invalid)?;
    workspace::edit(path, &edit.old, &edit.new)?;
    Ok(format!("Edited {path}."))
}

pub fn delete_file(arguments: &Arguments) -> Result<String, Failure> {
    let path = arguments.text("path")?;
    workspace::delete(path)?;
    Ok(format!("Deleted {path}."))
}

pub fn list_files(arguments: &Arguments) -> Result<String, Failure> {
    let mut lines = Vec::new();
    for file in workspace::list_files(arguments.folder(), LISTED_FILES as u32 + 1)? {
        lines.push(format!("{} ({} bytes)", file.path, file.size));
    }
    Ok(listing(lines, LISTED_FILES))
}

pub fn grep(arguments: &Arguments) -> Result<String, Failure> {
    let pattern = arguments.text("pattern")?;
    let mut lines = Vec::new();
    for hit in workspace::grep(pattern, arguments.folder(), LISTED_HITS as u32 + 1)? {
        let line = text::headline(&hit.line);
        lines.push(format!("{}:{}: {line}", hit.path, hit.line_number));
    }
    Ok(listing(lines, LISTED_HITS))
}

fn listing(mut lines: Vec<String>, limit: usize) -> String {
    if lines.is_empty() {
        return "Nothing found.".into();
    }
    if lines.len() > limit {
        lines.truncate(limit);
        lines.push("[There are more. Narrow the search.]".into());
    }
    lines.join("\n")
}

pub fn run(arguments: &Arguments) -> Result<String, Failure> {
    let command = arguments.text("command")?;
    let finished = workspace::run(command, arguments.number("timeout_seconds")?)?;
    let status = match finished.exit_code {
        Some(code) => format!("Exit code {code}."),
        None => "The command ran out of time.".into(),
    };
    Ok(text::paragraphs(&[&status, &finished.output]))
}

pub fn report_blocker(arguments: &Arguments) -> Result<String, Failure> {
    Ok(arguments.text("needs")?.into())
}
