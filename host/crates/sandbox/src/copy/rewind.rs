//! A copy of the project as it was before a change that the user already has.
//!
//! Unlike a copy of the past for `eval`, it keeps the user's builds and shares their warm caches.

use std::collections::{BTreeMap, HashSet};

use super::kinds;
use super::past::refuse_paths_through_files;
use super::paths::parents;
use super::selection::{Chosen, Item, Selection};
use base::error::Result;
use base::workspace::{Blob, SYMLINK_MODE};

#[derive(Clone, Default)]
pub struct Rewind {
    /// What takes the place of the project's files. `None` takes a file out.
    pub files: BTreeMap<String, Option<Blob>>,
    /// The commit that they are from, if the user's own history lacks it. Its code is then a
    /// stranger's, and nothing that it builds may be kept for later jobs.
    pub foreign_commit: Option<String>,
}

impl Rewind {
    pub(super) fn apply(&self, selection: &mut Selection) -> Result<()> {
        let has_native_source = self.files.keys().any(|path| kinds::is_native_source(path));
        let is_outdated = |file: &Chosen| {
            self.files.contains_key(&file.path)
                || (has_native_source && file.support && kinds::is_native_module(&file.path))
        };
        let restored = self
            .files
            .iter()
            .filter_map(|(path, blob)| Some((path, blob.clone()?)));
        let restored: Vec<(&String, Blob)> = restored.collect();
        let needed: HashSet<&str> = restored
            .iter()
            .flat_map(|(path, _)| parents(path))
            .collect();

        let mut folders: BTreeMap<String, Vec<Chosen>> = BTreeMap::new();
        for item in std::mem::take(&mut selection.items) {
            match item {
                Item::Folder { path, mut files } => {
                    files.retain(|file| !is_outdated(file));
                    // A folder that the change has made goes with it.
                    if !files.is_empty() || !self.touches_folder(&path) {
                        folders.insert(path, files);
                    }
                }
                Item::Mount(mount) if needed.contains(mount.path.as_str()) => {}
                other => selection.items.push(other),
            }
        }
        for (path, blob) in restored {
            let folder = parents(path).last().unwrap_or_default().to_owned();
            folders.entry(folder).or_default().push(Chosen {
                path: path.clone(),
                is_symlink: blob.mode == SYMLINK_MODE,
                support: false,
                content: Some(blob),
            });
        }
        refuse_paths_through_files(folders.values().flatten())?;
        for (path, files) in folders {
            selection.items.push(Item::Folder { path, files });
        }
        selection.commit.clone_from(&self.foreign_commit);
        Ok(())
    }

    fn touches_folder(&self, folder: &str) -> bool {
        let prefix = format!("{folder}/");
        let next = self.files.range(prefix.clone()..).next();
        next.is_some_and(|(path, _)| path.starts_with(&prefix))
    }
}
