//! Looks through the tree as commands have left it, following no symlink, and compares it with the snapshot.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, Metadata, Permissions};
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::ignores::Ignores;
use super::selection::DEEPEST;
use super::snapshot::{Entry, Snapshot, git_mode, open_plain};
use super::{Blob, Change, join, kinds, parents};
use crate::error::{Code, Context, Result};
use crate::workspace::{is_secret, is_state};

const MOST_CHANGES: usize = 5000;
/// Both sides of every change together.
const MOST_BYTES: u64 = 64 << 20;

pub enum Found<'a> {
    Folder(String),
    /// As the snapshot wrote it.
    Pristine(&'a Entry),
    /// In the snapshot and perhaps changed, or new and fit for a diff.
    File(String, Box<Metadata>),
    /// A new file or whole folder that no diff takes.
    Stray {
        path: PathBuf,
        is_cache: bool,
    },
}

/// What is known of new files besides their names.
#[derive(Default)]
pub struct Origins {
    /// Written on purpose, so fit for a diff even where build output usually goes.
    pub authored: BTreeSet<String>,
    /// Left behind by the project's tests before any change.
    pub test_artifacts: HashSet<String>,
}

/// Which new files in a folder a diff takes.
#[derive(Clone, Copy, PartialEq)]
enum Admits {
    None,
    Authored,
    All,
}

pub fn changes(tree: &Path, snapshot: &Snapshot, origins: &Origins) -> Result<Vec<Change>> {
    let found = scan(tree, snapshot, origins)?;
    let mut present = HashSet::new();
    let mut differing = Vec::new();
    for item in &found {
        match item {
            Found::Pristine(entry) => drop(present.insert(entry.path.as_str())),
            Found::File(path, metadata) => {
                present.insert(path);
                let entry = snapshot.entry(path);
                let same = |entry: &Entry| {
                    if entry.support {
                        Ok(true)
                    } else {
                        is_as(tree, metadata, snapshot, entry)
                    }
                };
                if !entry.map_or(Ok(false), same)? {
                    differing.push((path.as_str(), entry, Some(&**metadata)));
                }
            }
            Found::Folder(_) | Found::Stray { .. } => {}
        }
    }
    let gone = snapshot
        .entries
        .iter()
        .filter(|entry| !entry.support && !present.contains(entry.path.as_str()));
    differing.extend(gone.map(|entry| (entry.path.as_str(), Some(entry), None)));
    differing.sort_unstable_by_key(|(path, ..)| *path);

    let size = |(_, before, after): &(&str, Option<&Entry>, Option<&Metadata>)| {
        before
            .map_or(0, |entry| entry.size)
            .saturating_add(after.map_or(0, Metadata::len))
    };
    if differing.len() > MOST_CHANGES
        || differing.iter().map(size).fold(0, u64::saturating_add) > MOST_BYTES
    {
        let largest = differing
            .iter()
            .max_by_key(|change| size(change))
            .map_or("", |(path, ..)| path);
        return Err(Code::InvalidArgument.error(format!(
            "the change is over the limit of {MOST_CHANGES} files or {} MiB: it has {} files, the largest `{largest}`. \
             Delete generated files or add them to .gitignore",
            MOST_BYTES >> 20,
            differing.len()
        )));
    }
    let change = |(path, before, after): (&str, Option<&Entry>, Option<&Metadata>)| {
        let before = before.map(|entry| snapshot.blob(entry)).transpose()?;
        let after = after
            .map(|metadata| read(&tree.join(path), metadata))
            .transpose()
            .context(path)?;
        Ok(Change {
            path: path.to_owned(),
            before,
            after,
        })
    };
    differing.into_iter().map(change).collect()
}

/// Whether the file in the tree has the content and mode of its entry.
pub fn is_as(tree: &Path, metadata: &Metadata, snapshot: &Snapshot, entry: &Entry) -> Result<bool> {
    Ok(metadata.len() == entry.size
        && read(&tree.join(&entry.path), metadata).context(&entry.path)? == snapshot.blob(entry)?)
}

pub fn read(path: &Path, metadata: &Metadata) -> io::Result<Blob> {
    let mut bytes = Vec::new();
    if metadata.is_symlink() {
        bytes = fs::read_link(path)?.into_os_string().into_vec();
    } else {
        grant(path, metadata, 0o400)?;
        open_plain(path)?
            .take(metadata.len())
            .read_to_end(&mut bytes)?;
    }
    Ok(Blob {
        bytes,
        mode: git_mode(metadata),
    })
}

/// Gives back the owner's permissions that a command took away.
pub fn grant(path: &Path, metadata: &Metadata, bits: u32) -> io::Result<()> {
    if metadata.mode() & bits == bits {
        Ok(())
    } else {
        fs::set_permissions(path, Permissions::from_mode(metadata.mode() | bits))
    }
}

/// Everything in the tree; a folder comes before what it holds.
pub fn scan<'a>(tree: &Path, snapshot: &'a Snapshot, origins: &Origins) -> Result<Vec<Found<'a>>> {
    let ignores = Ignores::outside(&snapshot.project, &snapshot.top);
    scan_folder(tree, snapshot, origins, "", &ignores, Admits::All)
        .context("cannot read the private copy")
}

fn scan_folder<'a>(
    tree: &Path,
    snapshot: &'a Snapshot,
    origins: &Origins,
    folder: &str,
    outer: &Ignores,
    admits: Admits,
) -> io::Result<Vec<Found<'a>>> {
    let absolute = tree.join(folder);
    grant(&absolute, &fs::symlink_metadata(&absolute)?, 0o700)?;
    let ignores = outer.enter(tree, folder);
    let (mut found, mut inner) = (Vec::new(), Vec::new());
    for entry in fs::read_dir(&absolute)? {
        let entry = entry?;
        let metadata = entry.metadata()?;
        let stray = |is_cache| Found::Stray {
            path: Path::new(folder).join(entry.file_name()),
            is_cache,
        };
        let Ok(name) = entry.file_name().into_string() else {
            found.push(stray(false));
            continue;
        };
        let path = join(folder, &name);
        let is_file = metadata.is_file() || metadata.is_symlink();
        if let Some(known) = snapshot.entry(&path).filter(|_| is_file) {
            found.push(if snapshot.is_pristine(known, &metadata) {
                Found::Pristine(known)
            } else {
                Found::File(path, metadata.into())
            });
            continue;
        }
        let is_cache = kinds::is_cache(&name) || kinds::is_package_metadata(&name);
        let is_lent = snapshot.lent.iter().any(|lent| lent.path == path);
        let excluded = admits == Admits::None
            || is_cache
            || is_lent
            || is_state(&name)
            || ignores.matches(&path, metadata.is_dir());
        if !metadata.is_dir() {
            let is_litter = origins.test_artifacts.contains(&path);
            let meant = origins.authored.contains(&path) || (admits == Admits::All && !is_litter);
            let fit = is_file && meant && !excluded && !is_secret(Path::new(&path));
            found.push(if fit {
                Found::File(path, metadata.into())
            } else {
                stray(is_cache || is_litter)
            });
            continue;
        }
        let is_known =
            snapshot.has_files_in(&path) || snapshot.bare_folders.binary_search(&path).is_ok();
        let is_off_limits = || {
            kinds::lending(&entry.path(), &name, false).is_some()
                || parents(&path).count() >= DEEPEST
        };
        let admits = if excluded || (!is_known && is_off_limits()) {
            Admits::None
        } else if !is_known && kinds::is_new_output(&entry.path(), &name) {
            Admits::Authored
        } else {
            admits
        };
        let holds_authored = || {
            origins
                .authored
                .iter()
                .any(|file| parents(file).any(|above| above == path))
        };
        if is_known || admits == Admits::All || (admits == Admits::Authored && holds_authored()) {
            found.push(Found::Folder(path.clone()));
            inner.push((path, admits));
        } else {
            found.push(stray(is_cache));
        }
    }
    let below = inner
        .par_iter()
        .map(|(path, admits)| scan_folder(tree, snapshot, origins, path, &ignores, *admits));
    found.extend(below.collect::<io::Result<Vec<_>>>()?.into_iter().flatten());
    Ok(found)
}
