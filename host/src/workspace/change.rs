//! The one way a file changes: under the lock, after a backup, atomically.

use std::ffi::OsStr;
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata, MetadataExt, Permissions, PermissionsExt};
use cap_tempfile::TempFile;

use super::{FILE_LIMIT, Workspace, dotted, edit, failure, not_a_file, read_file};
use crate::error::{Context, Result};

/// Git's mode for a symlink, whose bytes are its target.
pub const SYMLINK_MODE: u32 = 0o120000;

/// The largest file that is held in memory to be applied or restored.
pub(super) const ENTRY_LIMIT: u64 = 256 << 20;

/// What an entry is to become.
pub(super) enum Content<'a> {
    /// Without `mode`, the usual permissions of a new file.
    File {
        bytes: &'a mut dyn Read,
        mode: Option<u32>,
    },
    Link(&'a Path),
}

/// Each change returns the absolute path of its backup, if one was made.
impl Workspace {
    /// Creates or replaces a file, and the folders above it.
    pub fn write(&self, path: &str, bytes: &[u8]) -> Result<Option<PathBuf>> {
        if path.ends_with('/') {
            return Err(not_a_file(Path::new(path)));
        }
        self.exclusively(|tree| tree.set_file(&tree.resolve(path)?, bytes, None))
    }

    /// Replaces the one occurrence of `old`, keeping the file's encoding and line endings.
    pub fn edit(&self, path: &str, old: &str, new: &str) -> Result<Option<PathBuf>> {
        self.exclusively(|tree| {
            let relative = tree.resolve(path)?;
            let edited =
                edit::replace_once(&read_file(&tree.dir, &relative, FILE_LIMIT)?, old, new)
                    .context(path)?;
            tree.set_file(&relative, &edited, None)
        })
    }

    /// Removes a file. Of a symlink, only the link goes.
    pub fn delete(&self, path: &str) -> Result<Option<PathBuf>> {
        self.exclusively(|tree| {
            tree.resolve(path)?;
            let relative = tree.resolve_entry(path)?;
            tree.existing(&relative)?
                .ok_or_else(|| failure(&relative, ErrorKind::NotFound.into()))?;
            tree.set(&relative, None)
        })
    }

    /// The bytes and git mode of an entry, without following a final symlink.
    pub fn inspect(&self, path: &str) -> Result<Option<(Vec<u8>, u32)>> {
        let relative = self.resolve_entry(path)?;
        let Some(metadata) = self.existing(&relative)? else {
            return Ok(None);
        };
        if metadata.is_symlink() {
            let target = self
                .dir
                .read_link_contents(&relative)
                .map_err(|error| failure(&relative, error))?;
            return Ok(Some((target.as_os_str().as_bytes().to_vec(), SYMLINK_MODE)));
        }
        let mode = if metadata.mode() & 0o100 == 0 {
            0o644
        } else {
            0o755
        };
        Ok(Some((read_file(&self.dir, &relative, ENTRY_LIMIT)?, mode)))
    }

    /// Sets an entry to what [`Self::inspect`] would then return. A file keeps its other permission bits.
    pub fn replace(&self, path: &str, entry: Option<(&[u8], u32)>) -> Result<Option<PathBuf>> {
        self.exclusively(|tree| {
            let relative = tree.resolve_entry(path)?;
            match entry {
                None => tree.set(&relative, None),
                Some((target, SYMLINK_MODE)) => {
                    tree.set_link(&relative, Path::new(OsStr::from_bytes(target)))
                }
                Some((bytes, mode)) => tree.set_file(&relative, bytes, Some(mode & 0o100 != 0)),
            }
        })
    }

    /// Removes the folders above a removed file that it has left empty, as git does.
    pub fn remove_empty_parents(&self, path: &str) {
        let Ok(relative) = self.resolve_entry(path) else {
            return;
        };
        let mut folders = relative
            .ancestors()
            .skip(1)
            .filter(|folder| !folder.as_os_str().is_empty());
        let _ = folders.try_for_each(|folder| self.dir.remove_dir(folder));
    }

    /// Whether there is a file or a symlink at `path`. A folder is an error.
    pub fn exists(&self, path: &str) -> Result<bool> {
        Ok(self.existing(&self.resolve(path)?)?.is_some())
    }

    pub(super) fn set_link(&self, relative: &Path, target: &Path) -> Result<Option<PathBuf>> {
        self.follow(target, relative.parent().unwrap_or(relative), &mut 0)
            .context(format!("`{}` would be a symlink", relative.display()))?;
        self.set(relative, Some(Content::Link(target)))
    }

    fn set_file(
        &self,
        relative: &Path,
        mut bytes: &[u8],
        executable: Option<bool>,
    ) -> Result<Option<PathBuf>> {
        let before = self
            .existing(relative)?
            .filter(Metadata::is_file)
            .map(|metadata| metadata.mode() & 0o7777);
        let mode = match (before, executable) {
            (None, Some(true)) => Some(0o755),
            (Some(mode), Some(true)) if mode & 0o100 == 0 => {
                Some(mode | 0o100 | (mode & 0o044) >> 2)
            }
            (Some(mode), Some(false)) if mode & 0o100 != 0 => Some(mode & !0o111),
            _ => before,
        };
        self.set(
            relative,
            Some(Content::File {
                bytes: &mut bytes,
                mode,
            }),
        )
    }

    pub(super) fn set(&self, relative: &Path, content: Option<Content>) -> Result<Option<PathBuf>> {
        let before = self.existing(relative)?;
        let backup = match &before {
            Some(metadata) if self.durable => Some(self.back_up(relative, metadata)?),
            _ => None,
        };
        match content {
            Some(content) => put(&self.dir, relative, content, before.as_ref(), self.durable),
            None if before.is_some() => {
                self.dir
                    .remove_file(relative)
                    .and_then(|()| match self.durable {
                        true => sync_folder(&self.dir, relative.parent().unwrap_or(relative)),
                        false => Ok(()),
                    })
            }
            None => Ok(()),
        }
        .map_err(|error| failure(relative, error))?;
        Ok(backup)
    }

    fn existing(&self, relative: &Path) -> Result<Option<Metadata>> {
        match self.dir.symlink_metadata(dotted(relative)) {
            Ok(metadata) if metadata.is_file() || metadata.is_symlink() => Ok(Some(metadata)),
            Ok(_) => Err(not_a_file(relative)),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Ok(None)
            }
            Err(error) => Err(failure(relative, error)),
        }
    }
}

/// Puts `content` at `path` in one step, owned like the file `before` it.
pub(super) fn put(
    dir: &Dir,
    path: &Path,
    content: Content,
    before: Option<&Metadata>,
    sync: bool,
) -> io::Result<()> {
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(ErrorKind::IsADirectory.into());
    };
    let missing = parent
        .ancestors()
        .take_while(|folder| !dir.exists(dotted(folder)))
        .count();
    if missing > 0 {
        dir.create_dir_all(parent)?;
    }
    let folder = dir.open_dir(dotted(parent))?;
    match content {
        Content::File { bytes, mode } => {
            let mut file = TempFile::new(&folder)?;
            if let Some(before) = before {
                // Only root may give a file away; for anyone else it stays their own.
                let _ = std::os::unix::fs::fchown(
                    file.as_file(),
                    Some(before.uid()),
                    Some(before.gid()),
                );
            }
            if let Some(mode) = mode {
                file.as_file()
                    .set_permissions(Permissions::from_mode(mode))?;
            }
            io::copy(bytes, &mut file)?;
            if sync {
                file.as_file().sync_all()?;
            }
            file.replace(name)?;
        }
        Content::Link(target) => {
            let temporary = format!(".{}", uuid::Uuid::new_v4());
            folder.symlink_contents(target, &temporary)?;
            folder
                .rename(&temporary, &folder, name)
                .inspect_err(|_| drop(folder.remove_file(&temporary)))?;
        }
    }
    if sync {
        parent
            .ancestors()
            .take(missing + 1)
            .try_for_each(|changed| sync_folder(dir, changed))?;
    }
    Ok(())
}

fn sync_folder(dir: &Dir, folder: &Path) -> io::Result<()> {
    dir.open(dotted(folder))?.sync_all()
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::super::fixture;
    use super::*;
    use crate::error::Code;

    #[test]
    fn an_entry_becomes_what_it_is_replaced_with() {
        let (_outside, workspace) = fixture(&[("target", b"kept")]);
        let entries = [
            Some(("one", 0o755)),
            Some(("../target", SYMLINK_MODE)),
            Some(("two", 0o644)),
            None,
            None,
        ];
        for entry in entries.map(|entry| entry.map(|(text, mode)| (text.as_bytes(), mode))) {
            workspace.replace("d/entry", entry).unwrap();
            assert_eq!(
                workspace.inspect("d/entry"),
                Ok(entry.map(|(bytes, mode)| (bytes.to_vec(), mode)))
            );
        }
        assert_eq!(workspace.read("target").unwrap(), b"kept");
        for target in ["../..", "/", "../.env"] {
            let refusal = workspace
                .replace("d/entry", Some((target.as_bytes(), SYMLINK_MODE)))
                .unwrap_err();
            assert_eq!(refusal.code, Code::Forbidden, "{target}");
        }
    }

    #[test]
    fn a_symlink_swapped_in_after_the_check_does_not_lead_out() {
        let (outside, workspace) = fixture(&[("d/f", b"inside")]);
        fs::write(outside.path().join("f"), "outside").unwrap();
        let checked = workspace.resolve("d/f").unwrap();
        fs::remove_dir_all(workspace.root().join("d")).unwrap();
        std::os::unix::fs::symlink("..", workspace.root().join("d")).unwrap();
        assert_eq!(
            read_file(&workspace.dir, &checked, FILE_LIMIT)
                .unwrap_err()
                .code,
            Code::Forbidden
        );
        assert_eq!(
            workspace
                .set_file(&checked, b"changed", None)
                .unwrap_err()
                .code,
            Code::Forbidden
        );
        assert_eq!(
            workspace.set(&checked, None).unwrap_err().code,
            Code::Forbidden
        );
        assert_eq!(fs::read(outside.path().join("f")).unwrap(), b"outside");
    }

    #[test]
    fn only_the_executable_bits_follow_the_mode() {
        let (_outside, workspace) = fixture(&[("f", b"")]);
        let file = workspace.root().join("f");
        fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
        for (mode, expected) in [(0o755, 0o750), (0o644, 0o640)] {
            workspace.replace("f", Some((b"x", mode))).unwrap();
            assert_eq!(
                fs::metadata(&file).unwrap().permissions().mode() & 0o777,
                expected
            );
        }
    }
}
