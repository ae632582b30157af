//! The project as it was when the copy was made: every file's bytes in one pack, and an index of it.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Blob;
use super::kinds::Lending;
use super::selection::{Chosen, Item, Selection, is_out_of_reach};
use crate::error::{Code, Context, Result};
use crate::workspace::SYMLINK_MODE;

const PACK: &str = "snapshot.pack";
const INDEX: &str = "snapshot.json";

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    pub project: PathBuf,
    /// Where git's ignore rules for the project start.
    pub top: PathBuf,
    /// Sorted by path.
    pub entries: Vec<Entry>,
    /// The folders with no file directly in them, sorted. The others follow from the entries.
    pub bare_folders: Vec<String>,
    pub lent: Vec<Lent>,
    /// The file system's clock at the end. A file written in this last tick could change again without its stamp moving.
    sealed: (i64, i64),
    #[serde(skip)]
    pack: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub path: String,
    pub mode: u32,
    pub size: u64,
    /// Needed by builds, and never part of a diff.
    pub support: bool,
    offset: u64,
    /// Of the file in the tree. Unlike the modification time, no command can set it back.
    stamp: (u64, i64, i64),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Lent {
    pub path: String,
    pub kind: Lending,
}

impl Snapshot {
    /// Reads each chosen file once, writing it both to the tree in `folder` and to the pack.
    pub fn take(folder: &Path, selection: Selection) -> Result<Self> {
        let Selection {
            project,
            top,
            items,
        } = selection;
        let (mut folders, mut lent) = (Vec::new(), Vec::new());
        for item in items {
            match item {
                Item::Folder { path, files } => folders.push((path, files)),
                Item::Lent(folder) => lent.push(folder),
            }
        }
        let (tree, pack) = (folder.join("tree"), folder.join(PACK));
        let writer = Writer {
            project: &project,
            tree: &tree,
            pack: File::create_new(&pack)?,
            end: AtomicU64::new(0),
        };
        let copied = folders.par_iter().map(|(path, files)| {
            fs::create_dir_all(tree.join(path)).context(path)?;
            let mut buffer = Vec::new();
            files
                .iter()
                .filter_map(|file| {
                    writer
                        .copy(file, &mut buffer)
                        .context(&file.path)
                        .transpose()
                })
                .collect()
        });
        let mut entries: Vec<Entry> = copied
            .collect::<Result<Vec<Vec<_>>>>()?
            .into_iter()
            .flatten()
            .collect();
        entries.par_sort_unstable_by(|left, right| left.path.cmp(&right.path));

        let bare = folders
            .into_iter()
            .filter(|(path, files)| files.is_empty() && !path.is_empty());
        let (_, seconds, nanoseconds) = stamp(&writer.pack.metadata()?);
        let (bare_folders, sealed) = (bare.map(|(path, _)| path).collect(), (seconds, nanoseconds));
        let mut snapshot = Self {
            project,
            top,
            entries,
            bare_folders,
            lent,
            sealed,
            pack,
        };
        snapshot.bare_folders.sort_unstable();
        let mut index = io::BufWriter::new(File::create_new(folder.join(INDEX))?);
        serde_json::to_writer(&mut index, &snapshot)?;
        index.flush()?;
        Ok(snapshot)
    }

    pub fn load(folder: &Path) -> Result<Self> {
        let snapshot = Self {
            pack: folder.join(PACK),
            ..serde_json::from_slice(&fs::read(folder.join(INDEX))?)?
        };
        let length = fs::metadata(&snapshot.pack)?.len();
        if snapshot
            .entries
            .iter()
            .any(|entry| entry.size > 0 && entry.offset + entry.size > length)
        {
            return Err(Code::Internal.error("its snapshot is incomplete. Start the job again"));
        }
        Ok(snapshot)
    }

    pub fn entry(&self, path: &str) -> Option<&Entry> {
        self.entries.get(
            self.entries
                .binary_search_by(|entry| entry.path.as_str().cmp(path))
                .ok()?,
        )
    }

    pub fn has_files_in(&self, folder: &str) -> bool {
        let below = format!("{folder}/");
        let first = self
            .entries
            .get(self.entries.partition_point(|entry| entry.path < below));
        first.is_some_and(|entry| entry.path.starts_with(&below))
    }

    pub fn blob(&self, entry: &Entry) -> Result<Blob> {
        let mut bytes = vec![0; entry.size as usize];
        File::open(&self.pack)?
            .read_exact_at(&mut bytes, entry.offset)
            .context("cannot read the snapshot")?;
        Ok(Blob {
            bytes,
            mode: entry.mode,
        })
    }

    /// Whether the file in the tree is certain to be as the snapshot wrote it.
    pub fn is_pristine(&self, entry: &Entry, metadata: &Metadata) -> bool {
        entry.is_untouched(metadata) && (entry.stamp.1, entry.stamp.2) < self.sealed
    }
}

impl Entry {
    pub fn is_untouched(&self, metadata: &Metadata) -> bool {
        self.stamp == stamp(metadata) && self.size == metadata.len()
    }
}

fn stamp(metadata: &Metadata) -> (u64, i64, i64) {
    (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
}

pub fn git_mode(metadata: &Metadata) -> u32 {
    match metadata.mode() {
        _ if metadata.is_symlink() => SYMLINK_MODE,
        mode if mode & 0o100 != 0 => 0o755,
        _ => 0o644,
    }
}

/// Opens a file without following a symlink or waiting for a pipe, either of which may have taken its place.
pub fn open_plain(path: &Path) -> io::Result<File> {
    File::options()
        .read(true)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
        .open(path)
}

struct Writer<'a> {
    project: &'a Path,
    tree: &'a Path,
    pack: File,
    end: AtomicU64,
}

impl Writer<'_> {
    fn copy(&self, file: &Chosen, buffer: &mut Vec<u8>) -> io::Result<Option<Entry>> {
        let (from, to) = (self.project.join(&file.path), self.tree.join(&file.path));
        let copied = if file.is_symlink {
            self.copy_link(&from, &to)
        } else {
            self.copy_file(&from, &to, buffer)
        };
        let (offset, metadata) = match copied {
            Err(error) if is_out_of_reach(&error) && !to.exists() => return Ok(None),
            copied => copied?,
        };
        let (path, support) = (file.path.clone(), file.support);
        Ok(Some(Entry {
            path,
            mode: git_mode(&metadata),
            size: metadata.len(),
            support,
            offset,
            stamp: stamp(&metadata),
        }))
    }

    fn copy_link(&self, from: &Path, to: &Path) -> io::Result<(u64, Metadata)> {
        let target = fs::read_link(from)?;
        symlink(&target, to)?;
        let bytes = target.into_os_string().into_vec();
        let offset = self.end.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        self.pack.write_all_at(&bytes, offset)?;
        Ok((offset, fs::symlink_metadata(to)?))
    }

    fn copy_file(
        &self,
        from: &Path,
        to: &Path,
        buffer: &mut Vec<u8>,
    ) -> io::Result<(u64, Metadata)> {
        let mut source = open_plain(from)?;
        let original = source.metadata()?;
        let mut copy = File::options()
            .write(true)
            .create_new(true)
            .mode(git_mode(&original))
            .open(to)?;
        let offset = self.end.fetch_add(original.len(), Ordering::Relaxed);
        let mut done = 0;
        while done < original.len() {
            buffer.resize((original.len() - done).min(1 << 18) as usize, 0);
            let length = source.read(buffer)?;
            if length == 0 {
                break;
            }
            copy.write_all(&buffer[..length])?;
            self.pack.write_all_at(&buffer[..length], offset + done)?;
            done += length as u64;
        }
        // Build tools then find the project's own output up to date.
        copy.set_modified(original.modified()?)?;
        Ok((offset, copy.metadata()?))
    }
}
