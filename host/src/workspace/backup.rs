//! Backups, and going back to one.
//!
//! Those of `src/a.py` are `.glm_backups/files/src/a.py/a.py.<time>.<N>.bak`. antigravity_glm_mcp put such names
//! directly in `.glm_backups/`, with no trace of the folder; they are read there and never changed.

use std::cmp::Reverse;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata, MetadataExt};

use super::change::{Content, ENTRY_LIMIT, put};
use super::walk::Scope;
use super::{Workspace, dotted, open, read_file};
use crate::error::{Code, Context, Error, Result};

pub const BACKUP_FOLDER: &str = ".glm_backups";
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
    of: String,
    time: String,
    version: u64,
}

impl Workspace {
    /// Restores a backup, after backing up what it replaces.
    ///
    /// `index` counts from the newest at 0; -1 is the newest too, and below that it counts from the oldest.
    pub fn roll_back(&self, path: &str, index: i64) -> Result<Restored> {
        self.exclusively(|tree| {
            let relative = tree.resolve(path)?;
            let none = || Code::NotFound.error(format!("there is no backup of `{path}`"));
            let folder = tree.backup_folder().map_err(|_| none())?;
            let name = relative.file_name().unwrap_or_default();
            let mut backups = own_backups(&folder, &relative);
            let own = backups.len();
            backups.extend(
                old_backups(&folder)
                    .into_iter()
                    .filter(|backup| name == backup.of.as_str()),
            );
            let count = backups.len();
            if count == 0 {
                return Err(none());
            }
            let position = if index < -1 {
                count as i64 + index
            } else {
                index.max(0)
            };
            let position = usize::try_from(position)
                .ok()
                .filter(|position| *position < count)
                .ok_or_else(|| {
                    Code::InvalidArgument.error(format!(
                        "`{path}` has {count} backups. Choose from 0 to {}",
                        count - 1
                    ))
                })?;
            let backup = &backups[position];
            tree.restore(&folder, &backup.path, &relative)?;
            let namesakes = if position < own {
                Vec::new()
            } else {
                tree.namesakes(&relative)
            };
            Ok(Restored {
                from: tree.root.join(BACKUP_FOLDER).join(&backup.path),
                version: backup.version,
                namesakes,
            })
        })
    }

    /// How many backups of antigravity_glm_mcp there are.
    pub fn old_backup_count(&self) -> usize {
        self.backup_folder()
            .map_or(0, |folder| old_backups(&folder).len())
    }

    pub(super) fn back_up(&self, relative: &Path, metadata: &Metadata) -> Result<PathBuf> {
        let save = || {
            self.dir.create_dir_all(BACKUP_FOLDER)?;
            let folder = self.backup_folder()?;
            if !folder.exists(".gitignore") {
                let everything = Content::File {
                    bytes: &mut &b"*\n"[..],
                    mode: None,
                };
                put(&folder, Path::new(".gitignore"), everything, None, true)?;
            }
            let earlier = own_backups(&folder, relative);
            let version = earlier
                .first()
                .map_or(1, |newest| newest.version.saturating_add(1));
            let name = relative.file_name().unwrap_or_default().to_string_lossy();
            let time = jiff::ZonedDateTime::now().strftime("%Y%m%d_%H%M%S");
            // The name is shortened to leave room for its ending.
            let path = shelf(relative).join(format!(
                "{}.{time}.{version}.bak",
                &name[..name.floor_char_boundary(200)]
            ));
            if metadata.is_symlink() {
                put(
                    &folder,
                    &path,
                    Content::Link(&self.dir.read_link_contents(relative)?),
                    None,
                    true,
                )?;
            } else {
                let copy = Content::File {
                    bytes: &mut open(&self.dir, relative)?,
                    mode: Some(metadata.mode() & 0o777),
                };
                put(&folder, &path, copy, Some(metadata), true)?;
            }
            earlier
                .iter()
                .skip(KEPT - 1)
                .try_for_each(|surplus| folder.remove_file(&surplus.path))?;
            io::Result::Ok(self.root.join(BACKUP_FOLDER).join(path))
        };
        let name = relative.display();
        save().map_err(|error| {
            let Error { code, message } =
                Error::from(error).during(format!("`{name}` is unchanged, as its backup failed"));
            if code.is_own_fault() {
                code
            } else {
                Code::Internal
            }
            .error(message)
        })
    }

    fn restore(&self, folder: &Dir, backup: &Path, relative: &Path) -> Result<Option<PathBuf>> {
        if let Ok(target) = folder.read_link_contents(backup) {
            return self.set_link(relative, &target);
        }
        let bytes = read_file(folder, backup, ENTRY_LIMIT)?;
        let like = self
            .dir
            .metadata(relative)
            .or_else(|_| folder.metadata(backup))
            .context(backup.display())?;
        self.set(
            relative,
            Some(Content::File {
                bytes: &mut bytes.as_slice(),
                mode: Some(like.mode() & 0o777),
            }),
        )
    }

    fn backup_folder(&self) -> io::Result<Dir> {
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
        let files = self.paths(
            Path::new(""),
            Scope {
                recursive: true,
                gitignore: false,
            },
        );
        let others = files
            .into_iter()
            .filter(|other| other != relative && other.file_name() == relative.file_name());
        others
            .take(10)
            .map(|other| other.to_string_lossy().into_owned())
            .collect()
    }
}

fn shelf(relative: &Path) -> PathBuf {
    Path::new("files").join(relative)
}

/// Newest first. The number decides, since clocks go back.
fn own_backups(folder: &Dir, relative: &Path) -> Vec<Backup> {
    let mut backups = backups_in(folder, &shelf(relative));
    backups.sort_by_key(|backup| Reverse(backup.version));
    backups
}

/// Newest first. The time decides, since their numbers stop rising at 11.
fn old_backups(folder: &Dir) -> Vec<Backup> {
    let mut backups = backups_in(folder, Path::new(""));
    backups.sort_by_cached_key(|backup| Reverse((backup.time.clone(), backup.version)));
    backups
}

fn backups_in(folder: &Dir, shelf: &Path) -> Vec<Backup> {
    let parse = |name: String| {
        let mut parts = name.strip_suffix(".bak")?.rsplitn(3, '.');
        let (version, time, of) = (parts.next()?.parse().ok()?, parts.next()?, parts.next()?);
        Some(Backup {
            path: shelf.join(&name),
            of: of.to_owned(),
            time: time.to_owned(),
            version,
        })
    };
    let entries = folder
        .read_dir(dotted(shelf))
        .into_iter()
        .flatten()
        .flatten();
    let files = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_dir()));
    files
        .filter_map(|entry| parse(entry.file_name().into_string().ok()?))
        .collect()
}
