//! Large files of code, given by their outline and their likely parts to a model that can read the rest.

use crate::map::{declares, names_in};
use crate::source::{self, Definition};
use crate::text::{clip, fenced};
use crate::{Attachment, Task, workspace};

/// In bytes. A smaller file costs less than the turn that it would take to read it.
const LARGE: usize = 16_000;
const OUTLINE_BYTES: usize = 5_000;
const PARTS_BYTES: usize = 8_000;
const MOST_NAMES: usize = 500;
/// The top of a file has its imports.
const TOP_LINES: usize = 30;

impl Task {
    /// Like `with_attachments`, for a model that has tools to read with.
    pub fn with_attachments_in_brief(&self) -> String {
        let mut whole = self.text.clone();
        for file in &self.files {
            let brief = self.delegated.then(|| in_brief(file, &self.text)).flatten();
            let shown = brief.unwrap_or_else(|| fenced(&file.content));
            whole += &format!("\n\n`{}`\n{shown}", file.path);
        }
        whole
    }
}

/// A range was chosen by the caller, and a document may be the task itself, so both stay whole.
fn in_brief(file: &Attachment, task: &str) -> Option<String> {
    if file.content.len() <= LARGE || file.place().0 != file.path || file.path.ends_with(".md") {
        return None;
    }
    let outline = source::outline(&file.path).ok().filter(|it| it.len() > 1)?;
    let content = workspace::read(&file.path).ok()?;
    let lines: Vec<&str> = content.lines().collect();
    let part = |first: usize, last: usize| {
        let text = lines
            .get(first - 1..last.min(lines.len()))
            .unwrap_or_default()
            .join("\n");
        format!("Lines {first}-{last}:\n{}\n", fenced(&text))
    };
    let mut parts = clip(
        &part(1, TOP_LINES.min(outline[0].first_line.max(2) as usize - 1)),
        2_000,
    );
    let words = task.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let mut names = names_in(task);
    names.extend(words.filter(|word| word.len() > 3));
    let is_named = |it: &&Definition| {
        let head = it.text.split(['=', ',']).next().unwrap_or("");
        let declared = head
            .split_whitespace()
            .skip(1)
            .collect::<Vec<_>>()
            .join(" ");
        names
            .iter()
            .take(MOST_NAMES)
            .any(|name| declares(&declared, name))
    };
    let mut end = 0;
    for definition in outline.iter().filter(is_named) {
        let text = part(
            definition.first_line as usize,
            definition.last_line as usize,
        );
        if definition.first_line > end && parts.len() + text.len() <= PARTS_BYTES {
            parts += &text;
            end = definition.last_line;
        }
    }
    let row = |it: &Definition| {
        format!(
            "{}-{} {}{}\n",
            it.first_line,
            it.last_line,
            "  ".repeat(it.depth as usize),
            it.text
        )
    };
    let mut rows: String = outline.iter().map(row).collect();
    if rows.len() > OUTLINE_BYTES {
        rows = outline.iter().filter(|it| it.depth == 0).map(row).collect();
    }
    Some(format!(
        "It has {} lines, so read what you need of it. It defines:\n{}\n{parts}",
        lines.len(),
        fenced(&clip(&rows, OUTLINE_BYTES))
    ))
}
