//! Git's ignore rules, applied alike to the project and to its copy, with or without git.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};

use super::paths::join;
use crate::text;

const LARGEST_FILE: u64 = 1 << 20;

/// The rules in force in one folder. Paths are relative to the root.
#[derive(Clone)]
pub struct Ignores {
    /// Outermost first.
    levels: Vec<Arc<Level>>,
}

/// The rules of one ignore file.
struct Level {
    rules: Gitignore,
    position: Position,
}

/// Where an ignore file's folder is, seen from the root.
enum Position {
    /// With the way from that folder down to the root.
    Above(PathBuf),
    /// With the length of the way from the root down into that folder.
    Below(usize),
}

impl Ignores {
    /// The rules from outside the tree: the user's, the repository's, and those of folders between
    /// `top` and `project`.
    pub fn outside(project: &Path, top: &Path) -> Self {
        let mut files = Vec::new();
        if let Some(users) = gitconfig_excludes_path() {
            files.push((users, top));
        }
        files.push((top.join(".git/info/exclude"), top));
        let between: Vec<&Path> = project
            .ancestors()
            .skip(1)
            .take_while(|folder| folder.starts_with(top))
            .collect();
        for folder in between.into_iter().rev() {
            files.push((folder.join(".gitignore"), folder));
        }

        let mut levels = Vec::new();
        for (file, folder) in files {
            if let Ok(file) = file.canonicalize()
                && let Some(rules) = read(&file)
                && let Ok(way) = project.strip_prefix(folder)
            {
                let position = Position::Above(way.to_owned());
                levels.push(Arc::new(Level { rules, position }));
            }
        }
        Self { levels }
    }

    /// The rules for the entries of `folder`, which lies below `root`.
    pub fn enter(&self, root: &Path, folder: &str) -> Self {
        let mut levels = self.levels.clone();
        if let Some(rules) = read(&root.join(folder).join(".gitignore")) {
            let position = Position::Below(join(folder, "").len());
            levels.push(Arc::new(Level { rules, position }));
        }
        Self { levels }
    }

    pub fn matches(&self, path: &str, is_folder: bool) -> bool {
        for level in self.levels.iter().rev() {
            let matched = match &level.position {
                Position::Above(way) => level.rules.matched(way.join(path), is_folder),
                Position::Below(length) => level.rules.matched(&path[*length..], is_folder),
            };
            if !matched.is_none() {
                return matched.is_ignore();
            }
        }
        false
    }
}

fn read(file: &Path) -> Option<Gitignore> {
    let metadata = fs::symlink_metadata(file).ok()?;
    if !metadata.is_file() || metadata.len() > LARGEST_FILE {
        return None;
    }
    let mut rules = GitignoreBuilder::new(".");
    for line in text::decode(&fs::read(file).ok()?).lines() {
        // Git passes over a malformed pattern too.
        let _ = rules.add_line(None, line);
    }
    rules.build().ok()
}
