//! Turns what a copy would hold of the project into what it holds of an earlier commit.
//!
//! Installed packages and the ignored files that builds need stay as they are today, since git has
//! no older ones. Whatever else could tell of later commits is left out.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::commits::{copied_paths, stored_contents};
use super::git::tracked_files;
use super::kinds::{self, MountKind};
use super::paths::parents;
use super::selection::{Chosen, Item, Mount, Selection};
use crate::git::Git;
use base::config::Settings;
use base::error::{Code, Result};
use base::workspace::SYMLINK_MODE;

pub fn rewind(selection: &mut Selection, settings: &Settings, commit: &str) -> Result<()> {
    let mut today = Vec::new();
    let mut mounts = Vec::new();
    let (mut all_folders, mut withheld) = (HashSet::new(), HashSet::new());
    for item in std::mem::take(&mut selection.items) {
        match item {
            Item::Folder { path, files } => {
                all_folders.insert(path);
                today.extend(files);
            }
            Item::Mount(mount) => mounts.push(mount),
            Item::Withheld(item) => {
                withheld.insert(item.path.clone());
                selection.items.push(Item::Withheld(item));
            }
        }
    }
    let files = files_at(settings, commit, today)?;
    refuse_paths_through_files(files.iter())?;

    let folders: HashSet<&str> = files.iter().flat_map(|file| parents(&file.path)).collect();
    for mount in mounts {
        if suits_the_past(&mount) && !folders.contains(mount.path.as_str()) {
            selection.items.push(Item::Mount(mount));
        }
    }
    let mut by_folder: BTreeMap<String, Vec<Chosen>> = BTreeMap::new();
    let paths: HashSet<&str> = files.iter().map(|file| file.path.as_str()).collect();
    for ignored in all_folders.intersection(&withheld) {
        if !paths.contains(ignored.as_str()) && !parents(ignored).any(|it| paths.contains(it)) {
            by_folder.insert(ignored.clone(), Vec::new());
        }
    }
    for file in files {
        let folder = parents(&file.path).last().unwrap_or_default();
        by_folder.entry(folder.to_owned()).or_default().push(file);
    }
    for (path, files) in by_folder {
        selection.items.push(Item::Folder { path, files });
    }
    selection.commit = Some(commit.to_owned());
    Ok(())
}

/// A file that has not changed since is taken from the working tree, where git's filters have
/// already been applied to it.
fn files_at(settings: &Settings, commit: &str, today: Vec<Chosen>) -> Result<Vec<Chosen>> {
    let project = settings.root()?;
    let git = Git::of(project)?.without_filters();
    let mut differences = git.differences(&[commit])?;
    differences.retain(|difference| !difference.old.is_submodule());
    let replaced: HashSet<&str> = differences.iter().map(|each| each.path.as_str()).collect();
    let has_other_native_source = replaced.iter().any(|path| kinds::is_native_source(path));
    let tracked = tracked_files(project);
    let is_copied = copied_paths(settings)?;

    let mut files = HashMap::new();
    for file in today {
        let is_kept = if file.support {
            !(has_other_native_source && kinds::is_native_module(&file.path))
        } else {
            let mut places = parents(&file.path).chain([file.path.as_str()]);
            tracked.binary_search(&file.path).is_ok() && !places.any(|at| replaced.contains(at))
        };
        if is_kept {
            files.insert(file.path.clone(), file);
        }
    }
    differences.retain(|difference| is_copied(&difference.path));
    let blobs = stored_contents(&git, differences.iter().map(|difference| &difference.old))?;
    for (difference, blob) in differences.into_iter().zip(blobs) {
        if let Some(blob) = blob {
            let file = Chosen {
                path: difference.path.clone(),
                is_symlink: blob.mode == SYMLINK_MODE,
                support: false,
                content: Some(blob),
            };
            files.insert(difference.path, file);
        }
    }
    Ok(files.into_values().collect())
}

/// Git does not check that a commit is a valid tree, and writing through a symlink would leave the
/// copy. Letter case is ignored, as some file systems do.
pub fn refuse_paths_through_files<'a>(
    files: impl Iterator<Item = &'a Chosen> + Clone,
) -> Result<()> {
    let links = files.clone().filter(|file| file.is_symlink);
    let links: HashSet<String> = links.map(|file| file.path.to_lowercase()).collect();
    for file in files {
        if let Some(link) = parents(&file.path).find(|path| links.contains(&path.to_lowercase())) {
            return Err(Code::Conflict.error(format!("`{link}` is both a symlink and a folder")));
        }
    }
    Ok(())
}

/// Build output and the real `.git` hold the later commits.
fn suits_the_past(mount: &Mount) -> bool {
    mount.kind != MountKind::Output && mount.path.rsplit('/').next() != Some(".git")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_file_may_lie_below_a_symlink() {
        for (link, is_refused) in [("a/b", true), ("A", true), ("a/bc", false), ("b", false)] {
            let files = [(link, true), ("a/b/c.py", false)].map(|(path, is_symlink)| Chosen {
                path: path.to_owned(),
                is_symlink,
                support: false,
                content: None,
            });
            assert_eq!(
                refuse_paths_through_files(files.iter()).is_err(),
                is_refused,
                "{link}"
            );
        }
    }
}
