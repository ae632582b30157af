//! Keeps what a command gave on the snapshot, for later jobs that would run just the same.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::history;
use super::kinds::{MountKind, is_stale};
use super::manifest::fingerprint;
use super::private::PrivateCopy;
use super::stamps::{name_of, stamp_of};
use base::Change;
use base::config::{DelegateSection, Settings};
use base::error::Result;

/// Not all that tests depend on can be watched, the date least of all. This is in milliseconds.
const LIFE: i64 = 6 * 3_600_000;

pub struct Shelf {
    pub(super) file: PathBuf,
    pub(super) key: String,
}

#[derive(Serialize, Deserialize)]
struct Kept<T> {
    key: String,
    at: i64,
    value: T,
}

impl PrivateCopy {
    /// There is none if the run would depend on the user's servers, or could be shaped by a role.
    pub fn baseline_shelf(&self, settings: &Settings, command: &str) -> Result<Option<Shelf>> {
        match self.is_untainted() {
            true => self.shelf(settings, command),
            false => Ok(None),
        }
    }

    /// What any job has put on this shelf, whichever of the project's warm folders it had.
    pub fn find_anywhere<T: DeserializeOwned>(&self, settings: &Settings, name: &str) -> Option<T> {
        let Shelf { file, key } = self.shelf(settings, name).ok()??;
        let warm = self.warm()?;
        let within = file.strip_prefix(&warm.folder).ok()?;
        let found = warm.all_folders().filter_map(|folder| {
            let (file, key) = (folder.join(within), key.clone());
            Shelf { file, key }.current::<T>()
        });
        Some(found.max_by_key(|kept| kept.at)?.value)
    }

    /// A place for what holds as long as the snapshot and its surroundings are the same.
    pub fn shelf(&self, settings: &Settings, name: &str) -> Result<Option<Shelf>> {
        let Some(warm) = self.warm().filter(|_| settings.has_closed_network()) else {
            return Ok(None);
        };
        let snapshot = &self.snapshot;
        // Whoever allows more time wants to go on from what was found.
        let delegate = DelegateSection {
            evidence_seconds: None,
            ..settings.delegate.clone()
        };
        let mut parts = vec![
            format!("{delegate:?} {:?}", settings.sandbox),
            format!(
                "{:?} {}",
                crate::user_variables(),
                programs_stamp(&snapshot.project)
            ),
            format!("{:?}", settings.env_file().map(|path| fs::read(path).ok())),
            format!("{:?} {}", snapshot.bare_folders, self.packages_stamp()),
            format!("{} {:?}", history::is_wanted(snapshot), self.tag()),
        ];
        let outputs = snapshot
            .mounted
            .iter()
            .filter(|mount| mount.kind == MountKind::Output);
        let mut folders: Vec<PathBuf> = outputs.map(|mount| mount.path.clone().into()).collect();
        // The run does not see what was built from files that the snapshot lacks.
        folders.retain(|folder| {
            !is_stale(&snapshot.project, &folder.to_string_lossy(), &self.rewound)
        });
        folders.extend(
            settings
                .sandbox
                .readable
                .iter()
                .map(|path| settings.home.expand(path)),
        );
        for folder in folders {
            parts.push(stamp_of(&snapshot.project.join(folder), 2).to_string());
        }
        for entry in &snapshot.entries {
            parts.push(format!("{} {}", entry.path, entry.fingerprint));
        }
        for Change { path, after, .. } in &self.floor {
            parts.push(format!("{path} {:?}", after.as_ref().map(fingerprint)));
        }
        Ok(Some(Shelf {
            file: warm.folder.join("baselines").join(name_of([name])),
            key: name_of(parts),
        }))
    }
}

impl Shelf {
    pub fn find<T: DeserializeOwned>(&self) -> Option<T> {
        Some(self.current()?.value)
    }

    fn current<T: DeserializeOwned>(&self) -> Option<Kept<T>> {
        let kept: Kept<T> = serde_json::from_slice(&fs::read(&self.file).ok()?).ok()?;
        let is_current = kept.key == self.key && (0..LIFE).contains(&(base::now() - kept.at));
        is_current.then_some(kept)
    }

    pub fn keep(self, value: &impl Serialize) -> Result<()> {
        let kept = Kept {
            key: self.key,
            at: base::now(),
            value,
        };
        Ok(fs::write(self.file, serde_json::to_vec(&kept)?)?)
    }
}

/// Moves when glm-crew itself, a program on `PATH` or a package of a Python there is replaced.
fn programs_stamp(project: &Path) -> String {
    let mut paths: Vec<PathBuf> = env::current_exe().into_iter().collect();
    for folder in env::split_paths(&env::var_os("PATH").unwrap_or_default()) {
        let libraries = fs::read_dir(folder.with_file_name("lib"));
        for library in libraries.into_iter().flatten().flatten() {
            if library
                .file_name()
                .as_encoded_bytes()
                .starts_with(b"python")
            {
                paths.push(library.path().join("site-packages"));
            }
        }
        paths.push(folder);
    }
    paths.retain(|path| !path.starts_with(project));
    let written = |path: &PathBuf| fs::metadata(path).and_then(|found| found.modified()).ok();
    format!("{:?}", paths.iter().map(written).collect::<Vec<_>>())
}
