//! Merging two versions of a file that come from one base.

use std::ops::Range;

use super::lines::{hunks, is_binary, split};
use super::regions::{Lines, Region, regions};
use crate::workspace::{Blob, SYMLINK_MODE};

/// What becomes of two edits that meet without sharing a line.
#[derive(Clone, Copy, PartialEq)]
enum Neighbours {
    Conflict,
    BothStay,
}

/// The merged file, or nothing if both sides changed the same or neighbouring lines.
pub fn three_way(
    base: &Option<Blob>,
    ours: &Option<Blob>,
    theirs: &Option<Blob>,
) -> Option<Option<Blob>> {
    merge(base, ours, theirs, Neighbours::Conflict)
}

/// Like [`three_way`], for two saves by the same person: only edits to the same lines conflict.
pub fn combine_saves(
    base: &Option<Blob>,
    earlier: &Option<Blob>,
    later: &Option<Blob>,
) -> Option<Option<Blob>> {
    merge(base, earlier, later, Neighbours::BothStay)
}

fn merge(
    base: &Option<Blob>,
    ours: &Option<Blob>,
    theirs: &Option<Blob>,
    neighbours: Neighbours,
) -> Option<Option<Blob>> {
    if let Some(unopposed) = one_sided(base, ours, theirs) {
        return Some(unopposed.clone());
    }
    let (Some(base), Some(ours), Some(theirs)) = (base, ours, theirs) else {
        return None;
    };
    let sides = [base, ours, theirs];
    if sides.iter().any(|blob| blob.mode == SYMLINK_MODE) {
        return None;
    }
    let bytes = match one_sided(&base.bytes, &ours.bytes, &theirs.bytes) {
        Some(bytes) => bytes.clone(),
        None if sides.iter().any(|blob| is_binary(&blob.bytes)) => return None,
        None => merge_lines(&base.bytes, &ours.bytes, &theirs.bytes, neighbours)?.into(),
    };
    let mode = *one_sided(&base.mode, &ours.mode, &theirs.mode)?;
    Some(Some(Blob::new(bytes, mode)))
}

/// The result when at most one side has moved, or both the same way.
fn one_sided<'a, T: PartialEq>(base: &T, ours: &'a T, theirs: &'a T) -> Option<&'a T> {
    if ours == base || ours == theirs {
        Some(theirs)
    } else if theirs == base {
        Some(ours)
    } else {
        None
    }
}

fn merge_lines(base: &[u8], ours: &[u8], theirs: &[u8], neighbours: Neighbours) -> Option<Vec<u8>> {
    let [base, ours, theirs] = [base, ours, theirs].map(split);
    let mut merged = Vec::new();
    for region in regions(&base, &ours, &theirs) {
        merged.extend(match region {
            Region::Agreed(lines) => lines.concat(),
            Region::Disputed { .. } if neighbours == Neighbours::Conflict => return None,
            Region::Disputed { base, ours, theirs } => side_by_side(base, ours, theirs)?,
        });
    }
    Some(merged)
}

/// Lines of the base, and what one side has in their place.
#[derive(PartialEq)]
struct Replacement {
    replaced: Range<usize>,
    text: Vec<u8>,
}

/// Both sides' edits to a disputed region, unless they share a line.
fn side_by_side(base: Lines, ours: Lines, theirs: Lines) -> Option<Vec<u8>> {
    let mut edits = Vec::new();
    for side in [ours, theirs] {
        for hunk in hunks(base, side) {
            edits.push(Replacement {
                replaced: hunk.old,
                text: side[hunk.new].concat(),
            });
        }
    }
    edits.sort_by_key(|edit| (edit.replaced.start, edit.replaced.end));
    edits.dedup();

    let mut merged = Vec::new();
    let mut done = 0;
    let mut previous: Option<&Replacement> = None;
    for edit in &edits {
        if edit.replaced.start < done {
            return None;
        }
        let mut text = edit.text.as_slice();
        if let Some(previous) = previous
            && edit.replaced == previous.replaced
        {
            text = not_yet_inserted(&previous.text, text);
        }
        merged.extend(base[done..edit.replaced.start].concat());
        merged.extend(text);
        done = edit.replaced.end;
        previous = Some(edit);
    }
    merged.extend(base[done..].concat());
    Some(merged)
}

/// An editor that saves its whole buffer twice repeats what it inserted the first time.
fn not_yet_inserted<'a>(first: &[u8], second: &'a [u8]) -> &'a [u8] {
    if first.starts_with(second) {
        return &[];
    }
    second.strip_prefix(first).unwrap_or(second)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn edits_merge_unless_they_meet() {
        // Each row has ours, theirs, the strict result and the result for two saves.
        let base = Blob::lines("a b c d");
        for (ours, theirs, strict, saves) in [
            ("A b c d", "a b c D", Some("A b c D"), Some("A b c D")),
            ("A b c d", "A b c D", Some("A b c D"), Some("A b c D")),
            ("b c d", "a b c d e", Some("b c d e"), Some("b c d e")),
            ("A b c d", "a B c d", None, Some("A B c d")),
            ("a b c", "a b c d e", None, Some("a b c e")),
            ("a b c d x", "a b c d y", None, Some("a b c d x y")),
            ("a b c d x", "a b c d x y", None, Some("a b c d x y")),
            ("a b c d x y", "a b c d x", None, Some("a b c d x y")),
            ("a X c d", "a Y c d", None, None),
            ("a d", "a b x c d", None, None),
            ("-", "a b c D", None, None),
            ("-", "a b c d", Some("-"), Some("-")),
            ("\0 b c d", "a b c D", None, None),
        ] {
            let sides = [Blob::lines(ours), Blob::lines(theirs)];
            let merged = three_way(&base, &sides[0], &sides[1]);
            assert_eq!(merged, strict.map(Blob::lines), "{ours} | {theirs}");
            let combined = combine_saves(&base, &sides[0], &sides[1]);
            assert_eq!(combined, saves.map(Blob::lines), "{ours} | {theirs}");
        }
    }

    #[test]
    fn a_mode_merges_apart_from_the_lines_and_a_symlink_not_at_all() {
        let with_mode = |text, mode| Blob::lines(text).map(|blob| Blob { mode, ..blob });
        let base = Blob::lines("a");
        let edited = Blob::lines("b");
        let merged = three_way(&base, &with_mode("a", 0o755), &edited);
        assert_eq!(merged, Some(with_mode("b", 0o755)));
        assert_eq!(
            three_way(&base, &with_mode("a", SYMLINK_MODE), &edited),
            None
        );
    }

    #[test]
    fn bytes_and_endings_stay_and_only_a_line_feed_ends_a_line() {
        let file = |text: &[u8]| Some(Blob::new(text.to_vec(), 0o644));
        let merged = three_way(
            &file(b"a\r\n\xe9\r\nc"),
            &file(b"A\r\n\xe9\r\nc"),
            &file(b"a\r\n\xe9\r\nC"),
        );
        assert_eq!(merged, Some(file(b"A\r\n\xe9\r\nC")));
        let one_line = three_way(&file(b"a\rb\rc"), &file(b"A\rb\rc"), &file(b"a\rb\rC"));
        assert_eq!(one_line, None);
    }

    #[test]
    fn a_long_file_that_was_indented_anew_conflicts_only_where_it_was() {
        let text = |indent: &str, last: &str| {
            let body: String = (0..20_000).map(|n| format!("{indent}line {n}\n")).collect();
            let bytes = format!("{body}gap\n{last}\n").into_bytes();
            Some(Blob::new(bytes, 0o644))
        };
        let base = text("", "old");
        assert_eq!(
            three_way(&base, &text("\t", "old"), &text("  ", "old")),
            None
        );
        let merged = three_way(&base, &text("\t", "old"), &text("", "new"));
        assert_eq!(merged, Some(text("\t", "new")));
    }

    /// A side of twelve lines, each kept, changed, removed or followed by a new one.
    fn side(actions: &[u8], mark: char) -> Vec<String> {
        let mut words = Vec::new();
        for (line, action) in actions.iter().enumerate() {
            match action {
                0 => {}
                1 => words.push(format!("{mark}{line}")),
                2 => words.extend([line.to_string(), format!("{mark}{line}")]),
                _ => words.push(line.to_string()),
            }
        }
        words
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_merge_has_the_edits_of_both_sides_and_can_be_taken_back(
            ours in prop::collection::vec(0..20_u8, 12),
            theirs in prop::collection::vec(0..20_u8, 12),
        ) {
            let blob = |words: &[String]| Blob::lines(&words.join(" "));
            let base = side(&[3; 12], '_');
            let ours = side(&ours, 'o');
            let theirs = side(&theirs, 't');
            let merged = three_way(&blob(&base), &blob(&ours), &blob(&theirs));
            prop_assert_eq!(&merged, &three_way(&blob(&base), &blob(&theirs), &blob(&ours)));
            if let Some(merged) = merged {
                let text = String::from_utf8(merged.clone().unwrap().bytes.to_vec()).unwrap();
                for word in base.iter().chain(&ours).chain(&theirs) {
                    let stays = !base.contains(word) || ours.contains(word) && theirs.contains(word);
                    let count = text.lines().filter(|line| line == word).count();
                    prop_assert_eq!(count, usize::from(stays), "{}", word);
                }
                let shares_a_removal = base
                    .iter()
                    .any(|word| !ours.contains(word) && !theirs.contains(word));
                if !shares_a_removal {
                    let undone = three_way(&blob(&theirs), &merged, &blob(&base));
                    prop_assert_eq!(undone, Some(blob(&ours)));
                }
            }
        }
    }
}
