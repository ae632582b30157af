//! What an ecosystem is told of a private copy, and what it adds to the commands that run there.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

pub struct CopyLayout<'a> {
    /// The user's project.
    pub project: &'a Path,
    /// Where the copy is on disk.
    pub tree: &'a Path,
    /// Where commands see the copy: at the project's path with mounts, or else at `tree`.
    pub seen_at: &'a Path,
    /// A folder that lasts from one command to the next.
    pub cache: &'a Path,
    /// What that folder started from, if it is kept from job to job.
    pub warm: Option<&'a Path>,
    /// Whether what the command adds to the cache is kept for later jobs, and made from files that
    /// have not just been written.
    pub may_write_bytecode: bool,
    /// Whether the command is the project's `setup`.
    pub installs: bool,
    /// The project's folders that commands get although they were not copied, each with its source.
    pub mounted: Vec<(&'a str, PathBuf)>,
}

impl CopyLayout<'_> {
    /// Where commands find a path of the user's. One outside the project stays as it is.
    pub(super) fn translate(&self, path: &Path) -> PathBuf {
        match path.strip_prefix(self.project) {
            Ok(relative) => self.seen_at.join(relative),
            Err(_) => path.to_owned(),
        }
    }
}

#[derive(Default)]
pub struct CopyEnvironment {
    pub variables: Vec<(String, String)>,
    /// Folders to put before the user's `PATH`.
    pub program_folders: Vec<PathBuf>,
}

impl CopyEnvironment {
    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        let value = value.as_ref().to_string_lossy().into_owned();
        self.variables.push((name.to_owned(), value));
    }
}
