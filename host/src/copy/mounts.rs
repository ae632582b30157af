//! Puts the mounted folders in place for one command, and takes them away after it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tokio::sync::OwnedMutexGuard;

use super::kinds::{self, MountKind};
use super::paths::parents;
use super::selection::Mount;
use super::{scan, symlink_tree};
use crate::ecosystems::{self, CopyLayout};
use crate::error::{Context, Result};
use crate::sandbox::{self, Access, Layout, Rule, remove_tree};

/// Bubblewrap takes a limited number of arguments, and each mount makes the next slower.
pub const MOST_MOUNTS: usize = 500;

/// Who a command runs for. Nothing that a command leaves in one lane's mounted folders is visible
/// in another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lane {
    Work,
    Exam,
    Verify,
}

impl Lane {
    pub(super) fn folder_name(self) -> &'static str {
        match self {
            Self::Work => "work",
            Self::Exam => "exam",
            Self::Verify => "verify",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// The tree appears at the project's own path, so every absolute path in a mounted folder stays
    /// right.
    Overlays,
    /// The tree stays where it is, and [`symlink_tree`] builds stand-ins that point at it.
    Symlinks,
}

pub struct Plan {
    #[expect(dead_code, reason = "held until the mounts are taken away")]
    pub turn: OwnedMutexGuard<()>,
    pub lane: Lane,
    pub lane_folder: PathBuf,
    pub tree: PathBuf,
    pub project: PathBuf,
    pub mounted: Vec<Mount>,
    pub changed: Vec<String>,
    /// The hidden tests, of which the user's build folders may hold copies and reports.
    pub hidden: Vec<String>,
    pub method: Method,
    /// Whether what a command writes to an overlay can be kept for the next.
    pub keeps_layers: bool,
}

pub struct Mounts {
    plan: Plan,
    placed: Vec<Placed>,
    withheld: Vec<String>,
}

/// A mounted folder that is in the tree now.
struct Placed {
    path: String,
    /// Where it goes after the command, if the lane keeps it.
    kept_at: Option<PathBuf>,
}

impl Mounts {
    pub fn set(plan: Plan) -> Result<(Self, Layout)> {
        let cache = plan.lane_folder.join("cache");
        fs::create_dir_all(&cache)?;
        let mut mounts = Self {
            plan,
            placed: Vec::new(),
            withheld: Vec::new(),
        };
        let mut rules = vec![Access::Write.at(&cache)];
        for (index, mount) in mounts.plan.mounted.clone().iter().enumerate() {
            let mounting = format!("cannot mount `{}` in the private copy", mount.path);
            rules.extend(mounts.mount(index, mount).context(mounting)?);
        }
        let plan = &mounts.plan;
        let seen_at = match plan.method {
            Method::Overlays => &plan.project,
            Method::Symlinks => &plan.tree,
        };
        let env = ecosystems::copy_variables(&CopyLayout {
            project: &plan.project,
            tree: &plan.tree,
            seen_at,
            cache: &cache,
            mounted: plan
                .mounted
                .iter()
                .map(|mount| mount.path.as_str())
                .collect(),
        });
        let layout = Layout {
            tree: plan.tree.clone(),
            seen_at: seen_at.clone(),
            rules,
            env,
        };
        Ok((mounts, layout))
    }

    fn mount(&mut self, index: usize, mount: &Mount) -> Result<Vec<Rule>> {
        let plan = &self.plan;
        let Some(place) = place_in(&plan.tree, &mount.path) else {
            return Ok(Vec::new());
        };
        remove_tree(&place)?;
        let original = plan.project.join(&mount.path);
        let exists = original
            .canonicalize()
            .is_ok_and(|real| real == original && real.is_dir());
        let kept = plan.lane_folder.join(index.to_string());
        let mut rules = Vec::new();
        let mut kept_at = None;
        match mount.kind {
            MountKind::Packages | MountKind::Included if !exists => {}
            MountKind::Packages => rules.push(self.mount_unchanging(&original, &place)?),
            MountKind::Included => {
                rules.push(self.mount_unchanging(&original, &place)?);
                for secret in sandbox::secrets_in(&original)?.iter() {
                    rules.push(Access::Hidden.at(original.join(secret)));
                }
            }
            MountKind::Incremental if exists && plan.keeps_layers && plan.hidden.is_empty() => {
                let layer = kept.with_extension("layer");
                fs::create_dir_all(place)?;
                fs::create_dir_all(layer.join("upper"))?;
                fs::create_dir_all(layer.join("work"))?;
                rules.push(Access::Layered(Some(layer)).at(original));
            }
            MountKind::Incremental => {
                if let Err(error) = fs::rename(&kept, &place)
                    && error.kind() != io::ErrorKind::NotFound
                {
                    return Err(error.into());
                }
                kept_at = Some(kept);
            }
            MountKind::Output if plan.lane != Lane::Verify => {
                if fs::rename(&kept, &place).is_err() && exists {
                    symlink_tree::copy(&original, &place)?;
                    remove_built_from(&place, &plan.hidden)?;
                }
                kept_at = Some(kept);
            }
            MountKind::Output if kinds::is_stale(&plan.project, &mount.path, &plan.changed) => {
                self.withheld.push(mount.path.clone());
            }
            MountKind::Output if exists => symlink_tree::copy(&original, &place)?,
            MountKind::Output => {}
        }
        self.placed.push(Placed {
            path: mount.path.clone(),
            kept_at,
        });
        Ok(rules)
    }

    /// Shows `original` at `place` so that no write outlasts the command.
    fn mount_unchanging(&self, original: &Path, place: &Path) -> Result<Rule> {
        match self.plan.method {
            Method::Overlays => {
                fs::create_dir(place)?;
                Ok(Access::Layered(None).at(original))
            }
            Method::Symlinks => {
                symlink_tree::link(original, place, &self.plan.project, &self.plan.tree)?;
                Ok(Access::Read.at(original))
            }
        }
    }

    pub fn explain_withheld(&self) -> Option<String> {
        let first = self.withheld.first()?;
        Some(format!(
            "`{first}` was built before this change to its sources, so it was left out. If the \
             tests need it, the verify command must build it first"
        ))
    }
}

impl Drop for Mounts {
    fn drop(&mut self) {
        for Placed { path, kept_at } in &self.placed {
            let Some(place) = place_in(&self.plan.tree, path) else {
                continue;
            };
            if let Some(kept_at) = kept_at
                && fs::symlink_metadata(&place).is_ok_and(|metadata| metadata.is_dir())
                && fs::rename(&place, kept_at).is_ok()
            {
                continue;
            }
            // What cannot be removed now fails the next command or reset, with the cause.
            let _ = remove_tree(&place);
        }
    }
}

/// Removes the files below `folder` whose names hold that of one of `sources`, less its extension.
fn remove_built_from(folder: &Path, sources: &[String]) -> io::Result<()> {
    if sources.is_empty() {
        return Ok(());
    }
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let mut stems = sources
            .iter()
            .filter_map(|path| Path::new(path).file_stem());
        if entry.file_type()?.is_dir() {
            remove_built_from(&entry.path(), sources)?;
        } else if stems.any(|stem| name.contains(&*stem.to_string_lossy())) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

/// Where `path` is on disk, unless a command has removed a folder above it or put a symlink there.
fn place_in(tree: &Path, path: &str) -> Option<PathBuf> {
    if !can_enter(tree) || !parents(path).all(|folder| can_enter(&tree.join(folder))) {
        return None;
    }
    Some(tree.join(path))
}

fn can_enter(folder: &Path) -> bool {
    fs::symlink_metadata(folder)
        .is_ok_and(|metadata| metadata.is_dir() && scan::grant(folder, &metadata, 0o700).is_ok())
}
