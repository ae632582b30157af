//! Gives a command its compiler caches and build folders, as warm as they may be.
//!
//! Each starts from the user's own build and the project's warm folder. A run on the bare snapshot
//! writes to the warm folder, and any other to a layer or copy that belongs to its lane.

mod compiled;

use std::path::{Path, PathBuf};
use std::{fs, io};

pub use self::compiled::has_old_programs;
use super::plan::{Method, Plan};
use super::stamps::name_of;
use super::{kinds, symlink_tree};
use crate::{Access, Layers, Rule};

/// Copying more than this for a lane could take longer than compiling it.
const LARGEST_COPY: u64 = 1 << 30;

pub enum Placing {
    Overlay(Rule),
    /// The folder has been moved into the tree, and goes here after the command.
    KeptAt(PathBuf),
}

/// The rule for the folder in which tools outside the project keep their caches.
pub fn cache(plan: &Plan) -> io::Result<Rule> {
    let own = plan.lane_folder.join("cache");
    let Some(warm) = plan.warm.as_ref().map(|folder| folder.join("cache")) else {
        fs::create_dir_all(&own)?;
        return Ok(Access::Write.at(own));
    };
    if plan.adds_to_warm {
        return Ok(Access::Write.at(warm));
    }
    if !plan.keeps_layers {
        copy_once(&warm, &own)?;
        fs::create_dir_all(&own)?;
        return Ok(Access::Write.at(own));
    }
    fs::create_dir_all(&own)?;
    let kept = Some(layer(&own)?);
    let lower = vec![warm];
    Ok(Access::Layered(Layers { lower, kept }).at(own))
}

/// Puts the build folder at `path` in its `place`. `original` is the user's, if they have one.
pub fn place(
    plan: &Plan,
    path: &str,
    original: Option<&Path>,
    place: &Path,
) -> io::Result<Placing> {
    let original = if plan.is_past { None } else { original };
    let name = name_of([path]);
    let own = plan.lane_folder.join(&name);
    // What was built at another path is of no use, and may name that path.
    let warm = plan
        .warm
        .as_ref()
        .filter(|_| plan.method == Method::Overlays);
    let warm = warm.map(|folder| folder.join("builds").join(&name));
    let seen_at = plan.project.join(path);

    if plan.keeps_layers && plan.hidden.is_empty() && kinds::can_be_mount_point(&seen_at) {
        let nothing = plan.lane_folder.join("nothing");
        fs::create_dir_all(&nothing)?;
        fs::create_dir(place)?;
        let mut layers = Layers::over(original.unwrap_or(&nothing));
        match warm {
            Some(warm) if plan.adds_to_warm => layers.kept = Some(layer(&warm)?),
            _ => {
                layers.kept = Some(layer(&own)?);
                if let Some(warm) = warm {
                    layers.lower.push(layer(&warm)?.join("upper"));
                }
            }
        }
        return Ok(Placing::Overlay(Access::Layered(layers).at(seen_at)));
    }

    let kept = match warm {
        Some(warm) if plan.adds_to_warm => warm,
        Some(warm) => {
            copy_once(&warm, &own)?;
            own
        }
        None => own,
    };
    match fs::rename(&kept, place) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => Ok(Placing::KeptAt(kept)),
    }
}

fn layer(beside: &Path) -> io::Result<PathBuf> {
    Layers::make_kept(layer_beside(beside))
}

fn layer_beside(folder: &Path) -> PathBuf {
    folder.with_extension("layer")
}

fn copy_once(warm: &Path, own: &Path) -> io::Result<()> {
    if own.exists() {
        return Ok(());
    }
    // It was built in a copy, which held no secret.
    symlink_tree::copy(warm, own, LARGEST_COPY, |_| true)
}
