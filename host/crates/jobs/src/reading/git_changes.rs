//! Reads the files of a comparison from git and from the disk, as far as a role may see them.

use super::moves;
use crate::comparison::{Comparison, Target};
use base::Change;
use base::error::Result;
use base::workspace::{self, Blob, FILE_LIMIT, Overlay, Workspace};
use sandbox::git::{Conversion, Difference, Git, Side};

const LARGEST_FILE: u64 = 2 << 20;
const TOO_LARGE: &str = "over 2 MiB, or not in this clone";

pub(super) enum FileChange {
    Shown {
        change: Change,
        /// Where it was before, if it has moved.
        old_path: Option<String>,
    },
    /// It is left out of the diff.
    Skipped { path: String, reason: &'static str },
    /// It may hold a secret under an ordinary name, so the role must not open it either.
    Hidden { path: String, reason: &'static str },
}

/// Why the path check lets no role see the file, if it does not.
pub(super) fn refusal(tree: &Workspace, path: &str) -> Option<&'static str> {
    if path.contains(char::is_control) {
        Some("its name has a control character")
    } else if workspace::is_secret(path.as_ref()) {
        Some("named like a file of secrets")
    } else if tree.withholds(path.as_ref()) {
        Some("untracked, and ignored by git or named like a file of credentials")
    } else {
        tree.admit(path).is_err().then_some("off limits to roles")
    }
}

pub(super) fn read(
    git: &Git,
    tree: &Workspace,
    comparison: &Comparison,
) -> Result<Vec<FileChange>> {
    let is_on_disk = matches!(comparison.target, Target::WorkingTree);
    let mut differences =
        git.differences(&[&["--find-renames"], &comparison.sides()[..]].concat())?;
    if is_on_disk {
        differences.extend(git.untracked()?);
    }
    let paths: Vec<&str> = differences.iter().map(|it| it.path.as_str()).collect();
    let conversions = git.conversions(&paths)?;
    let old: Vec<&Side> = differences.iter().map(|it| &it.old).collect();
    let old = git.contents(&old, LARGEST_FILE)?;
    let nothing = Side::default();
    let stored = differences
        .iter()
        .map(|it| if is_on_disk { &nothing } else { &it.new });
    let new = git.contents(&stored.collect::<Vec<_>>(), LARGEST_FILE)?;

    let mut files = Vec::new();
    for ((difference, before), stored) in differences.into_iter().zip(old).zip(new) {
        let path = difference.path.clone();
        let conversion = conversions.get(&path).filter(|_| is_on_disk);
        let old_path = difference.old_path.as_deref();
        if old_path.is_some_and(|old| refusal(tree, old).is_some()) {
            let reason = "moved from a file that is off limits to roles";
            files.push(FileChange::Hidden { path, reason });
            continue;
        }
        // The disk may have the plain text of what the filter encrypts.
        if conversion.is_some_and(|it| it.has_filter) && difference.new.is_file() {
            let reason = "git stores it through a filter";
            files.push(FileChange::Hidden { path, reason });
            continue;
        }
        let after = match conversion {
            Some(conversion) if difference.new.is_file() => {
                on_disk(tree, &path, conversion, &before)
            }
            _ => Ok(stored),
        };
        match after {
            // A file that was only touched is no change.
            Ok(after) if after.is_some() && after == before && old_path.is_none() => {}
            Ok(after) => match reason_to_skip(tree, &difference, &before, &after) {
                Some(reason) => files.push(FileChange::Skipped { path, reason }),
                None => files.push(FileChange::Shown {
                    change: Change {
                        path,
                        before,
                        after,
                    },
                    old_path: difference.old_path,
                }),
            },
            Err(reason) => files.push(FileChange::Skipped { path, reason }),
        }
    }
    if is_on_disk {
        moves::join(&mut files);
    }
    Ok(files)
}

fn reason_to_skip(
    tree: &Workspace,
    difference: &Difference,
    before: &Option<Blob>,
    after: &Option<Blob>,
) -> Option<&'static str> {
    let Difference { old, new, .. } = difference;
    if old.is_submodule() || new.is_submodule() {
        Some("another repository")
    } else if difference.status == 'U' {
        Some("in the middle of a merge")
    } else if old.is_file() != before.is_some() || new.is_file() != after.is_some() {
        Some(TOO_LARGE)
    } else {
        refusal(tree, &difference.path)
    }
}

/// The file as git would store it.
fn on_disk(
    tree: &Workspace,
    path: &str,
    conversion: &Conversion,
    before: &Option<Blob>,
) -> Result<Option<Blob>, &'static str> {
    if let Some(reason) = refusal(tree, path) {
        return Err(reason);
    }
    let file = tree.inspect(path).or(Err("it cannot be read"))?;
    if file
        .as_ref()
        .is_some_and(|blob| blob.bytes.len() as u64 > LARGEST_FILE)
    {
        return Err(TOO_LARGE);
    }
    Ok(conversion.as_stored(&file, before))
}

/// What must stand in for files of the working tree, for it to read as the target.
pub(super) fn overlay(git: &Git, tree: &Workspace, target: &Target) -> Result<Overlay> {
    let mut differences = match target {
        Target::Commit(id) => git.differences(&[id])?,
        _ => git.differences(&[])?,
    };
    differences.retain(|difference| tree.admit(&difference.path).is_ok());
    let stored: Vec<&Side> = differences.iter().map(|it| &it.old).collect();
    let contents = git.contents(&stored, FILE_LIMIT)?;
    let mut overlay = Overlay::new();
    for untracked in git.untracked()? {
        overlay.insert(untracked.path.into(), None);
    }
    for (difference, blob) in differences.into_iter().zip(contents) {
        overlay.insert(difference.path.into(), blob.map(|blob| blob.bytes.into()));
    }
    Ok(overlay)
}
