//! Which of the project's files stay on the machine: those that git ignores, unless the user has
//! named them, and files of credentials that git does not track.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use globset::GlobSet;
use parking_lot::RwLock;

use super::git::{Tracked, tracked_files};
use super::ignores::{self, Ignores};
use super::paths::parents;
use super::selection::{include_globs, include_patterns};
use base::config::Settings;
use base::error::Result;
use base::workspace::{Mention, Place, Screen, Workspace, is_secret_in};

const CREDENTIALS: &str = "is named like a file of credentials and git does not track it, so no \
    tool reads or changes it. If it is source, `git add` it or give its path in `[delegate] include`";
const IGNORED: &str = "is ignored by git, so it stays on this machine unless the user names it in \
    `files` or `[delegate] include`";

/// The user's tree as a model may read it. `files` is the argument of that name.
pub fn tree_for_models(settings: &Settings, files: &[String]) -> Result<Workspace> {
    let tree = Workspace::project(settings)?;
    let mut privacy = Privacy {
        credentials: Credentials::of(tree.root(), settings),
        include: include_globs(&include_patterns(settings))?,
        named: Vec::new(),
        folders: RwLock::default(),
    };
    let mut named = Vec::new();
    for spec in files {
        named.extend(Mention::all_in(&tree, spec));
    }
    // Naming a folder of sources says nothing about the ignored files among them.
    named.retain(|mention| !mention.is_folder || privacy.is_wholly_ignored(&mention.path));
    privacy.named = named;
    Ok(tree.screened_by(Arc::new(privacy)))
}

/// The user's tree for the workspace tools, whose caller names each file itself.
pub fn tree_for_tools(settings: &Settings) -> Result<Workspace> {
    let tree = Workspace::project(settings)?;
    let credentials = Credentials::of(tree.root(), settings);
    Ok(tree.screened_by(Arc::new(credentials)))
}

/// Withholds the files of credentials that git does not track.
struct Credentials {
    project: PathBuf,
    include_patterns: Vec<String>,
    /// Most calls meet no file for which git has to be asked.
    tracked: OnceLock<Tracked>,
}

impl Credentials {
    fn of(project: &Path, settings: &Settings) -> Self {
        let patterns = include_patterns(settings).into_iter();
        Self {
            include_patterns: patterns.map(String::from).collect(),
            project: project.to_owned(),
            tracked: OnceLock::new(),
        }
    }

    fn tracked(&self) -> &Tracked {
        self.tracked
            .get_or_init(|| Tracked(tracked_files(&self.project)))
    }
}

impl Screen for Credentials {
    fn objection(&self, file: &str) -> Option<&'static str> {
        let is_private = is_secret_in(Place::Untracked, Path::new(file))
            && self.tracked().place_of(file, &self.include_patterns) == Place::Untracked;
        is_private.then_some(CREDENTIALS)
    }
}

struct Privacy {
    credentials: Credentials,
    include: GlobSet,
    named: Vec<Mention>,
    /// The rules for each folder's entries, or `None` if git ignores the folder itself.
    folders: RwLock<HashMap<String, Option<Ignores>>>,
}

impl Screen for Privacy {
    fn objection(&self, file: &str) -> Option<&'static str> {
        if let Some(why) = self.credentials.objection(file) {
            return Some(why);
        }
        let is_private = !self.named.iter().any(|mention| mention.covers(file))
            && self.is_ignored(file, false)
            && !self.is_included(file)
            && !self.credentials.tracked().has(file);
        is_private.then_some(IGNORED)
    }

    fn replaces_gitignore(&self) -> bool {
        true
    }

    fn closes(&self, folder: &str) -> bool {
        let below = format!("{folder}/");
        self.is_wholly_ignored(folder)
            && !self.is_included(folder)
            && !self
                .credentials
                .include_patterns
                .iter()
                .any(|glob| glob.starts_with(&below))
            && !self
                .named
                .iter()
                .any(|mention| mention.reaches_into(folder))
    }
}

impl Privacy {
    fn is_wholly_ignored(&self, folder: &str) -> bool {
        !folder.is_empty()
            && self.is_ignored(folder, true)
            && !self.credentials.tracked().has_below(folder)
    }

    /// Whether `include` names an ignored path, or an ignored folder above it.
    fn is_included(&self, path: &str) -> bool {
        let names = |folder| self.include.is_match(folder) && self.is_ignored(folder, true);
        self.include.is_match(path) || parents(path).any(names)
    }

    fn is_ignored(&self, path: &str, is_folder: bool) -> bool {
        let folder = parents(path).last().unwrap_or_default();
        self.rules_in(folder)
            .is_none_or(|rules| rules.matches(path, is_folder))
    }

    fn rules_in(&self, folder: &str) -> Option<Ignores> {
        if let Some(known) = self.folders.read().get(folder) {
            return known.clone();
        }
        let project = &self.credentials.project;
        let outer = if folder.is_empty() {
            let is_tracked = || !self.credentials.tracked().0.is_empty();
            Some(Ignores::outside(
                project,
                &ignores::outer_files(project, is_tracked),
            ))
        } else {
            let above = parents(folder).last().unwrap_or_default();
            self.rules_in(above)
                .filter(|rules| !rules.matches(folder, true))
        };
        let rules = outer.map(|outer| outer.enter(project, folder));
        self.folders
            .write()
            .insert(folder.to_owned(), rules.clone());
        rules
    }
}
