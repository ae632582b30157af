//! A copy whose snapshot has some changes laid on it, as the steps of a plan need.
//!
//! Diffs start from this floor, so to its user the copy is a snapshot like any other. To the sandbox
//! the floor remains a role's work: `setup` runs none of it, and no later job gets what it builds.

use base::error::Result;
use base::{Change, ChangeSet};

use super::private::PrivateCopy;

impl PrivateCopy {
    /// Lays `floor` on a copy that is as its snapshot. The files to hide must have been chosen.
    pub fn stand_on(&mut self, floor: ChangeSet) -> Result<()> {
        self.floor = floor;
        self.reset_with_hidden(&[]).map(drop)
    }

    pub fn floor(&self) -> &ChangeSet {
        &self.floor
    }
}

/// What leads from the `floor` to a tree, given all that leads there from the snapshot.
pub(super) fn above(floor: &ChangeSet, whole: ChangeSet) -> ChangeSet {
    let mut changes = whole.to_vec();
    for laid in floor {
        let now = whole.find(&laid.path).map_or(&laid.before, |it| &it.after);
        changes.push(Change {
            path: laid.path.clone(),
            before: laid.after.clone(),
            after: now.clone(),
        });
    }
    let mut changes = ChangeSet::from(changes);
    changes.retain(|change| !floor.has(&change.path) || !change.is_empty());
    changes
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(base::testing::seeded())]

        #[test]
        fn a_diff_starts_where_the_floor_ends(
            files in prop::collection::vec(prop::array::uniform3("-|[ab]"), 0..6),
        ) {
            let between = |from: usize, to: usize| -> ChangeSet {
                let changes = files.iter().enumerate();
                changes
                    .map(|(name, trees)| Change::of(&name.to_string(), &trees[from], &trees[to]))
                    .filter(|change| !change.is_empty())
                    .collect()
            };
            prop_assert_eq!(above(&between(0, 1), between(0, 2)), between(1, 2));
        }
    }
}
