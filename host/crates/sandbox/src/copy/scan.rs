//! Looks through the tree as commands have left it, following no symlink, and compares it with the
//! snapshot.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, Metadata, Permissions};
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::disk::{git_mode, open_plain};
use super::ignores::Ignores;
use super::kinds;
use super::paths::{join, parents};
use super::selection::DEEPEST;
use super::snapshot::{Entry, Snapshot};
use base::error::{Code, Context, Result};
use base::workspace::{Blob, Place, is_secret_in, is_state};
use base::{Change, ChangeSet};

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

/// A change whose contents have not been read yet.
struct Difference<'a> {
    path: &'a str,
    before: Option<&'a Entry>,
    after: Option<&'a Metadata>,
}

impl Difference<'_> {
    fn size(&self) -> u64 {
        let before = self.before.map_or(0, |entry| entry.size);
        before.saturating_add(self.after.map_or(0, Metadata::len))
    }
}

pub fn changes(tree: &Path, snapshot: &Snapshot, origins: &Origins) -> Result<ChangeSet> {
    let found = scan(tree, snapshot, origins)?;
    let differences = differences(tree, snapshot, &found)?;
    check_limits(&differences)?;
    let mut changes = Vec::new();
    for Difference {
        path,
        before,
        after,
    } in differences
    {
        let before = before.map(|entry| snapshot.blob(entry)).transpose()?;
        let after = after.map(|metadata| read(&tree.join(path), metadata));
        changes.push(Change {
            path: path.to_owned(),
            before,
            after: after.transpose().context(path)?,
        });
    }
    Ok(changes.into())
}

fn differences<'a>(
    tree: &Path,
    snapshot: &'a Snapshot,
    found: &'a [Found],
) -> Result<Vec<Difference<'a>>> {
    let mut present = HashSet::new();
    let mut differences = Vec::new();
    for item in found {
        match item {
            Found::Pristine(entry) => {
                present.insert(entry.path.as_str());
            }
            Found::File(path, metadata) => {
                present.insert(path);
                let before = snapshot.entry(path);
                if let Some(entry) = before
                    && (entry.support || is_as(tree, metadata, snapshot, entry)?)
                {
                    continue;
                }
                differences.push(Difference {
                    path,
                    before,
                    after: Some(metadata),
                });
            }
            Found::Folder(_) | Found::Stray { .. } => {}
        }
    }
    for entry in &snapshot.entries {
        if !entry.support && !present.contains(entry.path.as_str()) {
            differences.push(Difference {
                path: &entry.path,
                before: Some(entry),
                after: None,
            });
        }
    }
    differences.sort_unstable_by_key(|difference| difference.path);
    Ok(differences)
}

fn check_limits(differences: &[Difference]) -> Result<()> {
    let bytes = differences
        .iter()
        .map(Difference::size)
        .fold(0, u64::saturating_add);
    if differences.len() <= MOST_CHANGES && bytes <= MOST_BYTES {
        return Ok(());
    }
    let largest = differences
        .iter()
        .max_by_key(|difference| difference.size())
        .map_or("", |difference| difference.path);
    Err(Code::InvalidArgument.error(format!(
        "the change is over the limit of {MOST_CHANGES} files or {} MiB: it has {} files, the \
         largest `{largest}`. Delete generated files or add them to .gitignore",
        MOST_BYTES >> 20,
        differences.len()
    )))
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
        bytes: bytes.into(),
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
    let ignores = Ignores::outside(&snapshot.project, &snapshot.ignore_files);
    let scanner = Scanner {
        tree,
        snapshot,
        origins,
    };
    scanner
        .folder("", &ignores, Admits::All)
        .context("cannot read the private copy")
}

struct Scanner<'a, 'b> {
    tree: &'b Path,
    snapshot: &'a Snapshot,
    origins: &'b Origins,
}

impl<'a> Scanner<'a, '_> {
    fn folder(&self, folder: &str, outer: &Ignores, admits: Admits) -> io::Result<Vec<Found<'a>>> {
        let absolute = self.tree.join(folder);
        grant(&absolute, &fs::symlink_metadata(&absolute)?, 0o700)?;
        let ignores = outer.enter(self.tree, folder);
        let mut found = Vec::new();
        let mut subfolders = Vec::new();
        for entry in fs::read_dir(&absolute)? {
            let entry = entry?;
            let metadata = entry.metadata()?;
            let Ok(name) = entry.file_name().into_string() else {
                let path = Path::new(folder).join(entry.file_name());
                found.push(Found::Stray {
                    path,
                    is_cache: false,
                });
                continue;
            };
            let path = join(folder, &name);
            let is_file = metadata.is_file() || metadata.is_symlink();
            if is_file && let Some(known) = self.snapshot.entry(&path) {
                if self.snapshot.is_pristine(known, &metadata) {
                    found.push(Found::Pristine(known));
                } else {
                    found.push(Found::File(path, metadata.into()));
                }
                continue;
            }

            let mut is_cache = kinds::is_cache(&name) || kinds::is_package_metadata(&name);
            let is_excluded = admits == Admits::None
                || is_cache
                || self.snapshot.mounted.iter().any(|mount| mount.path == path)
                || is_state(&name)
                || ignores.matches(&path, metadata.is_dir());
            let admits = if is_excluded { Admits::None } else { admits };
            if metadata.is_dir() {
                if let Some(admits) = self.enters(&path, &name, admits) {
                    found.push(Found::Folder(path.clone()));
                    subfolders.push((path, admits));
                    continue;
                }
            } else if is_file && self.takes_new_file(&path, admits) {
                found.push(Found::File(path, metadata.into()));
                continue;
            } else {
                is_cache |= self.origins.test_artifacts.contains(&path);
            }
            found.push(Found::Stray {
                path: path.into(),
                is_cache,
            });
        }
        let below: io::Result<Vec<_>> = subfolders
            .par_iter()
            .map(|(path, admits)| self.folder(path, &ignores, *admits))
            .collect();
        found.extend(below?.into_iter().flatten());
        Ok(found)
    }

    fn takes_new_file(&self, path: &str, admits: Admits) -> bool {
        if admits == Admits::None || is_secret_in(Place::Source, Path::new(path)) {
            return false;
        }
        let is_by_product = self.origins.test_artifacts.contains(path)
            || is_secret_in(Place::Untracked, Path::new(path));
        self.origins.authored.contains(path) || (admits == Admits::All && !is_by_product)
    }

    /// Which new files the folder admits, or nothing if it is a stray as a whole.
    fn enters(&self, path: &str, name: &str, admits: Admits) -> Option<Admits> {
        if self.snapshot.has_folder(path) {
            return Some(admits);
        }
        let absolute = self.tree.join(path);
        if admits == Admits::None
            || kinds::mount_kind(&absolute, name, false).is_some()
            || parents(path).count() >= DEEPEST
        {
            return None;
        }
        if admits == Admits::All && !kinds::is_new_output(&absolute, name) {
            return Some(Admits::All);
        }
        let mut authored = self.origins.authored.iter();
        if authored.any(|file| parents(file).any(|above| above == path)) {
            return Some(Admits::Authored);
        }
        None
    }
}
