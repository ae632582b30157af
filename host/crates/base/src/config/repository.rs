//! Finds the git repository around a folder, and the checkout that a linked worktree was made from.

use std::fs;
use std::path::{Path, PathBuf};

/// The nearest folder, from `folder` up, that holds a `.git`.
pub fn repository_top(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}

/// The git folder that a `.git` file names.
pub fn named_git_folder(marker: &Path) -> Option<PathBuf> {
    named_in(marker, "gitdir: ")
}

/// Whether a linked worktree's git folder names `marker` as its `.git` file. Any folder can claim
/// to be the worktree of any repository, so that must claim it too.
pub fn points_back(git_folder: &Path, marker: &Path) -> bool {
    named_in(&git_folder.join("gitdir"), "").is_some_and(|named| named == marker)
}

/// The folder that is to the main checkout what `project` is to its worktree.
pub fn in_main_checkout(project: &Path) -> Option<PathBuf> {
    let top = repository_top(project)?;
    let marker = top.join(".git");
    let own = named_git_folder(&marker)?;
    let shared = own
        .parent()
        .filter(|folder| folder.ends_with(".git/worktrees"))?;
    if !points_back(&own, &marker) {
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
    let path = content.lines().next()?.strip_prefix(prefix)?;
    file.parent()?.join(path).canonicalize().ok()
}
