//! The projects that a server's clients work in, each with its background tasks started once.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::tools::run_schedules;
use base::config::PROJECT_FOLDER;
use jobs::app::App;
use jobs::worker::{self, recovery};
use roles::{FolderWatch, Scope};

pub struct Projects {
    default: Project,
    others: Mutex<HashMap<PathBuf, Project>>,
}

#[derive(Clone)]
pub(super) struct Project {
    pub app: Arc<App>,
    /// Signals that the roles may have changed.
    pub roles_stirred: watch::Sender<()>,
}

impl Projects {
    pub fn new(app: Arc<App>) -> Arc<Self> {
        Arc::new(Self {
            default: Project::open(app),
            others: Mutex::default(),
        })
    }

    /// The one that the environment or the working directory names.
    pub(super) fn default(&self) -> &Project {
        &self.default
    }

    pub(super) fn at_client_root(&self, root: PathBuf) -> Project {
        let environment = self.default.app.environment.with_client_root(root);
        if environment.directory == self.default.app.environment.directory {
            return self.default.clone();
        }
        let mut others = self.others.lock();
        let entry = others.entry(environment.directory.clone());
        entry
            .or_insert_with(|| Project::open(self.default.app.sibling(environment)))
            .clone()
    }
}

impl Project {
    fn open(app: Arc<App>) -> Self {
        let project = Self {
            app,
            roles_stirred: watch::Sender::default(),
        };
        tokio::spawn(recovery::supervise(project.app.clone()));
        // A team's own server lacks the user's variables, and its dispatches would count as nested.
        if !worker::is_inside_a_team() {
            tokio::spawn(run_schedules(project.app.clone()));
        }
        tokio::spawn(project.clone().watch_roles());
        project
    }

    async fn watch_roles(self) {
        let mut folders = FolderWatch::start();
        let mut compiles = self.app.roles.compiles();
        loop {
            let scope = self
                .app
                .settings()
                .map(|settings| Scope::from(&*settings))
                .unwrap_or_default();
            let mut watched = scope.folders_to_watch();
            // `trust` and `[tools]` are changes to the files in these folders.
            let environment = &self.app.environment;
            watched.push(environment.home.config.clone());
            if self
                .app
                .settings()
                .is_ok_and(|settings| settings.project.trusted)
            {
                watched.push(environment.directory.join(PROJECT_FOLDER));
            }
            folders.aim(&watched);
            self.roles_stirred.send_replace(());
            tokio::select! {
                () = folders.stirred() => {}
                _ = compiles.changed() => {}
            }
        }
    }
}
