//! What a project is known by apart from its path, so that its jobs can follow it.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::UNIX_EPOCH;

use base::config::repository_top;
use sandbox::git_folder;

#[derive(Debug, PartialEq)]
pub struct ProjectIdentity {
    /// This stays the same when the folder is renamed.
    pub folder: String,
    /// This is the same for one subfolder in all worktrees of a git repository.
    pub repository: Option<String>,
}

impl ProjectIdentity {
    pub fn of(project: &Path) -> Option<Self> {
        Some(Self {
            folder: fingerprint(project)?,
            repository: repository(project),
        })
    }

    pub fn shares_repository_with(&self, other: &Self) -> bool {
        self.repository.is_some() && self.repository == other.repository
    }
}

fn repository(project: &Path) -> Option<String> {
    let top = repository_top(project)?;
    let history = git_folder(top, &top.join(".git"))?;
    let subfolder = project.strip_prefix(top).ok()?;
    Some(format!(
        "{}/{}",
        fingerprint(&history)?,
        subfolder.display()
    ))
}

/// File systems give a deleted folder's inode to the next new one, so the time of birth is part of
/// this. Where there is none, a folder cannot be recognised.
fn fingerprint(folder: &Path) -> Option<String> {
    let metadata = fs::metadata(folder).ok()?;
    let born = metadata.created().ok()?.duration_since(UNIX_EPOCH).ok()?;
    Some(format!("{}@{}", metadata.ino(), born.as_nanos()))
}
