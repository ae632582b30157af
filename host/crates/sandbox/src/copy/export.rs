//! Turns a copy into an ordinary folder, in which the user can run the project.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use super::kinds::{self, MountKind};
use super::mounts::{LARGEST_OUTPUT, place_in};
use super::private::PrivateCopy;
use super::symlink_tree;
use base::Change;
use base::error::{Context, Result};

/// How the folders that a copy only mounts are in an exported one.
#[derive(Default)]
pub struct Exported {
    /// These hold links to the project's own files.
    pub linked: Vec<String>,
    /// Build output that the change has outdated.
    pub stale: Vec<String>,
    /// Whether the change touches a manifest or a lock file.
    pub changes_dependencies: bool,
}

impl PrivateCopy {
    /// Moves the snapshot plus `changes` into `folder`, which is on the same file system. The copy
    /// is of no use afterwards.
    pub fn export(&self, changes: &[Change], folder: &Path) -> Result<Exported> {
        self.reset_with_hidden(changes)?;
        for entry in fs::read_dir(self.tree())? {
            let entry = entry?;
            fs::rename(entry.path(), folder.join(entry.file_name()))?;
        }
        if let Some(history) = self.history() {
            fs::rename(history, folder.join(".git"))?;
        }

        let project = self.project();
        let changed = self.changed.lock().clone();
        let mut exported = Exported {
            changes_dependencies: !self.manifests.lock().is_empty(),
            ..Exported::default()
        };
        for mount in &self.snapshot.mounted {
            let original = project.join(&mount.path);
            let Some(place) = place_in(folder, &mount.path) else {
                continue;
            };
            if mount.path == ".git" || !original.is_dir() || place.symlink_metadata().is_ok() {
                continue;
            }
            match mount.kind {
                MountKind::Incremental => {}
                MountKind::Output if kinds::is_stale(project, &mount.path, &changed) => {
                    exported.stale.push(mount.path.clone());
                }
                // Running the project may write to these, so they are copied where they fit.
                MountKind::Output | MountKind::Included => {
                    let is_harmless = |file: &Path| self.snapshot.has_twin_of(file);
                    symlink_tree::copy(&original, &place, LARGEST_OUTPUT, is_harmless)
                        .context(&mount.path)?;
                }
                MountKind::Packages => {}
            }
            if matches!(mount.kind, MountKind::Packages | MountKind::Included) && !place.exists() {
                symlink_tree::link(&original, &place, project, folder).context(&mount.path)?;
                exported.linked.push(mount.path.clone());
            }
        }
        for packages in &self.outside {
            let is_above = packages.parent().is_some_and(|at| project.starts_with(at));
            let name = packages.file_name().unwrap_or_default();
            if is_above && folder.join(name).symlink_metadata().is_err() {
                symlink(packages, folder.join(name))?;
                exported.linked.push(name.to_string_lossy().into_owned());
            }
        }
        Ok(exported)
    }
}
