//! Edits in the form that the host accepts.

use std::ops::Range;

/// The first few occurrences are enough to name in an error.
pub const MAX_OCCURRENCES: usize = 5;

/// A replacement whose `old` occurs exactly once in the file, byte for byte.
#[derive(Debug)]
pub struct Replacement {
    pub old: String,
    pub new: String,
}

impl Replacement {
    /// A small edit that turns `file`, which is not empty, into `wanted`.
    pub fn between(file: &str, wanted: &str) -> Self {
        let prefix = common_bytes(file.chars(), wanted.chars());
        let suffix = common_bytes(file[prefix..].chars().rev(), wanted[prefix..].chars().rev());
        let new = &wanted[prefix..wanted.len() - suffix];
        Self::replacing(file, prefix..file.len() - suffix, new)
    }

    /// The edit that puts `new` in the place of `span`. The text there may occur elsewhere too,
    /// which the host would refuse, so the edit takes in its surroundings until it is unique.
    pub fn replacing(file: &str, span: Range<usize>, new: &str) -> Self {
        let mut start = span.start;
        let mut end = span.end;
        let mut step = 1;
        while end - start < file.len() {
            if start < end && occurrences(file, &file[start..end]).len() == 1 {
                break;
            }
            start = file.floor_char_boundary(start.saturating_sub(step));
            end = file.ceil_char_boundary(end + step);
            step *= 2;
        }
        let before = &file[start..span.start];
        let after = &file[span.end..end];
        Self {
            old: file[start..end].into(),
            new: format!("{before}{new}{after}"),
        }
    }
}

/// The first few offsets at which `needle` starts, overlaps included.
pub fn occurrences(text: &str, needle: &str) -> Vec<usize> {
    let mut starts = Vec::new();
    let mut from = 0;
    while starts.len() < MAX_OCCURRENCES
        && let Some(distance) = text[from..].find(needle)
    {
        starts.push(from + distance);
        from = text.ceil_char_boundary(from + distance + 1);
    }
    starts
}

/// The length in bytes of the run of characters that both sequences begin with.
fn common_bytes(left: impl Iterator<Item = char>, right: impl Iterator<Item = char>) -> usize {
    left.zip(right)
        .take_while(|(left, right)| left == right)
        .map(|(character, _)| character.len_utf8())
        .sum()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_edit_between_two_texts_leads_from_one_to_the_other(
            file in "[aéè\n]{1,9}",
            wanted in "[aéè\n]{0,9}",
        ) {
            let edit = Replacement::between(&file, &wanted);
            prop_assert_eq!(occurrences(&file, &edit.old).len(), 1);
            prop_assert_eq!(file.replacen(&edit.old, &edit.new, 1), wanted);
        }
    }
}
