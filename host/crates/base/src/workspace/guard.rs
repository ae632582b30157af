//! What no tool may touch although it lies inside the root.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::secret::is_secret;
use crate::config::PROJECT_FOLDER;

pub const BACKUP_FOLDER: &str = ".glm_backups";
const GENERATED: &[&str] = &["node_modules", "__pycache__", ".DS_Store"];

/// The folders of git and glm-crew, in any letter case, since some file systems ignore it.
pub fn is_state(name: impl AsRef<OsStr>) -> bool {
    [".git", PROJECT_FOLDER, BACKUP_FOLDER]
        .iter()
        .any(|state| name.as_ref().eq_ignore_ascii_case(state))
}

/// Withholds files for what git says of them. Paths are relative to the root.
pub trait Screen: Send + Sync {
    /// Why a file or symlink that exists is off limits.
    fn objection(&self, file: &str) -> Option<&'static str>;

    /// Whether every file below the folder is off limits, so that a walk need not enter it.
    fn closes(&self, _folder: &str) -> bool {
        false
    }

    /// Whether this alone decides which ignored files a walk passes over.
    fn replaces_gitignore(&self) -> bool {
        false
    }
}

#[derive(Clone)]
pub struct Guard {
    pub screen: Option<Arc<dyn Screen>>,
    pub admits_generated: bool,
    /// Files that a walk finds whatever the ignore rules say.
    pub also_walked: Vec<PathBuf>,
    /// Root-relative places that hold the state of glm-crew or of antigravity_glm_mcp.
    state: Vec<PathBuf>,
}

impl Guard {
    pub fn new(root: &Path, own_places: &[&Path]) -> Self {
        let mut state = Vec::new();
        for place in own_places {
            let real = place.canonicalize().unwrap_or_else(|_| place.to_path_buf());
            if let Ok(relative) = real.strip_prefix(root) {
                state.push(relative.to_owned());
            }
        }
        // Other projects use these names too, so they count only where that server has left traces.
        let traces = ["data/action_logs.jsonl", "data/memory/general.json"];
        if traces.iter().any(|trace| root.join(trace).exists()) {
            state.extend(["data/memory", "data/schedule.json"].map(PathBuf::from));
        }
        Self {
            screen: None,
            admits_generated: false,
            also_walked: Vec::new(),
            state,
        }
    }

    pub fn state(&self) -> &[PathBuf] {
        &self.state
    }

    /// Whether the screen keeps this entry out of a walk.
    pub fn screens_out(&self, relative: &Path, is_folder: bool) -> bool {
        let Some(screen) = &self.screen else {
            return false;
        };
        let path = relative.to_string_lossy();
        if is_folder {
            screen.closes(&path)
        } else {
            screen.objection(&path).is_some()
        }
    }

    /// Why the entry at `relative` is off limits, given that the folders above it are not.
    pub fn objection(&self, relative: &Path) -> Option<&'static str> {
        let name = relative.file_name()?;
        if is_secret(relative) {
            return Some(
                "is named like a file of secrets, which no tool reads or changes. Open it yourself",
            );
        }
        let is_own_place = self
            .state
            .iter()
            .any(|place| relative.as_os_str().eq_ignore_ascii_case(place));
        if is_state(name) || is_own_place {
            return Some(
                "holds the settings or state of git, glm-crew or antigravity_glm_mcp, which file \
                 tools leave alone",
            );
        }
        if is_generated(name) && !self.admits_generated {
            return Some(
                "is generated or installed, so file tools leave it alone. Work on its source",
            );
        }
        None
    }
}

fn is_generated(name: &OsStr) -> bool {
    let extension = Path::new(name).extension().unwrap_or_default();
    let is_bytecode = extension == "pyc" || extension == "pyo";
    is_bytecode
        || GENERATED
            .iter()
            .any(|known| name.eq_ignore_ascii_case(known))
}
