//! Where roles are looked for, and which files there claim a role's name.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use super::built_in::BUILT_IN;
use super::name;
use crate::config::{Limits, PROJECT_FOLDER, Settings};

/// What the settings say about where roles are and what they may use.
#[derive(Default)]
pub struct Scope {
    /// These are in order of precedence.
    pub folders: Vec<PathBuf>,
    pub(super) limits: Limits,
    notices: Vec<String>,
}

/// A file or a built-in that has a role's name, be it a good role or not.
pub(super) struct Candidate {
    pub name: String,
    /// The name as [`name::key`] folds it.
    pub key: String,
    pub source: Source,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Source {
    /// This holds an index into [`BUILT_IN`].
    BuiltIn(usize),
    File(PathBuf),
}

impl From<&Settings> for Scope {
    fn from(settings: &Settings) -> Self {
        let mut folders = Vec::new();
        if settings.project.trusted {
            folders.push(settings.directory.join(PROJECT_FOLDER).join("roles"));
        }
        folders.push(settings.home.roles());
        Self {
            folders,
            limits: settings.limits,
            notices: settings.notices.clone(),
        }
    }
}

impl Scope {
    /// Whether a file or a built-in has that name, be it a good role or not.
    pub fn has(&self, role: &str) -> bool {
        let key = name::key(role);
        let candidates = self.candidates();
        candidates.iter().any(|candidate| candidate.key == key)
    }

    /// The end of a message about a missing role, with what may explain it.
    pub fn notices(&self) -> String {
        self.notices
            .iter()
            .map(|notice| format!(". Note that {notice}"))
            .collect()
    }

    /// The candidates as the folders are now. Of those with one name, the winner comes first.
    pub(super) fn candidates(&self) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        for folder in &self.folders {
            for path in files_in(folder) {
                if let Some((name, _)) = name::of_file(&path) {
                    candidates.push(Candidate::new(name, Source::File(path)));
                }
            }
        }
        for (index, role) in BUILT_IN.iter().enumerate() {
            candidates.push(Candidate::new(role.name.into(), Source::BuiltIn(index)));
        }
        candidates
    }
}

impl Candidate {
    pub fn new(name: String, source: Source) -> Self {
        Self {
            key: name::key(&name),
            name,
            source,
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuiltIn(_) => formatter.write_str("built-in"),
            Self::File(path) => path.display().fmt(formatter),
        }
    }
}

/// The sorted entries of a folder. One that cannot be read has none.
pub(super) fn files_in(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(folder) else {
        return Vec::new();
    };
    let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
