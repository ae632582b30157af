//! Copies of the components that stored jobs need. They lie in the data folder, so that they last
//! as long as their jobs, whatever becomes of the cache and of the roles' own files.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::PathBuf;

use crate::scope::files_in;
use base::Lock;
use base::config::{Home, replace_file};
use base::error::{Context, Result};

const FOLDER: &str = "pinned-roles";

pub(super) struct PinnedRoles {
    home: Home,
}

impl PinnedRoles {
    pub fn new(home: &Home) -> Self {
        Self { home: home.clone() }
    }

    /// Whoever adds or removes a copy holds this, so that none is removed between being written
    /// and its job being stored.
    pub fn lock(&self) -> Result<Lock> {
        Lock::wait(&self.home, FOLDER)
    }

    pub fn path(&self, hash: &str) -> PathBuf {
        self.folder().join(format!("{hash}.wasm"))
    }

    /// The copy is on the disk when this returns.
    pub fn write(&self, hash: &str, bytes: &[u8]) -> Result<()> {
        replace_file(&self.path(hash), bytes)?;
        // The file's name is new, and so may be its folder's.
        for folder in [&self.folder(), &self.home.data] {
            let synced = File::open(folder).and_then(|folder| folder.sync_all());
            synced.context(format!("cannot sync {}", folder.display()))?;
        }
        Ok(())
    }

    /// Removes all other copies, and what a crash left half written.
    pub fn retain(&self, hashes: &[String]) -> Result<()> {
        let needed: HashSet<PathBuf> = hashes.iter().map(|hash| self.path(hash)).collect();
        for path in files_in(&self.folder()) {
            if !needed.contains(&path) {
                fs::remove_file(&path).context(format!("cannot remove {}", path.display()))?;
            }
        }
        Ok(())
    }

    fn folder(&self) -> PathBuf {
        self.home.data.join(FOLDER)
    }
}
