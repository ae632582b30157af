//! The tools that only look. Each returns the text that the model gets.

use super::arguments::{Arguments, invalid};
use crate::model::Request;
use crate::source::{self, FoundLine, Query};
use crate::types::unless_fatal;
use crate::{Failure, diff, text, workspace};

const OUTPUT_BYTES: usize = 30_000;
/// What a result may take unless the model asks for a longer range. It is sent again on every turn.
const PAGE_BYTES: usize = 16_000;
const PAGE_LINES: usize = 400;
/// A page leaves this much room for the line that says where it ends.
const FOOTER_BYTES: usize = 200;
const LINE_BYTES: usize = 2_000;
const LISTED_FILES: u32 = 300;
const LISTED_MATCHES: u32 = 100;
/// How many matches are looked at for the names of their files.
const COUNTED_MATCHES: u32 = 1_999;

/// The bytes that one result may take, which are fewer for a model with a small context.
pub fn output_limit() -> usize {
    (Request::byte_limit() / 6).clamp(1_000, OUTPUT_BYTES)
}

/// Reads a file. If it is missing, the failure names those of the same name elsewhere.
pub fn read(path: &str) -> Result<String, Failure> {
    let mut failure = match workspace::read(path) {
        Err(failure) if failure.code == "NOT_FOUND" => failure,
        other => return other,
    };
    let name = path.rsplit('/').next().unwrap_or(path);
    let namesakes = unless_fatal(source::find_files(name, ".", 5))?.unwrap_or_default();
    if !namesakes.is_empty() {
        let paths: Vec<_> = namesakes.into_iter().map(|file| file.path).collect();
        failure.message += &format!("\nOf that name there is: {}", paths.join(", "));
    }
    Err(failure)
}

pub fn read_file(arguments: &Arguments) -> Result<String, Failure> {
    let content = read(arguments.text("path")?)?;
    let lines: Vec<_> = content.lines().collect();
    let total = lines.len();
    if total == 0 {
        return Ok("[The file is empty.]".into());
    }
    let (first, asked_last) = range(arguments)?;
    let (last, room) = match asked_last {
        Some(last) => (last, output_limit()),
        None => (first + PAGE_LINES - 1, output_limit().min(PAGE_BYTES)),
    };
    let last = last.min(total);
    if first > last {
        return Err(invalid(format!(
            "That range is empty. The file has lines 1 to {total}."
        )));
    }

    // A long line that is asked for by itself may have the whole page.
    let room = room - FOOTER_BYTES;
    let line_room = if first == last {
        room
    } else {
        LINE_BYTES.min(room)
    };
    let mut page = String::new();
    let mut last_shown = first - 1;
    for line in &lines[first - 1..last] {
        let line = numbered(last_shown + 1, line, line_room);
        if !page.is_empty() && page.len() + line.len() > room {
            break;
        }
        page += &line;
        last_shown += 1;
    }
    if last_shown < total {
        page += &format!(
            "[Lines {first} to {last_shown} of {total}. Go on with start_line={}, or find your \
             place with outline or grep.]",
            last_shown + 1
        );
    } else if first > 1 {
        page += &format!("[Lines {first} to {total} of {total}.]");
    }
    Ok(page)
}

/// The first line that a call asks for, and the last if it names one.
fn range(arguments: &Arguments) -> Result<(usize, Option<usize>), Failure> {
    let mut first = arguments.number("start_line")?;
    let mut last = arguments.number("end_line")?;
    if let Some(pair) = arguments.get("view_range") {
        let number = |index: usize| u32::try_from(pair[index].as_u64()?).ok();
        first = first.or(number(0));
        last = last.or(number(1));
    }
    let first = first.unwrap_or(1).max(1);
    if let Some(count) = arguments.number("limit")?.filter(|count| *count > 0) {
        last = last.or(Some(first.saturating_add(count - 1)));
    }
    // The cap keeps sums of line numbers within a role's 32 bits.
    let first = first.min(u32::MAX / 2) as usize;
    Ok((first, last.map(|last| last as usize)))
}

/// A line as every tool shows it, within about `room` bytes.
pub fn numbered(number: usize, line: &str, room: usize) -> String {
    let shown = &line[..line.floor_char_boundary(room)];
    match line.len() - shown.len() {
        0 => format!("{number}\t{line}\n"),
        missing => format!("{number}\t{shown} [{missing} more bytes]\n"),
    }
}

pub fn outline(arguments: &Arguments) -> Result<String, Failure> {
    let mut lines = Vec::new();
    for definition in source::outline(arguments.text("path")?)? {
        let indent = "  ".repeat(definition.depth as usize);
        lines.push(format!(
            "{}-{}\t{indent}{}",
            definition.first_line, definition.last_line, definition.text
        ));
    }
    if lines.is_empty() {
        return Ok("No definitions were found. Use grep or read_file.".into());
    }
    Ok(listing(&lines, false))
}

pub fn list_files(arguments: &Arguments) -> Result<String, Failure> {
    let limit = limit(arguments, LISTED_FILES)?;
    let folder = arguments.folder()?;
    let files = match arguments.optional_text("glob")? {
        "" => workspace::list_files(folder, limit + 1)?,
        glob => source::find_files(glob, folder, limit + 1)?,
    };
    let mut lines = Vec::new();
    for file in files.iter().take(limit as usize) {
        lines.push(format!("{} ({} bytes)", file.path, file.size));
    }
    Ok(listing(&lines, files.len() > lines.len()))
}

pub fn grep(arguments: &Arguments) -> Result<String, Failure> {
    let mode = arguments.optional_text("output_mode")?;
    let files_only = arguments.flag("files_only")? == Some(true)
        || matches!(mode, "files_with_matches" | "count");
    let mut context = 0;
    let mut most = COUNTED_MATCHES;
    if !files_only {
        for name in ["context", "before", "after"] {
            context = context.max(arguments.number(name)?.unwrap_or(0));
        }
        most = limit(arguments, LISTED_MATCHES)?;
    }
    let query = Query {
        pattern: arguments.text("pattern")?.into(),
        path: arguments.folder()?.into(),
        glob: arguments.optional_text("glob")?.into(),
        ignore_case: arguments.flag("ignore_case")? == Some(true)
            || arguments.flag("case_sensitive")? == Some(false),
        context,
        limit: most + 1,
    };
    let (mut found, remark) = search(query, arguments.flag("literal")? == Some(true))?;

    let mut matches = found.iter().enumerate().filter(|(_, line)| line.is_match);
    let first_too_many = matches.nth(most as usize).map(|(index, _)| index);
    found.truncate(first_too_many.unwrap_or(found.len()));
    let lines = if files_only {
        counts_by_file(&found)
    } else if context > 0 {
        with_context(&found)
    } else {
        let show = |line: &FoundLine| {
            let text = text::headline(&line.text);
            format!("{}:{}: {text}", line.path, line.line_number)
        };
        found.iter().map(show).collect()
    };
    let listing = listing(&lines, first_too_many.is_some());
    Ok(text::paragraphs(&[remark, &listing]))
}

/// A pattern such as `add(` is no regular expression, and can only mean that very text.
fn search(query: Query, is_literal: bool) -> Result<(Vec<FoundLine>, &'static str), Failure> {
    let mut literal = query.clone();
    literal.pattern.clear();
    for character in query.pattern.chars() {
        if "\\.+*?()|[]{}^$".contains(character) {
            literal.pattern.push('\\');
        }
        literal.pattern.push(character);
    }
    if is_literal {
        return Ok((source::search(&literal)?, ""));
    }
    match source::search(&query) {
        Err(failure) if failure.code == "INVALID_ARGUMENT" => match source::search(&literal) {
            Ok(found) if !found.is_empty() => Ok((
                found,
                "[The pattern is no valid regular expression, so it was taken as plain text.]",
            )),
            _ => Err(failure),
        },
        found => Ok((found?, "")),
    }
}

fn counts_by_file(found: &[FoundLine]) -> Vec<String> {
    let files = found.chunk_by(|one, next| one.path == next.path);
    files
        .map(|lines| format!("{} ({})", lines[0].path, lines.len()))
        .collect()
}

/// Each run of lines goes under its file's name, as `read_file` would show it.
fn with_context(found: &[FoundLine]) -> Vec<String> {
    let is_next = |one: &FoundLine, next: &FoundLine| {
        one.path == next.path && one.line_number + 1 == next.line_number
    };
    let mut lines = Vec::new();
    for run in found.chunk_by(is_next) {
        lines.push(format!("{}:", run[0].path));
        for line in run {
            lines.push(format!("{}\t{}", line.line_number, line.text));
        }
    }
    lines
}

pub fn diff(arguments: &Arguments) -> Result<String, Failure> {
    let whole = workspace::diff()?;
    let folder = arguments.folder()?.trim_start_matches("./");
    let folder = folder.trim_end_matches('/');
    let mut shown = String::new();
    let mut paths = Vec::new();
    for file in diff::files(&whole) {
        let rest = file.path.strip_prefix(folder);
        if folder == "." || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/')) {
            shown += file.text;
        }
        paths.push(file.path);
    }
    if whole.is_empty() {
        return Ok("No file has changed.".into());
    }
    let changed = text::clip(&paths.join(", "), 2_000);
    if shown.is_empty() {
        return Ok(format!("Nothing there has changed. These have: {changed}"));
    }
    if shown.len() > output_limit() {
        return Ok(format!("[Pass `path` to see one of: {changed}]\n{shown}"));
    }
    Ok(shown)
}

/// How many entries the call asks for, up to `most`.
fn limit(arguments: &Arguments, most: u32) -> Result<u32, Failure> {
    match arguments.number("limit")? {
        Some(limit @ 1..) => Ok(limit.min(most)),
        _ => Ok(most),
    }
}

/// As many whole lines as fit on a page.
fn listing(lines: &[String], mut has_more: bool) -> String {
    if lines.is_empty() {
        return "Nothing found.".into();
    }
    let room = output_limit().min(PAGE_BYTES) - FOOTER_BYTES;
    let mut page = String::new();
    for line in lines {
        if !page.is_empty() && page.len() + line.len() >= room {
            has_more = true;
            break;
        }
        page += line;
        page.push('\n');
    }
    if has_more {
        page += "[There are more. Narrow the search.]";
    }
    page
}
