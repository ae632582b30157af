//! Finds the text that an edit means when its line endings or spacing are off. Two candidates are never chosen between.

use std::ops::Range;

use crate::text;

/// A replacement whose `old` occurs exactly once in the file, byte for byte.
#[derive(Debug)]
pub struct Edit {
    pub old: String,
    pub new: String,
}

impl Edit {
    /// A small edit that turns `file`, which is not empty, into `wanted`.
    pub fn between(file: &str, wanted: &str) -> Self {
        let same = |(one, other): (char, char)| (one == other).then(|| one.len_utf8());
        let start: usize = file.chars().zip(wanted.chars()).map_while(same).sum();
        let end: usize = file[start..]
            .chars()
            .rev()
            .zip(wanted[start..].chars().rev())
            .map_while(same)
            .sum();
        with_unique_context(
            file,
            start..file.len() - end,
            &wanted[start..wanted.len() - end],
        )
    }
}

/// The exact edit that `old` and `new` stand for, or what to tell the model.
pub fn resolve(file: &str, old: &str, new: &str) -> Result<Edit, String> {
    let [plain, old, new] = [file, old, new].map(|text| text.replace("\r\n", "\n"));
    if old.is_empty() {
        return Err(
            "`old` is empty. Quote the text to replace, or use write_file for a whole file.".into(),
        );
    }
    if old == new {
        return Err("`old` and `new` are the same, so nothing would change.".into());
    }
    let (span, new) = match occurrences(&plain, &old)[..] {
        [] => match_lines(&plain, &old, &new)?,
        [start] => (start..start + old.len(), new),
        ref starts => {
            return Err(ambiguous(
                starts
                    .iter()
                    .map(|start| plain[..*start].matches('\n').count()),
            ));
        }
    };
    let span = offset_with_returns(file, span.start)..offset_with_returns(file, span.end);
    Ok(with_unique_context(
        file,
        span.clone(),
        &with_line_endings(file, span, &new),
    ))
}

/// Where `needle` starts, overlaps included; the first few are enough to name.
fn occurrences(text: &str, needle: &str) -> Vec<usize> {
    let find_from = |from: usize| text[from..].find(needle).map(|found| from + found);
    std::iter::successors(find_from(0), |last| {
        find_from(text.ceil_char_boundary(last + 1))
    })
    .take(5)
    .collect()
}

fn ambiguous(line_indexes: impl Iterator<Item = usize>) -> String {
    let lines: Vec<_> = line_indexes
        .take(5)
        .map(|index| (index + 1).to_string())
        .collect();
    format!(
        "`old` occurs more than once (lines {}). Add the lines around the one you mean.",
        lines.join(", ")
    )
}

/// Matches whole lines whatever their spacing, and indents `new` as the file does.
fn match_lines(file: &str, old: &str, new: &str) -> Result<(Range<usize>, String), String> {
    let lines: Vec<_> = file.split_inclusive('\n').collect();
    let wanted: Vec<_> = old.lines().collect();
    let alike = |one: &str, other: &str| one.split_whitespace().eq(other.split_whitespace());
    let matches_at = |start: &usize| {
        lines[*start..]
            .iter()
            .zip(&wanted)
            .all(|(line, wanted)| alike(line, wanted))
    };
    let starts: Vec<_> = (0..(lines.len() + 1).saturating_sub(wanted.len()))
        .filter(matches_at)
        .collect();
    let start = match starts[..] {
        [start] if !old.trim().is_empty() => start,
        [_, _, ..] => return Err(ambiguous(starts.into_iter())),
        _ => {
            let first = text::headline(old);
            let near = lines
                .iter()
                .position(|line| !first.is_empty() && alike(line, first));
            let hint = near.map_or("Read the file again.".into(), |start| {
                quote(&lines, start, wanted.len())
            });
            return Err(format!("`old` is not in the file. {hint}"));
        }
    };
    let found = &lines[start..start + wanted.len()];
    let new = reindent(new, &wanted, found).ok_or_else(|| {
        format!(
            "`old` is indented differently from the file. {}",
            quote(&lines, start, wanted.len())
        )
    })?;
    let (offset, found) = (lines[..start].concat().len(), found.concat());
    let length = if old.ends_with('\n') {
        found.len()
    } else {
        found.strip_suffix('\n').unwrap_or(&found).len()
    };
    Ok((offset..offset + length, new))
}

fn quote(lines: &[&str], start: usize, count: usize) -> String {
    let quoted: String = lines[start..].iter().take(count).copied().collect();
    format!(
        "From line {} it reads:\n{}",
        start + 1,
        text::fenced(&text::clip(&quoted, 2_000))
    )
}

/// Carries the difference in indentation between `wanted` and `found` over to `new`, unless that takes a guess.
fn reindent(new: &str, wanted: &[&str], found: &[&str]) -> Option<String> {
    fn indent(line: &str) -> &str {
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }
    let pairs = wanted
        .iter()
        .zip(found)
        .filter(|(line, _)| !line.trim().is_empty());
    let levels: Vec<_> = pairs
        .map(|(wanted, found)| (indent(wanted), indent(found)))
        .collect();
    if levels.iter().all(|(from, to)| from == to) {
        return Some(new.into());
    }
    if levels.iter().any(|one| {
        levels
            .iter()
            .any(|other| (one.0 == other.0) != (one.1 == other.1))
    }) {
        return None;
    }
    let uses_tabs = levels.iter().any(|(_, to)| to.contains('\t'));
    let shift = |line: &str| {
        if line.trim().is_empty() {
            return Some(line.to_owned());
        }
        let (from, to) = levels
            .iter()
            .filter(|(from, _)| line.starts_with(from))
            .max_by_key(|(from, _)| from.len())?;
        let rest = &line[from.len()..];
        (!rest.starts_with(if uses_tabs { ' ' } else { '\t' })).then(|| format!("{to}{rest}"))
    };
    new.split_inclusive('\n').map(shift).collect()
}

/// Turns an offset in the file with plain line endings into one in the file as it is.
fn offset_with_returns(file: &str, plain_offset: usize) -> usize {
    let returns = file.match_indices("\r\n").enumerate();
    plain_offset
        + returns
            .take_while(|(earlier, (at, _))| at - earlier < plain_offset)
            .count()
}

/// Each line of `new` ends as the line that it replaces did, and further ones like the last of those.
fn with_line_endings(file: &str, span: Range<usize>, new: &str) -> String {
    let returns = |text: &str| -> Vec<bool> {
        text.split_inclusive('\n')
            .filter(|line| line.ends_with('\n'))
            .map(|line| line.ends_with("\r\n"))
            .collect()
    };
    let replaced = returns(&file[span.clone()]);
    let nearby = file[span.end..]
        .find('\n')
        .map(|at| span.end + at)
        .or(file.rfind('\n'));
    let otherwise = replaced
        .last()
        .copied()
        .unwrap_or(nearby.is_some_and(|at| file[..at].ends_with('\r')));
    let end = |(index, line): (usize, &str)| match replaced.get(index).unwrap_or(&otherwise) {
        true => line.replace('\n', "\r\n"),
        false => line.into(),
    };
    new.split_inclusive('\n').enumerate().map(end).collect()
}

/// Lines that match once may still occur again inside longer ones, which the host would refuse.
fn with_unique_context(file: &str, span: Range<usize>, new: &str) -> Edit {
    let (mut wide, mut step) = (span.clone(), 1);
    while wide.len() < file.len()
        && (wide.is_empty() || occurrences(file, &file[wide.clone()]).len() > 1)
    {
        wide = file.floor_char_boundary(wide.start.saturating_sub(step))
            ..file.ceil_char_boundary(wide.end + step);
        step *= 2;
    }
    Edit {
        new: [
            &file[wide.start..span.start],
            new,
            &file[span.end..wide.end],
        ]
        .concat(),
        old: file[wide].into(),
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
            prop_assert_eq!(edited(&file, &old, &format!("{indent}z\n")), Ok(format!("{before}z{ending}{after}")));
        }

        #[test]
        fn the_edit_between_two_texts_leads_from_one_to_the_other(file in "[aéè\n]{1,9}", wanted in "[aéè\n]{0,9}") {
            let edit = Edit::between(&file, &wanted);
            prop_assert_eq!(occurrences(&file, &edit.old).len(), 1);
            prop_assert_eq!(file.replacen(&edit.old, &edit.new, 1), wanted);
        }

        #[test]
        fn any_edit_is_unique_or_refused(file in "[aé \t\r\n]{0,16}", old in "[aé \t\r\n]{0,5}", new in "[b \n]{0,5}") {
            if let Ok(edit) = resolve(&file, &old, &new) {
                prop_assert_eq!(occurrences(&file, &edit.old).len(), 1);
            }
        }
    }
}
