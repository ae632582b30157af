//! What no tool may touch although it lies inside the root.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::{BACKUP_FOLDER, is_secret};
use crate::config::PROJECT_FOLDER;

const GENERATED: &[&str] = &["node_modules", "__pycache__", ".DS_Store"];

/// The folders of git and glm-crew, in any letter case, since some file systems ignore it.
pub fn is_state(name: impl AsRef<OsStr>) -> bool {
    [".git", PROJECT_FOLDER, BACKUP_FOLDER]
        .iter()
        .any(|state| name.as_ref().eq_ignore_ascii_case(state))
}

#[derive(Clone)]
pub struct Guard {
    pub admits_generated: bool,
    /// Root-relative places that hold the state of glm-crew or of antigravity_glm_mcp.
    state: Vec<PathBuf>,
}

impl Guard {
    pub fn new(root: &Path, own_places: &[&Path]) -> Self {
        let inside = |place: &&Path| {
            let real = place.canonicalize().unwrap_or_else(|_| place.to_path_buf());
            real.strip_prefix(root).ok().map(Path::to_owned)
        };
        let mut state: Vec<PathBuf> = own_places.iter().filter_map(inside).collect();
        // Other projects use these names too, so they count only where that server has left its traces.
        if ["data/action_logs.jsonl", "data/memory/general.json"]
            .iter()
            .any(|trace| root.join(trace).exists())
        {
            state.extend(["data/memory", "data/schedule.json"].map(PathBuf::from));
        }
        Self {
            admits_generated: false,
            state,
        }
    }

    pub fn state(&self) -> &[PathBuf] {
        &self.state
    }

    /// Why the entry at `relative` is off limits, given that the folders above it are not.
    pub fn objection(&self, relative: &Path) -> Option<&'static str> {
        let name = relative.file_name()?;
        let is_generated = GENERATED
            .iter()
            .any(|known| name.eq_ignore_ascii_case(known))
            || relative
                .extension()
                .is_some_and(|ending| ending == "pyc" || ending == "pyo");
        if is_secret(relative) {
            Some(
                "is named like a file of secrets, which no tool reads or changes. Open it yourself",
            )
        } else if is_state(name)
            || self
                .state
                .iter()
                .any(|place| relative.as_os_str().eq_ignore_ascii_case(place))
        {
            Some(
                "holds the settings or state of git, glm-crew or antigravity_glm_mcp, which file tools leave alone",
            )
        } else if is_generated && !self.admits_generated {
            Some("is generated or installed, so file tools leave it alone. Work on its source")
        } else {
            None
        }
    }
}
