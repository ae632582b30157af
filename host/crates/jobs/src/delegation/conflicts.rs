//! What a follow-up begins with where the earlier work no longer merges with the project.

use base::diff::{self, Clash};
use base::error::Result;
use base::workspace::Blob;
use base::{Change, ChangeSet, Conflict, Merged};

/// A binary file or a symlink cannot hold markers. The project's version then stays, and beside it
/// are a note that holds them and the job's version.
const NOTE: &str = ".conflict";
const JOBS_VERSION: &str = ".earlier-job";

/// The `merged` changes that do something, with markers for each conflict. `current` reads the files
/// that they start from.
pub fn mark(merged: Merged, current: impl Fn(&str) -> Result<Option<Blob>>) -> Result<ChangeSet> {
    let mut marked = Vec::new();
    for Conflict {
        change,
        current: now,
    } in merged.conflicts
    {
        let files = match diff::with_markers(&change.before, &now, &change.after) {
            Some(text) => vec![(change.path, Some(text))],
            None => files_beside(change, now.is_some()),
        };
        for (path, after) in files {
            let before = match merged.changes.find(&path) {
                Some(replaced) => replaced.before.clone(),
                None => current(&path)?,
            };
            marked.push(Change {
                path,
                before,
                after,
            });
        }
    }
    // These take the place of any that an earlier follow-up has left beside the same file.
    let mut changes = merged.changes.with(&marked);
    changes.retain(|change| !change.is_empty());
    Ok(changes)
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
pub fn among(inherited: &ChangeSet) -> ChangeSet {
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
    conflicts.into()
}

/// Whether a follow-up got the earlier change to `path` as a conflict.
pub fn is_among(inherited: &ChangeSet, path: &str) -> bool {
    inherited.find(path).and_then(clash).is_some() || has_note(inherited, path)
}

/// What the role is told: a `path: what happened` on each line.
pub fn describe(inherited: &ChangeSet) -> String {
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

fn has_note(inherited: &ChangeSet, path: &str) -> bool {
    let note = inherited.find(&format!("{path}{NOTE}"));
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
        let changes = ChangeSet::from([
            Change::of("logo", "\0", "\0 job"),
            Change::of("new", "-", "plain"),
        ]);
        let inherited = mark(changes.rebase(now).unwrap(), now).unwrap();
        let conflicts = among(&inherited);
        assert_eq!(*conflicts, inherited[..2]);
        assert_eq!(conflicts[0].path, "logo.conflict");
        assert_eq!(conflicts[1], Change::of("logo.earlier-job", "-", "\0 job"));
        assert!(is_among(&inherited, "logo") && !is_among(&inherited, "new"));
        assert!(describe(&inherited).starts_with("logo.conflict: the file that"));
    }

    #[test]
    fn two_earlier_jobs_that_do_not_merge_are_a_conflict_too() {
        let older = ChangeSet::from([
            Change::of("logo", "\0", "\0 old"),
            Change::of("text", "0", "old"),
        ]);
        let later = ChangeSet::from([
            Change::of("logo", "\0", "\0 new"),
            Change::of("text", "0", "new"),
        ]);
        let changes = mark(older.overlay(&later), |_| Ok(None)).unwrap();
        assert!(is_among(&changes, "logo") && is_among(&changes, "text"));
        assert_eq!(changes.find("logo"), older.find("logo"));
        let text = changes.find("text").unwrap();
        assert_eq!(text.before, Blob::lines("0"));
        let marked = &text.after.as_ref().unwrap().bytes;
        let sides = &diff::resolved(marked, b"")[0];
        assert_eq!((&*sides.project, &*sides.job), ("old\n", "new\n"));
    }
}
