//! Conflict markers: putting them where two versions of a file do not merge, and finding them again.

use super::lines::{bytes, hunks, is_binary, split};
use super::regions::{Lines, Region, regions};
use crate::workspace::{Blob, SYMLINK_MODE};

const START: &str = "<<<<<<<";
const BASE: &str = "|||||||";
const MIDDLE: &str = "=======";
const END: &str = ">>>>>>>";
const PROJECT: &str = "the project now";
const BEFORE: &str = "before either change";
const JOB: &str = "the earlier job";
const DELETED: &str = ", which has no such file";
const BOM: &[u8] = b"\xef\xbb\xbf";

/// What the two sides of a marked file did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Clash {
    BothChanged,
    BothAdded,
    ProjectDeleted,
    JobDeleted,
}

/// The sides of one conflict, and the lines that have taken its place.
#[derive(Debug, Default, PartialEq)]
pub struct Resolved {
    pub base: String,
    pub project: String,
    pub job: String,
    pub result: String,
}

/// Both sides' edits, with markers where they meet. Nothing if a side is not a text file.
pub fn with_markers(
    base: &Option<Blob>,
    project: &Option<Blob>,
    job: &Option<Blob>,
) -> Option<Blob> {
    let mut sides = [base, project, job].into_iter().flatten();
    if sides.any(|blob| blob.mode == SYMLINK_MODE || is_binary(&blob.bytes)) {
        return None;
    }
    let kept = project.as_ref().or(job.as_ref())?;
    let mode = match (base, job) {
        (Some(base), Some(job)) if base.mode == job.mode => kept.mode,
        _ => job.as_ref().unwrap_or(kept).mode,
    };
    let mut text = Marked::like(&kept.bytes);
    let [old, ours, theirs] = [base, project, job].map(|side| split(without_bom(bytes(side))));
    if project.is_none() || job.is_none() {
        let remark = |side: &Option<Blob>| if side.is_none() { DELETED } else { "" };
        text.conflict((remark(project), &ours), None, (remark(job), &theirs));
    } else if base.is_none() {
        text.add_both(&ours, &theirs);
    } else {
        text.merge(&old, &ours, &theirs);
    }
    let bytes = text.bytes;
    Some(Blob::new(bytes, mode))
}

/// How the first conflict that [`with_markers`] put into a text came about, if it has one.
pub fn clash(text: &[u8]) -> Option<Clash> {
    let mut found = None;
    for line in split(without_bom(text)) {
        if let Some(rest) = after_label(line, START, PROJECT) {
            if rest == DELETED.as_bytes() {
                return Some(Clash::ProjectDeleted);
            }
            found = Some(Clash::BothAdded);
        } else if found.is_some() && marker(line) == Some(BASE) {
            return Some(Clash::BothChanged);
        } else if found.is_some()
            && let Some(rest) = after_label(line, END, JOB)
        {
            if rest == DELETED.as_bytes() {
                return Some(Clash::JobDeleted);
            }
            break;
        }
    }
    found
}

/// The lines of `text`, counted from 1, that are left of the conflicts in `marked`. Lines that only
/// look like markers, such as a heading's underline, may stay as often as `marked` had them.
pub fn markers_left(marked: &[u8], text: &[u8]) -> Vec<usize> {
    let marked = split(without_bom(marked));
    let starts = marked.iter();
    let conflicts = starts
        .filter(|line| after_label(line, START, PROJECT).is_some())
        .count();
    let lines = split(without_bom(text));
    let mut left = Vec::new();
    for kind in [START, BASE, MIDDLE, END] {
        let is_foreign = |line: &[u8]| marker(line) == Some(kind) && !is_own(line);
        let mut allowed = marked.iter().filter(|line| is_foreign(line)).count();
        if kind == MIDDLE {
            allowed = allowed.saturating_sub(conflicts);
        }
        let has_too_many = lines.iter().filter(|line| is_foreign(line)).count() > allowed;
        for (index, line) in lines.iter().enumerate() {
            if marker(line) == Some(kind) && (has_too_many || is_own(line)) {
                left.push(index + 1);
            }
        }
    }
    left.sort_unstable();
    left
}

/// Each conflict in `marked`, with what `result` has made of it.
pub fn resolved(marked: &[u8], result: &[u8]) -> Vec<Resolved> {
    let (marked, result) = (split(without_bom(marked)), split(without_bom(result)));
    let text = |lines: Lines| String::from_utf8_lossy(&lines.concat()).into_owned();
    let conflicts = conflicts_in(&marked);

    // With each conflict as one line, none of its lines can be matched with another place's.
    let mut outline: Vec<&[u8]> = Vec::new();
    let mut places = Vec::new();
    let mut done = 0;
    for conflict in &conflicts {
        outline.extend(&marked[done..conflict.start]);
        places.push(outline.len());
        outline.push(b"\0");
        done = conflict.end + 1;
    }
    outline.extend(&marked[done..]);
    let hunks = hunks(&outline, &result);

    let mut found = Vec::new();
    for (conflict, place) in conflicts.iter().zip(places) {
        let hunk = hunks.iter().find(|hunk| hunk.old.contains(&place));
        let base = conflict
            .base
            .map(|at| text(&marked[at + 1..conflict.middle]));
        found.push(Resolved {
            base: base.unwrap_or_default(),
            project: text(&marked[conflict.start + 1..conflict.base.unwrap_or(conflict.middle)]),
            job: text(&marked[conflict.middle + 1..conflict.end]),
            result: hunk.map_or_else(String::new, |hunk| text(&result[hunk.new.clone()])),
        });
    }
    found
}

/// The lines that hold the markers of one conflict.
struct Markers {
    start: usize,
    base: Option<usize>,
    middle: usize,
    end: usize,
}

fn conflicts_in(lines: Lines) -> Vec<Markers> {
    let mut conflicts = Vec::new();
    let (mut start, mut base, mut middle) = (None, None, None);
    for (index, line) in lines.iter().enumerate() {
        if after_label(line, START, PROJECT).is_some() {
            (start, base, middle) = (Some(index), None, None);
        } else if after_label(line, BASE, BEFORE).is_some() {
            // What came before only looked like the middle.
            (base, middle) = (Some(index), None);
        } else if marker(line) == Some(MIDDLE) {
            middle = middle.or(Some(index));
        } else if after_label(line, END, JOB).is_some()
            && let (Some(start), Some(middle)) = (start.take(), middle)
        {
            conflicts.push(Markers {
                start,
                base,
                middle,
                end: index,
            });
        }
    }
    conflicts
}

fn marker(line: &[u8]) -> Option<&'static str> {
    let line = line.trim_ascii_end();
    [START, BASE, MIDDLE, END].into_iter().find(|kind| {
        let rest = line.strip_prefix(kind.as_bytes());
        rest.is_some_and(|rest| rest.is_empty() || (*kind != MIDDLE && rest.starts_with(b" ")))
    })
}

fn is_own(line: &[u8]) -> bool {
    [(START, PROJECT), (BASE, BEFORE), (END, JOB)]
        .iter()
        .any(|(kind, label)| after_label(line, kind, label).is_some())
}

fn after_label<'a>(line: &'a [u8], kind: &str, label: &str) -> Option<&'a [u8]> {
    let rest = line.trim_ascii_end().strip_prefix(kind.as_bytes())?;
    rest.strip_prefix(b" ")?.strip_prefix(label.as_bytes())
}

fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix(BOM).unwrap_or(text)
}

/// A file that is being put together.
struct Marked {
    bytes: Vec<u8>,
    ending: &'static [u8],
}

impl Marked {
    /// An empty file with the byte order mark and line endings of `text`.
    fn like(text: &[u8]) -> Self {
        let first_line = text.split(|byte| *byte == b'\n').next().unwrap_or_default();
        let has_crlf = first_line.ends_with(b"\r");
        Self {
            bytes: text[..text.len() - without_bom(text).len()].to_vec(),
            ending: if has_crlf { b"\r\n" } else { b"\n" },
        }
    }

    fn merge(&mut self, base: Lines, ours: Lines, theirs: Lines) {
        for region in regions(base, ours, theirs) {
            match region {
                Region::Agreed(lines) => self.bytes.extend(lines.concat()),
                Region::Disputed { base, ours, theirs } => {
                    self.conflict(("", ours), Some(base), ("", theirs));
                }
            }
        }
    }

    /// Two new files share their first and last lines, and the rest is one conflict.
    fn add_both(&mut self, ours: Lines, theirs: Lines) {
        let pairs = ours.iter().zip(theirs);
        let first = pairs.take_while(|(one, other)| one == other).count();
        self.bytes.extend(ours[..first].concat());
        let (ours, theirs) = (&ours[first..], &theirs[first..]);
        let pairs = ours.iter().rev().zip(theirs.iter().rev());
        let last = pairs.take_while(|(one, other)| one == other).count();
        let (own, shared) = ours.split_at(ours.len() - last);
        if ours != theirs {
            self.conflict(("", own), None, ("", &theirs[..theirs.len() - last]));
        }
        self.bytes.extend(shared.concat());
    }

    /// Each side is a remark for its label, and its lines.
    fn conflict(&mut self, ours: (&str, Lines), base: Option<Lines>, theirs: (&str, Lines)) {
        self.section(&format!("{START} {PROJECT}{}", ours.0), ours.1);
        if let Some(base) = base {
            self.section(&format!("{BASE} {BEFORE}"), base);
        }
        self.section(MIDDLE, theirs.1);
        self.section(&format!("{END} {JOB}{}", theirs.0), &[]);
    }

    fn section(&mut self, marker: &str, lines: Lines) {
        self.bytes.extend(marker.as_bytes());
        self.bytes.extend(self.ending);
        self.bytes.extend(lines.concat());
        if !self.bytes.ends_with(b"\n") {
            self.bytes.extend(self.ending);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::diff::three_way;

    fn marked(base: &str, project: &str, job: &str) -> Vec<u8> {
        let [base, project, job] = [base, project, job].map(Blob::lines);
        with_markers(&base, &project, &job).unwrap().bytes.to_vec()
    }

    /// The lines as words, with each marker cut to its first character.
    fn outline(text: &[u8]) -> String {
        let words = split(text).into_iter().map(|line| match marker(line) {
            Some(kind) => &kind[..1],
            None => str::from_utf8(line).unwrap().trim(),
        });
        words.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn only_what_clashes_is_marked() {
        use Clash::{BothAdded, BothChanged, JobDeleted, ProjectDeleted};
        for (base, project, job, expected, how) in [
            (
                "a b c d",
                "P b c D",
                "J b c d",
                "< P | a = J > b c D",
                BothChanged,
            ),
            (
                "a b c",
                "P b c",
                "a J c",
                "< P b | a b = a J > c",
                BothChanged,
            ),
            ("a", "a P", "a J", "a < P | = J >", BothChanged),
            ("-", "a P z", "a J z", "a < P = J > z", BothAdded),
            ("a", "-", "a J", "< = a J >", ProjectDeleted),
            ("a", "a P", "-", "< a P = >", JobDeleted),
        ] {
            let text = marked(base, project, job);
            assert_eq!(outline(&text), expected);
            assert_eq!(clash(&text), Some(how), "{expected}");
        }
        let [base, project, job] = ["\0", "\0 P", "\0 J"].map(Blob::lines);
        assert_eq!(with_markers(&base, &project, &job), None);
    }

    #[test]
    fn markers_suit_the_file() {
        let [base, project, job] = ["a", "P", "J"].map(|word| {
            let bytes = format!("\u{feff}{word}\r\n{word}").into_bytes();
            Some(Blob::new(bytes, 0o644))
        });
        let text = with_markers(&base, &project, &job).unwrap().bytes;
        assert!(text.starts_with("\u{feff}<<<<<<< the project now\r\nP\r\nP\r\n|".as_bytes()));
        assert_eq!(markers_left(&text, &text), [1, 4, 7, 10]);
    }

    #[test]
    fn what_only_looks_like_a_marker_may_stay() {
        let text = marked("Title ======= a", "Title ======= P", "Title ======= J");
        for (result, expected) in [
            ("Title ======= P J", &[][..]),
            ("Title ======= P ======== J", &[]),
            ("Title ======= P ======= J", &[2, 4]),
            ("Title ======= <<<<<<< P J", &[3]),
        ] {
            let result = Blob::lines(result).unwrap().bytes;
            assert_eq!(markers_left(&text, &result), expected);
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn markers_come_where_a_merge_fails_and_lose_no_new_line(
            project in prop::collection::vec(0..10_u8, 10),
            job in prop::collection::vec(0..10_u8, 10),
        ) {
            let side = |actions: &[u8], mark: char| {
                let words = actions.iter().enumerate().map(|(line, action)| match action {
                    0 => String::new(),
                    1 => format!("{mark}{line} "),
                    2 => format!("{line} {mark}{line} "),
                    _ => format!("{line} "),
                });
                words.collect::<String>() + "end"
            };
            let sides = [side(&[3; 10], '_'), side(&project, 'p'), side(&job, 'j')];
            let text = marked(&sides[0], &sides[1], &sides[2]);
            let [base, project, job] = sides.each_ref().map(|side| Blob::lines(side));
            match three_way(&base, &project, &job) {
                Some(merged) => prop_assert_eq!(&text, &merged.unwrap().bytes),
                None => prop_assert!(!markers_left(&text, &text).is_empty()),
            }
            let words = outline(&text);
            for new in sides.join(" ").split(' ').filter(|word| word.starts_with(['p', 'j'])) {
                prop_assert_eq!(words.matches(new).count(), 1, "{}", words);
            }
        }
    }
}
