//! Finds the text that an edit means when its line endings or spacing are off. It never chooses
//! between two candidates.

use std::ops::Range;

use super::edit::{Edit, MAX_OCCURRENCES, occurrences};
use super::indentation::reindent;
use crate::text;

/// The exact edit that `old` and `new` stand for, or what to tell the model.
pub fn resolve(file: &str, old: &str, new: &str) -> Result<Edit, String> {
    let lf_file = file.replace("\r\n", "\n");
    let old = old.replace("\r\n", "\n");
    let new = new.replace("\r\n", "\n");
    if old.is_empty() {
        return Err(
            "`old` is empty. Quote the text to replace, or use write_file for a whole file.".into(),
        );
    }
    if old == new {
        return Err("`old` and `new` are the same, so nothing would change.".into());
    }
    let starts = occurrences(&lf_file, &old);
    if starts.len() > 1 {
        let line_indexes: Vec<_> = starts
            .iter()
            .map(|start| lf_file[..*start].matches('\n').count())
            .collect();
        return Err(ambiguous(&line_indexes));
    }
    let (lf_span, new) = match starts.first() {
        Some(&start) => (start..start + old.len(), new),
        None => match_lines(&lf_file, &old, &new)?,
    };
    let span = offset_with_returns(file, lf_span.start)..offset_with_returns(file, lf_span.end);
    let new = with_line_endings(file, span.clone(), &new);
    Ok(Edit::replacing(file, span, &new))
}

fn ambiguous(line_indexes: &[usize]) -> String {
    let numbers: Vec<_> = line_indexes
        .iter()
        .take(MAX_OCCURRENCES)
        .map(|index| (index + 1).to_string())
        .collect();
    format!(
        "`old` occurs more than once (lines {}). Add the lines around the one you mean.",
        numbers.join(", ")
    )
}

/// Matches whole lines whatever their spacing. Returns their span, and `new` as the file indents.
fn match_lines(file: &str, old: &str, new: &str) -> Result<(Range<usize>, String), String> {
    let lines: Vec<_> = file.split_inclusive('\n').collect();
    let quoted: Vec<_> = old.lines().collect();
    let mut starts = Vec::new();
    for (start, window) in lines.windows(quoted.len()).enumerate() {
        if window
            .iter()
            .zip(&quoted)
            .all(|(line, quoted)| same_words(line, quoted))
        {
            starts.push(start);
        }
    }
    if starts.len() > 1 {
        return Err(ambiguous(&starts));
    }
    if starts.is_empty() || old.trim().is_empty() {
        return Err(not_found(&lines, old));
    }

    let start = starts[0];
    let actual = &lines[start..start + quoted.len()];
    let Some(new) = reindent(new, &quoted, actual) else {
        let excerpt = excerpt(&lines, start, quoted.len());
        return Err(format!(
            "`old` is indented differently from the file. {excerpt}"
        ));
    };
    let offset = lines[..start].concat().len();
    let mut matched = actual.concat();
    if matched.ends_with('\n') && !old.ends_with('\n') {
        matched.pop();
    }
    Ok((offset..offset + matched.len(), new))
}

fn same_words(one: &str, other: &str) -> bool {
    one.split_whitespace().eq(other.split_whitespace())
}

/// Shows the place where the first line of `old` is, if it is anywhere.
fn not_found(lines: &[&str], old: &str) -> String {
    let first_line = text::headline(old);
    if !first_line.is_empty()
        && let Some(start) = lines.iter().position(|line| same_words(line, first_line))
    {
        let excerpt = excerpt(lines, start, old.lines().count());
        return format!("`old` is not in the file. {excerpt}");
    }
    "`old` is not in the file. Read the file again.".into()
}

fn excerpt(lines: &[&str], start: usize, count: usize) -> String {
    let shown: String = lines[start..].iter().take(count).copied().collect();
    let block = text::fenced(&text::clip(&shown, 2_000));
    format!("From line {} it reads:\n{block}", start + 1)
}

/// Turns an offset in the file with LF line endings into one in the file as it is.
fn offset_with_returns(file: &str, lf_offset: usize) -> usize {
    let mut offset = lf_offset;
    for (position, _) in file.match_indices("\r\n") {
        if position >= offset {
            break;
        }
        offset += 1;
    }
    offset
}

/// Ends each line of `new` as the line that it replaces did, and further ones as the last of those.
fn with_line_endings(file: &str, span: Range<usize>, new: &str) -> String {
    let mut endings = Vec::new();
    for (position, _) in file[span.clone()].match_indices('\n') {
        endings.push(line_ending_at(file, span.start + position));
    }
    let further_ending = match endings.last() {
        Some(ending) => ending,
        None => nearest_line_ending(file, span.end),
    };
    let mut result = String::new();
    for (index, line) in new.split_inclusive('\n').enumerate() {
        let ending = endings.get(index).unwrap_or(&further_ending);
        result += &line.replace('\n', ending);
    }
    result
}

/// The ending of the line that holds `offset`, or else of the last line that has one.
fn nearest_line_ending(file: &str, offset: usize) -> &'static str {
    if let Some(distance) = file[offset..].find('\n') {
        return line_ending_at(file, offset + distance);
    }
    match file.rfind('\n') {
        Some(newline) => line_ending_at(file, newline),
        None => "\n",
    }
}

fn line_ending_at(file: &str, newline: usize) -> &'static str {
    if file[..newline].ends_with('\r') {
        "\r\n"
    } else {
        "\n"
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn edited(file: &str, old: &str, new: &str) -> Result<String, String> {
        let edit = resolve(file, old, new)?;
        assert_eq!(occurrences(file, &edit.old).len(), 1);
        Ok(file.replacen(&edit.old, &edit.new, 1))
    }

    #[test]
    fn slips_are_forgiven() {
        for (file, old, new, expected) in [
            ("a\r\nb\r\nc\nd\r\n", "b", "B", "a\r\nB\r\nc\nd\r\n"),
            (
                "a\r\nb\r\nc\nd\r\n",
                "b\nc\nd",
                "B\nC\nD",
                "a\r\nB\r\nC\nD\r\n",
            ),
            ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
            ("a X b", "X", "$& $$ $1", "a $& $$ $1 b"),
            (
                "    if a:  \n        b()\n",
                "if a:\n    b()",
                "if a:\n    c()\nd()",
                "    if a:\n        c()\n    d()\n",
            ),
            (
                "\tif a {\n\t\tb()\n",
                "  if a {\n    b()\n",
                "  if z {\n    b()\n",
                "\tif z {\n\t\tb()\n",
            ),
            ("max = 1\nx = 1\n", "x  =  1", "x = 2", "max = 1\nx = 2\n"),
        ] {
            assert_eq!(edited(file, old, new).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn nothing_is_guessed() {
        for (file, old, new, cause) in [
            ("x = 1\ny\nx = 1\n", "x = 1", "z", "lines 1, 3"),
            ("  x = 1\n\tx = 1\n", "x  = 1", "z", "lines 1, 2"),
            ("a\r\nb\na\nb\n", "a\nb", "z", "lines 1, 3"),
            ("aaa", "aa", "b", "more than once"),
            (
                "if a:\n    b\nc\n",
                "if a:\n  b\n  c",
                "z",
                "indented differently",
            ),
            ("\ta\n", "  a", "  a\n    b", "indented differently"),
            ("a\nb\n", "a\nc", "z", "From line 1 it reads"),
            ("a", "", "z", "empty"),
        ] {
            assert!(
                edited(file, old, new).unwrap_err().contains(cause),
                "{file:?}"
            );
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_byte_outside_the_edit_survives(
            before in "([aé ]{0,4}\r?\n){0,5}",
            after in "([aé ]{0,4}\r?\n){0,5}",
            ending in "\r?\n",
            old in " {0,3}x {1,2}y {0,2}\n",
        ) {
            let file = format!("{before}x y{ending}{after}");
            let indent = &old[..old.len() - old.trim_start().len()];
            let result = edited(&file, &old, &format!("{indent}z\n"));
            prop_assert_eq!(result, Ok(format!("{before}z{ending}{after}")));
        }

        #[test]
        fn any_edit_is_unique_or_refused(
            file in "[aé \t\r\n]{0,16}",
            old in "[aé \t\r\n]{0,5}",
            new in "[b \n]{0,5}",
        ) {
            if let Ok(edit) = resolve(&file, &old, &new) {
                prop_assert_eq!(occurrences(&file, &edit.old).len(), 1);
            }
        }
    }
}
