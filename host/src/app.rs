//! The long-lived things that jobs and tools work with, for one project.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::config::{Environment, Settings, Stamp};
use crate::db::{ChangeSignal, Db, Lock};
use crate::error::{Error, Result};
use crate::model;
use crate::roles::{Compiler, Registry};

pub struct App {
    pub environment: Environment,
    pub db: Db,
    pub signal: Arc<ChangeSignal>,
    pub model: Arc<model::Client>,
    pub roles: Registry,
    presence: Arc<OnceLock<Result<(String, Lock)>>>,
    loaded: Mutex<Option<Loaded>>,
}

struct Loaded {
    stamps: [Option<Stamp>; 4],
    settings: Arc<Settings>,
}

impl App {
    pub fn new(environment: Environment) -> Arc<Self> {
        Arc::new(Self {
            db: Db::new(&environment.home),
            signal: Arc::new(ChangeSignal::new(&environment.home)),
            model: Arc::default(),
            roles: Registry::new(Compiler::new(&environment.home)),
            presence: Arc::default(),
            loaded: Mutex::default(),
            environment,
        })
    }

    /// For another project in the same process, with the same store, connections and compiled roles.
    pub fn sibling(&self, environment: Environment) -> Arc<Self> {
        Arc::new(Self {
            environment,
            db: self.db.clone(),
            signal: self.signal.clone(),
            model: self.model.clone(),
            roles: Registry::new(self.roles.compiler.clone()),
            presence: self.presence.clone(),
            loaded: Mutex::default(),
        })
    }

    /// The settings as they are now: an edited file takes effect with the next call.
    pub fn settings(&self) -> Result<Arc<Settings>> {
        let stamps = Settings::sources(&self.environment).map(|path| Stamp::of(&path));
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = loaded.as_ref().filter(|known| known.stamps == stamps) {
            return Ok(known.settings.clone());
        }
        let settings = Arc::new(Settings::load(&self.environment)?);
        for notice in &settings.notices {
            tracing::warn!("{notice}");
        }
        *loaded = Some(Loaded {
            stamps,
            settings: settings.clone(),
        });
        Ok(settings)
    }

    /// The project's name in the store, which is known even while the settings are broken.
    pub fn project_key(&self) -> String {
        self.environment.directory.to_string_lossy().into_owned()
    }

    /// The name of a lock that this process holds for as long as it lives.
    pub fn presence(&self) -> Result<&str> {
        let held = self.presence.get_or_init(|| {
            let name = format!("process-{}", uuid::Uuid::new_v4());
            Lock::wait(&self.environment.home, &name).map(|lock| (name, lock))
        });
        held.as_ref()
            .map(|(name, _)| name.as_str())
            .map_err(Error::clone)
    }
}
