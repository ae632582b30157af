//! Splits a file's change into hunks, none of which spans two definitions.

use std::ops::Range;
use std::time::Instant;

use similar::{Algorithm, DiffTag};

use super::comparison::{Comparison, Side};
use base::diff::operations;
use languages::syntax::{Splice, hash};

/// The definition that a line belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Owner {
    /// It is on both sides, and has this index on the new one.
    Kept(usize),
    Added(usize),
    Removed(usize),
}

/// Lines are counted from 0.
#[derive(Clone, Debug)]
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
    pub owner: Owner,
}

impl Hunk {
    /// The edit of the new file that brings back the old lines.
    pub fn undo(&self, comparison: &Comparison) -> Splice {
        let new = &comparison.new.blob.bytes;
        let range = comparison.new.bytes_of(&self.new);
        let mut text = comparison.old.blob.bytes[comparison.old.bytes_of(&self.old)].to_vec();
        // The last line of either version may lack its line end.
        if !text.is_empty() && !text.ends_with(b"\n") && range.end < new.len() {
            text.push(b'\n');
        }
        if !text.is_empty() && range.start > 0 && new[range.start - 1] != b'\n' {
            text.insert(0, b'\n');
        }
        Splice::replace(range, text)
    }
}

/// A line equals only one with the same owner, so that the brace which ends one function is never
/// taken for another's.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Line {
    owner: Owner,
    /// A doctest must stay when the code next to it is undone.
    is_docs: bool,
    text: u64,
}

/// All hunks, in order. After the deadline they get coarser.
pub fn hunks(comparison: &Comparison, deadline: Instant) -> Vec<Hunk> {
    let old = lines(&comparison.old, |index, kept| match kept {
        Some(counterpart) => Owner::Kept(counterpart),
        None => Owner::Removed(index),
    });
    let new = lines(&comparison.new, |index, kept| match kept {
        Some(_) => Owner::Kept(index),
        None => Owner::Added(index),
    });
    let mut hunks = Vec::new();
    for (old_lines, new_lines) in differences(&old, &new, deadline) {
        let old_stretches = stretches(&comparison.old, &old, old_lines.clone());
        let new_stretches = stretches(&comparison.new, &new, new_lines.clone());
        let mut pairing = Pairing {
            hunks: &mut hunks,
            old_end: old_lines.start,
            new_end: new_lines.start,
        };
        pairing.pair(comparison, &old_stretches, &new_stretches, deadline);
    }
    hunks
}

fn lines(side: &Side, owner_of: impl Fn(usize, Option<usize>) -> Owner) -> Vec<Line> {
    let mut lines: Vec<Line> = side
        .blob
        .bytes
        .split_inclusive(|byte| *byte == b'\n')
        .map(|text| Line {
            owner: Owner::Kept(0),
            is_docs: false,
            text: hash(text),
        })
        .collect();
    for (index, definition) in side.outline.definitions.iter().enumerate() {
        // What is added or removed as a whole owns the lines of its members.
        if side.counterparts[definition.parent].is_none() {
            continue;
        }
        for line in &mut lines[side.lines_of(&definition.range)] {
            line.owner = owner_of(index, side.counterparts[index]);
        }
        if let Some(docs) = &definition.docs
            && docs.has_test
            && side.counterparts[index].is_some()
        {
            for number in side.lines_of(&docs.range) {
                let bytes = side.bytes_of(&(number..number + 1));
                lines[number].is_docs = side.outline.tokens_in(&bytes).is_empty();
            }
        }
    }
    lines
}

/// The ranges that differ, each as long as possible.
fn differences(old: &[Line], new: &[Line], deadline: Instant) -> Vec<(Range<usize>, Range<usize>)> {
    let mut found = Vec::new();
    let mut old_end = 0;
    let mut new_end = 0;
    let matches = equal_ranges(old, new, deadline);
    for (old_equal, new_equal) in matches {
        if old_equal.start > old_end || new_equal.start > new_end {
            found.push((old_end..old_equal.start, new_end..new_equal.start));
        }
        old_end = old_equal.end;
        new_end = new_equal.end;
    }
    found
}

/// The ranges that match, and last an empty one at the end.
fn equal_ranges<T: Eq + std::hash::Hash>(
    old: &[T],
    new: &[T],
    deadline: Instant,
) -> Vec<(Range<usize>, Range<usize>)> {
    let mut ranges: Vec<_> = operations(Algorithm::Patience, old, new, deadline)
        .iter()
        .filter(|operation| operation.tag() == DiffTag::Equal)
        .map(|operation| (operation.old_range(), operation.new_range()))
        .collect();
    ranges.push((old.len()..old.len(), new.len()..new.len()));
    ranges
}

/// Changed lines that follow each other and have one owner.
struct Stretch {
    owner: Owner,
    is_docs: bool,
    has_code: bool,
    length: usize,
}

fn stretches(side: &Side, lines: &[Line], range: Range<usize>) -> Vec<Stretch> {
    let mut stretches = Vec::new();
    let mut start = range.start;
    for stretch in lines[range].chunk_by(|a, b| a.owner == b.owner && a.is_docs == b.is_docs) {
        let bytes = side.bytes_of(&(start..start + stretch.len()));
        stretches.push(Stretch {
            owner: stretch[0].owner,
            is_docs: stretch[0].is_docs,
            has_code: !side.outline.tokens_in(&bytes).is_empty(),
            length: stretch.len(),
        });
        start += stretch.len();
    }
    stretches
}

/// Turns the stretches of one difference into hunks.
struct Pairing<'a> {
    hunks: &'a mut Vec<Hunk>,
    old_end: usize,
    new_end: usize,
}

impl Pairing<'_> {
    fn pair(
        &mut self,
        comparison: &Comparison,
        old: &[Stretch],
        new: &[Stretch],
        deadline: Instant,
    ) {
        let keys = |stretches: &[Stretch]| -> Vec<(Owner, bool, bool)> {
            stretches
                .iter()
                .map(|stretch| (stretch.owner, stretch.is_docs, stretch.has_code))
                .collect()
        };
        let mut old_next = 0;
        let mut new_next = 0;
        for (old_equal, new_equal) in equal_ranges(&keys(old), &keys(new), deadline) {
            let removed = &old[old_next..old_equal.start];
            let added = &new[new_next..new_equal.start];
            self.add_unpaired(comparison, removed, added);
            old_next = old_equal.end;
            new_next = new_equal.end;
            for (old_run, new_run) in old[old_equal].iter().zip(&new[new_equal]) {
                self.add(old_run.length, new_run.length, new_run.owner);
            }
        }
    }

    /// A removed definition goes back after the added lines, which may end the one before it.
    /// Lines removed from a definition go back before them, where that definition is still open.
    fn add_unpaired(
        &mut self,
        comparison: &Comparison,
        removed: &[Stretch],
        mut added: &[Stretch],
    ) {
        let is_top_level = |stretch: &Stretch| match stretch.owner {
            Owner::Removed(index) => comparison.old.outline.definitions[index].parent == 0,
            _ => false,
        };
        let split = removed.iter().position(is_top_level);
        let (mut inner, top_level) = removed.split_at(split.unwrap_or(removed.len()));
        // Lines of one definition replace each other, even if only one side has code.
        let mut replacement = None;
        if let (Some((last, before)), Some((first, after))) =
            (inner.split_last(), added.split_first())
            && last.owner == first.owner
            && last.is_docs == first.is_docs
        {
            replacement = Some((last, first));
            inner = before;
            added = after;
        }
        for stretch in inner {
            self.add(stretch.length, 0, stretch.owner);
        }
        if let Some((old_run, new_run)) = replacement {
            self.add(old_run.length, new_run.length, new_run.owner);
        }
        for stretch in added {
            self.add(0, stretch.length, stretch.owner);
        }
        for stretch in top_level {
            self.add(stretch.length, 0, stretch.owner);
        }
    }

    fn add(&mut self, old_length: usize, new_length: usize, owner: Owner) {
        self.hunks.push(Hunk {
            old: self.old_end..self.old_end + old_length,
            new: self.new_end..self.new_end + new_length,
            owner,
        });
        self.old_end += old_length;
        self.new_end += new_length;
    }
}
