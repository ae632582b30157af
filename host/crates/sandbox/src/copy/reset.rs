//! Makes the tree exactly the snapshot plus a list of changes, so that nothing else can take part
//! in a verdict.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::SystemTime;

use super::disk::{create_from, git_mode, open_plain};
use super::kinds;
use super::paths::parents;
use super::scan::{self, Found, Origins};
use super::snapshot::{Entry, Snapshot};
use crate::remove_tree;
use base::Change;
use base::error::{Code, Context, Result};
use base::workspace::{Blob, is_state};

/// Where a file's content comes from.
#[derive(Clone, Copy)]
enum Wanted<'a> {
    Original(&'a Entry),
    Changed(&'a Blob),
}

pub fn reset(
    tree: &Path,
    snapshot: &Snapshot,
    origins: &Origins,
    absent: &BTreeSet<String>,
    changes: &[Change],
) -> Result<Vec<String>> {
    let mut missing = wanted_files(snapshot, changes)?;
    for path in absent {
        missing.remove(path.as_str());
    }
    let mut bare_folders = Vec::new();
    for folder in &snapshot.bare_folders {
        let is_replaced = missing.contains_key(folder.as_str())
            || parents(folder).any(|above| missing.contains_key(above));
        if !is_replaced {
            bare_folders.push(folder.as_str());
        }
    }
    let mut folders: HashSet<&str> = bare_folders.iter().copied().collect();
    for path in missing.keys().chain(&bare_folders) {
        folders.extend(parents(path));
    }
    if let Some(both) = folders.iter().find(|folder| missing.contains_key(*folder)) {
        return Err(Code::Conflict.error(format!("`{both}` would be both a file and a folder")));
    }

    let mut leftovers = Vec::new();
    // The order is reversed so that what a folder holds is dealt with before the folder.
    for found in scan::scan(tree, snapshot, origins)?.into_iter().rev() {
        match found {
            Found::Pristine(entry) => {
                let path = entry.path.as_str();
                if let Some(Wanted::Original(_)) = missing.get(path) {
                    missing.remove(path);
                } else {
                    remove_tree(&tree.join(path))?;
                }
            }
            Found::File(path, metadata) => {
                let wanted = missing.get(path.as_str()).copied();
                if !is_right(tree, snapshot, &path, &metadata, wanted)? {
                    remove_tree(&tree.join(&path))?;
                    leftovers.push(path);
                    continue;
                }
                missing.remove(path.as_str());
                let entry = snapshot.entry(&path);
                if !entry.is_some_and(|entry| entry.is_untouched(&metadata)) {
                    freshen(&tree.join(&path), &metadata).context(&path)?;
                }
            }
            Found::Folder(path) if folders.contains(path.as_str()) => {}
            Found::Folder(path) => remove_tree(&tree.join(path))?,
            Found::Stray { path, is_cache } => {
                remove_tree(&tree.join(&path))?;
                if !is_cache {
                    leftovers.push(path.to_string_lossy().into_owned());
                }
            }
        }
    }
    for folder in bare_folders {
        make_folders(tree, &format!("{folder}/")).context(folder)?;
    }
    for (path, wanted) in missing {
        make_folders(tree, path).context(path)?;
        match wanted {
            Wanted::Original(entry) => create_from(&tree.join(path), &snapshot.blob(entry)?),
            Wanted::Changed(blob) => create_from(&tree.join(path), blob),
        }
        .context(path)?;
    }
    leftovers.retain(|path| {
        !changes
            .iter()
            .any(|change| change.path == *path && change.after.is_some())
    });
    leftovers.sort_unstable();
    Ok(leftovers)
}

fn wanted_files<'a>(
    snapshot: &'a Snapshot,
    changes: &'a [Change],
) -> Result<HashMap<&'a str, Wanted<'a>>> {
    let native_changed = changes
        .iter()
        .any(|change| kinds::is_native_source(&change.path));
    let mut wanted = HashMap::with_capacity(snapshot.entries.len());
    for entry in &snapshot.entries {
        let is_stale = native_changed && entry.support && kinds::is_native_module(&entry.path);
        if !is_stale {
            wanted.insert(entry.path.as_str(), Wanted::Original(entry));
        }
    }
    for Change { path, after, .. } in changes {
        if path
            .split('/')
            .any(|part| ["", ".", ".."].contains(&part) || is_state(part))
        {
            return Err(
                Code::Forbidden.error(format!("`{path}` is not a path that a change may have"))
            );
        }
        match after {
            Some(blob) => wanted.insert(path, Wanted::Changed(blob)),
            None => wanted.remove(path.as_str()),
        };
    }
    Ok(wanted)
}

fn is_right(
    tree: &Path,
    snapshot: &Snapshot,
    path: &str,
    metadata: &Metadata,
    wanted: Option<Wanted>,
) -> Result<bool> {
    match wanted {
        Some(Wanted::Original(entry)) => scan::is_as(tree, metadata, snapshot, entry),
        Some(Wanted::Changed(blob)) if blob.bytes.len() as u64 == metadata.len() => {
            Ok(scan::read(&tree.join(path), metadata).context(path)? == *blob)
        }
        _ => Ok(false),
    }
}

/// Build tools trust modification times, so a file that has been touched must look newer than
/// anything built so far.
fn freshen(path: &Path, metadata: &Metadata) -> io::Result<()> {
    if metadata.is_symlink() {
        return Ok(());
    }
    let file = open_plain(path)?;
    file.set_permissions(Permissions::from_mode(git_mode(metadata)))?;
    file.set_modified(SystemTime::now())
}

/// Makes the folders above `path`. Where letter case is ignored, a symlink may stand in the way
/// under another spelling.
fn make_folders(tree: &Path, path: &str) -> io::Result<()> {
    for folder in parents(path) {
        let folder = tree.join(folder);
        if !fs::symlink_metadata(&folder).is_ok_and(|metadata| metadata.is_dir()) {
            fs::create_dir(folder)?;
        }
    }
    Ok(())
}
