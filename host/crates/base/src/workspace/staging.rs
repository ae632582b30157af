//! Files that wait to trade places with files of the tree.
//!
//! A swap destroys nothing and takes no space: what was in the tree ends up in the slot, where it
//! can be looked at, and swapping again puts it back. The slots are in `.glm_backups/staging`,
//! except those of files on another file system, which stay beside them.

use std::ffi::OsStr;
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use cap_std::fs::{Dir, OpenOptions};

use super::change::permissions;
use super::disk::{
    Content, ENTRY_LIMIT, dotted, failure, is_absent, not_a_file, open, put, read_file,
    set_owner_and_mode, sync_folder,
};
use super::guard::BACKUP_FOLDER;
use super::read::{Blob, SYMLINK_MODE};
use super::rename::{exchange, has_writers, rename_new};
use super::root::Workspace;
use crate::error::{Code, Context, Result};

const SLOT_PREFIX: &str = ".glm-staged-";
/// How long another program gets to finish saving a file.
const SAVE_TIME: Duration = Duration::from_secs(2);

pub struct Staging<'a> {
    tree: &'a Workspace,
    paths: Vec<String>,
    phase: Phase,
}

/// The phase is the name of the file that lists the paths, so changing it takes no space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    /// Slots may be half written, and the tree is untouched.
    Filling,
    Swapping,
    /// Everything is swapped back, and the caller has been told so.
    Abandoned,
}

/// A slot of the path with this index.
#[derive(Clone, Copy)]
pub enum Slot {
    Main(usize),
    /// For a further version of the file while the main slot is taken.
    Spare(usize),
    /// For the moment between the steps of a swap that the file system cannot do in one.
    Aside(usize),
}

impl<'a> Staging<'a> {
    pub fn begin(tree: &'a Workspace, paths: Vec<String>) -> Result<Self> {
        let list = serde_json::to_vec(&paths)?;
        let staging = Self {
            tree,
            paths,
            phase: Phase::Filling,
        };
        let content = Content::File {
            bytes: &mut list.as_slice(),
            mode: None,
        };
        tree.create_backup_folder().context(BACKUP_FOLDER)?;
        tree.dir.create_dir(folder()).context(folder().display())?;
        if let Err(error) = put(&tree.dir, &Phase::Filling.file(), content, None, true) {
            staging.clear()?;
            return Err(failure(&folder(), error));
        }
        Ok(staging)
    }

    /// What a process that died has left in the tree, if anything.
    pub fn left_behind(tree: &'a Workspace) -> Option<Self> {
        tree.backup_folder().ok()?;
        if !tree.dir.symlink_metadata(folder()).ok()?.is_dir() {
            return None;
        }
        for phase in [Phase::Filling, Phase::Swapping, Phase::Abandoned] {
            if let Ok(list) = read_file(&tree.dir, &phase.file(), ENTRY_LIMIT)
                && let Ok(paths) = serde_json::from_slice(&list)
            {
                return Some(Self { tree, paths, phase });
            }
        }
        Some(Self {
            tree,
            paths: Vec::new(),
            phase: Phase::Filling,
        })
    }

    pub fn paths(&self) -> &[String] {
        &self.paths
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    pub fn enter(&mut self, phase: Phase) -> Result<()> {
        self.rename(&self.phase.file(), &phase.file())?;
        self.phase = phase;
        Ok(sync_folder(&self.tree.dir, &folder())?)
    }

    /// Writes what the file is to become, with the owner and permissions that it has now.
    pub fn fill(&self, slot: Slot, blob: Option<&Blob>) -> Result<()> {
        self.discard(slot)?;
        let Some(blob) = blob else {
            return Ok(());
        };
        let path = self.path(slot);
        self.write(slot, blob).map_err(|error| failure(path, error))
    }

    fn write(&self, slot: Slot, blob: &Blob) -> io::Result<()> {
        let dir = &self.tree.dir;
        // A file that is created beside its path inherits that folder's group and access rules.
        let beside = self.beside(slot);
        if blob.mode == SYMLINK_MODE {
            dir.symlink_contents(OsStr::from_bytes(&blob.bytes), &beside)?;
            return self.move_to_folder(&beside, slot);
        }
        let mut file = dir.open_with(&beside, OpenOptions::new().write(true).create_new(true))?;
        self.move_to_folder(&beside, slot)?;
        let before = dir.symlink_metadata(self.path(slot)).ok();
        let mode = permissions(before.as_ref(), Some(blob.mode & 0o100 != 0));
        set_owner_and_mode(&file, before.as_ref(), mode)?;
        file.write_all(&blob.bytes)?;
        file.sync_all()
    }

    /// Makes the slot and its path trade what they hold. Either may hold nothing.
    pub fn swap(&self, slot: Slot) -> Result<()> {
        let dir = &self.tree.dir;
        let target = self.tree.resolve_entry(&self.paths[slot.index()])?;
        let is_folder = dir
            .symlink_metadata(&target)
            .is_ok_and(|found| found.is_dir());
        let swapped = match self.find(slot) {
            None if is_folder => Ok(()),
            None => self.move_out(&target, slot),
            Some(_) if is_folder && remove_empty_folders(dir, &target).is_err() => {
                return Err(not_a_file(&target));
            }
            Some(place) => {
                let aside = place.with_file_name(Slot::Aside(slot.index()).name());
                swap_entries(dir, &place, &target, &aside)
            }
        };
        if swapped.is_err()
            && let Some(backup) = self.keep_as_backup(Slot::Aside(slot.index()))?
        {
            return Err(Code::Conflict.error(format!(
                "`{}` was saved just as it was being replaced. What it held before is in {}",
                target.display(),
                backup.display()
            )));
        }
        swapped.map_err(|error| failure(&target, error))
    }

    fn move_out(&self, target: &Path, slot: Slot) -> io::Result<()> {
        let moved = match self.rename(target, &folder().join(slot.name())) {
            Err(error) if error.kind() == ErrorKind::CrossesDevices => {
                self.rename(target, &self.beside(slot))
            }
            moved => moved,
        };
        match moved {
            Err(error) if is_absent(&error) && self.tree.dir.symlink_metadata(target).is_err() => {
                Ok(())
            }
            moved => moved,
        }
    }

    fn move_to_folder(&self, beside: &Path, slot: Slot) -> io::Result<()> {
        match self.rename(beside, &folder().join(slot.name())) {
            Err(error) if error.kind() == ErrorKind::CrossesDevices => Ok(()),
            moved => moved,
        }
    }

    pub fn read(&self, slot: Slot) -> Result<Option<Blob>> {
        match self.find(slot) {
            Some(place) => self.tree.read_entry(&place),
            None => Ok(None),
        }
    }

    /// Waits until no program that opened the slot's file in the tree can still write to it. False
    /// if one keeps it open.
    pub fn wait_for_writers(&self, slot: Slot) -> bool {
        let Some(Ok(file)) = self.find(slot).map(|place| open(&self.tree.dir, &place)) else {
            return true;
        };
        let deadline = Instant::now() + SAVE_TIME;
        while has_writers(&file) {
            if Instant::now() > deadline {
                return false;
            }
            thread::sleep(Duration::from_millis(1));
        }
        true
    }

    /// Puts what `from` holds into another slot, in place of what that held.
    pub fn shift(&self, from: Slot, to: Slot) -> Result<()> {
        self.discard(to)?;
        if let Some(place) = self.find(from) {
            self.rename(&place, &place.with_file_name(to.name()))?;
        }
        Ok(())
    }

    /// Makes what the slot holds the newest backup of its path, and says where that is.
    pub fn keep_as_backup(&self, slot: Slot) -> Result<Option<PathBuf>> {
        let Some(place) = self.find(slot) else {
            return Ok(None);
        };
        let dir = &self.tree.dir;
        let backup = self.tree.add_backup(self.path(slot), |backups, backup| {
            backups.create_dir_all(backup.parent().unwrap_or(backup))?;
            match dir.rename(&place, backups, backup) {
                Err(error) if error.kind() == ErrorKind::CrossesDevices => {
                    let metadata = dir.symlink_metadata(&place)?;
                    self.tree.copy_entry(&place, &metadata, backups, backup)
                }
                moved => moved,
            }
        });
        Ok(Some(backup?))
    }

    /// Makes a backup of whatever the slots hold.
    pub fn keep_all(&self) -> Result<()> {
        for index in 0..self.paths.len() {
            for slot in [Slot::Spare(index), Slot::Aside(index), Slot::Main(index)] {
                self.keep_as_backup(slot)?;
            }
        }
        Ok(())
    }

    /// Puts the swaps so far on the disk.
    pub fn sync(&self) -> Result<()> {
        let staging = folder();
        let mut folders = vec![staging.as_path()];
        for path in &self.paths {
            folders.extend(Path::new(path).ancestors().skip(1));
        }
        folders.sort_unstable();
        folders.dedup();
        for folder in folders {
            if self.tree.dir.is_dir(dotted(folder)) {
                sync_folder(&self.tree.dir, folder)?;
            }
        }
        Ok(())
    }

    /// Removes the slots, whatever they hold, and then the folder.
    pub fn clear(self) -> Result<()> {
        for index in 0..self.paths.len() {
            for slot in [Slot::Main(index), Slot::Spare(index), Slot::Aside(index)] {
                self.discard(slot)?;
            }
        }
        let removing = format!("cannot remove {}", folder().display());
        for entry in self.tree.dir.read_dir(folder()).context(&removing)? {
            entry?.remove_file().context(&removing)?;
        }
        self.tree.dir.remove_dir(folder()).context(removing)
    }

    fn discard(&self, slot: Slot) -> Result<()> {
        match self.find(slot) {
            Some(place) => self.tree.dir.remove_file(&place).context(place.display()),
            None => Ok(()),
        }
    }

    /// Where the slot's entry is, if it holds one.
    fn find(&self, slot: Slot) -> Option<PathBuf> {
        let staging = folder();
        let above = self.path(slot).ancestors().skip(1);
        std::iter::once(staging.as_path())
            .chain(above)
            .map(|folder| folder.join(slot.name()))
            .find(|place| self.tree.dir.symlink_metadata(place).is_ok())
    }

    /// A place for the slot in the nearest folder above its path that exists.
    fn beside(&self, slot: Slot) -> PathBuf {
        let mut above = self.path(slot).ancestors().skip(1);
        let nearest = above.find(|folder| {
            self.tree
                .dir
                .symlink_metadata(folder)
                .is_ok_and(|found| found.is_dir())
        });
        nearest.unwrap_or(Path::new("")).join(slot.name())
    }

    fn path(&self, slot: Slot) -> &Path {
        Path::new(&self.paths[slot.index()])
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.tree.dir.rename(from, &self.tree.dir, to)
    }
}

impl Phase {
    fn file(self) -> PathBuf {
        folder().join(match self {
            Self::Filling => "filling.json",
            Self::Swapping => "swapping.json",
            Self::Abandoned => "abandoned.json",
        })
    }
}

impl Slot {
    fn index(self) -> usize {
        let (Self::Main(index) | Self::Spare(index) | Self::Aside(index)) = self;
        index
    }

    fn name(self) -> String {
        match self {
            Self::Main(index) => format!("{SLOT_PREFIX}{index}"),
            Self::Spare(index) => format!("{SLOT_PREFIX}{index}-spare"),
            Self::Aside(index) => format!("{SLOT_PREFIX}{index}-aside"),
        }
    }
}

fn folder() -> PathBuf {
    Path::new(BACKUP_FOLDER).join("staging")
}

/// The target may come and go between the tries, while an editor saves it.
fn swap_entries(dir: &Dir, place: &Path, target: &Path, aside: &Path) -> io::Result<()> {
    loop {
        match exchange(dir, place, target, aside) {
            Err(error) if is_absent(&error) => {}
            exchanged => return exchanged,
        }
        dir.create_dir_all(target.parent().unwrap_or(target))?;
        match rename_new(dir, place, target) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            renamed => return renamed,
        }
    }
}

/// Removes a folder that holds nothing but folders.
fn remove_empty_folders(dir: &Dir, folder: &Path) -> io::Result<()> {
    for entry in dir.read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_empty_folders(dir, &folder.join(entry.file_name()))?;
        }
    }
    dir.remove_dir(folder)
}
