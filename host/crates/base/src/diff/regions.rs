//! Cuts three versions of a text into the regions that merge and those that conflict.

use std::collections::HashMap;

use similar::{MergeResolution, TextMerge};

use super::lines::hunks;

/// The library's merge has no deadline, and its time grows faster than the number of changed lines.
/// If one side adds and removes more than this, the whole text is one conflict.
const MOST_CHANGED_LINES: usize = 200_000;

pub type Lines<'a> = &'a [&'a [u8]];

pub enum Region<'a> {
    Agreed(Lines<'a>),
    /// Both sides changed the same or neighbouring lines, and not alike.
    Disputed {
        base: Lines<'a>,
        ours: Lines<'a>,
        theirs: Lines<'a>,
    },
}

pub fn regions<'a>(base: Lines<'a>, ours: Lines<'a>, theirs: Lines<'a>) -> Vec<Region<'a>> {
    if changes_too_much(base, ours) || changes_too_much(base, theirs) {
        return vec![Region::Disputed { base, ours, theirs }];
    }
    let [old, one, other] = numbered([base, ours, theirs]);
    let merge = TextMerge::from_lines(old.as_bytes(), one.as_bytes(), other.as_bytes());
    let mut regions = Vec::new();
    for region in merge.regions() {
        let ours = &ours[region.ours_range()];
        let theirs = &theirs[region.theirs_range()];
        regions.push(match region.resolution() {
            MergeResolution::Conflict => Region::Disputed {
                base: &base[region.base_range()],
                ours,
                theirs,
            },
            MergeResolution::Theirs => Region::Agreed(theirs),
            _ => Region::Agreed(ours),
        });
    }
    regions
}

/// This comparison does have a deadline, and counts what it has not got to as changed.
fn changes_too_much(base: Lines, side: Lines) -> bool {
    if base.len() + side.len() <= MOST_CHANGED_LINES {
        return false;
    }
    let hunks = hunks(base, side);
    let changed = hunks.iter().map(|hunk| hunk.old.len() + hunk.new.len());
    changed.sum::<usize>() > MOST_CHANGED_LINES
}

/// The versions with a number in place of each line. The library would end a line at a lone carriage
/// return, which git does not.
fn numbered(versions: [Lines; 3]) -> [String; 3] {
    let mut numbers = HashMap::new();
    versions.map(|lines| {
        let mut text = String::new();
        for line in lines {
            let next = numbers.len();
            text += &numbers.entry(*line).or_insert(next).to_string();
            text.push('\n');
        }
        text
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_is_on_the_lines_that_change_and_not_on_the_length() {
        let lines = |text: &'static str| crate::diff::lines::split(text.as_bytes());
        let is_one_conflict = |base: Lines, ours: Lines, theirs: Lines| {
            matches!(regions(base, ours, theirs)[..], [Region::Disputed { .. }])
        };
        let many = vec![&b"line\n"[..]; MOST_CHANGED_LINES + 1];
        let [base, ours, theirs] =
            ["a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n"].map(|top| [lines(top), many.clone()].concat());
        assert!(!is_one_conflict(&base, &ours, &theirs));
        assert!(is_one_conflict(&base[..3], &ours[..3], &base));
    }
}
