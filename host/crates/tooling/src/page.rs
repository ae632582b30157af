//! Cuts long texts and lists into pages that every client shows whole.

use serde_json::Value;

use base::error::{Code, Result};

const PAGE_BYTES: usize = 32_000;
const PAGE_LINES: usize = 1900;
/// What one page may take up inside a JSON reply, as [`client_length`] counts.
pub const JSON_PAGE: usize = 34_000;

pub struct Page<'a> {
    pub text: &'a str,
    /// Where the next page starts, in characters.
    pub next_offset: Option<usize>,
}

pub struct ListPage {
    pub items: Vec<Value>,
    /// Where the next page starts, in items.
    pub next_offset: Option<usize>,
}

/// The page of plain text that starts `offset` characters in. It ends after a line where it can.
pub fn page(whole: &str, offset: usize) -> Result<Page<'_>> {
    let Some(rest) = skip_characters(whole, offset) else {
        let end = whole.chars().count();
        return Err(
            Code::InvalidArgument.error(format!("`offset` is past the end, which is at {end}"))
        );
    };
    let mut text = fitting_start(rest, PAGE_BYTES, char::len_utf8);
    if let Some((newline, _)) = text.match_indices('\n').nth(PAGE_LINES - 1) {
        text = &text[..=newline];
    } else if text.len() < rest.len()
        && let Some(newline) = text.rfind('\n')
        && newline >= PAGE_BYTES / 2
    {
        text = &text[..=newline];
    }
    Ok(Page::new(text, rest, offset))
}

/// The page that starts `offset` characters in, for a JSON string. Past the end it is empty.
pub fn json_page(whole: &str, offset: usize) -> Page<'_> {
    let rest = skip_characters(whole, offset).unwrap_or_default();
    let text = fitting_start(rest, JSON_PAGE, escaped_length);
    Page::new(text, rest, offset)
}

/// As many of `items` from `offset` on as fit a JSON reply, but at least one and at most `limit`.
pub fn list_page(items: impl IntoIterator<Item = Value>, offset: usize, limit: usize) -> ListPage {
    let mut page = ListPage {
        items: Vec::new(),
        next_offset: None,
    };
    let mut used = 0;
    for item in items.into_iter().skip(offset) {
        used += item_length(&item);
        if page.items.len() >= limit || (used > JSON_PAGE && !page.items.is_empty()) {
            page.next_offset = Some(offset + page.items.len());
            break;
        }
        page.items.push(item);
    }
    page
}

pub fn fits_a_page(value: &Value) -> bool {
    item_length(value) <= JSON_PAGE
}

/// The length of `text` as clients written in JavaScript count it.
pub fn client_length(text: &str) -> usize {
    text.encode_utf16().count()
}

impl<'a> Page<'a> {
    /// `text` is the start of `rest`, which lies `offset` characters into the whole.
    fn new(text: &'a str, rest: &str, offset: usize) -> Self {
        let mut next_offset = None;
        if text.len() < rest.len() {
            next_offset = Some(offset + text.chars().count());
        }
        Self { text, next_offset }
    }
}

fn skip_characters(text: &str, count: usize) -> Option<&str> {
    let mut characters = text.chars();
    for _ in 0..count {
        characters.next()?;
    }
    Some(characters.as_str())
}

/// The longest start of `text` whose characters' sizes add up to at most `limit`.
fn fitting_start(text: &str, limit: usize, size: fn(char) -> usize) -> &str {
    let mut used = 0;
    for (index, character) in text.char_indices() {
        used += size(character);
        if used > limit {
            return &text[..index];
        }
    }
    text
}

fn escaped_length(character: char) -> usize {
    match character {
        '"' | '\\' | '\n' | '\r' | '\t' => 2,
        ..' ' => 6,
        other => other.len_utf16(),
    }
}

/// What `item` adds to an indented reply, as an element of a list two objects deep.
fn item_length(item: &Value) -> usize {
    const INDENT: usize = 6;
    let text = format!("{item:#}");
    client_length(&text) + INDENT * text.lines().count() + ",\n".len()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, ..base::testing::seeded() })]

        #[test]
        fn pages_are_bounded_and_add_up_to_the_text(
            piece in "[a가\n]{1,12}",
            times in 0..20_000usize,
        ) {
            let whole = piece.repeat(times);
            let mut joined = String::new();
            let mut offset = Some(0);
            while let Some(start) = offset {
                let Page { text, next_offset } = page(&whole, start).unwrap();
                prop_assert!(text.len() <= PAGE_BYTES && text.lines().count() <= PAGE_LINES);
                joined += text;
                offset = next_offset;
            }
            prop_assert_eq!(joined, whole);
        }
    }

    #[test]
    fn an_offset_past_the_end_is_an_error_in_plain_text_and_empty_in_json() {
        assert_eq!(page("가나", 2).unwrap().text, "");
        assert!(page("가나", 3).is_err());
        assert_eq!(json_page("가나", usize::MAX).text, "");
    }

    #[test]
    fn a_list_moves_on_even_if_one_item_overflows_the_page() {
        let items = [json!("a".repeat(2 * JSON_PAGE)), json!("b")];
        assert_eq!(list_page(items.clone(), 0, 10).next_offset, Some(1));
        let last = list_page(items, 1, 10);
        assert_eq!(last.items, ["b"]);
        assert_eq!(last.next_offset, None);
    }
}
