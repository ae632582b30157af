//! Reading files.

use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use cap_std::fs::{Metadata, MetadataExt};

use super::disk::{ENTRY_LIMIT, FILE_LIMIT, dotted, failure, is_absent, not_a_file, read_file};
use super::encoding::Charset;
use super::root::Workspace;
use crate::error::{Code, Context, Result};

/// Git's mode for a symlink, whose bytes are its target.
pub const SYMLINK_MODE: u32 = 0o120000;

#[derive(Clone, Debug, PartialEq)]
pub struct Blob {
    pub bytes: Bytes,
    /// As in git: 0o644, 0o755 or [`SYMLINK_MODE`].
    pub mode: u32,
}

impl Blob {
    pub fn new(bytes: impl Into<Bytes>, mode: u32) -> Self {
        let bytes = bytes.into();
        Self { bytes, mode }
    }
}

#[cfg(any(test, feature = "testing"))]
impl Blob {
    /// A file with a line for each word, or no file for `-`.
    pub fn lines(words: &str) -> Option<Self> {
        if words == "-" {
            return None;
        }
        let bytes = format!("{}\n", words.replace(' ', "\n")).into_bytes();
        Some(Self::new(bytes, 0o644))
    }
}

impl Workspace {
    pub fn read(&self, path: &str) -> Result<Vec<u8>> {
        read_file(&self.dir, &self.resolve(path)?, FILE_LIMIT)
    }

    /// The file's text, whatever its encoding. A binary file is refused.
    pub fn read_text(&self, path: &str) -> Result<String> {
        let bytes = self.read(path)?;
        let charset = Charset::of(&bytes).context(path)?;
        Ok(charset.decode(&bytes))
    }

    /// Reads a guarded file that glm-crew itself has named, such as data to import.
    pub fn read_own(&self, relative: &Path, limit: u64) -> Result<Vec<u8>> {
        read_file(&self.dir, relative, limit)
    }

    /// The entries of such a folder, sorted; none if it is missing.
    pub fn list_own(&self, relative: &Path) -> Vec<PathBuf> {
        let entries = self.dir.read_dir(relative).into_iter().flatten().flatten();
        let mut paths: Vec<PathBuf> = entries
            .map(|entry| relative.join(entry.file_name()))
            .collect();
        paths.sort();
        paths
    }

    /// The file or symlink at `path`, as git sees it. A folder counts as no file.
    pub fn inspect(&self, path: &str) -> Result<Option<Blob>> {
        let relative = self.resolve_entry(path)?;
        let metadata = self.dir.symlink_metadata(dotted(&relative));
        if metadata.is_ok_and(|metadata| metadata.is_dir()) {
            return Ok(None);
        }
        self.read_entry(&relative)
    }

    pub(super) fn read_entry(&self, relative: &Path) -> Result<Option<Blob>> {
        let Some(metadata) = self.existing(relative)? else {
            return Ok(None);
        };
        if metadata.is_symlink() {
            let target = self
                .dir
                .read_link_contents(relative)
                .map_err(|error| failure(relative, error))?;
            let bytes = target.into_os_string().into_vec();
            return Ok(Some(Blob {
                bytes: bytes.into(),
                mode: SYMLINK_MODE,
            }));
        }
        let is_executable = metadata.mode() & 0o100 != 0;
        let mode = if is_executable { 0o755 } else { 0o644 };
        match read_file(&self.dir, relative, ENTRY_LIMIT) {
            Ok(bytes) => Ok(Some(Blob::new(bytes, mode))),
            // Git and some editors remove a file before they write it anew.
            Err(error) if error.code == Code::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Whether there is a file or a symlink at `path`. A folder is an error.
    pub fn exists(&self, path: &str) -> Result<bool> {
        Ok(self.existing(&self.resolve(path)?)?.is_some())
    }

    pub(super) fn existing(&self, relative: &Path) -> Result<Option<Metadata>> {
        match self.dir.symlink_metadata(dotted(relative)) {
            Ok(metadata) if metadata.is_file() || metadata.is_symlink() => Ok(Some(metadata)),
            Ok(_) => Err(not_a_file(relative)),
            Err(error) if is_absent(&error) => Ok(None),
            Err(error) => Err(failure(relative, error)),
        }
    }
}
