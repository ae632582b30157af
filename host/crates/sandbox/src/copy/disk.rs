//! Opening and creating single files of a project or its copy.

use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::Path;

use base::workspace::{Blob, SYMLINK_MODE};

pub fn git_mode(metadata: &Metadata) -> u32 {
    if metadata.is_symlink() {
        SYMLINK_MODE
    } else if metadata.mode() & 0o100 != 0 {
        0o755
    } else {
        0o644
    }
}

/// Opens a file without following a symlink or waiting for a pipe, either of which may have taken
/// its place.
pub fn open_plain(path: &Path) -> io::Result<File> {
    File::options()
        .read(true)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
        .open(path)
}

/// Creates a file that is executable if `original` is.
pub fn create_like(path: &Path, original: &Metadata) -> io::Result<File> {
    create_with_mode(path, git_mode(original))
}

pub fn create_with_mode(path: &Path, mode: u32) -> io::Result<File> {
    File::options()
        .write(true)
        .create_new(true)
        .mode(mode)
        .open(path)
}

/// Creates the file or symlink that `blob` holds.
pub fn create_from(path: &Path, blob: &Blob) -> io::Result<()> {
    if blob.mode == SYMLINK_MODE {
        return symlink(OsStr::from_bytes(&blob.bytes), path);
    }
    File::options()
        .write(true)
        .create_new(true)
        .mode(blob.mode & 0o755)
        .open(path)?
        .write_all(&blob.bytes)
}
