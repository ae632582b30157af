//! Looks at the symlinks of a change in the places where they would be applied.

use std::path::{Path, PathBuf};

use crate::symlinks::{self, RefusedLink};
use base::ChangeSet;
use base::config::Settings;
use base::error::Result;
use sandbox::copy::PrivateCopy;

/// The copy must hold `changes`.
pub fn refused(
    settings: &Settings,
    copy: &PrivateCopy,
    changes: &ChangeSet,
) -> Result<Vec<RefusedLink>> {
    let mut roots = vec![copy.tree()];
    // A project that was moved meanwhile must not cost the job its verdict.
    if settings.directory.is_dir() {
        roots.push(&settings.directory);
    }
    symlinks::refused(changes, &roots, &private_places(settings))
}

/// The real paths that an apply guards besides those with guarded names.
fn private_places(settings: &Settings) -> Vec<PathBuf> {
    let mut places = settings.home.folders().map(Path::to_owned).to_vec();
    if let Some(env_file) = settings.env_file() {
        places.push(env_file);
    }
    places
        .into_iter()
        .map(|place| place.canonicalize().unwrap_or(place))
        .collect()
}
