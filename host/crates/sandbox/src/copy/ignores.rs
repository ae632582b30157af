//! Git's ignore rules, applied alike to the project and to its copy, with or without git.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};
use serde::{Deserialize, Serialize};

use super::paths::{join, parents};
use crate::git::Git;
use base::config::{named_git_folder, repository_top};
use base::text;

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

/// A file of rules that is not in the project, and the folder that its patterns start from.
#[derive(Clone, Serialize, Deserialize)]
pub struct OuterFile {
    file: PathBuf,
    folder: PathBuf,
}

/// The user's rules, the repository's, and those of the folders between its top and `project`.
/// `is_tracked` tells whether git tracks any of the project's files.
pub fn outer_files(project: &Path, is_tracked: impl Fn() -> bool) -> Vec<OuterFile> {
    let setting = ["config", "--path", "core.excludesFile"];
    let configured = Git::of(project).and_then(|git| git.line(&setting));
    let users = configured
        .map(PathBuf::from)
        .ok()
        .or_else(gitconfig_excludes_path);
    let files_from = |top: &Path| {
        let outer_file = |file, folder: &Path| OuterFile {
            file,
            folder: folder.to_owned(),
        };
        let mut files = Vec::new();
        files.extend(users.iter().map(|file| outer_file(top.join(file), top)));
        files.extend(exclude_file(top).map(|file| outer_file(file, top)));
        let above = project.ancestors().skip(1);
        let between: Vec<&Path> = above.take_while(|folder| folder.starts_with(top)).collect();
        for folder in between.into_iter().rev() {
            files.push(outer_file(folder.join(".gitignore"), folder));
        }
        files
    };
    let top = repository_top(project).unwrap_or(project);
    let files = files_from(top);
    // A repository that ignores the whole project, as one of dotfiles may, has no say in it.
    if top != project && ignores_folder(top, project, &files) && !is_tracked() {
        return files_from(project);
    }
    files
}

fn ignores_folder(top: &Path, folder: &Path, files: &[OuterFile]) -> bool {
    let way = folder.strip_prefix(top).unwrap_or(folder).to_string_lossy();
    let mut rules = Ignores::outside(top, files);
    for step in parents(&way).chain([&*way]) {
        if rules.matches(step, true) {
            return true;
        }
        rules = rules.enter(top, step);
    }
    false
}

/// The `info/exclude` of the repository whose top is `top`. Linked worktrees share one.
fn exclude_file(top: &Path) -> Option<PathBuf> {
    let marker = top.join(".git");
    if marker.metadata().ok()?.is_dir() {
        return Some(marker.join("info/exclude"));
    }
    let own = named_git_folder(&marker)?;
    let shared = if own.join("commondir").exists() {
        own.parent()?.parent()?
    } else {
        &own
    };
    Some(shared.join("info/exclude"))
}

impl Ignores {
    /// The rules from outside the tree at `root`.
    pub fn outside(root: &Path, files: &[OuterFile]) -> Self {
        let mut levels = Vec::new();
        for OuterFile { file, folder } in files {
            if let Ok(file) = file.canonicalize()
                && let Some(rules) = read(&file)
                && let Ok(way) = root.strip_prefix(folder)
            {
                let position = Position::Above(way.to_owned());
                levels.push(Arc::new(Level { rules, position }));
            }
        }
        Self { levels }
    }

    /// The rules for the entries of `folder`, which lies below `root`.
    pub fn enter(&self, root: &Path, folder: &str) -> Self {
        let absolute = root.join(folder);
        let mut files = Vec::new();
        // A submodule, or another repository inside the project, has rules of its own.
        if !folder.is_empty() {
            files.extend(exclude_file(&absolute));
        }
        files.push(absolute.join(".gitignore"));
        let mut levels = self.levels.clone();
        for rules in files.iter().filter_map(|file| read(file)) {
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
    // There a file opens under any letter case, and git matches its rules accordingly.
    rules.case_insensitive(cfg!(target_os = "macos")).ok()?;
    for line in text::decode(&fs::read(file).ok()?).lines() {
        // Git passes over a malformed pattern too.
        let _ = rules.add_line(None, line);
    }
    rules.build().ok()
}
