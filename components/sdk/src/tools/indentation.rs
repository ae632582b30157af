//! Indents a replacement as the file does, when the model has indented it otherwise.

/// The indentation of one line, as the model quoted it and as the file has it.
struct Level<'a> {
    quoted: &'a str,
    actual: &'a str,
}

/// Carries the difference in indentation between the `quoted` and the `actual` lines over to `new`.
/// Returns `None` if that would take a guess.
pub fn reindent(new: &str, quoted: &[&str], actual: &[&str]) -> Option<String> {
    let mut levels = Vec::new();
    for (quoted, actual) in quoted.iter().zip(actual) {
        if !quoted.trim().is_empty() {
            levels.push(Level {
                quoted: indentation(quoted),
                actual: indentation(actual),
            });
        }
    }
    if levels.iter().all(|level| level.quoted == level.actual) {
        return Some(new.into());
    }
    if !correspond_one_to_one(&levels) {
        return None;
    }

    let uses_tabs = levels.iter().any(|level| level.actual.contains('\t'));
    let foreign_indent = if uses_tabs { ' ' } else { '\t' };
    let mut result = String::new();
    for line in new.split_inclusive('\n') {
        if line.trim().is_empty() {
            result += line;
            continue;
        }
        let deepest = levels
            .iter()
            .filter(|level| line.starts_with(level.quoted))
            .max_by_key(|level| level.quoted.len())?;
        let rest = &line[deepest.quoted.len()..];
        if rest.starts_with(foreign_indent) {
            return None;
        }
        result += deepest.actual;
        result += rest;
    }
    Some(result)
}

/// Whether lines that are level with each other in the quote are so in the file, and the reverse.
fn correspond_one_to_one(levels: &[Level]) -> bool {
    for one in levels {
        for other in levels {
            if (one.quoted == other.quoted) != (one.actual == other.actual) {
                return false;
            }
        }
    }
    true
}

fn indentation(line: &str) -> &str {
    let code = line.trim_start_matches([' ', '\t']);
    &line[..line.len() - code.len()]
}
