//! Cuts long text into pages that every client shows whole.

use crate::error::{Code, Result};

const PAGE_BYTES: usize = 32_000;
const PAGE_LINES: usize = 1900;

pub struct Page<'a> {
    pub text: &'a str,
    /// Where the next page starts, in characters.
    pub next_offset: Option<usize>,
}

/// The page that starts `offset` characters in. It ends after a line where it can.
pub fn page(whole: &str, offset: usize) -> Result<Page<'_>> {
    let start = whole
        .char_indices()
        .map(|(at, _)| at)
        .chain([whole.len()])
        .nth(offset)
        .ok_or_else(|| {
            Code::InvalidArgument.error(format!(
                "`offset` is past the end, which is at {}",
                whole.chars().count()
            ))
        })?;
    let rest = &whole[start..];
    let most = &rest[..rest.floor_char_boundary(PAGE_BYTES)];
    let line_ends = || most.match_indices('\n').map(|(at, _)| at + 1);
    let last_line_end = || {
        line_ends()
            .next_back()
            .filter(|&end| most.len() < rest.len() && end > PAGE_BYTES / 2)
    };
    let text = &most[..line_ends()
        .nth(PAGE_LINES - 1)
        .or_else(last_line_end)
        .unwrap_or(most.len())];
    Ok(Page {
        text,
        next_offset: (text.len() < rest.len()).then(|| offset + text.chars().count()),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 32, ..crate::seeded() })]

        #[test]
        fn pages_are_bounded_and_add_up_to_the_text(piece in "[a가\n]{1,12}", times in 0..20_000usize) {
            let (whole, mut joined, mut offset) = (piece.repeat(times), String::new(), Some(0));
            while let Some(start) = offset {
                let Page { text, next_offset } = page(&whole, start).unwrap();
                prop_assert!(text.len() <= PAGE_BYTES && text.lines().count() <= PAGE_LINES);
                joined += text;
                offset = next_offset;
            }
            prop_assert_eq!(joined, whole);
        }
    }
}
