//! Finds the text that an edit means when its line endings or spacing are off. It never chooses
//! between two candidates.

use std::ops::Range;

use super::edit::{MAX_OCCURRENCES, Replacement, occurrences};
use super::indentation::reindent;
use super::{nearest, spaces};

/// The exact edit that `old` and `new` stand for, or what to tell the model.
pub fn resolve(file: &str, old: &str, new: &str) -> Result<Replacement, String> {
    let lf_file = file.replace("\r\n", "\n");
    let (old, new) = as_meant(&lf_file, old, new);
    if old.is_empty() {
        return Err(
            "`old` is empty. Quote the text to replace, or use write_file for a whole file.".into(),
        );
    }
    if old == new {
        return Err("`old` and `new` are the same, so nothing would change.".into());
    }
    let (lf_span, new) = locate(&lf_file, &old, new)?;
    let span = offset_with_returns(file, lf_span.start)..offset_with_returns(file, lf_span.end);
    let new = with_line_endings(file, span.clone(), &new);
    Ok(Replacement::replacing(file, span, &new))
}

/// Both texts with LF, and without the line numbers that the model may have copied.
fn as_meant(lf_file: &str, old: &str, new: &str) -> (String, String) {
    let old = old.replace("\r\n", "\n");
    let new = new.replace("\r\n", "\n");
    match without_line_numbers(&old) {
        Some(bare) if !lf_file.contains(&old) => (bare, without_line_numbers(&new).unwrap_or(new)),
        _ => (old, new),
    }
}

/// The edit that replaces each exact occurrence of `old`, and their number. It is `None` unless
/// there are several.
pub fn everywhere(file: &str, old: &str, new: &str) -> Option<(Replacement, usize)> {
    let lf_file = file.replace("\r\n", "\n");
    let (old, new) = as_meant(&lf_file, old, new);
    if old.is_empty() || old == new {
        return None;
    }
    let mut returns = file.match_indices("\r\n").peekable();
    let mut returns_passed = 0;
    // The offsets only grow, so each return is counted once.
    let mut offset_in_file = |lf_offset: usize| {
        while returns
            .next_if(|(position, _)| *position < lf_offset + returns_passed)
            .is_some()
        {
            returns_passed += 1;
        }
        lf_offset + returns_passed
    };
    let mut wanted = String::new();
    let mut done = 0;
    let mut count = 0;
    for (start, _) in lf_file.match_indices(&old) {
        let span = offset_in_file(start)..offset_in_file(start + old.len());
        wanted += &file[done..span.start];
        done = span.end;
        if new.contains('\n') {
            wanted += &with_line_endings(file, span, &new);
        } else {
            wanted += &new;
        }
        count += 1;
    }
    wanted += &file[done..];
    (count > 1).then(|| (Replacement::between(file, &wanted), count))
}

/// The text without the numbers that `read_file` puts before lines, if each of its lines has one.
fn without_line_numbers(text: &str) -> Option<String> {
    let mut bare = String::new();
    for line in text.split_inclusive('\n') {
        let (number, rest) = line.split_once('\t')?;
        number.trim_start().parse::<u32>().ok()?;
        bare += rest;
    }
    Some(bare)
}

/// The one span that `old` means, and `new` as it must be to fit there.
fn locate(file: &str, old: &str, new: String) -> Result<(Range<usize>, String), String> {
    let starts = occurrences(file, old);
    if let [start] = starts[..] {
        return Ok((start..start + old.len(), new));
    }
    let line_index = |offset: usize| file[..offset].matches('\n').count();
    if !starts.is_empty() {
        let line_indexes: Vec<_> = starts.into_iter().map(line_index).collect();
        return Err(ambiguous(&line_indexes));
    }
    let (span, new) = match &spaces::find(file, old)[..] {
        [] => match_lines(file, old, &new)?,
        [span] => (span.clone(), new),
        [one, other, ..] => return Err(ambiguous(&[one.start, other.start].map(line_index))),
    };
    let new = spaces::carry_over(&file[span.clone()], &new);
    Ok((span, new))
}

fn ambiguous(line_indexes: &[usize]) -> String {
    let numbers: Vec<_> = line_indexes
        .iter()
        .take(MAX_OCCURRENCES)
        .map(|index| (index + 1).to_string())
        .collect();
    format!(
        "`old` occurs more than once (lines {}). Add the lines around the one you mean, or set \
         `replace_all` with the exact text.",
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
        return Err(nearest::explain_miss(&lines, old));
    }

    let start = starts[0];
    let actual = &lines[start..start + quoted.len()];
    let Some(new) = reindent(new, &quoted, actual) else {
        let excerpt = nearest::excerpt(&lines, start, quoted.len());
        return Err(format!(
            "`old` is indented differently from the file, which has:\n{excerpt}"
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
            ("a\n  b\n", "1\ta\n2\t  b", "1\ta\n2\t  c", "a\n  c\n"),
            ("1\ta\n", "1\ta", "2\tb", "2\tb\n"),
            ("(Prix\u{a0}: 5)", "Prix : 5", "Prix : 6", "(Prix\u{a0}: 6)"),
            (
                "x = 5\u{202f}km\n",
                "x  = 5 km",
                "x = 6 km",
                "x = 6\u{202f}km\n",
            ),
            ("5\u{a0}km", "5\u{a0}km", "5 km", "5 km"),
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
            (
                "alpha\nb\n",
                "alpha\nc",
                "z",
                "nearest lines are:\n1\talpha\n2\tb",
            ),
            ("5\u{a0}m, 5\u{a0}m", "5 m", "z", "more than once"),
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
            fn replacing_everywhere_keeps_the_line_endings(
                lines in prop::collection::vec("[aé]{0,3}", 0..6),
                ending in "\r?\n",
                old in "[aé]\n?[aé]?",
                new in "b\n?b?",
            ) {
                let lf_file: String = lines.iter().map(|line| format!("{line}\n")).collect();
                let file = lf_file.replace('\n', &ending);
                let replaced = everywhere(&file, &old, &new);
                prop_assert_eq!(replaced.is_some(), lf_file.matches(&old).count() > 1);
                if let Some((edit, _)) = replaced {
                    let expected = lf_file.replace(&old, &new).replace('\n', &ending);
                    prop_assert_eq!(file.replacen(&edit.old, &edit.new, 1), expected);
                }
            }

            #[test]
            fn any_edit_is_unique_or_refused(
                file in "[aé \u{a0}\t\r\n]{0,16}",
                old in "[aé \t\r\n]{0,5}",
                new in "[b \n]{0,5}",
            ) {
                if let Ok(edit) = resolve(&file, &old, &new) {
                    prop_assert_eq!(occurrences(&file, &edit.old).len(), 1);
                }
            }
        }
}
