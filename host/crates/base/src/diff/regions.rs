//! Cuts three versions of a text into the regions that merge and those that conflict.

use std::collections::HashMap;
use std::ops::Range;

use similar::{MergeResolution, TextMerge};

/// The library's merge has no deadline, and on shuffled lines its time grows faster than the text. A
/// longer file that both sides have changed is one conflict.
const MOST_LINES: usize = 500_000;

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
    let versions = [base, ours, theirs];
    if versions.iter().any(|lines| lines.len() > MOST_LINES) {
        return vec![Region::Disputed { base, ours, theirs }];
    }
    let [old, one, other] = numbered(versions);
    let merge = TextMerge::from_lines(old.as_bytes(), one.as_bytes(), other.as_bytes());
    let part = |lines: Lines<'a>, range: Range<usize>| &lines[range];
    let mut regions = Vec::new();
    for region in merge.regions() {
        let ours = part(ours, region.ours_range());
        let theirs = part(theirs, region.theirs_range());
        regions.push(match region.resolution() {
            MergeResolution::Conflict => Region::Disputed {
                base: part(base, region.base_range()),
                ours,
                theirs,
            },
            MergeResolution::Theirs => Region::Agreed(theirs),
            _ => Region::Agreed(ours),
        });
    }
    regions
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
    fn a_text_over_the_limit_is_one_conflict() {
        let base = vec![&b"line\n"[..]; MOST_LINES];
        let longer = [&base[..], &[&b"more\n"[..]][..]].concat();
        let found = regions(&base, &base[1..], &longer);
        assert!(matches!(found[..], [Region::Disputed { theirs, .. }] if theirs == longer));
    }
}
