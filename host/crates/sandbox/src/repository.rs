//! Rules for git's own folders. Their config and hooks are code that the user's git runs outside
//! any sandbox.

use std::fs;
use std::path::{Path, PathBuf};

use crate::area::{Access, Rule};
use base::config::{named_git_folder, points_back};

/// The entries of a git folder that hold code, or that tell git where to look for it.
const CONTROL: [&str; 5] = ["config", "config.worktree", "hooks", "commondir", "gitdir"];

/// How far submodules within submodules are followed.
const DEEPEST: usize = 32;

#[derive(Default)]
pub struct Protection {
    pub rules: Vec<Rule>,
    pub must_stay_absent: Vec<PathBuf>,
}

/// `markers` are the `.git` folders and files below `root`, relative to it.
pub fn protect(root: &Path, markers: &[PathBuf], for_commit: bool) -> Protection {
    let mut protection = Protection::default();
    for marker in markers.iter().map(|marker| root.join(marker)) {
        if fs::symlink_metadata(&marker).is_ok_and(|metadata| metadata.is_file()) {
            protection.rules.push(Access::Read.at(&marker));
        }
        let Some(folder) = git_folder(root, &marker) else {
            continue;
        };
        if for_commit {
            protection.rules.push(Access::Write.at(&folder));
            protection.lock_control(&folder, 0);
        } else {
            protection.rules.push(Access::Read.at(folder));
        }
    }
    protection
}

impl Protection {
    /// Covers `folder` and the git folders of its submodules and linked worktrees.
    fn lock_control(&mut self, folder: &Path, depth: usize) {
        let nested = if folder.join("HEAD").is_file() {
            for path in CONTROL.map(|name| folder.join(name)) {
                match fs::symlink_metadata(&path) {
                    Ok(metadata) if metadata.is_symlink() => {}
                    Ok(_) => self.rules.push(Access::Read.at(path)),
                    Err(_) => self.must_stay_absent.push(path),
                }
            }
            vec![folder.join("modules"), folder.join("worktrees")]
        } else {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            entries
                .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
                .map(|entry| entry.path())
                .collect()
        };
        for inner in nested {
            if depth < DEEPEST && !inner.is_symlink() {
                self.lock_control(&inner, depth + 1);
            }
        }
    }
}

/// The folder that holds the history behind a `.git`.
///
/// A command can write a `.git` file that points anywhere, so a folder outside the project counts
/// only if it points back.
pub fn git_folder(root: &Path, marker: &Path) -> Option<PathBuf> {
    let work_tree = marker.parent()?;
    let folder = if marker.is_dir() {
        marker.canonicalize().ok()?
    } else {
        named_git_folder(marker)?
    };
    let leads_to = |path: &str, expected: &Path| {
        folder
            .join(path)
            .canonicalize()
            .is_ok_and(|real| real == expected)
    };
    let is_linked_worktree = folder.parent()?.ends_with("worktrees");
    let shared = if is_linked_worktree {
        folder.parent()?.parent()?
    } else {
        &folder
    };
    let accepted = if shared.starts_with(root) {
        shared != root && (folder == marker || shared.join("HEAD").is_file())
    } else if is_linked_worktree {
        !folder.starts_with(root) && points_back(&folder, marker)
    } else {
        let config = fs::read_to_string(folder.join("config")).ok()?;
        config
            .lines()
            .filter_map(|line| line.trim().strip_prefix("worktree = "))
            .any(|path| leads_to(path, work_tree))
    };
    if !accepted {
        return None;
    }
    Some(shared.to_owned())
}
