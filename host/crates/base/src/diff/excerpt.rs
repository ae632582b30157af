//! A few lines of a change, for a reader who will not see the rest.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::lines::{bytes, hunks, is_binary, split};
use crate::{Change, text};

const CONTEXT: usize = 2;
const MOST_LINES: usize = 40;
const LONGEST_LINE: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    pub lines: Vec<ShownLine>,
    /// How many more there was no room for.
    pub more: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShownLine {
    /// In the new file. A removed line has none.
    pub number: Option<usize>,
    /// `+`, `-` or a space, as in a diff.
    pub sign: char,
    pub text: String,
}

/// The `lines` of the new file, counted from 1, marked as in a diff and with the lines that they
/// replace. Without `lines`, the first hunk.
pub fn excerpt(change: &Change, lines: Option<RangeInclusive<usize>>) -> Excerpt {
    if is_binary(bytes(&change.before)) || is_binary(bytes(&change.after)) {
        return Excerpt::default();
    }
    let old = split(bytes(&change.before));
    let new = split(bytes(&change.after));
    let hunks = hunks(&old, &new);
    let wanted = match (lines, hunks.first()) {
        (Some(lines), _) => lines.start().saturating_sub(1)..*lines.end(),
        (None, Some(first)) => first.new.clone(),
        (None, None) => return Excerpt::default(),
    };
    let start = wanted.start.saturating_sub(CONTEXT);
    let end = new.len().min(wanted.end.saturating_add(CONTEXT));

    let mut shown = Vec::new();
    let mut later_hunks = hunks.iter().filter(|hunk| hunk.new.end >= start).peekable();
    // The range is inclusive, since lines may have been removed after the last one.
    for index in start..=end {
        while later_hunks.next_if(|hunk| hunk.new.end < index).is_some() {}
        let hunk = later_hunks.peek();
        if let Some(hunk) = hunk
            && hunk.new.start == index
            && (index < end || hunk.new.is_empty())
        {
            for removed in &old[hunk.old.clone()] {
                shown.push(row(None, '-', removed));
            }
        }
        if let Some(line) = new[..end].get(index) {
            let is_added = hunk.is_some_and(|hunk| hunk.new.contains(&index));
            let sign = if is_added { '+' } else { ' ' };
            shown.push(row(Some(index + 1), sign, line));
        }
    }
    let more = shown.len().saturating_sub(MOST_LINES);
    shown.truncate(MOST_LINES);
    Excerpt { lines: shown, more }
}

fn row(number: Option<usize>, sign: char, line: &[u8]) -> ShownLine {
    let text = text::head(String::from_utf8_lossy(line).trim_end(), LONGEST_LINE);
    ShownLine { number, sign, text }
}

impl Excerpt {
    /// The first line of the new file that is added, or that follows a removal.
    pub fn first_changed(&self) -> Option<usize> {
        let mut changed = self.lines.iter().skip_while(|line| line.sign == ' ');
        changed.find_map(|line| line.number)
    }
}

/// Each line ends with a line break.
impl Display for Excerpt {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for ShownLine { number, sign, text } in &self.lines {
            let number = number.map(|number| number.to_string()).unwrap_or_default();
            writeln!(formatter, "{number:>4} {sign}{text}")?;
        }
        if self.more > 0 {
            writeln!(formatter, "and {} more lines", self.more)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(before: &str, after: &str, lines: Option<RangeInclusive<usize>>) -> String {
        text::one_line(&excerpt(&Change::of("f", before, after), lines).to_string())
    }

    #[test]
    fn lines_come_with_their_context_and_what_they_replace() {
        let before = "a b c d e f g h i";
        let after = "A b c d E f g h i";
        assert_eq!(shown(before, after, Some(5..=5)), "3 c 4 d -e 5 +E 6 f 7 g");
        assert_eq!(shown(before, after, None), "-a 1 +A 2 b 3 c");
    }

    #[test]
    fn a_removal_shows_at_the_end_of_a_file_and_of_a_whole_file() {
        assert_eq!(shown("a b c", "a", Some(1..=1)), "1 a -b -c");
        assert_eq!(shown("a b", "-", Some(1..=1)), "-a -b");
        assert_eq!(shown("a", "a", Some(90..=99)), "");
    }
}
