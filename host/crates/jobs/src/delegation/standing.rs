//! How much of a job's diff a tree holds. Nothing here reads the store or the disk.

use std::collections::{BTreeMap, BTreeSet};

use super::conflicts;
use crate::JobId;
use base::ChangeSet;
use base::diff::{self, Presence};
use base::error::Result;
use base::workspace::Blob;

#[derive(Clone, Debug, Default)]
pub struct Standing {
    /// Each file of the diff.
    files: BTreeMap<String, Presence>,
    /// The files that are in the tree only as part of a follow-up, which may have reworked them.
    through: BTreeMap<String, JobId>,
    /// The files that an apply wrote to, and that have since been moved or deleted.
    gone: BTreeSet<String>,
    /// Whether any of what the job's own applies wrote is still there.
    has_own_writes: bool,
}

impl Standing {
    /// `written` is what applies of the job have done. A file that cannot be read holds nothing.
    pub fn of(
        diff: &ChangeSet,
        written: &ChangeSet,
        current: impl Fn(&str) -> Result<Option<Blob>>,
    ) -> Self {
        let mut standing = Self::default();
        for change in diff {
            let written = written.find(&change.path);
            let now = current(&change.path);
            if written.is_some() && change.before.is_some() && now == Ok(None) {
                standing.gone.insert(change.path.clone());
            }
            let presence = match now {
                Ok(now) => diff::presence_since_apply(change, written, &now),
                Err(_) => Presence::Absent,
            };
            standing.has_own_writes |= written.is_some() && presence != Presence::Absent;
            standing.files.insert(change.path.clone(), presence);
        }
        // A whole diff may have come in by git. A part of one is more likely another job's work.
        if !standing.has_own_writes && !standing.is_whole() {
            for presence in standing.files.values_mut() {
                *presence = Presence::Absent;
            }
        }
        standing
    }

    /// Counts what a follow-up, which began with `inherited`, has brought into the tree of `diff`.
    pub fn add_follow_up(
        &mut self,
        diff: &ChangeSet,
        id: JobId,
        inherited: &ChangeSet,
        its: &Self,
    ) {
        for change in diff {
            let path = &change.path;
            // A job that was resumed after the follow-up began has more than that took over.
            let is_taken_over = inherited
                .find(path)
                .is_some_and(|taken| diff::presence(change, &taken.after) == Presence::Intact);
            if !is_taken_over && !conflicts::is_among(inherited, path) {
                continue;
            }
            let was_dropped = !its.files.contains_key(path);
            if its.holds(path) || (was_dropped && its.is_whole()) {
                let applied_by = its.through.get(path).copied().unwrap_or(id);
                self.through.insert(path.clone(), applied_by);
            }
        }
    }

    /// Whether the change to this file is in the tree, perhaps edited further.
    pub fn holds(&self, path: &str) -> bool {
        self.through.contains_key(path)
            || self
                .files
                .get(path)
                .is_some_and(|presence| *presence >= Presence::Edited)
    }

    /// Whether any of the diff is in the tree.
    pub fn is_applied(&self) -> bool {
        !self.through.is_empty() || self.files.values().any(|found| *found != Presence::Absent)
    }

    /// Whether there is a diff, and all of it is in the tree.
    pub fn is_whole(&self) -> bool {
        !self.files.is_empty() && self.files.keys().all(|path| self.holds(path))
    }

    /// Whether the change to this file is in the tree, or went wherever the file did.
    pub fn is_delivered(&self, path: &str) -> bool {
        self.holds(path) || self.gone.contains(path)
    }

    pub fn is_all_delivered(&self) -> bool {
        self.files.keys().all(|path| self.is_delivered(path))
    }

    pub fn is_partly_applied(&self) -> bool {
        self.is_applied() && !self.is_all_delivered()
    }

    pub fn has_own_writes(&self) -> bool {
        self.has_own_writes
    }

    pub fn presence(&self, path: &str) -> Presence {
        self.files.get(path).copied().unwrap_or(Presence::Absent)
    }

    pub fn is_through_follow_up(&self, path: &str) -> bool {
        self.through.contains_key(path)
    }

    /// The latest follow-up that brought some of the diff into the tree.
    pub fn follow_up(&self) -> Option<JobId> {
        self.through.values().copied().max_by_key(|id| id.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use base::Change;

    fn tree(a: &'static str, b: &'static str) -> impl Fn(&str) -> Result<Option<Blob>> {
        move |path| Ok(Blob::lines(if path == "a" { a } else { b }))
    }

    fn diff() -> ChangeSet {
        [Change::of("a", "0", "1"), Change::of("b", "-", "1")].into()
    }

    #[test]
    fn the_tree_says_what_is_applied() {
        // Each row has how many files an apply wrote, the two files now, and the two answers.
        for (written, a, b, is_applied, is_whole) in [
            (2, "1", "1", true, true),
            (2, "mine", "mine", true, true),
            (2, "0", "1", true, false),
            (2, "0", "-", false, false),
            (1, "1", "-", true, false),
            (1, "0", "1", false, false),
            (0, "1", "1", true, true),
            (0, "1", "-", false, false),
            (0, "mine", "mine", false, false),
        ] {
            let standing = Standing::of(&diff(), &diff()[..written].to_vec().into(), tree(a, b));
            let found = (standing.is_applied(), standing.is_whole());
            assert_eq!(found, (is_applied, is_whole), "{written} {a} {b}");
        }
    }

    #[test]
    fn what_was_applied_to_a_file_that_is_gone_is_delivered() {
        let diff = diff();
        assert!(Standing::of(&diff, &diff, tree("-", "1")).is_all_delivered());
        // Git takes a new file out by removing it.
        assert!(!Standing::of(&diff, &diff, tree("1", "-")).is_all_delivered());
        assert!(!Standing::of(&diff, &ChangeSet::default(), tree("-", "1")).is_all_delivered());
    }

    #[test]
    fn a_follow_up_stands_for_what_it_took_over_even_if_it_reworked_or_dropped_that() {
        let id: JobId = "task-2".parse().unwrap();
        let later = ChangeSet::from([Change::of("a", "0", "2")]);
        let before_resume = [Change::of("a", "0", "half"), Change::of("b", "-", "1")];
        for (inherited, a, is_whole) in [
            (&diff()[..], "2", true),
            (&diff()[..], "0", false),
            (&diff()[1..], "2", false),
            (&before_resume[..], "2", false),
        ] {
            let its = Standing::of(&later, &later, tree(a, "-"));
            let mut standing = Standing::of(&diff(), &ChangeSet::default(), tree(a, "-"));
            standing.add_follow_up(&diff(), id, &inherited.to_vec().into(), &its);
            assert_eq!(standing.is_whole(), is_whole, "{inherited:?} {a}");
        }
    }
}
