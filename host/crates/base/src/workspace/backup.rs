//! Backups, and going back to one.
//!
//! Those of `src/a.py` are `.glm_backups/files/src/a.py/a.py.<time>.<N>.bak`. antigravity_glm_mcp
//! put such names directly in `.glm_backups/`, with no trace of the folder; they are read there and
//! never changed.

use std::cmp::Reverse;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata, MetadataExt};

use super::disk::{Content, ENTRY_LIMIT, dotted, open, put, read_file};
use super::guard::BACKUP_FOLDER;
use super::root::Workspace;
use super::walk::Scope;
use crate::error::{Code, Context, Error, Result};

const KEPT: usize = 10;

pub struct Restored {
    /// The backup's absolute path.
    pub from: PathBuf,
    pub version: u64,
    /// Other files that an old, folderless backup may have been taken from.
    pub namesakes: Vec<String>,
}

struct Backup {
    /// Relative to the backup folder.
    path: PathBuf,
    /// The name of the file that it was taken from.
    file_name: String,
    time: String,
    version: u64,
}

impl Workspace {
    /// Restores a backup, after backing up what it replaces.
    ///
    /// `index` counts from the newest at 0; -1 is the newest too, and below that it counts from the
    /// oldest.
    pub fn roll_back(&self, path: &str, index: i64) -> Result<Restored> {
        self.exclusively(|tree| tree.restore_by_index(path, index))
    }

    fn restore_by_index(&self, path: &str, index: i64) -> Result<Restored> {
        let relative = self.resolve(path)?;
        let no_backup = Code::NotFound.error(format!("there is no backup of `{path}`"));
        let Ok(folder) = self.backup_folder() else {
            return Err(no_backup);
        };
        let name = relative.file_name().unwrap_or_default();
        let mut backups = own_backups(&folder, &relative);
        let own_count = backups.len();
        for backup in old_backups(&folder) {
            if name == backup.file_name.as_str() {
                backups.push(backup);
            }
        }
        let count = backups.len();
        if count == 0 {
            return Err(no_backup);
        }
        let position = if index < -1 {
            count as i64 + index
        } else {
            index.max(0)
        };
        if !(0..count as i64).contains(&position) {
            return Err(Code::InvalidArgument.error(format!(
                "`{path}` has {count} backups. Choose from 0 to {}",
                count - 1
            )));
        }
        let position = position as usize;
        let backup = &backups[position];
        self.restore(&folder, &backup.path, &relative)?;
        let namesakes = if position < own_count {
            Vec::new()
        } else {
            self.namesakes(&relative)
        };
        Ok(Restored {
            from: self.root.join(BACKUP_FOLDER).join(&backup.path),
            version: backup.version,
            namesakes,
        })
    }

    /// How many backups of antigravity_glm_mcp there are.
    pub fn old_backup_count(&self) -> usize {
        self.backup_folder()
            .map_or(0, |folder| old_backups(&folder).len())
    }

    pub(super) fn back_up(&self, relative: &Path, metadata: &Metadata) -> Result<PathBuf> {
        let saved = self.add_backup(relative, |folder, backup| {
            self.copy_entry(relative, metadata, folder, backup)
        });
        saved.map_err(|error| {
            let name = relative.display();
            let mut error =
                Error::from(error).during(format!("`{name}` is unchanged, as its backup failed"));
            if !error.code.is_own_fault() {
                error.code = Code::Internal;
            }
            error
        })
    }

    /// Has `write` make the next backup of a file, at a path in the backup folder, and then drops
    /// the oldest. Gives the backup's absolute path.
    pub(super) fn add_backup(
        &self,
        relative: &Path,
        write: impl FnOnce(&Dir, &Path) -> io::Result<()>,
    ) -> io::Result<PathBuf> {
        let folder = self.create_backup_folder()?;
        let earlier = own_backups(&folder, relative);
        let version = earlier
            .first()
            .map_or(1, |newest| newest.version.saturating_add(1));
        let name = relative.file_name().unwrap_or_default().to_string_lossy();
        // The name is shortened to leave room for its ending.
        let name = &name[..name.floor_char_boundary(200)];
        let time = jiff::ZonedDateTime::now().strftime("%Y%m%d_%H%M%S");
        let path = folder_of(relative).join(format!("{name}.{time}.{version}.bak"));
        write(&folder, &path)?;
        for surplus in earlier.iter().skip(KEPT - 1) {
            folder.remove_file(&surplus.path)?;
        }
        Ok(self.root.join(BACKUP_FOLDER).join(path))
    }

    /// Copies a file or symlink of the tree to `path` in `folder`.
    pub(super) fn copy_entry(
        &self,
        relative: &Path,
        metadata: &Metadata,
        folder: &Dir,
        path: &Path,
    ) -> io::Result<()> {
        if metadata.is_symlink() {
            let target = self.dir.read_link_contents(relative)?;
            return put(folder, path, Content::Link(&target), None, true);
        }
        let copy = Content::File {
            bytes: &mut open(&self.dir, relative)?,
            mode: Some(metadata.mode() & 0o777),
        };
        put(folder, path, copy, Some(metadata), true)
    }

    fn restore(&self, folder: &Dir, backup: &Path, relative: &Path) -> Result<Option<PathBuf>> {
        if let Ok(target) = folder.read_link_contents(backup) {
            return self.set_link(relative, &target);
        }
        let bytes = read_file(folder, backup, ENTRY_LIMIT)?;
        let metadata = match self.dir.metadata(relative) {
            Ok(metadata) => metadata,
            Err(_) => folder.metadata(backup).context(backup.display())?,
        };
        let content = Content::File {
            bytes: &mut bytes.as_slice(),
            mode: Some(metadata.mode() & 0o777),
        };
        self.set(relative, Some(content))
    }

    /// The backup folder, which hides itself from git.
    pub(super) fn create_backup_folder(&self) -> io::Result<Dir> {
        self.dir.create_dir_all(BACKUP_FOLDER)?;
        let folder = self.backup_folder()?;
        if !folder.exists(".gitignore") {
            let everything = Content::File {
                bytes: &mut &b"*\n"[..],
                mode: None,
            };
            put(&folder, Path::new(".gitignore"), everything, None, true)?;
        }
        Ok(folder)
    }

    pub(super) fn backup_folder(&self) -> io::Result<Dir> {
        // A cloned repository could point it at other files of the project.
        if self.dir.symlink_metadata(BACKUP_FOLDER)?.is_symlink() {
            return Err(io::Error::new(
                ErrorKind::InvalidInput,
                format!("{BACKUP_FOLDER} is a symlink. Remove it"),
            ));
        }
        self.dir.open_dir(BACKUP_FOLDER)
    }

    fn namesakes(&self, relative: &Path) -> Vec<String> {
        let everything = Scope {
            recursive: true,
            gitignore: false,
        };
        self.paths(Path::new(""), everything)
            .into_iter()
            .filter(|other| other != relative && other.file_name() == relative.file_name())
            .take(10)
            .map(|other| other.to_string_lossy().into_owned())
            .collect()
    }
}

/// Where the backups of a file are, relative to the backup folder.
fn folder_of(relative: &Path) -> PathBuf {
    Path::new("files").join(relative)
}

/// Newest first. The number decides, since clocks go back.
fn own_backups(folder: &Dir, relative: &Path) -> Vec<Backup> {
    let mut backups = backups_in(folder, &folder_of(relative));
    backups.sort_by_key(|backup| Reverse(backup.version));
    backups
}

/// Newest first. The time decides, since their numbers stop rising at 11.
fn old_backups(folder: &Dir) -> Vec<Backup> {
    let mut backups = backups_in(folder, Path::new(""));
    backups.sort_by_cached_key(|backup| Reverse((backup.time.clone(), backup.version)));
    backups
}

fn backups_in(folder: &Dir, subfolder: &Path) -> Vec<Backup> {
    let Ok(entries) = folder.read_dir(dotted(subfolder)) else {
        return Vec::new();
    };
    entries
        .flatten()
        .filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_dir()))
        .filter_map(|entry| parse_name(subfolder, entry.file_name().to_str()?))
        .collect()
}

fn parse_name(subfolder: &Path, name: &str) -> Option<Backup> {
    let (rest, version) = name.strip_suffix(".bak")?.rsplit_once('.')?;
    let (file_name, time) = rest.rsplit_once('.')?;
    Some(Backup {
        path: subfolder.join(name),
        file_name: file_name.to_owned(),
        time: time.to_owned(),
        version: version.parse().ok()?,
    })
}
