//! How a tool changes one file: under the lock, after a backup, atomically.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use cap_std::fs::{Metadata, MetadataExt};

use super::disk::{Content, FILE_LIMIT, failure, not_a_file, put, read_file, sync_folder};
use super::edit::replace_once;
use super::root::Workspace;
use crate::error::{Context, Result};

/// Each change returns the absolute path of its backup, if one was made.
impl Workspace {
    /// Creates or replaces a file, and the folders above it.
    pub fn write(&self, path: &str, bytes: &[u8]) -> Result<Option<PathBuf>> {
        if path.ends_with('/') {
            return Err(not_a_file(Path::new(path)));
        }
        self.exclusively(|tree| tree.set_file(&tree.resolve(path)?, bytes))
    }

    /// Replaces the one occurrence of `old`, keeping the file's encoding and line endings.
    pub fn edit(&self, path: &str, old: &str, new: &str) -> Result<Option<PathBuf>> {
        self.exclusively(|tree| {
            let relative = tree.resolve(path)?;
            let bytes = read_file(&tree.dir, &relative, FILE_LIMIT)?;
            let edited = replace_once(&bytes, old, new).context(path)?;
            tree.set_file(&relative, &edited)
        })
    }

    /// Removes a file. Of a symlink, only the link goes.
    pub fn delete(&self, path: &str) -> Result<Option<PathBuf>> {
        self.exclusively(|tree| {
            tree.resolve(path)?;
            let relative = tree.resolve_entry(path)?;
            if tree.existing(&relative)?.is_none() {
                return Err(failure(&relative, ErrorKind::NotFound.into()));
            }
            tree.set(&relative, None)
        })
    }

    /// Refuses the symlink at `path` if it leads where no tool may go.
    pub fn check_symlink(&self, path: &str) -> Result<()> {
        let relative = self.resolve_entry(path)?;
        match self.dir.read_link_contents(&relative) {
            Ok(target) => self.check_target(&relative, &target),
            Err(_) => Ok(()),
        }
    }

    /// Removes the folders above a removed file that it has left empty, as git does.
    pub fn remove_empty_parents(&self, path: &str) {
        let Ok(relative) = self.resolve_entry(path) else {
            return;
        };
        for folder in relative.ancestors().skip(1) {
            if folder.as_os_str().is_empty() || self.dir.remove_dir(folder).is_err() {
                return;
            }
        }
    }

    /// Prepares a resolved path for a file that another program will create.
    pub fn create_folders_above(&self, relative: &Path) -> Result<()> {
        self.dir
            .create_dir_all(relative.parent().unwrap_or(relative))
            .map_err(|error| failure(relative, error))
    }

    pub(super) fn set_link(&self, relative: &Path, target: &Path) -> Result<Option<PathBuf>> {
        self.check_target(relative, target)?;
        self.set(relative, Some(Content::Link(target)))
    }

    fn check_target(&self, link: &Path, target: &Path) -> Result<()> {
        self.follow(target, link.parent().unwrap_or(link), &mut 0)
            .context(format!("`{}` would be a symlink", link.display()))?;
        Ok(())
    }

    fn set_file(&self, relative: &Path, mut bytes: &[u8]) -> Result<Option<PathBuf>> {
        let mode = permissions(self.existing(relative)?.as_ref(), None);
        let bytes = &mut bytes;
        self.set(relative, Some(Content::File { bytes, mode }))
    }

    pub(super) fn set(&self, relative: &Path, content: Option<Content>) -> Result<Option<PathBuf>> {
        let before = self.existing(relative)?;
        let backup = match &before {
            Some(metadata) if self.durable => Some(self.back_up(relative, metadata)?),
            _ => None,
        };
        let written = match content {
            Some(content) => put(&self.dir, relative, content, before.as_ref(), self.durable),
            None if before.is_some() => self.remove(relative),
            None => Ok(()),
        };
        written.map_err(|error| failure(relative, error))?;
        Ok(backup)
    }

    fn remove(&self, relative: &Path) -> io::Result<()> {
        self.dir.remove_file(relative)?;
        if self.durable {
            sync_folder(&self.dir, relative.parent().unwrap_or(relative))?;
        }
        Ok(())
    }
}

/// The permissions of the file that replaces `before`, or none for those of any new file.
pub(super) fn permissions(before: Option<&Metadata>, executable: Option<bool>) -> Option<u32> {
    let mode = match before {
        Some(metadata) if metadata.is_file() => metadata.mode() & 0o7777,
        _ if executable == Some(true) => return Some(0o755),
        _ => return None,
    };
    let was_executable = mode & 0o100 != 0;
    match executable {
        // Whoever may read the file may now run it.
        Some(true) if !was_executable => Some(mode | 0o100 | (mode & 0o044) >> 2),
        Some(false) if was_executable => Some(mode & !0o111),
        _ => Some(mode),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::super::fixture::fixture;
    use super::super::{Blob, SYMLINK_MODE, Slot, Staging};
    use super::*;
    use crate::error::Code;

    fn replace(workspace: &Workspace, path: &str, blob: Option<&Blob>) {
        let staging = Staging::begin(workspace, vec![path.into()]).unwrap();
        staging.fill(Slot::Main(0), blob).unwrap();
        staging.swap(Slot::Main(0)).unwrap();
        staging.clear().unwrap();
    }

    fn blob(text: &str, mode: u32) -> Option<Blob> {
        let bytes: Vec<u8> = text.into();
        Some(Blob::new(bytes, mode))
    }

    #[test]
    fn an_entry_becomes_what_it_is_replaced_with() {
        let (_outside, workspace) = fixture(&[("target", b"kept")]);
        let link = blob("../target", SYMLINK_MODE);
        for entry in [blob("one", 0o755), link, blob("two", 0o644), None, None] {
            replace(&workspace, "d/entry", entry.as_ref());
            assert_eq!(workspace.check_symlink("d/entry"), Ok(()));
            assert_eq!(workspace.inspect("d/entry"), Ok(entry));
        }
        assert_eq!(workspace.read("target").unwrap(), b"kept");
        for target in ["../..", "/", "../.env"] {
            replace(&workspace, "d/entry", blob(target, SYMLINK_MODE).as_ref());
            let refusal = workspace.check_symlink("d/entry").unwrap_err();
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
            workspace.set_file(&checked, b"changed").unwrap_err().code,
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
            replace(&workspace, "f", blob("x", mode).as_ref());
            assert_eq!(
                fs::metadata(&file).unwrap().permissions().mode() & 0o777,
                expected
            );
        }
    }
}
