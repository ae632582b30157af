//! The cache folder. By the hash of a component, it holds its bytes, its native code and what
//! `describe` returned. Anyone may empty it at any time.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::scope::files_in;
use base::config::{Home, replace_file};

pub(super) struct Cache {
    folder: PathBuf,
}

impl Cache {
    pub fn new(home: &Home) -> Self {
        Self {
            folder: home.cache.join("roles"),
        }
    }

    pub fn path(&self, hash: &str, extension: &str) -> PathBuf {
        self.folder.join(format!("{hash}.{extension}"))
    }

    /// A cache that cannot be written costs time, and does not fail the call.
    pub fn write(&self, hash: &str, extension: &str, content: &[u8]) {
        if let Err(error) = replace_file(&self.path(hash, extension), content) {
            tracing::warn!("{error}");
        }
    }

    pub fn remove_older_than(&self, age: Duration) {
        for path in files_in(&self.folder) {
            if age_of(&path).is_some_and(|actual| actual > age) {
                let _ = fs::remove_file(path);
            }
        }
    }
}

fn age_of(path: &Path) -> Option<Duration> {
    let modified = fs::symlink_metadata(path).ok()?.modified().ok()?;
    modified.elapsed().ok()
}
