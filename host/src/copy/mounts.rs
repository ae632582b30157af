//! Puts the lent folders in place for one command, and takes them away after it.
//!
//! With mounts, the tree appears at the project's own path and overlays lend the folders, so every absolute path in them
//! stays right. Without, the tree stays where it is and [`symlink_tree`] builds stand-ins that point at it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tokio::sync::OwnedMutexGuard;

use super::kinds::{self, Lending};
use super::snapshot::Lent;
use super::{Lane, parents, scan, symlink_tree};
use crate::ecosystems::{self, CopyLayout};
use crate::error::{Context, Result};
use crate::sandbox::{self, Access, Layout, Rule, remove_tree};

/// Bubblewrap takes a limited number of arguments, and each mount makes the next slower.
pub const MOST_MOUNTS: usize = 500;

pub struct Plan {
    #[expect(dead_code, reason = "held until the stage is cleared")]
    pub turn: OwnedMutexGuard<()>,
    pub lane: Lane,
    /// The lane's own folder.
    pub store: PathBuf,
    pub tree: PathBuf,
    pub project: PathBuf,
    pub lent: Vec<Lent>,
    pub changed: Vec<String>,
    pub mounts: bool,
    pub kept_layers: bool,
}

pub struct Mounts {
    plan: Plan,
    /// The lent paths that are in the tree now, each with the place it goes back to if the lane keeps it.
    placed: Vec<(String, Option<PathBuf>)>,
    withheld: Vec<String>,
}

impl Mounts {
    pub fn set(plan: Plan) -> Result<(Self, Layout)> {
        let cache = plan.store.join("cache");
        fs::create_dir_all(&cache)?;
        let mut stage = Self {
            plan,
            placed: Vec::new(),
            withheld: Vec::new(),
        };
        let mut rules = vec![Access::Write.at(&cache)];
        for (index, lent) in stage.plan.lent.clone().iter().enumerate() {
            rules.extend(
                stage
                    .lend(index, lent)
                    .context(format!("cannot lend `{}` to the private copy", lent.path))?,
            );
        }
        let Plan {
            tree,
            project,
            mounts,
            ..
        } = &stage.plan;
        let seen_at = if *mounts { project } else { tree };
        let layout = Layout {
            tree: tree.clone(),
            seen_at: seen_at.clone(),
            rules,
            env: stage.environment(seen_at, &cache),
        };
        Ok((stage, layout))
    }

    fn lend(&mut self, index: usize, lent: &Lent) -> Result<Vec<Rule>> {
        let plan = &self.plan;
        let Some(place) = place_in(&plan.tree, &lent.path) else {
            return Ok(Vec::new());
        };
        remove_tree(&place)?;
        let original = plan.project.join(&lent.path);
        let exists = original
            .canonicalize()
            .is_ok_and(|real| real == original && real.is_dir());
        let kept = plan.store.join(index.to_string());
        let mut rules = Vec::new();
        let mut keep = None;
        match lent.kind {
            Lending::Packages | Lending::Included if !exists => {}
            Lending::Packages | Lending::Included => {
                if plan.mounts {
                    fs::create_dir(&place)?;
                } else {
                    symlink_tree::link(&original, &place, &plan.project, &plan.tree)?;
                }
                rules.push(
                    if plan.mounts {
                        Access::Layered(None)
                    } else {
                        Access::Read
                    }
                    .at(&original),
                );
                if lent.kind == Lending::Included {
                    rules.extend(
                        sandbox::secrets_in(&original)?
                            .iter()
                            .map(|path| Access::Hidden.at(original.join(path))),
                    );
                }
            }
            Lending::Incremental if exists && plan.kept_layers => {
                let layer = kept.with_extension("layer");
                [place, layer.join("upper"), layer.join("work")]
                    .iter()
                    .try_for_each(fs::create_dir_all)?;
                rules.push(Access::Layered(Some(layer)).at(original));
            }
            Lending::Incremental => {
                fs::rename(&kept, &place).or_else(absent)?;
                keep = Some(kept);
            }
            Lending::Output if plan.lane == Lane::Work => {
                if fs::rename(&kept, &place).is_err() && exists {
                    symlink_tree::copy(&original, &place)?;
                }
                keep = Some(kept);
            }
            Lending::Output if self.is_stale(&lent.path) => self.withheld.push(lent.path.clone()),
            Lending::Output if exists => symlink_tree::copy(&original, &place)?,
            Lending::Output => {}
        }
        self.placed.push((lent.path.clone(), keep));
        Ok(rules)
    }

    fn is_stale(&self, output: &str) -> bool {
        kinds::is_stale(&self.plan.project, output, &self.plan.changed)
    }

    pub fn explain_withheld(&self) -> Option<String> {
        let first = self.withheld.first()?;
        Some(format!(
            "`{first}` was built before this change to its sources, so it was left out. If the tests need it, the verify \
             command must build it first"
        ))
    }

    fn environment(&self, seen_at: &Path, cache: &Path) -> Vec<(String, String)> {
        let plan = &self.plan;
        ecosystems::copy_variables(&CopyLayout {
            project: &plan.project,
            tree: &plan.tree,
            seen_at,
            cache,
            mounted: plan.lent.iter().map(|lent| lent.path.as_str()).collect(),
        })
    }
}

impl Drop for Mounts {
    fn drop(&mut self) {
        for (path, keep) in &self.placed {
            let Some(place) = place_in(&self.plan.tree, path) else {
                continue;
            };
            let is_folder = fs::symlink_metadata(&place).is_ok_and(|metadata| metadata.is_dir());
            if !keep
                .as_ref()
                .is_some_and(|kept| is_folder && fs::rename(&place, kept).is_ok())
            {
                // What cannot be removed now fails the next command or reset, with the cause.
                let _ = remove_tree(&place);
            }
        }
    }
}

/// Where `path` is on disk, unless a command has removed a folder above it or put a symlink there.
fn place_in(tree: &Path, path: &str) -> Option<PathBuf> {
    let is_folder = |folder: &Path| {
        fs::symlink_metadata(folder).is_ok_and(|metadata| {
            metadata.is_dir() && scan::grant(folder, &metadata, 0o700).is_ok()
        })
    };
    (is_folder(tree) && parents(path).all(|folder| is_folder(&tree.join(folder))))
        .then(|| tree.join(path))
}

fn absent(error: io::Error) -> io::Result<()> {
    if error.kind() == io::ErrorKind::NotFound {
        Ok(())
    } else {
        Err(error)
    }
}
