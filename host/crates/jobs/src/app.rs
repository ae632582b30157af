//! The long-lived things that the fronts, tools and workers use, for one project.

use std::sync::{Arc, OnceLock};

use crate::JobStore;
use crate::db::{ChangeSignal, Db};
use crate::session::Services;
use base::Lock;
use base::config::{Environment, LiveSettings, Settings};
use base::error::Result;
use roles::{Compiler, Registry};

pub struct App {
    pub environment: Environment,
    pub db: Db,
    pub jobs: JobStore,
    pub signal: Arc<ChangeSignal>,
    pub model: Arc<model::Client>,
    pub roles: Registry,
    settings: Arc<LiveSettings>,
    presence: Arc<OnceLock<Result<(String, Lock)>>>,
}

impl App {
    pub fn new(environment: Environment) -> Arc<Self> {
        let db = Db::new(&environment.home);
        Self::with_db(environment, db)
    }

    /// For a process that must not go on with another store than the one it began with.
    pub fn with_pinned_store(&self) -> Result<Arc<Self>> {
        Ok(Self::with_db(self.environment.clone(), self.db.pinned()?))
    }

    fn with_db(environment: Environment, db: Db) -> Arc<Self> {
        Arc::new(Self {
            jobs: JobStore::new(db.clone(), &environment),
            db,
            signal: Arc::new(ChangeSignal::new(&environment.home)),
            model: Arc::default(),
            roles: Registry::new(Compiler::new(&environment.home)),
            settings: Arc::new(LiveSettings::new(environment.clone())),
            presence: Arc::default(),
            environment,
        })
    }

    /// For another project in the same process, with the same store, connections and compiled roles.
    pub fn sibling(&self, environment: Environment) -> Arc<Self> {
        Arc::new(Self {
            db: self.db.clone(),
            jobs: JobStore::new(self.db.clone(), &environment),
            signal: self.signal.clone(),
            model: self.model.clone(),
            roles: Registry::new(self.roles.compiler.clone()),
            settings: Arc::new(LiveSettings::new(environment.clone())),
            presence: self.presence.clone(),
            environment,
        })
    }

    /// See [`Environment::project_settings`].
    pub fn with_project_settings(&self, source: Option<String>) -> Arc<Self> {
        let mut environment = self.environment.clone();
        environment.project_settings = source;
        self.sibling(environment)
    }

    /// The settings as they are now.
    pub fn settings(&self) -> Result<Arc<Settings>> {
        self.settings.current()
    }

    /// The project's name in the store, which is known even while the settings are broken.
    pub fn project_key(&self) -> String {
        self.jobs.project().to_owned()
    }

    /// What a session needs to run a job's roles.
    pub fn services(&self) -> Services {
        Services {
            jobs: self.jobs.clone(),
            model: self.model.clone(),
            compiler: self.roles.compiler.clone(),
            live_settings: self.settings.clone(),
            open_requests: Arc::default(),
            pauses: Arc::default(),
        }
    }

    /// The name of a lock that this process holds for as long as it lives.
    pub fn presence(&self) -> Result<&str> {
        let held = self.presence.get_or_init(|| {
            let name = format!("process-{}", uuid::Uuid::new_v4());
            let lock = Lock::wait(&self.environment.home, &name)?;
            Ok((name, lock))
        });
        match held {
            Ok((name, _)) => Ok(name),
            Err(error) => Err(error.clone()),
        }
    }
}
