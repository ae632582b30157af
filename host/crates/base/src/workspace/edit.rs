//! Replacing one passage of a file while every other byte stays.

use std::ops::Range;

use super::encoding::Charset;
use crate::error::{Code, Result};

/// `file` with its one occurrence of `old` replaced by `new`.
///
/// Unless `old` spells out a carriage return, `\n` in both stands for the line ending that the file
/// has there.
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
    let start = charset.offset(file, span.start);
    let end = charset.offset(file, span.end);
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
    let Some(first) = text.find(old) else {
        return Err(Code::InvalidArgument.error(
            "the text to replace is not in the file. Read the file again and quote it exactly, \
             spaces included",
        ));
    };
    let last = text.rfind(old).unwrap_or(first);
    if first != last {
        return Err(Code::InvalidArgument.error(format!(
            "the text to replace occurs more than once, from line {} to line {}. Quote more \
             around it",
            line_number(text, first),
            line_number(text, last)
        )));
    }
    Ok(first)
}

fn line_number(text: &str, offset: usize) -> usize {
    text[..offset].matches('\n').count() + 1
}

/// The span of `text` to replace and its replacement, for a file with CRLF endings.
fn across_line_endings(text: &str, old: &str, new: &str) -> Result<(Range<usize>, String)> {
    let found = find_once(&text.replace("\r\n", "\n"), old)?;
    // What both passages start and end with is left alone, so those lines keep their endings.
    let prefix = shared(old.chars(), new.chars());
    let suffix = shared(old[prefix..].chars().rev(), new[prefix..].chars().rev());
    let start = with_returns(text, found + prefix);
    let end = with_returns(text, found + old.len() - suffix);

    let mut replaced_endings = text[start..end]
        .match_indices('\n')
        .map(|(at, _)| ending_at(text, start + at));
    let nearest_newline = match text[end..].find('\n') {
        Some(at) => Some(end + at),
        None => text.rfind('\n'),
    };
    let usual_ending = nearest_newline.map_or("\n", |at| ending_at(text, at));
    let mut replacement = String::new();
    for line in new[prefix..new.len() - suffix].split_inclusive('\n') {
        match line.strip_suffix('\n') {
            Some(content) => {
                replacement += content;
                replacement += replaced_endings.next().unwrap_or(usual_ending);
            }
            None => replacement += line,
        }
    }
    Ok((start..end, replacement))
}

fn ending_at(text: &str, newline: usize) -> &'static str {
    if text[..newline].ends_with('\r') {
        "\r\n"
    } else {
        "\n"
    }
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
    let mut returns = 0;
    for (at, _) in text.match_indices("\r\n") {
        if at - returns >= offset {
            break;
        }
        returns += 1;
    }
    offset + returns
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn an_edit_means_the_same_however_the_file_was_saved(
            before in "[ab한\n]{0,9}",
            old in "[ab\n]{0,3}X[ab\n]{0,3}",
            after in "[ab한\n]{0,9}\n",
            new in "[ab글X\n]{0,9}",
            encoding in prop::sample::select(vec!["utf-8", "utf-8-sig", "utf-16"]),
            ending in prop::sample::select(vec!["\n", "\r\n"]),
        ) {
            let saved = |middle: &str| {
                let text = format!("{before}{middle}{after}").replace('\n', ending);
                Charset::named(encoding).unwrap().encode(&text)
            };
            prop_assert_eq!(replace_once(&saved(&old).unwrap(), &old, &new), saved(&new));
        }
    }

    #[test]
    fn a_stray_byte_leaves_a_file_utf_8() {
        for comment in ["für", "Größe für Äpfel", "오늘의 날씨"] {
            let saved = |code: &str| [comment.as_bytes(), b"\n\xe9\n", code.as_bytes()].concat();
            assert_eq!(
                replace_once(&saved("x = 1"), "1", "'süß'"),
                Ok(saved("x = 'süß'"))
            );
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
