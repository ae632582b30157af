//! What a follow-up begins with where the earlier work no longer merges with the project.

use base::Change;
use base::diff::{self, Clash};
use base::error::Result;
use base::workspace::Blob;

/// A binary file or a symlink cannot hold markers. The project's version then stays, and beside it
/// are a note that holds them and the job's version.
const NOTE: &str = ".conflict";
const JOBS_VERSION: &str = ".earlier-job";

/// `changes` as they apply to the files that `current` reads, with markers where they do not merge.
pub fn rebase(
    changes: Vec<Change>,
    current: impl Fn(&str) -> Result<Option<Blob>>,
) -> Result<Vec<Change>> {
    let mut rebased = Vec::new();
    for change in changes {
        let now = current(&change.path)?;
        let merged = diff::three_way(&change.before, &now, &change.after)
            .or_else(|| diff::with_markers(&change.before, &now, &change.after).map(Some));
        let files = match merged {
            Some(after) => vec![(change.path, after)],
            None => files_beside(change, now.is_some()),
        };
        for (path, after) in files {
            let before = current(&path)?;
            if before != after {
                rebased.push(Change {
                    path,
                    before,
                    after,
                });
            }
        }
    }
    // An earlier follow-up may have left the same files beside.
    rebased.sort_by(|one, other| one.path.cmp(&other.path));
    rebased.dedup_by(|one, other| one.path == other.path);
    Ok(rebased)
}

fn files_beside(change: Change, is_in_project: bool) -> Vec<(String, Option<Blob>)> {
    let path = change.path;
    let copy = format!("{path}{JOBS_VERSION}");
    let text = |text: String| {
        let bytes = text.into_bytes();
        Some(Blob::new(bytes, 0o644))
    };
    let project = match is_in_project {
        true => format!("The project's version is {path}.\n"),
        false => format!("The project has deleted {path}.\n"),
    };
    let job = match change.after {
        Some(_) => format!("The job's version is {copy}. To take it, move it to {path}.\n"),
        None => format!("The job deleted {path}.\n"),
    };
    let advice = "Leave the right version in place, then delete this note and any other version.\n";
    let note = diff::with_markers(&None, &text(project + advice), &text(job + advice));
    vec![(format!("{path}{NOTE}"), note), (copy, change.after)]
}

/// Those of a follow-up's `inherited` changes that it has to resolve.
pub fn among(inherited: &[Change]) -> Vec<Change> {
    let mut conflicts = Vec::new();
    for change in inherited {
        let is_other_version = change
            .path
            .strip_suffix(JOBS_VERSION)
            .is_some_and(|path| has_note(inherited, path));
        if is_other_version || clash(change).is_some() {
            conflicts.push(change.clone());
        }
    }
    conflicts
}

/// Whether a follow-up got the earlier change to `path` as a conflict.
pub fn is_among(inherited: &[Change], path: &str) -> bool {
    Change::find(inherited, path).and_then(clash).is_some() || has_note(inherited, path)
}

/// What the role is told: a `path: what happened` on each line.
pub fn describe(inherited: &[Change]) -> String {
    let mut lines = Vec::new();
    for change in inherited {
        let path = &change.path;
        let happened = match clash(change) {
            None => continue,
            Some(_) if path.ends_with(NOTE) && change.before.is_none() => {
                "the file that this note is named after is not text, and both sides changed it"
            }
            Some(Clash::BothChanged) => "the project and the earlier job changed the same lines",
            Some(Clash::BothAdded) => "the project and the earlier job both added it",
            Some(Clash::ProjectDeleted) => "the project deleted it, and the earlier job changed it",
            Some(Clash::JobDeleted) => "the project changed it, and the earlier job deleted it",
        };
        lines.push(format!("{path}: {happened}"));
    }
    lines.join("\n")
}

/// The binary file or symlink that a conflict stands for, if it is the note beside one.
pub fn noted_file(conflict: &Change) -> Option<&str> {
    let path = conflict.path.strip_suffix(NOTE)?;
    conflict.before.is_none().then_some(path)
}

fn has_note(inherited: &[Change], path: &str) -> bool {
    let note = Change::find(inherited, &format!("{path}{NOTE}"));
    note.and_then(clash).is_some()
}

/// Markers that the project has already are its own affair.
fn clash(change: &Change) -> Option<Clash> {
    let clash = |side: &Option<Blob>| diff::clash(&side.as_ref()?.bytes);
    clash(&change.after).filter(|_| clash(&change.before).is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_not_text_gets_a_note_and_the_other_version() {
        let now = |path: &str| Ok(Blob::lines(if path == "logo" { "\0 mine" } else { "-" }));
        let changes = vec![
            Change::of("logo", "\0", "\0 job"),
            Change::of("new", "-", "plain"),
        ];
        let inherited = rebase(changes, now).unwrap();
        let conflicts = among(&inherited);
        assert_eq!(conflicts, inherited[..2]);
        assert_eq!(conflicts[0].path, "logo.conflict");
        assert_eq!(conflicts[1], Change::of("logo.earlier-job", "-", "\0 job"));
        assert!(is_among(&inherited, "logo") && !is_among(&inherited, "new"));
        assert!(describe(&inherited).starts_with("logo.conflict: the file that"));
    }
}
