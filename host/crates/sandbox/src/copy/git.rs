//! Which files of the project git tracks. Without git, that is none.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::git::Git;
use base::Change;
use base::text;
use base::workspace::Place;

/// The files in the index, sorted.
pub fn tracked_files(project: &Path) -> Vec<String> {
    let listing = list_files(project, "--recurse-submodules").unwrap_or_default();
    let mut files: Vec<String> = listing.split_terminator('\0').map(String::from).collect();
    files.sort_unstable();
    files
}

/// The files that git tracks although they match an ignore rule.
pub fn tracked_though_ignored(project: &Path) -> Vec<PathBuf> {
    let arguments = [
        "ls-files",
        "-z",
        "--cached",
        "--ignored",
        "--exclude-standard",
    ];
    let listing = Git::of(project).and_then(|git| git.text(&arguments));
    let listing = listing.unwrap_or_default();
    listing.split_terminator('\0').map(PathBuf::from).collect()
}

/// What [`tracked_files`] gives, to look paths up in.
pub struct Tracked(pub Vec<String>);

impl Tracked {
    pub fn has(&self, path: &str) -> bool {
        self.0
            .binary_search_by(|file| file.as_str().cmp(path))
            .is_ok()
    }

    /// An entry of `include` that is a file's exact path vouches for it as tracking does.
    pub fn place_of(&self, file: &str, include: &[impl AsRef<str>]) -> Place {
        if self.has(file) || include.iter().any(|entry| entry.as_ref() == file) {
            Place::Source
        } else {
            Place::Untracked
        }
    }

    pub fn has_below(&self, folder: &str) -> bool {
        let below = format!("{folder}/");
        let first = self.0.get(self.0.partition_point(|file| *file < below));
        first.is_some_and(|file| file.starts_with(&below))
    }
}

/// A warning if `changes` create files that git tracks but has left out of a sparse checkout.
pub fn sparse_warning(project: &Path, changes: &[Change]) -> Option<String> {
    let mut created: Vec<&str> = changes
        .iter()
        .filter(|change| change.before.is_none() && change.after.is_some())
        .map(|change| change.path.as_str())
        .collect();
    if created.is_empty() {
        return None;
    }
    let listing = list_files(project, "-t")?;
    let skipped: HashSet<&str> = listing
        .split_terminator('\0')
        .filter_map(|entry| entry.strip_prefix("S "))
        .collect();
    created.retain(|path| skipped.contains(path));
    if created.is_empty() {
        return None;
    }
    Some(format!(
        "replaces files that git tracks outside this sparse checkout, unseen by the job: {}. \
         Compare them with `git diff` before you commit",
        text::head(&created.join(", "), 200)
    ))
}

fn list_files(project: &Path, option: &str) -> Option<String> {
    Git::of(project)
        .ok()?
        .text(&["ls-files", "-z", option])
        .ok()
}
