//! Git's ignore rules, applied alike to the project and to its copy, with or without git.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};

use crate::text;

const LARGEST_FILE: u64 = 1 << 20;

/// The rules in force in one folder. Paths are relative to the root.
#[derive(Clone)]
pub struct Ignores {
    /// Outermost first, each with the way from its own folder down to the root, or from the root down to it.
    levels: Vec<Arc<(Gitignore, Offset)>>,
}

enum Offset {
    Above(PathBuf),
    Below(usize),
}

impl Ignores {
    /// The rules from outside the tree: the user's, the repository's, and those of folders between `top` and `project`.
    pub fn outside(project: &Path, top: &Path) -> Self {
        let mut folders: Vec<&Path> = project
            .ancestors()
            .skip(1)
            .take_while(|folder| folder.starts_with(top))
            .collect();
        folders.reverse();
        let general = gitconfig_excludes_path()
            .into_iter()
            .chain([top.join(".git/info/exclude")]);
        let files = general.map(|file| (file, top)).chain(
            folders
                .into_iter()
                .map(|folder| (folder.join(".gitignore"), folder)),
        );
        let level = |(file, folder): (PathBuf, &Path)| {
            Some(Arc::new((
                read(&file.canonicalize().ok()?)?,
                Offset::Above(project.strip_prefix(folder).ok()?.into()),
            )))
        };
        Self {
            levels: files.filter_map(level).collect(),
        }
    }

    /// The rules for the entries of `folder`, which lies below `root`.
    pub fn enter(&self, root: &Path, folder: &str) -> Self {
        let skipped = if folder.is_empty() {
            0
        } else {
            folder.len() + 1
        };
        let own = read(&root.join(folder).join(".gitignore"))
            .map(|rules| Arc::new((rules, Offset::Below(skipped))));
        Self {
            levels: self.levels.iter().cloned().chain(own).collect(),
        }
    }

    pub fn matches(&self, path: &str, is_folder: bool) -> bool {
        let mut verdicts = self.levels.iter().rev().map(|level| match &**level {
            (rules, Offset::Above(way)) => rules.matched(way.join(path), is_folder),
            (rules, Offset::Below(skipped)) => rules.matched(&path[*skipped..], is_folder),
        });
        verdicts
            .find(|verdict| !verdict.is_none())
            .is_some_and(|verdict| verdict.is_ignore())
    }
}

fn read(file: &Path) -> Option<Gitignore> {
    fs::symlink_metadata(file)
        .ok()
        .filter(|metadata| metadata.is_file() && metadata.len() <= LARGEST_FILE)?;
    let mut rules = GitignoreBuilder::new(".");
    for line in text::decode(&fs::read(file).ok()?).lines() {
        // Git passes over a malformed pattern too.
        let _ = rules.add_line(None, line);
    }
    rules.build().ok()
}
