//! What is kept of a project from one job to the next: compiler caches, build folders, baselines.
//!
//! A job has one such folder to itself for as long as it runs, and jobs that run at once each take
//! another. Only runs on a bare snapshot write there, so no role can leave anything for a later job.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::kinds::MountKind;
use super::manifest::Manifest;
use super::snapshot::Snapshot;
use super::stamps::{name_of, stamp_of};
use crate::remove_tree;
use base::Lock;
use base::config::Home;
use base::error::Result;

/// In the data folder. Each folder in it is in use while a lock of its name is held.
pub const KEPT_FOLDER: &str = "kept";
/// More jobs than this at once on one project build from cold.
const MOST_FOLDERS: usize = 4;
/// Caches only grow, so they are begun anew after this many milliseconds.
const LIFE: i64 = 14 * 86_400_000;
const KEEP_UNUSED: Duration = Duration::from_secs(7 * 86_400);
const RECORD: &str = "record.json";
/// Of the snapshot that was last built.
const MANIFEST: &str = "manifest";

pub struct Warm {
    pub folder: PathBuf,
    record: Record,
    _lock: Lock,
}

/// Times are in milliseconds.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Record {
    begun: i64,
    /// Until when the last job may have built.
    filled: i64,
    /// Of the user's own build folders, which those here lie over.
    own_builds: u64,
}

impl Warm {
    pub fn take(home: &Home, snapshot: &Snapshot) -> Result<Option<Self>> {
        let project = name_of([snapshot.project.as_os_str().as_encoded_bytes()]);
        for number in 0..MOST_FOLDERS {
            let name = format!("warm-{project}-{number}");
            if let Some(lock) = Lock::try_take(home, &name)? {
                let folder = home.data_folder(KEPT_FOLDER)?.canonicalize()?.join(name);
                return Self::open(folder, lock, snapshot).map(Some);
            }
        }
        Ok(None)
    }

    /// Those of the project, which differ in their last character.
    pub fn all_folders(&self) -> impl Iterator<Item = PathBuf> {
        let mut name = self
            .folder
            .file_name()
            .unwrap_or_default()
            .display()
            .to_string();
        name.pop();
        (0..MOST_FOLDERS).map(move |number| self.folder.with_file_name(format!("{name}{number}")))
    }

    fn open(folder: PathBuf, lock: Lock, snapshot: &Snapshot) -> Result<Self> {
        let saved = fs::read(folder.join(RECORD)).unwrap_or_default();
        let mut record: Record = serde_json::from_slice(&saved).unwrap_or_default();
        if base::now() - record.begun > LIFE {
            remove_tree(&folder)?;
            record.begun = base::now();
        }
        let own_builds = own_builds(snapshot);
        let is_outdated = has_older_files(&folder, snapshot, record.filled)?;
        if own_builds != record.own_builds || is_outdated {
            remove_tree(&folder.join("builds"))?;
            remove_tree(&folder.join("baselines"))?;
        }
        for part in ["builds", "baselines", "cache"] {
            fs::create_dir_all(folder.join(part))?;
        }
        record.own_builds = own_builds;
        record.filled = i64::MAX;
        save(&folder, &record)?;
        if snapshot.has_builds() {
            fs::write(folder.join(MANIFEST), snapshot.manifest().encode())?;
        }
        Ok(Self {
            folder,
            record,
            _lock: lock,
        })
    }

    /// Notes that the job adds nothing more.
    pub fn close(&self) -> Result<()> {
        let filled = base::now();
        save(
            &self.folder,
            &Record {
                filled,
                ..self.record
            },
        )
    }
}

fn save(folder: &Path, record: &Record) -> Result<()> {
    remove_tree(&folder.join(RECORD))?;
    Ok(fs::write(folder.join(RECORD), serde_json::to_vec(record)?)?)
}

/// Whether a file has changed and yet looks built, since it was saved during the last build or is an
/// old one that was put back.
fn has_older_files(folder: &Path, snapshot: &Snapshot, filled: i64) -> Result<bool> {
    if !snapshot.has_builds() {
        return Ok(false);
    }
    let saved = fs::read(folder.join(MANIFEST)).unwrap_or_default();
    let Manifest(built) = Manifest::decode(&saved).unwrap_or_default();
    for entry in snapshot.entries.iter().filter(|entry| !entry.support) {
        if entry.modified <= filled && built.get(&entry.path) != Some(&entry.fingerprint) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn own_builds(snapshot: &Snapshot) -> u64 {
    let mounts = snapshot.mounted.iter();
    let builds = mounts.filter(|mount| mount.kind == MountKind::Incremental);
    let stamps = builds.map(|mount| stamp_of(&snapshot.project.join(&mount.path), 1));
    stamps.fold(0, u64::wrapping_add)
}

/// Removes the warm folders and the results of `setup` that no job has used for a week.
pub fn prune(home: &Home) -> Result<()> {
    for entry in fs::read_dir(home.data.join(KEPT_FOLDER))
        .into_iter()
        .flatten()
        .flatten()
    {
        let used = entry.metadata().and_then(|metadata| metadata.modified());
        if used.is_ok_and(|time| time.elapsed().is_ok_and(|since| since > KEEP_UNUSED))
            && let Some(_unused) = Lock::try_take(home, &entry.file_name().to_string_lossy())?
        {
            remove_tree(&entry.path())?;
        }
    }
    Ok(())
}
