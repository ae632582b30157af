//! Finds a project's secret files and git repositories before every command.
//!
//! Both are known by name, and a folder's names change only with its change time. So each folder's
//! findings are remembered, and a later survey costs one `stat` a folder, whatever the number of
//! files.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;

use base::error::{Code, Result};
use base::workspace::{BACKUP_FOLDER, Place, is_secret, is_secret_in};

/// Each costs a mount, and bubblewrap takes 9,000 arguments.
const MOST_FINDINGS: usize = 1000;

/// Installed packages are large, and their certificates and sample keys are public and needed.
const NOT_SEARCHED: &[&str] = &[
    "node_modules",
    "site-packages",
    "__pycache__",
    BACKUP_FOLDER,
];

/// Paths are relative to the root.
#[derive(Default)]
pub struct Survey {
    pub secrets: Vec<PathBuf>,
    /// These are secret unless git tracks them.
    credential_files: Vec<PathBuf>,
    /// Every `.git`, whether folder or file.
    pub repositories: Vec<PathBuf>,
}

#[derive(Default)]
struct Folder {
    /// Inode and change time, unless that was too recent for a further change to be sure of moving
    /// it.
    stamp: Option<(u64, Duration)>,
    secrets: Vec<OsString>,
    credential_files: Vec<OsString>,
    has_git: bool,
    folders: HashMap<OsString, Folder>,
}

pub fn survey(root: &Path) -> Result<Survey> {
    static KNOWN: LazyLock<Mutex<HashMap<PathBuf, Folder>>> = LazyLock::new(Mutex::default);
    let mut known = KNOWN.lock();
    let mut found = Survey::default();
    known
        .entry(root.to_owned())
        .or_default()
        .visit(root, root, &mut found);
    if found.secrets.len() + found.repositories.len() > MOST_FINDINGS {
        return Err(Code::SandboxUnavailable.error(format!(
            "this project has over {MOST_FINDINGS} secret files and repositories, more than the \
             sandbox can protect. Set PROJECT_ROOT to a smaller folder"
        )));
    }
    Ok(found)
}

impl Folder {
    fn visit(&mut self, root: &Path, path: &Path, found: &mut Survey) {
        let metadata = match fs::symlink_metadata(path) {
            Ok(metadata) if metadata.is_dir() => metadata,
            _ => return,
        };
        let relative = path.strip_prefix(root).unwrap_or(path);
        let changed = Duration::new(
            metadata.ctime().unsigned_abs(),
            metadata.ctime_nsec() as u32,
        );
        let stamp = Some((metadata.ino(), changed));
        if self.stamp != stamp {
            let tick = if changed.subsec_nanos() == 0 {
                Duration::from_secs(2)
            } else {
                Duration::from_millis(20)
            };
            let settled = UNIX_EPOCH + changed + tick < SystemTime::now();
            // A folder that cannot be listed could still be entered, or be made readable again by
            // the command.
            if metadata.mode() & 0o500 != 0o500 || self.list(path, relative).is_err() {
                found.secrets.push(relative.to_owned());
                return;
            }
            self.stamp = if settled { stamp } else { None };
        }
        for name in &self.secrets {
            found.secrets.push(relative.join(name));
        }
        for name in &self.credential_files {
            found.credential_files.push(relative.join(name));
        }
        if self.has_git {
            found.repositories.push(relative.join(".git"));
        }
        for (name, folder) in &mut self.folders {
            folder.visit(root, &path.join(name), found);
        }
    }

    fn list(&mut self, path: &Path, relative: &Path) -> std::io::Result<()> {
        let mut before = std::mem::take(self).folders;
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            let name = entry.file_name();
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            // A folder is secret if any file in it would be.
            let file = if is_folder {
                relative.join(&name).join("any")
            } else {
                relative.join(&name)
            };
            if name == ".git" {
                self.has_git = true;
            } else if is_secret(&file) {
                self.secrets.push(name);
            } else if !is_folder && is_secret_in(Place::Untracked, &file) {
                self.credential_files.push(name);
            } else if is_folder && !NOT_SEARCHED.iter().any(|skipped| name == *skipped) {
                let is_cargo_output =
                    name == "target" && entry.path().join("CACHEDIR.TAG").exists();
                if !is_cargo_output {
                    let known = before.remove(&name).unwrap_or_default();
                    self.folders.insert(name, known);
                }
            }
        }
        Ok(())
    }
}

/// The files below `folder` that are named like files of credentials, relative to it.
pub fn credential_files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    Ok(survey(folder)?.credential_files)
}

/// The secret files and folders below `folder`, relative to it.
pub(super) fn secrets_in(folder: &Path) -> Result<Vec<PathBuf>> {
    Ok(survey(folder)?.secrets)
}
