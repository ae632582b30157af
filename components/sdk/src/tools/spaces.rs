//! Spaces that look like any other, such as the no-break space. A model cannot tell them apart, so
//! it cannot mean to change them.

use std::ops::Range;

fn is_special(character: char) -> bool {
    character.is_whitespace() && !character.is_ascii()
}

/// The spans of `file` that read as `old` once its special spaces are plain ones, at most two.
pub fn find(file: &str, old: &str) -> Vec<Range<usize>> {
    if !file.contains(is_special) {
        return Vec::new();
    }
    let plain = file.replace(is_special, " ");
    let old = old.replace(is_special, " ");
    let offset_in_file = |plain_offset: usize| {
        let characters = plain[..plain_offset].chars().count();
        let next = file.char_indices().nth(characters);
        next.map_or(file.len(), |(offset, _)| offset)
    };
    let starts = super::edit::occurrences(&plain, &old).into_iter().take(2);
    starts
        .map(|start| offset_in_file(start)..offset_in_file(start + old.len()))
        .collect()
}

/// Puts the special spaces of `replaced` into `new`, where the words around one are still there, or
/// else one of them is there once.
pub fn carry_over(replaced: &str, new: &str) -> String {
    let mut new = new.to_owned();
    for (offset, space) in replaced.match_indices(is_special) {
        let mut words_before = replaced[..offset].rsplit(char::is_whitespace);
        let mut words_after = replaced[offset + space.len()..].split(char::is_whitespace);
        let before = words_before.next().unwrap_or("");
        let after = words_after.next().unwrap_or("");
        for (left, right) in [(before, after), ("", after), (before, "")] {
            let plain = format!("{left} {right}");
            let count = new.matches(&plain).count();
            let has_both = !left.is_empty() && !right.is_empty();
            if plain != " " && (count == 1 || has_both && count > 1) {
                new = new.replacen(&plain, &format!("{left}{space}{right}"), 1);
                break;
            }
        }
    }
    new
}
