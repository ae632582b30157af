//! What an apply or an undo must write. Nothing here reads the store or the disk.

use std::collections::HashMap;

use super::merge;
use base::diff::{self, Presence};
use base::error::Result;
use base::workspace::Blob;
use base::{Change, ChangeSet};

#[derive(Debug, Default, PartialEq)]
pub struct WritePlan {
    /// Each from the file as it is now. Some may do nothing.
    pub writes: ChangeSet,
    /// What then counts as applied or, after an undo, no longer does.
    pub records: ChangeSet,
    /// Applied files that are left alone, since the job's own lines were edited afterwards.
    pub edited: Vec<String>,
}

/// Plans to put `changes` into the tree. `written` is what applies of this job have done before,
/// and `earlier` what the tree has of the jobs that it continues, the oldest first.
pub fn plan_apply(
    changes: &ChangeSet,
    written: &ChangeSet,
    earlier: &[Change],
    current: impl Fn(&str) -> Result<Option<Blob>>,
) -> Result<WritePlan> {
    let mut earlier_by_path: HashMap<&str, Vec<&Change>> = HashMap::new();
    for change in earlier {
        earlier_by_path
            .entry(&change.path)
            .or_default()
            .push(change);
    }
    let mut plan = WritePlan::default();
    let mut conflicts = Vec::new();
    for change in changes {
        let path = change.path.clone();
        let now = current(&path)?;
        let written = written.find(&path);
        if let Some(written) = written {
            match diff::presence_since_apply(change, Some(written), &now) {
                Presence::Intact => continue,
                Presence::Edited => {
                    plan.edited.push(path);
                    continue;
                }
                Presence::Partial => {
                    match complete(change, written, &now) {
                        Some(after) => plan.writes.insert(Change {
                            path,
                            before: now,
                            after,
                        }),
                        None => conflicts.push(path),
                    }
                    continue;
                }
                Presence::Absent => {}
            }
        }
        let earlier = earlier_by_path
            .get(path.as_str())
            .map_or(&[][..], Vec::as_slice);
        let base = base_after(change, earlier);
        if change.is_empty() && base == change.after {
            continue;
        }
        let Some(after) = diff::three_way(&base, &now, &change.after) else {
            conflicts.push(path);
            continue;
        };
        let write = Change {
            path,
            before: now,
            after,
        };
        plan.records.insert(write.clone());
        plan.writes.insert(write);
    }
    if !conflicts.is_empty() {
        return Err(merge::conflict(&conflicts));
    }
    Ok(plan)
}

fn complete(change: &Change, written: &Change, now: &Option<Blob>) -> Option<Option<Blob>> {
    diff::complete(written, &diff::complete(change, now)?)
}

/// A follow-up's diff includes the work of the jobs that it continues. Where one of those was
/// applied since, only the step from there is left to merge.
fn base_after(change: &Change, earlier: &[&Change]) -> Option<Blob> {
    for applied in earlier.iter().rev() {
        if let Some(base) = diff::three_way(&applied.before, &change.before, &applied.after) {
            return base;
        }
    }
    change.before.clone()
}

/// The changes that take back what a job inherited and then dropped. They do nothing unless that
/// has been applied.
pub fn dropped(inherited: &ChangeSet, diff: &ChangeSet) -> ChangeSet {
    inherited
        .iter()
        .filter(|change| !diff.has(&change.path))
        .map(|change| Change {
            after: change.before.clone(),
            ..change.clone()
        })
        .collect()
}

/// Plans to take back what was `written` of `diff`, as far as it is still in the tree.
pub fn plan_undo(
    diff: &ChangeSet,
    written: &ChangeSet,
    current: impl Fn(&str) -> Result<Option<Blob>>,
) -> Result<WritePlan> {
    let mut edited = Vec::new();
    // A file that lacks the job's lines stays on record, since a stash or a branch may have them.
    let mut records = ChangeSet::default();
    for write in written {
        let change = diff.find(&write.path).unwrap_or(write);
        let now = current(&write.path)?;
        if diff::presence_since_apply(change, Some(write), &now) != Presence::Absent {
            records.insert(write.clone());
        } else if now != write.before {
            edited.push(write.path.clone());
        }
    }
    Ok(WritePlan {
        writes: merge::require_clean(records.reverse(current)?)?,
        records,
        edited,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use base::error::Code;

    fn one(before: &str, after: &str) -> ChangeSet {
        [Change::of("f", before, after)].into()
    }

    /// The file after a plan's writes.
    fn outcome(plan: &WritePlan, now: &Option<Blob>) -> Option<Blob> {
        plan.writes
            .first()
            .map_or(now, |write| &write.after)
            .clone()
    }

    #[test]
    fn applying_again_writes_what_is_no_longer_there() {
        let change = one("a b c d e", "A b C d e");
        for (now, expected) in [
            ("A b C d e", "A b C d e"),
            ("a b c d e", "A b C d e"),
            ("a b c d mine", "A b C d mine"),
            ("A b c d mine", "A b C d mine"),
            ("mine b C d e", "mine b C d e"),
        ] {
            let file = Blob::lines(now);
            let plan = plan_apply(&change, &change, &[], |_| Ok(file.clone())).unwrap();
            assert_eq!(outcome(&plan, &file), Blob::lines(expected), "{now}");
            assert_eq!(plan.edited.is_empty(), !now.starts_with("mine"), "{now}");
        }
        let refusal = plan_apply(&change, &change, &[], |_| Ok(Blob::lines("mine b c d e")));
        assert_eq!(refusal.unwrap_err().code, Code::Conflict);
    }

    #[test]
    fn an_undo_names_the_files_that_it_leaves_changed() {
        let change = one("a b c d e", "a e");
        for (now, is_named) in [("a c e", true), ("a b c d e", false), ("a e", false)] {
            let plan = plan_undo(&change, &change, |_| Ok(Blob::lines(now))).unwrap();
            assert_eq!(plan.edited == ["f"], is_named, "{now}");
        }
    }

    #[test]
    fn a_follow_up_starts_from_the_latest_job_that_is_in_the_tree() {
        let earlier = [Change::of("f", "0", "1"), Change::of("f", "0", "2")];
        for (applied, now) in ["0", "1", "2"].into_iter().enumerate() {
            let change = one("0", "3");
            let plan = plan_apply(&change, &ChangeSet::default(), &earlier[..applied], |_| {
                Ok(Blob::lines(now))
            });
            assert_eq!(plan.unwrap().writes, one(now, "3"));
        }
    }

    #[test]
    fn what_a_follow_up_dropped_is_taken_out_only_if_it_was_applied() {
        let inherited = one("-", "spare");
        let changes = dropped(&inherited, &ChangeSet::default());
        let now = |_: &str| Ok(Blob::lines("spare"));
        assert_eq!(
            plan_apply(&changes, &ChangeSet::default(), &[], now),
            Ok(WritePlan::default())
        );
        let plan = plan_apply(&changes, &ChangeSet::default(), &inherited, now).unwrap();
        assert_eq!(plan.writes, one("spare", "-"));
    }

    #[test]
    fn an_undo_passes_over_what_git_has_taken_out() {
        let written = ChangeSet::from([Change::of("a", "old", "new"), Change::of("b", "0", "old")]);
        let plan = plan_undo(&written, &written, |_| Ok(Blob::lines("old"))).unwrap();
        assert_eq!(*plan.writes, [Change::of("b", "old", "0")]);
        assert_eq!(*plan.records, written[1..]);
    }

    /// Three lines that are the two jobs' and the user's.
    fn file(first: bool, second: bool, edits: usize) -> String {
        format!("first_{first} gap second_{second} space user_{edits}")
    }

    proptest! {
        #![proptest_config(base::testing::seeded())]

        /// A job and its follow-up are applied and undone while the user edits and reverts.
        #[test]
        fn any_history_keeps_the_users_edits(actions in prop::collection::vec(0..6_usize, 1..12)) {
            let diffs = [file(true, false, 0), file(true, true, 0)]
                .map(|after| one(&file(false, false, 0), &after));
            let mut written: [ChangeSet; 2] = Default::default();
            let mut now = Blob::lines(&file(false, false, 0));
            let mut edits = 0;
            let text = |now: &Option<Blob>| String::from_utf8(now.clone().unwrap().bytes.to_vec()).unwrap();
            for action in actions {
                let job = action % 2;
                let current = |_: &str| Ok(now.clone());
                let has_first = text(&now).contains("first_true");
                let has_second = text(&now).contains("second_true");
                match action {
                    0 | 1 => {
                        let earlier = if job == 1 && has_first { &diffs[0][..] } else { &[] };
                        let plan = plan_apply(&diffs[job], &written[job], earlier, current).unwrap();
                        now = outcome(&plan, &now);
                        if !plan.records.is_empty() {
                            written[job] = plan.records;
                        }
                        let expected = file(true, has_second || job == 1, edits);
                        prop_assert_eq!(&now, &Blob::lines(&expected));
                    }
                    2 | 3 => {
                        let taken = std::mem::take(&mut written[job]);
                        now = outcome(&plan_undo(&diffs[job], &taken, current).unwrap(), &now);
                    }
                    4 => {
                        edits += 1;
                        now = Blob::lines(&file(has_first, has_second, edits));
                    }
                    _ => now = Blob::lines(&file(false, false, edits)),
                }
                let users_line = format!("user_{edits}\n");
                prop_assert!(text(&now).ends_with(&users_line));
            }
        }
    }
}
