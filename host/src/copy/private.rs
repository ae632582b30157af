//! One job's copy: making it, reading its changes, resetting it and running commands in it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::change::Change;
use super::kinds::MountKind;
use super::manifest::Manifest;
use super::mounts::{Lane, MOST_MOUNTS, Method, Mounts, Plan};
use super::scan::{self, Origins};
use super::snapshot::Snapshot;
use super::{reset, selection};
use crate::config::Settings;
use crate::error::{Code, Context, Result};
use crate::sandbox::{self, Access, Area, Command, Finished};
use crate::workspace::{Blob, SYMLINK_MODE};

const REPORTS: &str = "reports";

pub struct PrivateCopy {
    pub(super) folder: PathBuf,
    tree: PathBuf,
    pub(super) snapshot: Snapshot,
    /// The paths that the last reset left changed, which decide what build output is stale.
    changed: Mutex<Vec<String>>,
    origins: Mutex<Origins>,
    /// The files of the snapshot that are in the tree only for the host's own runs.
    hidden: BTreeSet<String>,
    /// Mounted folders are in place for one command at a time.
    turn: Arc<tokio::sync::Mutex<()>>,
}

impl PrivateCopy {
    /// Copies the project as it is now into `folder`, which must be empty or missing. A failure
    /// leaves nothing there.
    pub fn create(folder: &Path, settings: &Settings) -> Result<Self> {
        let selection = selection::select(settings)?;
        fs::create_dir_all(folder).context(format!("cannot create {}", folder.display()))?;
        let folder = folder.canonicalize()?;
        fs::create_dir(folder.join("tree")).context(format!(
            "cannot make a private copy in {}",
            folder.display()
        ))?;
        match Snapshot::take(&folder, selection) {
            Ok(snapshot) => Ok(Self::new(folder, snapshot)),
            Err(error) => {
                let _ = Self::remove(&folder);
                Err(error.during("cannot make the private copy"))
            }
        }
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
            hidden: BTreeSet::new(),
            turn: Arc::default(),
        }
    }

    pub fn remove(folder: &Path) -> Result<()> {
        sandbox::remove_tree(folder).context(format!("cannot remove {}", folder.display()))
    }

    pub fn tree(&self) -> &Path {
        &self.tree
    }

    /// What the files that [`selection::source_files`] gives held when the copy was made.
    pub fn manifest(&self) -> Result<Manifest> {
        self.snapshot.manifest()
    }

    /// The project's own path, at which commands may see the tree.
    pub fn project(&self) -> &Path {
        &self.snapshot.project
    }

    /// The paths of the snapshot and of the last reset's changes, some of which may be deleted.
    pub fn paths(&self) -> BTreeSet<String> {
        let entries = self.snapshot.entries.iter();
        let mut paths: BTreeSet<String> = entries.map(|entry| entry.path.clone()).collect();
        paths.extend(self.changed.lock().clone());
        paths
    }

    /// A new, empty folder outside the tree, which only commands of the verify lane can reach.
    pub fn report_folder(&self) -> Result<tempfile::TempDir> {
        let reports = self.folder.join(REPORTS);
        fs::create_dir_all(&reports)?;
        tempfile::tempdir_in(&reports).context("cannot make a folder for test reports")
    }

    pub fn symlinks(&self) -> impl Iterator<Item = &str> {
        self.snapshot
            .entries
            .iter()
            .filter(|entry| entry.mode == SYMLINK_MODE)
            .map(|entry| entry.path.as_str())
    }

    /// Chooses the files that [`Self::reset`] leaves out from now on, and that no change can touch.
    pub fn hide(&mut self, is_hidden: impl Fn(&str) -> bool) {
        let paths = self.snapshot.entries.iter().map(|entry| &entry.path);
        self.hidden = paths.filter(|path| is_hidden(path)).cloned().collect();
    }

    pub fn hidden(&self) -> &BTreeSet<String> {
        &self.hidden
    }

    /// Notes that a file is written on purpose, and is not some command's output.
    pub fn note_authored(&self, path: &str) {
        self.origins.lock().authored.insert(path.to_owned());
    }

    /// Notes files that the project's tests write, which then stay out of the diff.
    pub fn note_test_artifacts(&self, paths: Vec<String>) {
        self.origins.lock().test_artifacts.extend(paths);
    }

    /// The file as it was when the copy was made.
    pub fn original(&self, path: &str) -> Result<Option<Blob>> {
        self.snapshot
            .entry(path)
            .map(|entry| self.snapshot.blob(entry))
            .transpose()
    }

    /// How the tree differs from the snapshot, by path. Ignored files, caches, build output and
    /// secrets are left out.
    pub fn changes(&self) -> Result<Vec<Change>> {
        let mut changes = scan::changes(&self.tree, &self.snapshot, &self.origins.lock())?;
        changes.retain(|change| !self.hidden.contains(&change.path));
        Ok(changes)
    }

    /// Makes the tree exactly the snapshot, less the hidden files, plus `changes`. Gives the paths
    /// it removed or put back, caches apart.
    pub fn reset(&self, changes: &[Change]) -> Result<Vec<String>> {
        self.reset_without(&self.hidden, changes)
    }

    pub fn reset_with_hidden(&self, changes: &[Change]) -> Result<Vec<String>> {
        self.reset_without(&BTreeSet::new(), changes)
    }

    fn reset_without(&self, absent: &BTreeSet<String>, changes: &[Change]) -> Result<Vec<String>> {
        let paths: Vec<String> = changes.iter().map(|change| change.path.clone()).collect();
        let mut origins = self.origins.lock();
        origins.authored.extend(paths.clone());
        *self.changed.lock() = paths;
        let mut leftovers = reset::reset(&self.tree, &self.snapshot, &origins, absent, changes)
            .context("cannot reset the private copy")?;
        leftovers.retain(|path| !self.hidden.contains(path));
        Ok(leftovers)
    }

    /// Runs a command in the sandbox, on the tree with the mounted folders in place.
    pub async fn run(&self, settings: &Settings, lane: Lane, command: Command) -> Result<Finished> {
        if self.snapshot.mounted.len() <= MOST_MOUNTS && sandbox::can_overlay(settings).await? {
            let overlaid = self.run_with(Method::Overlays, settings, lane, command.clone());
            match overlaid.await {
                // Not every file system that a project may be on can lie under an overlay.
                Err(error) if error.code == Code::SandboxUnavailable => {
                    tracing::debug!("going without mounts: {error}")
                }
                outcome => return outcome,
            }
        }
        self.run_with(Method::Symlinks, settings, lane, command)
            .await
    }

    async fn run_with(
        &self,
        method: Method,
        settings: &Settings,
        lane: Lane,
        command: Command,
    ) -> Result<Finished> {
        let mounted = self.snapshot.mounted.clone();
        let changed = self.changed.lock().clone();
        let has_builds = mounted
            .iter()
            .any(|mount| mount.kind == MountKind::Incremental);
        let turn = self.turn.clone().lock_owned().await;
        let keeps_layers =
            method == Method::Overlays && has_builds && sandbox::can_keep_layers(settings).await?;
        let plan = Plan {
            turn,
            lane,
            lane_folder: self.folder.join(lane.folder_name()),
            tree: self.tree.clone(),
            project: self.snapshot.project.clone(),
            mounted,
            changed,
            hidden: match lane {
                Lane::Work | Lane::Exam => self.hidden.iter().cloned().collect(),
                Lane::Verify => Vec::new(),
            },
            method,
            keeps_layers,
        };
        let (mounts, mut layout) = tokio::task::spawn_blocking(|| Mounts::set(plan)).await??;
        let reports = self.folder.join(REPORTS);
        if lane == Lane::Verify && reports.is_dir() {
            layout.rules.push(Access::Write.at(reports));
        }
        let outcome = sandbox::run(settings, &Area::Copy(layout), command).await;
        let withheld = mounts.explain_withheld();
        tokio::task::spawn_blocking(|| drop(mounts)).await?;
        let mut finished = outcome?;
        if finished.succeeded() {
            finished.hint = None;
        } else if finished.hint.is_none() {
            finished.hint = withheld;
        }
        // Told that this is CI, some runners add colours, which only cost a model tokens.
        finished.stdout = console::strip_ansi_codes(&finished.stdout).into_owned();
        finished.stderr = console::strip_ansi_codes(&finished.stderr).into_owned();
        Ok(finished)
    }
}
