//! Files under one root: the path check, reading, writing and searching.
//!
//! Every file is opened through one `cap_std` handle of the root, so a symlink swapped in after the check cannot lead out.

mod attachments;
mod backup;
mod change;
mod edit;
mod encoding;
pub mod globs;
mod grep;
mod guard;
mod path;
mod secret;
mod walk;

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

pub use attachments::{Attachment, attachments};
pub use backup::{BACKUP_FOLDER, Restored};
use cap_std::fs::{Dir, File, OpenOptions, OpenOptionsExt};
pub use change::SYMLINK_MODE;
pub use encoding::Charset;
pub use grep::{GrepHit, GrepQuery, GrepResult};
use guard::Guard;
pub use guard::is_state;
pub use secret::is_secret;
pub use walk::Entry;

use crate::config::{Home, Settings};
use crate::db::{Db, Lock};
use crate::error::{Code, Context, Error, Result};
use crate::text;

/// The largest file that is read, edited or attached.
pub const FILE_LIMIT: u64 = 10 << 20;

#[derive(Clone)]
pub struct Workspace {
    root: PathBuf,
    /// Another absolute path by which callers know the root.
    alias: Option<PathBuf>,
    dir: Arc<Dir>,
    guard: Arc<Guard>,
    /// Whether changes are backed up and synced.
    durable: bool,
    writers: Writers,
}

/// How writers take turns.
#[derive(Clone)]
enum Writers {
    Processes(Arc<Home>),
    Threads(Arc<Mutex<()>>),
    /// This handle lives inside [`Workspace::exclusively`].
    Alone,
}

impl Workspace {
    /// The user's tree. Changes are locked across processes, backed up and synced.
    pub fn project(settings: &Settings, store: &Db) -> Result<Self> {
        let home = store.home();
        let tree = Self::scratch(settings.root()?)?;
        let env_file = settings.env_file();
        let own: Vec<&Path> = home
            .folders()
            .into_iter()
            .chain(env_file.as_deref())
            .collect();
        let guard = Arc::new(Guard::new(&tree.root, &own));
        Ok(Self {
            guard,
            durable: true,
            writers: Writers::Processes(Arc::new(home.clone())),
            ..tree
        })
    }

    /// A private copy: the same checks, but no backups and no syncing.
    pub fn scratch(root: &Path) -> Result<Self> {
        let opening = format!("cannot open the folder {}", root.display());
        let root = root.canonicalize().context(&opening)?;
        let dir =
            Arc::new(Dir::open_ambient_dir(&root, cap_std::ambient_authority()).context(&opening)?);
        let guard = Arc::new(Guard::new(&root, &[]));
        Ok(Self {
            root,
            alias: None,
            dir,
            guard,
            durable: false,
            writers: Writers::Threads(Arc::default()),
        })
    }

    /// Takes absolute paths below `alias` to mean this tree, as commands do when a copy is mounted there.
    pub fn known_as(self, alias: &Path) -> Self {
        Self {
            alias: Some(alias.to_owned()),
            ..self
        }
    }

    /// For applying a diff, which holds a generated file only if git tracks it.
    pub fn admitting_generated(mut self) -> Self {
        Arc::make_mut(&mut self.guard).admits_generated = true;
        self
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Runs `work` while no other writer can. Inside, make changes through the handle that it is given.
    pub fn exclusively<T>(&self, work: impl FnOnce(&Workspace) -> Result<T>) -> Result<T> {
        let alone = Self {
            writers: Writers::Alone,
            ..self.clone()
        };
        match &self.writers {
            Writers::Processes(home) => {
                let _lock = Lock::wait(
                    home,
                    &format!(
                        "tree-{}",
                        text::sha256(self.root.as_os_str().as_encoded_bytes())
                    ),
                )?;
                work(&alone)
            }
            Writers::Threads(turn) => {
                let _lock = turn.lock().unwrap_or_else(PoisonError::into_inner);
                work(&alone)
            }
            Writers::Alone => work(self),
        }
    }

    pub fn read(&self, path: &str) -> Result<Vec<u8>> {
        read_file(&self.dir, &self.resolve(path)?, FILE_LIMIT)
    }

    /// The file's text, whatever its encoding. A binary file is refused.
    pub fn read_text(&self, path: &str) -> Result<String> {
        let bytes = self.read(path)?;
        Charset::of(&bytes)
            .map(|charset| charset.decode(&bytes))
            .context(path)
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

    /// Prepares a resolved path for a file that another program will create.
    pub fn create_folders_above(&self, relative: &Path) -> Result<()> {
        self.dir
            .create_dir_all(relative.parent().unwrap_or(relative))
            .map_err(|error| failure(relative, error))
    }
}

/// Opens a resolved path for reading, without waiting if it is a pipe.
fn open(dir: &Dir, relative: &Path) -> io::Result<File> {
    dir.open_with(
        dotted(relative),
        OpenOptions::new()
            .read(true)
            .custom_flags(libc::O_NONBLOCK | libc::O_NOFOLLOW),
    )
}

fn read_file(dir: &Dir, relative: &Path, limit: u64) -> Result<Vec<u8>> {
    let file = open(dir, relative).map_err(|error| failure(relative, error))?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(not_a_file(relative));
    }
    if metadata.len() > limit {
        let (name, size, limit) = (relative.display(), metadata.len(), limit >> 20);
        return Err(Code::InvalidArgument.error(format!(
            "`{name}` has {size} bytes, over the limit of {limit} MiB. Search it instead"
        )));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    file.take(limit)
        .read_to_end(&mut bytes)
        .map_err(|error| failure(relative, error))?;
    Ok(bytes)
}

/// A resolved path as the system wants it: the root itself is empty, but must be opened as `.`.
fn dotted(relative: &Path) -> &Path {
    if relative.as_os_str().is_empty() {
        Path::new(".")
    } else {
        relative
    }
}

fn not_a_file(relative: &Path) -> Error {
    Code::InvalidArgument.error(format!(
        "`{}` is a folder or a special file. Name a file",
        dotted(relative).display()
    ))
}

fn failure(relative: &Path, error: io::Error) -> Error {
    let name = text::head(&dotted(relative).to_string_lossy(), 300);
    match error.kind() {
        io::ErrorKind::NotFound => {
            Code::NotFound.error(format!("`{name}` does not exist. Paths start at the root"))
        }
        // cap-std reports a way out of the root without an error number.
        io::ErrorKind::PermissionDenied if error.raw_os_error().is_none() => {
            Code::Forbidden.error(format!("`{name}`: {error}"))
        }
        io::ErrorKind::NotADirectory
        | io::ErrorKind::IsADirectory
        | io::ErrorKind::InvalidFilename => {
            Code::InvalidArgument.error(format!("`{name}`: {error}"))
        }
        _ => Error::from(error).during(format!("`{name}`")),
    }
}

/// A scratch workspace holding `files`, one level below the returned folder.
#[cfg(test)]
fn fixture(files: &[(&str, &[u8])]) -> (tempfile::TempDir, Workspace) {
    let outside = tempfile::tempdir().unwrap();
    let root = outside.path().join("root");
    std::fs::create_dir(&root).unwrap();
    for (path, content) in files {
        std::fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
        std::fs::write(root.join(path), content).unwrap();
    }
    let workspace = Workspace::scratch(&root).unwrap();
    (outside, workspace)
}
