//! Carries changes over to files that have moved on. A file that does not merge is reported, and
//! neither side wins.

use super::ChangeSet;
use crate::Change;
use crate::diff::three_way;
use crate::error::Result;
use crate::workspace::Blob;

/// The changes that merged, and those that did not.
#[derive(Debug, PartialEq)]
#[must_use]
pub struct Merged {
    pub changes: ChangeSet,
    /// In order of path.
    pub conflicts: Vec<Conflict>,
}

/// A change, and the version of its file that it does not merge with.
#[derive(Debug, PartialEq)]
pub struct Conflict {
    pub change: Change,
    pub current: Option<Blob>,
}

impl ChangeSet {
    /// These changes as they apply to the files that `current` reads. The change to a file that has
    /// it already becomes an empty one.
    pub fn rebase(&self, current: impl Fn(&str) -> Result<Option<Blob>>) -> Result<Merged> {
        let mut changes = Vec::new();
        let mut conflicts = Vec::new();
        for change in self {
            match merge(change, current(&change.path)?) {
                Ok(merged) => changes.push(merged),
                Err(conflict) => conflicts.push(*conflict),
            }
        }
        let changes = changes.into();
        Ok(Merged { changes, conflicts })
    }

    /// What takes these changes out of the files that `current` reads, and keeps later edits.
    pub fn reverse(&self, current: impl Fn(&str) -> Result<Option<Blob>>) -> Result<Merged> {
        let reversed: Self = self.iter().map(Change::reversed).collect();
        reversed.rebase(current)
    }

    /// The changes that do these and then `upper`. A file that conflicts has only the lower change.
    pub fn overlay(&self, upper: &Self) -> Merged {
        let mut changes = Vec::new();
        let mut conflicts = Vec::new();
        for above in upper {
            let Some(below) = self.find(&above.path) else {
                changes.push(above.clone());
                continue;
            };
            match merge(above, below.after.clone()) {
                Ok(merged) => changes.push(Change {
                    before: below.before.clone(),
                    ..merged
                }),
                Err(conflict) => conflicts.push(*conflict),
            }
        }
        let changes = self.with(&changes);
        Merged { changes, conflicts }
    }
}

fn merge(change: &Change, current: Option<Blob>) -> Result<Change, Box<Conflict>> {
    match three_way(&change.before, &current, &change.after) {
        Some(after) => Ok(Change {
            path: change.path.clone(),
            before: current,
            after,
        }),
        None => Err(Box::new(Conflict {
            change: change.clone(),
            current,
        })),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn conflict(change: &Change, current: &str) -> Conflict {
        Conflict {
            change: change.clone(),
            current: Blob::lines(current),
        }
    }

    #[test]
    fn a_rebase_merges_what_it_can_and_reports_every_conflict() {
        let changes = ChangeSet::from([
            Change::of("added", "-", "new"),
            Change::of("deleted", "a b c", "-"),
            Change::of("merges", "a b c", "A b c"),
            Change::of("there", "a b c", "a b mine"),
        ]);
        let merged = changes.rebase(|_| Ok(Blob::lines("a b mine"))).unwrap();
        let expected = [
            Change::of("merges", "a b mine", "A b mine"),
            Change::of("there", "a b mine", "a b mine"),
        ];
        assert_eq!(*merged.changes, expected);
        let expected = [&changes[0], &changes[1]].map(|change| conflict(change, "a b mine"));
        assert_eq!(merged.conflicts, expected);
    }

    #[test]
    fn a_reversal_keeps_later_edits_or_reports_them() {
        let changes =
            ChangeSet::from(["far", "near"].map(|path| Change::of(path, "a b c", "A b c")));
        let now = |path: &str| Ok(Blob::lines(if path == "far" { "A b C" } else { "A B c" }));
        let merged = changes.reverse(now).unwrap();
        assert_eq!(*merged.changes, [Change::of("far", "A b C", "a b C")]);
        assert_eq!(
            merged.conflicts,
            [conflict(&changes[1].reversed(), "A B c")]
        );
    }

    #[test]
    fn an_overlay_starts_where_the_lower_does_and_lets_neither_side_win() {
        let lower = ChangeSet::from([
            Change::of("both", "0", "1"),
            Change::of("clash", "0", "1"),
            Change::of("lower", "-", "1"),
        ]);
        let upper = ChangeSet::from([
            Change::of("both", "1", "2"),
            Change::of("clash", "0", "2"),
            Change::of("upper", "0", "-"),
        ]);
        let merged = lower.overlay(&upper);
        let expected = [
            &Change::of("both", "0", "2"),
            &lower[1],
            &lower[2],
            &upper[2],
        ];
        assert_eq!(*merged.changes, expected.map(Change::clone));
        assert_eq!(merged.conflicts, [conflict(&upper[1], "1")]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn steps_from_tree_to_tree_overlay_to_the_whole_way(
            files in prop::collection::vec(prop::array::uniform3("-|[ab]( [ab]){0,4}"), 0..5),
        ) {
            let step = |from: usize, to: usize| -> ChangeSet {
                let changes = files.iter().enumerate();
                changes
                    .map(|(name, trees)| Change::of(&name.to_string(), &trees[from], &trees[to]))
                    .filter(|change| !change.is_empty())
                    .collect()
            };
            let mut merged = step(0, 1).overlay(&step(1, 2));
            merged.changes.retain(|change| !change.is_empty());
            prop_assert_eq!(merged, Merged { changes: step(0, 2), conflicts: Vec::new() });
        }
    }
}
