//! The handle of one root, and how its writers take turns.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::Dir;
use parking_lot::Mutex;

use super::guard::{Guard, Screen};
use crate::config::{Home, Settings};
use crate::error::{Context, Result};
use crate::{Lock, text};

#[derive(Clone)]
pub struct Workspace {
    pub(super) root: PathBuf,
    /// Another absolute path by which callers know the root.
    pub(super) alias: Option<PathBuf>,
    pub(super) dir: Arc<Dir>,
    pub(super) guard: Arc<Guard>,
    /// Whether changes are backed up and synced.
    pub(super) durable: bool,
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
    pub fn project(settings: &Settings) -> Result<Self> {
        let tree = Self::scratch(settings.root()?)?;
        let env_file = settings.env_file();
        let mut own_places = settings.home.folders().to_vec();
        if let Some(env_file) = &env_file {
            own_places.push(env_file);
        }
        Ok(Self {
            guard: Arc::new(Guard::new(&tree.root, &own_places)),
            durable: true,
            writers: Writers::Processes(Arc::new(settings.home.clone())),
            ..tree
        })
    }

    /// A private copy: the same checks, but no backups and no syncing.
    pub fn scratch(root: &Path) -> Result<Self> {
        let opening = format!("cannot open the folder {}", root.display());
        let root = root.canonicalize().context(&opening)?;
        let dir = Dir::open_ambient_dir(&root, cap_std::ambient_authority()).context(&opening)?;
        let guard = Arc::new(Guard::new(&root, &[]));
        Ok(Self {
            root,
            alias: None,
            dir: Arc::new(dir),
            guard,
            durable: false,
            writers: Writers::Threads(Arc::default()),
        })
    }

    /// Takes absolute paths below `alias` to mean this tree, as commands do when a copy is mounted
    /// there.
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

    /// Also refuses, and leaves out of listings and searches, the files that `screen` objects to.
    pub fn screened_by(mut self, screen: Arc<dyn Screen>) -> Self {
        Arc::make_mut(&mut self.guard).screen = Some(screen);
        self
    }

    /// Lists and searches these `files` although they match an ignore rule.
    pub fn walking_also(mut self, files: Vec<PathBuf>) -> Self {
        Arc::make_mut(&mut self.guard).also_walked = files;
        self
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Runs `work` while no other writer can. It must make its changes through the handle it gets.
    pub fn exclusively<T>(&self, work: impl FnOnce(&Workspace) -> Result<T>) -> Result<T> {
        let alone = Self {
            writers: Writers::Alone,
            ..self.clone()
        };
        match &self.writers {
            Writers::Processes(home) => {
                let root_hash = text::sha256(self.root.as_os_str().as_encoded_bytes());
                let _lock = Lock::wait(home, &format!("tree-{root_hash}"))?;
                work(&alone)
            }
            Writers::Threads(turn) => {
                let _lock = turn.lock();
                work(&alone)
            }
            Writers::Alone => work(self),
        }
    }
}
