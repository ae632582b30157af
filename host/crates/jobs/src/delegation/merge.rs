//! Carries changes over to files that have moved on meanwhile.

use base::diff::three_way;
use base::error::{Code, Error, Result};
use base::workspace::Blob;
use base::{Change, text};

/// `changes` as they apply to the files that `current` reads, less those that would do nothing.
pub fn rebase(
    changes: Vec<Change>,
    current: impl Fn(&str) -> Result<Option<Blob>>,
) -> Result<Vec<Change>> {
    let mut rebased = carry_over(changes, current)?;
    rebased.retain(|change| !change.is_empty());
    Ok(rebased)
}

/// Each change merged three ways, or `CONFLICT` naming every file where that is not possible.
pub fn carry_over(
    changes: Vec<Change>,
    current: impl Fn(&str) -> Result<Option<Blob>>,
) -> Result<Vec<Change>> {
    let mut merged = Vec::new();
    let mut conflicts = Vec::new();
    for Change {
        path,
        before,
        after,
    } in changes
    {
        let now = current(&path)?;
        match three_way(&before, &now, &after) {
            Some(after) => merged.push(Change {
                path,
                before: now,
                after,
            }),
            None => conflicts.push(path),
        }
    }
    if !conflicts.is_empty() {
        return Err(conflict(&conflicts));
    }
    Ok(merged)
}

pub fn conflict(paths: &[String]) -> Error {
    Code::Conflict.error(format!(
        "the project and the job both changed the same or neighbouring lines of {}. Nothing was \
         written. Choose other `files`, or take the later edit or job back first",
        text::head(&paths.join(", "), 500)
    ))
}

/// The changes that do `lower` and then `upper`, sorted by path. Where they conflict, `upper` wins.
pub fn stack(lower: Vec<Change>, mut upper: Vec<Change>) -> Vec<Change> {
    for below in lower {
        match upper.binary_search_by(|change| change.path.cmp(&below.path)) {
            Ok(index) => {
                let above = &mut upper[index];
                if let Some(after) = three_way(&above.before, &below.after, &above.after) {
                    *above = Change { after, ..below };
                }
            }
            Err(index) => upper.insert(index, below),
        }
    }
    upper
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rebase_drops_what_is_there_and_names_every_conflict() {
        let now = |_: &str| Ok(Blob::lines("a b mine"));
        let merging = Change::of("merges", "a b c", "A b c");
        let there = Change::of("there", "a b c", "a b mine");
        let rebased = rebase(vec![merging.clone(), there], now);
        assert_eq!(
            rebased,
            Ok(vec![Change::of("merges", "a b mine", "A b mine")])
        );
        let changes = vec![
            Change::of("x", "a b c", "-"),
            merging,
            Change::of("y", "-", "new"),
        ];
        assert_eq!(
            rebase(changes, now),
            Err(conflict(&["x".into(), "y".into()]))
        );
    }

    #[test]
    fn stacked_changes_start_where_the_lower_does() {
        let lower = vec![Change::of("a", "-", "1"), Change::of("b", "0", "1")];
        let upper = vec![Change::of("b", "1", "2"), Change::of("c", "0", "-")];
        let expected = [
            lower[0].clone(),
            Change::of("b", "0", "2"),
            upper[1].clone(),
        ];
        assert_eq!(stack(lower, upper), expected);
    }
}
