//! Folders that last for one command.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::area::Access;
use crate::policy::Policy;

/// A private home and temp folder, and a place for overlays, for back ends that cannot mount empty
/// ones in the usual places.
pub struct Scratch {
    pub folder: PathBuf,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        // The usual folder of macOS leaves too little of the 104 bytes that a socket's path may have.
        let parent = match cfg!(target_os = "macos") {
            true => PathBuf::from("/tmp"),
            false => std::env::temp_dir(),
        };
        let made = tempfile::Builder::new()
            .prefix("glm-crew-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent)?;
        let scratch = Self {
            folder: made.keep().canonicalize()?,
        };
        fs::create_dir(scratch.home())?;
        fs::create_dir(scratch.temp())?;
        fs::create_dir(scratch.layers())?;
        Ok(scratch)
    }

    pub fn home(&self) -> PathBuf {
        self.folder.join("home")
    }

    pub fn temp(&self) -> PathBuf {
        self.folder.join("tmp")
    }

    /// Only the command's own mount namespace has anything in this folder.
    pub fn layers(&self) -> PathBuf {
        self.folder.join("layers")
    }

    /// Where the overlay for the policy's rule of this index is mounted.
    pub fn overlay(&self, index: usize) -> PathBuf {
        self.layers().join(index.to_string())
    }

    /// Lets tools find the readable parts of the real home folder where they expect them.
    pub fn link_toolchains(&self, policy: &Policy) -> io::Result<()> {
        let real_home = policy
            .user_home
            .canonicalize()
            .unwrap_or_else(|_| policy.user_home.clone());
        let mut linked: Vec<&Path> = Vec::new();
        for (index, rule) in policy.rules.iter().enumerate() {
            let Ok(relative) = rule.path.strip_prefix(&real_home) else {
                continue;
            };
            let readable = matches!(
                rule.access,
                Access::Read | Access::Layered(_) | Access::Link(_)
            );
            if readable
                && relative.parent().is_some()
                && !linked.iter().any(|outer| relative.starts_with(outer))
            {
                let link = self.home().join(relative);
                if let Some(folder) = link.parent() {
                    fs::create_dir_all(folder)?;
                }
                // A cache that only `setup` has filled has no place in the real home folder.
                if matches!(rule.access, Access::Layered(_)) && !rule.path.exists() {
                    symlink(self.overlay(index), link)?;
                } else {
                    symlink(&rule.path, link)?;
                }
                linked.push(relative);
            }
        }
        Ok(())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = remove_tree(&self.folder);
    }
}

/// Removes whatever is at `path`, even folders that a command made read-only. Follows no symlink.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    use io::ErrorKind::{NotADirectory, NotFound};
    let metadata = match fs::symlink_metadata(path) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => return Ok(()),
        outcome => outcome?,
    };
    if !metadata.is_dir() {
        return fs::remove_file(path);
    }
    if fs::remove_dir_all(path).is_ok() {
        return Ok(());
    }
    unlock(path)?;
    fs::remove_dir_all(path)
}

fn unlock(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(0o700))?;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            unlock(&entry.path())?;
        }
    }
    Ok(())
}
