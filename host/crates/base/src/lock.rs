//! Named locks between processes. The system releases one when its holder dies, which is how
//! liveness is told.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::config::Home;
use crate::error::{Context, Result};

/// Held until dropped. Two locks of one name exclude each other within a process too.
#[derive(Debug)]
pub struct Lock {
    path: PathBuf,
    _file: File,
}

impl Lock {
    /// Blocks the thread until the lock is free.
    pub fn wait(home: &Home, name: &str) -> Result<Self> {
        loop {
            let (path, file) = open(home, name)?;
            file.lock()
                .context(format!("cannot lock {}", path.display()))?;
            if still_names(&path, &file) {
                return Ok(Self { path, _file: file });
            }
        }
    }

    /// The lock, unless someone holds it.
    pub fn try_take(home: &Home, name: &str) -> Result<Option<Self>> {
        loop {
            let (path, file) = open(home, name)?;
            match file.try_lock() {
                Ok(()) if still_names(&path, &file) => return Ok(Some(Self { path, _file: file })),
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => {
                    return Err(error).context(format!("cannot lock {}", path.display()));
                }
            }
        }
    }

    /// Whether the holder of a lock that is never taken twice has died. Unlike with
    /// [`Self::try_take`], two who ask at once do not take each other for the holder.
    pub fn is_abandoned(home: &Home, name: &str) -> Result<bool> {
        let (path, file) = open(home, name)?;
        match file.try_lock_shared() {
            Ok(()) => {
                let _ = fs::remove_file(&path);
                Ok(true)
            }
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(error)) => {
                Err(error).context(format!("cannot lock {}", path.display()))
            }
        }
    }

    /// How many locks whose names start with `prefix` are held. None of them is ever taken twice.
    pub fn count_held(home: &Home, prefix: &str) -> Result<u64> {
        let mut held = 0;
        for entry in fs::read_dir(home.data_folder("locks")?)? {
            let name = entry?.file_name();
            let name = name.to_string_lossy();
            if name.starts_with(prefix) && !Self::is_abandoned(home, &name)? {
                held += 1;
            }
        }
        Ok(held)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // The file is removed while it is still held, so that lock files do not pile up. Waiters
        // notice that and open the name again.
        let _ = fs::remove_file(&self.path);
    }
}

fn open(home: &Home, name: &str) -> Result<(PathBuf, File)> {
    let path = home.data_folder("locks")?.join(name);
    let file = File::options()
        .create(true)
        .append(true)
        .open(&path)
        .context(format!("cannot open {}", path.display()))?;
    Ok((path, file))
}

fn still_names(path: &Path, file: &File) -> bool {
    match (fs::metadata(path), file.metadata()) {
        (Ok(named), Ok(held)) => named.ino() == held.ino(),
        _ => false,
    }
}
