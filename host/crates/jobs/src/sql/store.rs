//! The handle through which one agent reaches the jobs of one project.

use std::path::Path;

use crate::db::Db;
use base::config::{Environment, Home};
use base::error::Result;

#[derive(Clone)]
pub struct JobStore {
    pub(super) db: Db,
    pub(super) project: String,
    pub(super) agent: String,
}

impl JobStore {
    pub fn new(db: Db, environment: &Environment) -> Self {
        Self {
            db,
            project: environment.directory.to_string_lossy().into_owned(),
            agent: environment.agent(),
        }
    }

    /// See [`Db::pinned`].
    pub fn pinned(&self) -> Result<Self> {
        Ok(Self {
            db: self.db.pinned()?,
            ..self.clone()
        })
    }

    pub fn require_present(&self) -> Result<()> {
        self.db.require_present()
    }

    /// Whether there is a store yet. Where there is none, there are no jobs to look for.
    pub fn exists(&self) -> bool {
        self.db.path().exists()
    }

    pub fn home(&self) -> &Home {
        self.db.home()
    }

    pub fn project(&self) -> &str {
        &self.project
    }

    pub fn project_folder(&self) -> &Path {
        Path::new(&self.project)
    }
}
