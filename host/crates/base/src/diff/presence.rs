//! Whether a change is in a file, judged by the file's content alone.

use std::collections::HashSet;
use std::ops::Range;

use super::lines::{Hunk, hunks, is_binary, split};
use super::merge::combine_saves;
use crate::Change;
use crate::workspace::{Blob, SYMLINK_MODE};

/// How alike two passages must be, from 0 to 1, for one to count as an edit of the other.
const RESEMBLANCE: f64 = 0.3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    /// Its lines are back at what they were.
    Absent,
    /// Some hunks are there and some are back.
    Partial,
    /// None is back, but some have been edited further.
    Edited,
    Intact,
}

pub fn presence(change: &Change, now: &Option<Blob>) -> Presence {
    if *now == change.after || change.before == change.after {
        return Presence::Intact;
    }
    match (&change.before, &change.after, now) {
        _ if *now == change.before => Presence::Absent,
        (_, _, None) | (_, None, _) => Presence::Absent,
        (Some(before), Some(after), Some(now)) => presence_in_file(before, after, now),
        (None, Some(_), Some(_)) => Presence::Edited,
    }
}

/// The presence of a job's `change`, of which an apply has `written` this much. Unless one has,
/// other lines in the change's place say nothing, so only the change itself counts.
pub fn presence_since_apply(
    change: &Change,
    written: Option<&Change>,
    now: &Option<Blob>,
) -> Presence {
    let found = presence(change, now);
    match written {
        Some(written) if written == change => found,
        // A follow-up can be taken back to the snapshot, or only to the job that it continues.
        Some(written) => found.min(presence(written, now)),
        None if found == Presence::Intact => found,
        None => Presence::Absent,
    }
}

/// `now` with the hunks of `change` that are back at what they were, or nothing on a conflict.
pub fn complete(change: &Change, now: &Option<Blob>) -> Option<Option<Blob>> {
    let (Some(before), Some(after), Some(current)) = (&change.before, &change.after, now) else {
        return Some(now.clone());
    };
    let mut lines = split(&before.bytes);
    let new = split(&after.bytes);
    let judged = judge_hunks(&lines, &new, &split(&current.bytes));
    for (hunk, presence) in judged.into_iter().rev() {
        if presence == Presence::Absent {
            lines.splice(hunk.old, new[hunk.new].iter().copied());
        }
    }
    let missing = Blob {
        bytes: lines.concat().into(),
        mode: after.mode,
    };
    combine_saves(&change.before, now, &Some(missing))
}

fn presence_in_file(before: &Blob, after: &Blob, now: &Blob) -> Presence {
    let mut parts = Vec::new();
    if before.mode != after.mode {
        parts.push(presence_as_a_whole(&before.mode, &after.mode, &now.mode));
    }
    let is_text = [before, after, now]
        .iter()
        .all(|blob| blob.mode != SYMLINK_MODE && !is_binary(&blob.bytes));
    if is_text {
        parts.push(presence_in_text(&before.bytes, &after.bytes, &now.bytes));
    } else {
        parts.push(presence_as_a_whole(&before.bytes, &after.bytes, &now.bytes));
    }
    if before.bytes == after.bytes {
        parts.pop();
    }
    sum(&parts)
}

fn presence_as_a_whole<T: PartialEq>(before: &T, after: &T, now: &T) -> Presence {
    if now == after {
        Presence::Intact
    } else if now == before {
        Presence::Absent
    } else {
        Presence::Edited
    }
}

fn presence_in_text(before: &[u8], after: &[u8], now: &[u8]) -> Presence {
    let mut texts = [before, after, now].map(split);
    let exact = presence_in_lines(&texts);
    if exact != Presence::Edited {
        return exact;
    }
    // Old lines that were only indented anew, or given other endings, are still the old lines.
    for line in texts.iter_mut().flatten() {
        *line = line.trim_ascii();
    }
    match presence_in_lines(&texts) {
        Presence::Absent => Presence::Absent,
        _ => Presence::Edited,
    }
}

fn presence_in_lines([before, after, now]: &[Vec<&[u8]>; 3]) -> Presence {
    let judged = judge_hunks(before, after, now);
    let parts: Vec<Presence> = judged.into_iter().map(|(_, presence)| presence).collect();
    sum(&parts)
}

fn sum(parts: &[Presence]) -> Presence {
    let least = parts.iter().copied().min().unwrap_or(Presence::Intact);
    let has_some = parts.contains(&Presence::Intact) || parts.contains(&Presence::Partial);
    if least == Presence::Absent && has_some {
        return Presence::Partial;
    }
    least
}

/// Each hunk from `before` to `after`, and what has become of it.
fn judge_hunks(before: &[&[u8]], after: &[&[u8]], now: &[&[u8]]) -> Vec<(Hunk, Presence)> {
    let since_before = hunks(before, now);
    let since_after = hunks(after, now);
    let mut judged = Vec::new();
    for hunk in hunks(before, after) {
        let presence = if is_kept(&since_after, &hunk.new) {
            Presence::Intact
        } else if !hunk.old.is_empty() {
            // An edit to one of many old lines does not make them the job's.
            let old_survivors = survivors(before, &hunk.old, &since_before);
            let new_survivors = survivors(after, &hunk.new, &since_after);
            if is_kept(&since_before, &hunk.old) || old_survivors > new_survivors {
                Presence::Absent
            } else {
                Presence::Edited
            }
        } else {
            // Lines of the user's own may stand where an insertion was taken out.
            match hunk_at(&since_before, hunk.old.start) {
                Some(found) if resembles(&after[hunk.new.clone()], &now[found.new.clone()]) => {
                    Presence::Edited
                }
                _ => Presence::Absent,
            }
        };
        judged.push((hunk, presence));
    }
    judged
}

/// How many of the `lines` of `text` have a word in them and are changed by none of `hunks`.
fn survivors(text: &[&[u8]], lines: &Range<usize>, hunks: &[Hunk]) -> usize {
    lines
        .clone()
        .filter(|line| text[*line].iter().any(u8::is_ascii_alphanumeric))
        .filter(|line| is_kept(hunks, &(*line..line + 1)))
        .count()
}

/// Whether no hunk changes these lines or, if there are none, comes up to their place.
fn is_kept(hunks: &[Hunk], lines: &Range<usize>) -> bool {
    if lines.is_empty() {
        return hunk_at(hunks, lines.start).is_none();
    }
    let next = hunks.partition_point(|hunk| hunk.old.end <= lines.start);
    hunks
        .get(next)
        .is_none_or(|hunk| hunk.old.start >= lines.end)
}

/// The hunk that covers or borders on the place before an old line.
fn hunk_at(hunks: &[Hunk], place: usize) -> Option<&Hunk> {
    let next = hunks.partition_point(|hunk| hunk.old.end < place);
    hunks.get(next).filter(|hunk| hunk.old.start <= place)
}

fn resembles(inserted: &[&[u8]], found: &[&[u8]]) -> bool {
    let with_words: HashSet<&[u8]> = inserted
        .iter()
        .map(|line| line.trim_ascii())
        .filter(|line| line.iter().any(u8::is_ascii_alphanumeric))
        .collect();
    if found
        .iter()
        .any(|line| with_words.contains(line.trim_ascii()))
    {
        return true;
    }
    let [inserted, found] = [inserted, found].map(|lines| lines.concat());
    let likeness = strsim::sorensen_dice(
        &String::from_utf8_lossy(&inserted),
        &String::from_utf8_lossy(&found),
    );
    likeness >= RESEMBLANCE
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Presence::*;
    use super::*;

    #[test]
    fn a_change_is_present_until_its_lines_are_back() {
        for (before, after, now, expected) in [
            ("a b c", "a B c", "a B c", Intact),
            ("a b c", "a B c", "x B c y", Intact),
            ("a b c", "a B c", "a mine c", Edited),
            ("a b c", "a B c", "a b c", Absent),
            ("a b c", "a B c", "x b y", Absent),
            ("a b c", "a B c", "\ta \tb \tc", Absent),
            ("a b c", "a B c", "\ta \tB \tc", Edited),
            ("a b c", "a B c", "-", Absent),
            ("a b c", "A b C", "A b c", Partial),
            ("a b c", "A b C", "mine b c", Absent),
            ("a b c d", "a c d", "a c D", Intact),
            ("a b c", "a c", "A b c", Absent),
            ("a b c d e", "a B C D e", "a b mine d e", Absent),
            ("a b c d e", "a B C D e", "a B mine D e", Edited),
            ("a b c d e", "a e", "a b mine d e", Absent),
            ("a b c", "a c", "a mine c", Edited),
            ("a", "a added", "a added mine", Intact),
            ("a", "a added", "a added_more", Edited),
            ("a", "a added", "a mine", Absent),
            ("-", "new", "mine", Edited),
            ("-", "new", "-", Absent),
            ("old", "-", "older", Absent),
            ("\0a", "\0b", "\0c", Edited),
        ] {
            let found = presence(&Change::of("f", before, after), &Blob::lines(now));
            assert_eq!(found, expected, "{before} | {after} | {now}");
        }
    }

    #[test]
    fn a_mode_is_one_more_hunk() {
        let executable = |text| {
            Blob::lines(text).map(|blob| Blob {
                mode: 0o755,
                ..blob
            })
        };
        let mut change = Change::of("f", "a", "a");
        change.after = executable("a");
        assert_eq!(presence(&change, &executable("mine")), Intact);
        assert_eq!(presence(&change, &Blob::lines("mine")), Absent);
        change.after = executable("b");
        assert_eq!(presence(&change, &Blob::lines("b")), Partial);
        assert_eq!(complete(&change, &Blob::lines("b")), Some(executable("b")));
    }

    #[test]
    fn what_an_apply_wrote_decides_how_much_benefit_of_the_doubt_there_is() {
        let change = Change::of("f", "snapshot", "second");
        let on_top = Change::of("f", "first", "second");
        for (written, now, expected) in [
            (None, "second", Intact),
            (None, "mine", Absent),
            (Some(&on_top), "mine", Edited),
            (Some(&on_top), "first", Absent),
            (Some(&on_top), "snapshot", Absent),
        ] {
            let found = presence_since_apply(&change, written, &Blob::lines(now));
            assert_eq!(found, expected, "{now}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn completing_adds_the_hunks_that_are_back_and_keeps_the_users(
            states in prop::collection::vec(prop::sample::select(vec!["old", "new", "mine"]), 1..6),
        ) {
            let text = |word: &dyn Fn(&'static str) -> &'static str| {
                let hunks = states.iter().enumerate();
                let hunks = hunks.map(|(n, state)| format!("{}{n} gap{n}", word(state)));
                hunks.collect::<Vec<_>>().join(" ")
            };
            let change = Change::of("f", &text(&|_| "old"), &text(&|_| "new"));
            let now = Blob::lines(&text(&|state| state));
            prop_assert_eq!(presence(&change, &now) >= Edited, !states.contains(&"old"));
            let wanted = text(&|state| if state == "old" { "new" } else { state });
            prop_assert_eq!(complete(&change, &now), Some(Blob::lines(&wanted)));
        }
    }
}
