//! The private copy of a project that a delegated job works in.
//!
//! Its folder holds the `tree` that a role edits, the snapshot that the tree is compared with, and what each [`Lane`]
//! keeps between commands. Dependency and build folders are not copied but lent, for the length of one command.

mod ignores;
mod kinds;
mod mounts;
mod reset;
mod scan;
mod selection;
mod snapshot;
mod symlink_tree;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::config::Settings;
use crate::error::{Code, Context, Result};
use crate::sandbox::{self, Area, Command, Finished};
use crate::workspace::SYMLINK_MODE;
use mounts::{Mounts, Plan};
use scan::Origins;
use selection::Item;
use snapshot::Snapshot;

pub struct PrivateCopy {
    folder: PathBuf,
    tree: PathBuf,
    snapshot: Snapshot,
    /// The paths that the last reset left changed, which decide what build output is stale.
    changed: Mutex<Vec<String>>,
    origins: Mutex<Origins>,
    /// Lent folders are in place for one command at a time.
    turn: Arc<tokio::sync::Mutex<()>>,
}

/// Who a command runs for. Nothing that a command leaves in one lane's lent folders is visible in the other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lane {
    Work,
    Verify,
}

/// One file's difference from the snapshot. `None` on a side means that the file is not there.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// Relative to the root.
    pub path: String,
    pub before: Option<Blob>,
    pub after: Option<Blob>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Blob {
    pub bytes: Vec<u8>,
    /// As in git: 0o644, 0o755, or 0o120000 for a symlink, whose bytes are its target.
    pub mode: u32,
}

impl PrivateCopy {
    /// Copies the project as it is now into `folder`, which must be empty or missing. A failure leaves nothing there.
    pub fn create(folder: &Path, settings: &Settings) -> Result<Self> {
        let selection = selection::select(settings)?;
        fs::create_dir_all(folder).context(format!("cannot create {}", folder.display()))?;
        let folder = folder.canonicalize()?;
        fs::create_dir(folder.join("tree")).context(format!(
            "cannot make a private copy in {}",
            folder.display()
        ))?;
        let taken = Snapshot::take(&folder, selection).inspect_err(|_| drop(Self::remove(&folder)));
        Ok(Self::new(
            folder,
            taken.context("cannot make the private copy")?,
        ))
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let opening = format!("cannot open the private copy in {}", folder.display());
        let folder = folder.canonicalize().context(&opening)?;
        let snapshot = Snapshot::load(&folder).context(&opening)?;
        Ok(Self::new(folder, snapshot))
    }

    fn new(folder: PathBuf, snapshot: Snapshot) -> Self {
        Self {
            tree: folder.join("tree"),
            folder,
            snapshot,
            changed: Mutex::default(),
            origins: Mutex::default(),
            turn: Arc::default(),
        }
    }

    pub fn remove(folder: &Path) -> Result<()> {
        sandbox::remove_tree(folder).context(format!("cannot remove {}", folder.display()))
    }

    pub fn tree(&self) -> &Path {
        &self.tree
    }

    /// How many files [`source_files`] would have given when the copy was made.
    pub fn source_count(&self) -> usize {
        self.snapshot
            .entries
            .iter()
            .filter(|entry| !entry.support)
            .count()
    }

    pub fn symlinks(&self) -> impl Iterator<Item = &str> {
        self.snapshot
            .entries
            .iter()
            .filter(|entry| entry.mode == SYMLINK_MODE)
            .map(|entry| entry.path.as_str())
    }

    /// Notes that a file is written on purpose, and is not some command's output.
    pub fn note_authored(&self, path: &str) {
        self.origins().authored.insert(path.to_owned());
    }

    /// Notes files that the project's tests write, which then stay out of the diff.
    pub fn note_test_artifacts(&self, paths: Vec<String>) {
        self.origins().test_artifacts.extend(paths);
    }

    fn origins(&self) -> MutexGuard<'_, Origins> {
        self.origins.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The file as it was when the copy was made.
    pub fn original(&self, path: &str) -> Result<Option<Blob>> {
        self.snapshot
            .entry(path)
            .map(|entry| self.snapshot.blob(entry))
            .transpose()
    }

    /// How the tree differs from the snapshot, by path. Ignored files, caches, build output and secrets are left out.
    pub fn changes(&self) -> Result<Vec<Change>> {
        scan::changes(&self.tree, &self.snapshot, &self.origins())
    }

    /// Makes the tree exactly the snapshot plus `changes`. Gives the paths it removed or put back, caches apart.
    pub fn reset(&self, changes: &[Change]) -> Result<Vec<String>> {
        let paths: Vec<String> = changes.iter().map(|change| change.path.clone()).collect();
        self.origins().authored.extend(paths.clone());
        *self.changed.lock().unwrap_or_else(PoisonError::into_inner) = paths;
        reset::reset(&self.tree, &self.snapshot, &self.origins(), changes)
            .context("cannot reset the private copy")
    }

    /// Runs a command in the sandbox, on the tree with the lent folders in place.
    pub async fn run(&self, settings: &Settings, lane: Lane, command: Command) -> Result<Finished> {
        if self.snapshot.lent.len() <= mounts::MOST_MOUNTS && sandbox::can_overlay(settings).await?
        {
            match self.run_staged(settings, lane, command.clone(), true).await {
                // Not every file system that a project may be on can lie under an overlay.
                Err(error) if error.code == Code::SandboxUnavailable => {
                    tracing::debug!("going without mounts: {error}")
                }
                outcome => return outcome,
            }
        }
        self.run_staged(settings, lane, command, false).await
    }

    async fn run_staged(
        &self,
        settings: &Settings,
        lane: Lane,
        command: Command,
        mounts: bool,
    ) -> Result<Finished> {
        let lent = self.snapshot.lent.clone();
        let changed = self
            .changed
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        let builds = lent
            .iter()
            .any(|lent| lent.kind == kinds::Lending::Incremental);
        let plan = Plan {
            turn: self.turn.clone().lock_owned().await,
            lane,
            store: self
                .folder
                .join(if lane == Lane::Work { "work" } else { "verify" }),
            tree: self.tree.clone(),
            project: self.snapshot.project.clone(),
            kept_layers: mounts && builds && sandbox::can_keep_layers(settings).await?,
            lent,
            changed,
            mounts,
        };
        let (stage, layout) = tokio::task::spawn_blocking(|| Mounts::set(plan)).await??;
        let outcome = sandbox::run(settings, &Area::Copy(layout), command).await;
        let withheld = stage.explain_withheld();
        tokio::task::spawn_blocking(|| drop(stage)).await?;
        let finished = outcome?;
        let hint = if finished.succeeded() {
            None
        } else {
            finished.hint.or(withheld)
        };
        // Told that this is CI, some runners add colours, which only cost a model tokens.
        let [stdout, stderr] =
            [&finished.stdout, &finished.stderr].map(|text| console::strip_ansi_codes(text).into());
        Ok(Finished {
            stdout,
            stderr,
            hint,
            ..finished
        })
    }
}

/// The project's files that a diff could change, as they are now.
pub fn source_files(settings: &Settings) -> Result<Vec<String>> {
    let files = selection::select(settings)?
        .items
        .into_iter()
        .flat_map(|item| match item {
            Item::Folder { files, .. } => files,
            Item::Lent(_) => Vec::new(),
        });
    Ok(files
        .filter(|file| !file.support)
        .map(|file| file.path)
        .collect())
}

/// `name` in the relative `folder`, which is empty for the root.
fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() {
        name.to_owned()
    } else {
        format!("{folder}/{name}")
    }
}

/// The folders above a relative path, outermost first, without the root.
fn parents(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(index, _)| &path[..index])
}

#[cfg(test)]
mod tests;
