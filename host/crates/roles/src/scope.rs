//! Where roles are looked for, and which files there claim a role's name.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use crate::built_in::BUILT_IN;
use crate::collection::{self, MOST_ENTRIES, Namer, Subfolders};
use crate::name::{self, Format};
use base::config::{Limits, PROJECT_FOLDER, Settings};

/// What the settings say about where roles are and what they may use.
#[derive(Default)]
pub struct Scope {
    /// These are in order of precedence.
    pub folders: Vec<PathBuf>,
    pub(super) limits: Limits,
    /// Patterns of the roles that get a tool. Without them all do.
    with_tools: Option<Vec<String>>,
    notices: Vec<String>,
}

/// A file or a built-in that has a role's name, be it a good role or not.
pub(super) struct Candidate {
    pub name: String,
    /// The name as [`name::key`] folds it.
    pub key: String,
    /// Another name that it answers to, folded likewise.
    alias: Option<String>,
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
        if settings.has_project_roles {
            folders.push(settings.directory.join(PROJECT_FOLDER).join("roles"));
        }
        folders.push(settings.home.roles());
        Self {
            folders,
            limits: settings.limits,
            with_tools: settings.tools.roles.clone(),
            notices: settings.notices.clone(),
        }
    }
}

impl Scope {
    /// Whether a file or a built-in has that name, be it a good role or not.
    pub fn has(&self, role: &str) -> bool {
        let key = name::key(role);
        let candidates = self.candidates();
        candidates
            .iter()
            .any(|candidate| candidate.answers_to(&key))
    }

    /// Whether a worker role of that name is listed as a tool.
    pub fn gives_a_tool(&self, role: &str) -> bool {
        let Some(patterns) = &self.with_tools else {
            return true;
        };
        patterns.iter().any(|pattern| name::matches(pattern, role))
    }

    /// The roles folders and those below them, in any of which a role may come or go.
    pub fn folders_to_watch(&self) -> Vec<PathBuf> {
        let mut folders = self.folders.clone();
        for folder in &self.folders {
            folders.extend(Subfolders::of(folder).folders);
        }
        folders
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
                match name::of_file(&path) {
                    Some((_, Format::Prompt)) if collection::is_document(&path) => {}
                    Some((name, _)) => candidates.push(Candidate::new(name, Source::File(path))),
                    None => {}
                }
            }
        }
        for (index, role) in BUILT_IN.iter().enumerate() {
            candidates.push(Candidate::new(role.name.into(), Source::BuiltIn(index)));
        }
        // Nobody has looked through a whole collection, so nothing in one replaces another role.
        let mut namer = Namer::beside(candidates.iter().map(|known| known.key.clone()));
        for folder in &self.folders {
            add_collections(folder, &mut namer, &mut candidates);
        }
        candidates
    }
}

fn add_collections(folder: &Path, namer: &mut Namer, candidates: &mut Vec<Candidate>) {
    let found = Subfolders::of(folder);
    if found.is_cut {
        tracing::warn!(
            "{} holds over {MOST_ENTRIES} files and folders, and the rest are not searched for \
             roles. Move what is no role out of it",
            folder.display()
        );
    }
    for path in found.markdown {
        if collection::is_agent(&path) {
            let names = namer.name(path.strip_prefix(folder).unwrap_or(&path));
            candidates.push(Candidate {
                alias: names.alias.as_deref().map(name::key),
                ..Candidate::new(names.name, Source::File(path))
            });
        }
    }
}

impl Candidate {
    pub fn new(name: String, source: Source) -> Self {
        Self {
            key: name::key(&name),
            alias: None,
            name,
            source,
        }
    }

    pub fn answers_to(&self, key: &str) -> bool {
        self.key == key || self.alias.as_deref() == Some(key)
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
