//! Listing what lies below a folder. Symlinks are not entered, and guarded entries are left out.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::SystemTime;

use ignore::{WalkBuilder, WalkState};
use rayon::prelude::*;

use super::disk::{dotted, failure};
use super::root::Workspace;
use crate::error::{Code, Result};

/// Folders that a walk does not enter unless it starts in them.
const SKIPPED: &[&str] = &[".venv", "venv", ".idea"];

pub struct Entry {
    /// Relative to the root.
    pub path: PathBuf,
    pub is_folder: bool,
    pub size: u64,
    pub modified: SystemTime,
}

#[derive(Clone, Copy)]
pub(super) struct Scope {
    pub recursive: bool,
    pub gitignore: bool,
}

impl Workspace {
    /// The first `limit` files at or below `path` that git would not ignore, shallow ones first,
    /// with their sizes.
    pub fn files(&self, path: &str, limit: usize) -> Result<Vec<(String, u64)>> {
        let start = self.resolve(path)?;
        self.is_folder(&start)?;
        Ok(self.files_among(&start, limit, |_| true))
    }

    /// Like [`Self::files`], for a resolved path and those files that `includes` accepts.
    pub(super) fn files_among(
        &self,
        start: &Path,
        limit: usize,
        includes: impl Fn(&Path) -> bool,
    ) -> Vec<(String, u64)> {
        let scope = Scope {
            recursive: true,
            gitignore: true,
        };
        // A heap orders only the few that are taken.
        let mut heap: BinaryHeap<_> = self
            .unsorted_paths(start, scope)
            .into_iter()
            .filter(|path| includes(path))
            .map(|path| Reverse((path.iter().count(), path)))
            .collect();
        let mut files = Vec::new();
        while files.len() < limit
            && let Some(Reverse((_, path))) = heap.pop()
        {
            if let Some(entry) = self.describe(path)
                && !entry.is_folder
                && let Some(path) = entry.path.to_str()
            {
                files.push((path.to_owned(), entry.size));
            }
        }
        files
    }

    /// What the folder `path` holds, ignored by git or not, in order of path.
    pub fn entries(&self, path: &str, recursive: bool) -> Result<Vec<Entry>> {
        let start = self.folder(path)?;
        let scope = Scope {
            recursive,
            gitignore: false,
        };
        Ok(self
            .paths(&start, scope)
            .into_iter()
            .filter(|path| *path != start)
            .filter_map(|path| self.describe(path))
            .collect())
    }

    /// Resolves a path that must lead to a folder.
    pub fn folder(&self, path: &str) -> Result<PathBuf> {
        let relative = self.resolve(path)?;
        if !self.is_folder(&relative)? {
            return Err(Code::InvalidArgument.error(format!("`{path}` is a file. Name a folder")));
        }
        Ok(relative)
    }

    /// Whether a resolved path, which must exist, is a folder.
    pub fn is_folder(&self, relative: &Path) -> Result<bool> {
        match self.dir.metadata(dotted(relative)) {
            Ok(metadata) => Ok(metadata.is_dir()),
            Err(error) => Err(failure(relative, error)),
        }
    }

    /// `start` and the entries below it, sorted.
    pub(super) fn paths(&self, start: &Path, scope: Scope) -> Vec<PathBuf> {
        let mut paths = self.unsorted_paths(start, scope);
        paths.par_sort_unstable();
        paths
    }

    fn unsorted_paths(&self, start: &Path, scope: Scope) -> Vec<PathBuf> {
        let (sender, found) = mpsc::channel();
        self.walker(start, scope).build_parallel().run(|| {
            Box::new(|entry| {
                if let Ok(entry) = entry
                    && let Ok(path) = entry.path().strip_prefix(&self.root)
                    && path.starts_with(start)
                {
                    let _ = sender.send(path.to_owned());
                }
                WalkState::Continue
            })
        });
        let mut paths: Vec<PathBuf> = found.try_iter().collect();
        let mut others: BTreeSet<&PathBuf> = self.also_walked(start, scope).collect();
        for path in &paths {
            others.remove(path);
        }
        paths.extend(others.into_iter().cloned());
        paths
    }

    /// The plain files below `start` that are to be found whatever the ignore rules say.
    pub(super) fn also_walked(&self, start: &Path, scope: Scope) -> impl Iterator<Item = &PathBuf> {
        self.guard.also_walked.iter().filter(move |file| {
            file.starts_with(start)
                && (scope.recursive || file.parent() == Some(start))
                && self
                    .resolve(&file.to_string_lossy())
                    .is_ok_and(|real| real == **file)
                && self
                    .dir
                    .metadata(file)
                    .is_ok_and(|metadata| metadata.is_file())
        })
    }

    /// A walk over absolute paths that may also yield the folders above `start`.
    pub(super) fn walker(&self, start: &Path, scope: Scope) -> WalkBuilder {
        let start = self.root.join(start);
        let screen = self.guard.screen.as_ref();
        let gitignore = scope.gitignore && !screen.is_some_and(|it| it.replaces_gitignore());
        // A walk from the root picks up the ignore files on the way, and none from outside.
        let from = if gitignore && !self.is_ignored(&start) {
            &self.root
        } else {
            &start
        };
        let depth = start.iter().count() - from.iter().count();
        let mut walker = walker_from(from, gitignore);
        if !scope.recursive {
            walker.max_depth(Some(depth + 1));
        }
        let root = self.root.clone();
        let guard = self.guard.clone();
        walker.filter_entry(move |entry| {
            if entry.depth() <= depth {
                return start.starts_with(entry.path());
            }
            let Ok(path) = entry.path().strip_prefix(&root) else {
                return false;
            };
            if entry.depth() > depth + 1 && is_in_skipped_folder(path) {
                return false;
            }
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            guard.objection(path).is_none() && !guard.screens_out(path, is_folder)
        });
        walker
    }

    fn is_ignored(&self, absolute: &Path) -> bool {
        let goal = absolute.to_owned();
        let mut way = walker_from(&self.root, true);
        way.filter_entry(move |entry| goal.starts_with(entry.path()));
        !way.build().flatten().any(|entry| entry.path() == absolute)
    }

    /// A symlink is described as its target, and left out if that is off limits.
    fn describe(&self, path: PathBuf) -> Option<Entry> {
        let mut metadata = self.dir.symlink_metadata(dotted(&path)).ok()?;
        if metadata.is_symlink() {
            let target = self.resolve(path.to_str()?).ok()?;
            metadata = self.dir.metadata(dotted(&target)).ok()?;
        }
        let is_folder = metadata.is_dir();
        if !is_folder && !metadata.is_file() {
            return None;
        }
        Some(Entry {
            path,
            is_folder,
            size: if is_folder { 0 } else { metadata.len() },
            modified: metadata.modified().ok()?.into_std(),
        })
    }
}

fn is_in_skipped_folder(path: &Path) -> bool {
    let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
    SKIPPED.iter().any(|skipped| folder == *skipped)
}

fn walker_from(folder: &Path, gitignore: bool) -> WalkBuilder {
    let mut walker = WalkBuilder::new(folder);
    walker
        .standard_filters(false)
        .git_ignore(gitignore)
        .git_exclude(gitignore)
        .require_git(false);
    walker
}

#[cfg(test)]
mod tests {
    use super::super::fixture::fixture;

    #[test]
    fn files_are_shallow_first_and_follow_only_the_projects_ignore_rules() {
        let paths = "z a/b/c a/x.log a/y a/.env out/kept .venv/lib/x node_modules/x";
        let mut files: Vec<(&str, &[u8])> = paths.split(' ').map(|path| (path, &b""[..])).collect();
        files.push((".gitignore", b"*.log\nout/\n"));
        let (outside, workspace) = fixture(&files);
        std::fs::write(outside.path().join(".gitignore"), "*").unwrap();
        let listed = |path, limit| {
            workspace
                .files(path, limit)
                .unwrap()
                .into_iter()
                .map(|(path, _)| path)
                .collect::<Vec<_>>()
                .join(" ")
        };
        assert_eq!(listed(".", 9), ".gitignore z a/y a/b/c");
        assert_eq!(listed(".", 2), ".gitignore z");
        assert_eq!(listed("a", 9), "a/y a/b/c");
        assert_eq!(listed("out", 9), "out/kept");
        assert_eq!(listed("z", 9), "z");
    }
}
