//! Replacing one passage of a file while every other byte stays.

use std::ops::Range;

use super::Charset;
use crate::error::{Code, Result};

/// `file` with its one occurrence of `old` replaced by `new`.
///
/// Unless `old` spells out a carriage return, `\n` in both stands for the line ending that the file has there.
pub fn replace_once(file: &[u8], old: &str, new: &str) -> Result<Vec<u8>> {
    if old.is_empty() {
        return Err(Code::InvalidArgument
            .error("the text to replace is empty. Quote a passage of the file"));
    }
    let charset = Charset::of(file)?;
    let text = charset.decode(file);
    let (span, new) = if old.contains('\r') || !text.contains("\r\n") {
        let start = find_once(&text, old)?;
        (start..start + old.len(), new.to_owned())
    } else {
        across_line_endings(&text, old, &new.replace("\r\n", "\n"))?
    };
    let (start, end) = (
        charset.offset(file, span.start),
        charset.offset(file, span.end),
    );
    let edited = [&file[..start], &charset.encode_part(&new)?, &file[end..]].concat();
    if charset.decode(&edited) != [&text[..span.start], &new, &text[span.end..]].concat() {
        return Err(Code::InvalidArgument.error(format!(
            "the file is not valid {} at that passage. Write the whole file instead",
            charset.name()
        )));
    }
    Ok(edited)
}

fn find_once(text: &str, old: &str) -> Result<usize> {
    match (text.find(old), text.rfind(old)) {
        (Some(first), Some(last)) if first == last => Ok(first),
        (Some(first), Some(last)) => {
            let [first, last] = [first, last].map(|at| text[..at].matches('\n').count() + 1);
            Err(Code::InvalidArgument.error(format!(
                "the text to replace occurs more than once, from line {first} to line {last}. Quote more around it"
            )))
        }
        _ => Err(Code::InvalidArgument.error(
            "the text to replace is not in the file. Read the file again and quote it exactly, spaces included",
        )),
    }
}

/// The span of `text` to replace and its replacement, for a file with CRLF endings.
fn across_line_endings(text: &str, old: &str, new: &str) -> Result<(Range<usize>, String)> {
    let found = find_once(&text.replace("\r\n", "\n"), old)?;
    // What both passages start and end with is left alone, so those lines keep their endings.
    let before = shared(old.chars(), new.chars());
    let after = shared(old[before..].chars().rev(), new[before..].chars().rev());
    let span = with_returns(text, found + before)..with_returns(text, found + old.len() - after);

    let ending_at = |newline: usize| {
        if text[..newline].ends_with('\r') {
            "\r\n"
        } else {
            "\n"
        }
    };
    let mut replaced = text[span.clone()]
        .match_indices('\n')
        .map(|(at, _)| ending_at(span.start + at));
    let nearest = text[span.end..]
        .find('\n')
        .map(|at| span.end + at)
        .or_else(|| text.rfind('\n'));
    let usual = nearest.map_or("\n", ending_at);
    let lines = new[before..new.len() - after]
        .split_inclusive('\n')
        .map(|line| match line.strip_suffix('\n') {
            Some(content) => [content, replaced.next().unwrap_or(usual)].concat(),
            None => line.to_owned(),
        });
    let new = lines.collect();
    Ok((span, new))
}

/// The bytes that two runs of characters have in common at their start.
fn shared(left: impl Iterator<Item = char>, right: impl Iterator<Item = char>) -> usize {
    left.zip(right)
        .take_while(|(left, right)| left == right)
        .map(|(same, _)| same.len_utf8())
        .sum()
}

/// Turns an offset that counts each CRLF as one byte into an offset of `text`.
fn with_returns(text: &str, offset: usize) -> usize {
    offset
        + text
            .match_indices("\r\n")
            .enumerate()
            .take_while(|(earlier, (at, _))| at - earlier < offset)
            .count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_edit_means_the_same_however_the_file_was_saved(
            before in "[ab한\n]{0,9}", old in "[ab\n]{0,3}X[ab\n]{0,3}", after in "[ab한\n]{0,9}\n", new in "[ab글X\n]{0,9}",
            encoding in prop::sample::select(vec!["utf-8", "utf-8-sig", "utf-16"]),
            ending in prop::sample::select(vec!["\n", "\r\n"]),
        ) {
            let saved = |middle: &str| {
                Charset::named(encoding).unwrap().encode(&format!("{before}{middle}{after}").replace('\n', ending))
            };
            prop_assert_eq!(replace_once(&saved(&old).unwrap(), &old, &new), saved(&new));
        }
    }

    #[test]
    fn mixed_endings_stay_with_their_lines() {
        let edited = replace_once(b"a\r\nb\r\nc\nd\r\n", "a\nb\nc\nd", "A\nb\nc\nD").unwrap();
        assert_eq!(edited, b"A\r\nb\r\nc\nD\r\n");
    }

    #[test]
    fn the_second_byte_of_a_character_is_not_a_match() {
        let saved = |text| Charset::named("shift_jis").unwrap().encode(text).unwrap();
        // The second byte of 表 is that of a backslash.
        assert_eq!(
            replace_once(&saved("これは表示のテストです \\"), "\\", "/"),
            Ok(saved("これは表示のテストです /"))
        );
    }
}
