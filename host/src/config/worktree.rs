//! Finds the checkout that a linked git worktree was made from, whose settings it shares.

use std::fs;
use std::path::{Path, PathBuf};

/// The folder that is to the main checkout what `project` is to its worktree.
///
/// A downloaded folder can claim to be the worktree of any repository, so that must claim it too.
pub fn in_main_checkout(project: &Path) -> Option<PathBuf> {
    let top = project
        .ancestors()
        .find(|folder| folder.join(".git").exists())?;
    let marker = top.join(".git");
    let own = named_in(&marker, "gitdir: ")?;
    let shared = own
        .parent()
        .filter(|folder| folder.ends_with(".git/worktrees"))?;
    if named_in(&own.join("gitdir"), "")? != marker {
        return None;
    }
    let main = shared.parent()?.parent()?;
    main.join(project.strip_prefix(top).ok()?)
        .canonicalize()
        .ok()
}

/// The path that a small file of git's holds after `prefix`.
fn named_in(file: &Path, prefix: &str) -> Option<PathBuf> {
    fs::metadata(file)
        .ok()
        .filter(|found| found.is_file() && found.len() < 8192)?;
    let content = fs::read_to_string(file).ok()?;
    let path = content.trim_end().strip_prefix(prefix)?;
    file.parent()?.join(path).canonicalize().ok()
}
