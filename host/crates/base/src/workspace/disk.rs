//! Reading and writing single files through the handle of a folder.

use std::io::{self, ErrorKind, Read};
use std::path::Path;

use cap_std::fs::{
    Dir, File, Metadata, MetadataExt, OpenOptions, OpenOptionsExt, Permissions, PermissionsExt,
};
use cap_tempfile::TempFile;

use crate::error::{Code, Error, Result};
use crate::text;

/// The largest file that is read, edited or attached.
pub const FILE_LIMIT: u64 = 10 << 20;

/// The largest file that is held in memory to be applied or restored.
pub const ENTRY_LIMIT: u64 = 256 << 20;

/// What an entry is to become.
pub enum Content<'a> {
    /// A file without `mode` gets the usual permissions of a new one.
    File {
        bytes: &'a mut dyn Read,
        mode: Option<u32>,
    },
    Link(&'a Path),
}

/// Opens a resolved path for reading, without waiting if it is a pipe.
pub fn open(dir: &Dir, relative: &Path) -> io::Result<File> {
    dir.open_with(
        dotted(relative),
        OpenOptions::new()
            .read(true)
            .custom_flags(libc::O_NONBLOCK | libc::O_NOFOLLOW),
    )
}

pub fn read_file(dir: &Dir, relative: &Path, limit: u64) -> Result<Vec<u8>> {
    let file = open(dir, relative).map_err(|error| failure(relative, error))?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(not_a_file(relative));
    }
    if metadata.len() > limit {
        return Err(Code::InvalidArgument.error(format!(
            "`{}` has {} bytes, over the limit of {} MiB. Search it instead",
            relative.display(),
            metadata.len(),
            limit >> 20
        )));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    file.take(limit)
        .read_to_end(&mut bytes)
        .map_err(|error| failure(relative, error))?;
    Ok(bytes)
}

/// A resolved path as the system wants it: the root itself is empty, but must be opened as `.`.
pub fn dotted(relative: &Path) -> &Path {
    if relative.as_os_str().is_empty() {
        Path::new(".")
    } else {
        relative
    }
}

pub fn not_a_file(relative: &Path) -> Error {
    Code::InvalidArgument.error(format!(
        "`{}` is a folder or a special file. Name a file",
        dotted(relative).display()
    ))
}

pub fn failure(relative: &Path, error: io::Error) -> Error {
    let name = text::head(&dotted(relative).to_string_lossy(), 300);
    match error.kind() {
        ErrorKind::NotFound => {
            Code::NotFound.error(format!("`{name}` does not exist. Paths start at the root"))
        }
        // cap-std reports a way out of the root without an error number.
        ErrorKind::PermissionDenied if error.raw_os_error().is_none() => {
            Code::Forbidden.error(format!("`{name}`: {error}"))
        }
        ErrorKind::NotADirectory | ErrorKind::IsADirectory | ErrorKind::InvalidFilename => {
            Code::InvalidArgument.error(format!("`{name}`: {error}"))
        }
        _ => Error::from(error).during(format!("`{name}`")),
    }
}

/// Puts `content` at `path` in one step, owned like the file `before` it.
pub fn put(
    dir: &Dir,
    path: &Path,
    content: Content,
    before: Option<&Metadata>,
    sync: bool,
) -> io::Result<()> {
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(ErrorKind::IsADirectory.into());
    };
    let missing_folders = parent
        .ancestors()
        .take_while(|folder| !dir.exists(dotted(folder)))
        .count();
    if missing_folders > 0 {
        dir.create_dir_all(parent)?;
    }
    let folder = dir.open_dir(dotted(parent))?;
    match content {
        Content::File { bytes, mode } => {
            let mut file = TempFile::new(&folder)?;
            set_owner_and_mode(file.as_file(), before, mode)?;
            io::copy(bytes, &mut file)?;
            if sync {
                file.as_file().sync_all()?;
            }
            file.replace(name)?;
        }
        Content::Link(target) => {
            let temporary = format!(".{}", uuid::Uuid::new_v4());
            folder.symlink_contents(target, &temporary)?;
            if let Err(error) = folder.rename(&temporary, &folder, name) {
                let _ = folder.remove_file(&temporary);
                return Err(error);
            }
        }
    }
    if sync {
        for changed in parent.ancestors().take(missing_folders + 1) {
            sync_folder(dir, changed)?;
        }
    }
    Ok(())
}

/// Gives a new file `mode`, and the owner of the file `before` it.
pub fn set_owner_and_mode(
    file: &File,
    before: Option<&Metadata>,
    mode: Option<u32>,
) -> io::Result<()> {
    if let Some(before) = before {
        // Only root may give a file away; for anyone else it stays their own.
        let _ = std::os::unix::fs::fchown(file, Some(before.uid()), Some(before.gid()));
    }
    if let Some(mode) = mode {
        file.set_permissions(Permissions::from_mode(mode))?;
    }
    Ok(())
}

pub fn sync_folder(dir: &Dir, folder: &Path) -> io::Result<()> {
    dir.open(dotted(folder))?.sync_all()
}

/// Whether an error says that nothing is at a path, which includes a file standing above it.
pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
