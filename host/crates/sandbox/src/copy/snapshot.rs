//! The project as it was when the copy was made: every file's bytes in one pack, and an index.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, UNIX_EPOCH};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::disk::{create_from, create_like, create_with_mode, git_mode, open_plain};
use super::ignores::OuterFile;
use super::kinds::MountKind;
use super::manifest::{Fingerprint, Hasher, Manifest, fingerprint};
use super::selection::{Chosen, Item, Mount, Selection, Withheld, is_out_of_reach};
use base::error::{Code, Context, Result};
use base::workspace::{Blob, SYMLINK_MODE};

pub const PACK: &str = "snapshot.pack";
pub const INDEX: &str = "snapshot.json";
/// So many bytes of a file are copied at a time.
const CHUNK: u64 = 1 << 18;

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    pub project: PathBuf,
    /// The top of the repository that tracks the project, or else the project.
    pub top: PathBuf,
    pub ignore_files: Vec<OuterFile>,
    /// Sorted by path.
    pub entries: Vec<Entry>,
    /// The folders with no file directly in them, sorted. The others follow from the entries.
    pub bare_folders: Vec<String>,
    pub mounted: Vec<Mount>,
    /// What the project has and the copy lacks, sorted by path.
    pub withheld: Vec<Withheld>,
    /// The commit that it holds, if it is not of the working tree.
    pub commit: Option<String>,
    /// The file system's clock at the end. A file written in this last tick could change again
    /// without its stamp moving.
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
    /// When the user's file was last written, in milliseconds.
    pub modified: i64,
    offset: u64,
    pub fingerprint: Fingerprint,
    /// Of the file in the tree. Unlike the modification time, no command can set it back.
    stamp: (u64, i64, i64),
}

impl Snapshot {
    /// Reads each chosen file once, writing it both to the tree in `folder` and to the pack.
    pub fn take(folder: &Path, selection: Selection) -> Result<Self> {
        let Selection {
            project,
            top,
            ignore_files,
            items,
            commit,
        } = selection;
        let mut withheld = Vec::new();
        let mut folders = Vec::new();
        let mut mounted = Vec::new();
        for item in items {
            match item {
                Item::Folder { path, files } => folders.push((path, files)),
                Item::Mount(mount) => mounted.push(mount),
                Item::Withheld(file) => withheld.push(file),
            }
        }
        let pack = folder.join(PACK);
        let writer = Writer {
            project: &project,
            tree: &folder.join("tree"),
            pack: File::create_new(&pack)?,
            end: AtomicU64::new(0),
        };
        let copied: Result<Vec<_>> = folders
            .par_iter()
            .map(|(path, files)| writer.copy_folder(path, files))
            .collect();
        let mut entries: Vec<Entry> = copied?.into_iter().flatten().collect();
        entries.par_sort_unstable_by(|left, right| left.path.cmp(&right.path));

        let mut bare_folders: Vec<String> = folders
            .into_iter()
            .filter(|(path, files)| files.is_empty() && !path.is_empty())
            .map(|(path, _)| path)
            .collect();
        bare_folders.sort_unstable();
        let (_, seconds, nanoseconds) = stamp(&writer.pack.metadata()?);
        withheld.sort_unstable_by(|left, right| left.path.cmp(&right.path));
        let snapshot = Self {
            withheld,
            commit,
            project,
            top,
            ignore_files,
            entries,
            bare_folders,
            mounted,
            sealed: (seconds, nanoseconds),
            pack,
        };

        snapshot.save(File::create_new(folder.join(INDEX))?)?;
        Ok(snapshot)
    }

    /// Makes the same tree in another `folder`, from the pack alone.
    pub fn unpack(mut self, folder: &Path) -> Result<Self> {
        let tree = folder.join("tree");
        let mut folders = BTreeSet::from([""]);
        folders.extend(self.bare_folders.iter().map(String::as_str));
        for entry in &self.entries {
            folders.extend(entry.path.rsplit_once('/').map(|(above, _)| above));
        }
        for path in folders {
            fs::create_dir_all(tree.join(path)).context(path)?;
        }
        let pack = File::open(&self.pack)?;
        self.entries.par_iter_mut().try_for_each(|entry| {
            let path = tree.join(&entry.path);
            entry.unpack(&pack, &path).context(&entry.path)?;
            entry.stamp = stamp(&fs::symlink_metadata(path)?);
            Result::<()>::Ok(())
        })?;
        fs::hard_link(&self.pack, folder.join(PACK))?;
        self.pack = folder.join(PACK);
        let index = File::create_new(folder.join(INDEX))?;
        let (_, seconds, nanoseconds) = stamp(&index.metadata()?);
        self.sealed = (seconds, nanoseconds);
        self.save(index)?;
        Ok(self)
    }

    fn save(&self, index: File) -> Result<()> {
        let mut index = io::BufWriter::new(index);
        serde_json::to_writer(&mut index, self)?;
        Ok(index.flush()?)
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
        let index = self
            .entries
            .binary_search_by(|entry| entry.path.as_str().cmp(path));
        Some(&self.entries[index.ok()?])
    }

    /// Whether a file here has the name and the bytes of `file`, as when a build has copied it.
    pub fn has_twin_of(&self, file: &Path) -> bool {
        let Ok(metadata) = file.metadata() else {
            return false;
        };
        self.entries.iter().any(|entry| {
            entry.size == metadata.len()
                && Path::new(&entry.path).file_name() == file.file_name()
                && self
                    .blob(entry)
                    .is_ok_and(|blob| fs::read(file).is_ok_and(|bytes| bytes == blob.bytes))
        })
    }

    pub fn has_builds(&self) -> bool {
        self.mounted
            .iter()
            .any(|mount| mount.kind == MountKind::Incremental)
    }

    pub fn has_folder(&self, folder: &str) -> bool {
        let below = format!("{folder}/");
        let first = self.entries.partition_point(|entry| entry.path < below);
        if self
            .entries
            .get(first)
            .is_some_and(|entry| entry.path.starts_with(&below))
        {
            return true;
        }
        self.bare_folders
            .binary_search_by(|bare| bare.as_str().cmp(folder))
            .is_ok()
    }

    pub fn blob(&self, entry: &Entry) -> Result<Blob> {
        let mut bytes = vec![0; entry.size as usize];
        File::open(&self.pack)?
            .read_exact_at(&mut bytes, entry.offset)
            .context("cannot read the snapshot")?;
        Ok(Blob {
            bytes: bytes.into(),
            mode: entry.mode,
        })
    }

    pub fn manifest(&self) -> Manifest {
        let sources = self.entries.iter().filter(|entry| !entry.support);
        let files = sources.map(|entry| (entry.path.clone(), entry.fingerprint));
        Manifest(files.collect())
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

    fn unpack(&self, pack: &File, to: &Path) -> io::Result<()> {
        if self.mode == SYMLINK_MODE {
            let mut target = vec![0; self.size as usize];
            pack.read_exact_at(&mut target, self.offset)?;
            return symlink(OsString::from_vec(target), to);
        }
        let mut file = create_with_mode(to, self.mode)?;
        let mut buffer = Vec::new();
        for start in (0..self.size).step_by(CHUNK as usize) {
            buffer.resize((self.size - start).min(CHUNK) as usize, 0);
            pack.read_exact_at(&mut buffer, self.offset + start)?;
            file.write_all(&buffer)?;
        }
        file.set_modified(UNIX_EPOCH + Duration::from_millis(self.modified.max(0).unsigned_abs()))
    }
}

fn stamp(metadata: &Metadata) -> (u64, i64, i64) {
    (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
}

struct Writer<'a> {
    project: &'a Path,
    tree: &'a Path,
    pack: File,
    end: AtomicU64,
}

/// A file that is written to both the tree and the pack.
struct Copied {
    offset: u64,
    metadata: Metadata,
    fingerprint: Fingerprint,
}

impl Writer<'_> {
    fn copy_folder(&self, folder: &str, files: &[Chosen]) -> Result<Vec<Entry>> {
        fs::create_dir_all(self.tree.join(folder)).context(folder)?;
        let mut buffer = Vec::new();
        let mut entries = Vec::new();
        for file in files {
            if let Some(entry) = self.copy(file, &mut buffer).context(&file.path)? {
                entries.push(entry);
            }
        }
        Ok(entries)
    }

    fn copy(&self, file: &Chosen, buffer: &mut Vec<u8>) -> io::Result<Option<Entry>> {
        let from = self.project.join(&file.path);
        let to = self.tree.join(&file.path);
        let copied = if let Some(blob) = &file.content {
            self.write_blob(blob, &to)
        } else if file.is_symlink {
            self.copy_link(&from, &to)
        } else {
            self.copy_file(&from, &to, buffer)
        };
        let Copied {
            offset,
            metadata,
            fingerprint,
        } = match copied {
            Err(error) if is_out_of_reach(&error) && !to.exists() => return Ok(None),
            copied => copied?,
        };
        Ok(Some(Entry {
            path: file.path.clone(),
            mode: git_mode(&metadata),
            size: metadata.len(),
            support: file.support,
            modified: metadata
                .mtime()
                .saturating_mul(1000)
                .saturating_add(metadata.mtime_nsec() / 1_000_000),
            offset,
            fingerprint,
            stamp: stamp(&metadata),
        }))
    }

    fn copy_link(&self, from: &Path, to: &Path) -> io::Result<Copied> {
        let blob = Blob {
            bytes: fs::read_link(from)?.into_os_string().into_vec().into(),
            mode: SYMLINK_MODE,
        };
        self.write_blob(&blob, to)
    }

    fn write_blob(&self, blob: &Blob, to: &Path) -> io::Result<Copied> {
        create_from(to, blob)?;
        let offset = self
            .end
            .fetch_add(blob.bytes.len() as u64, Ordering::Relaxed);
        self.pack.write_all_at(&blob.bytes, offset)?;
        Ok(Copied {
            offset,
            metadata: fs::symlink_metadata(to)?,
            fingerprint: fingerprint(blob),
        })
    }

    fn copy_file(&self, from: &Path, to: &Path, buffer: &mut Vec<u8>) -> io::Result<Copied> {
        let mut source = open_plain(from)?;
        let original = source.metadata()?;
        let mut copy = create_like(to, &original)?;
        let offset = self.end.fetch_add(original.len(), Ordering::Relaxed);
        let mut hasher = Hasher::new(git_mode(&original));
        let mut done = 0;
        while done < original.len() {
            buffer.resize((original.len() - done).min(CHUNK) as usize, 0);
            let length = source.read(buffer)?;
            if length == 0 {
                break;
            }
            hasher.update(&buffer[..length]);
            copy.write_all(&buffer[..length])?;
            self.pack.write_all_at(&buffer[..length], offset + done)?;
            done += length as u64;
        }
        // Build tools then find the project's own output up to date.
        copy.set_modified(original.modified()?)?;
        Ok(Copied {
            offset,
            metadata: copy.metadata()?,

            fingerprint: hasher.finish(),
        })
    }
}
