//! What a tool of this toolset works with.

use std::path::PathBuf;
use std::sync::Arc;

use futures::future::BoxFuture;
use tokio::task::spawn_blocking;

use base::config::Settings;
use base::error::{Code, Result};
use base::workspace::Workspace;
use jobs::app::App;
use jobs::db::Db;
use sandbox::copy::{PrivateValues, tree_for_tools};
use sandbox::{Area, Command, Finished};
use tooling::{Call, Tool};

/// Finds a tool of any toolset. The table holds these tools, so it passes this in.
pub type LookUp = for<'a> fn(&'a App, &'a str) -> BoxFuture<'a, Result<Tool>>;

#[derive(Clone)]
pub struct Scope {
    pub call: Call,
    pub settings: Arc<Settings>,
    pub look_up: LookUp,
}

impl Scope {
    pub fn db(&self) -> &Db {
        &self.call.app.db
    }

    /// The project's name in the store.
    pub fn project(&self) -> String {
        self.settings.project_key()
    }

    pub fn workspace(&self) -> Result<Workspace> {
        tree_for_tools(&self.settings)
    }

    /// What to blank out of the files that the caller reads. No command gets the values of an
    /// `env_file` that cannot be parsed, so that is no reason to stop reading. This blocks.
    pub fn private_values(&self) -> Arc<PrivateValues> {
        PrivateValues::of(&self.settings).unwrap_or_default()
    }

    /// The files of credentials that git does not track, relative to the root.
    pub async fn untracked_credentials(&self) -> Result<Vec<PathBuf>> {
        self.blocking(|scope| {
            let tree = scope.workspace()?;
            let mut files = sandbox::credential_files_in(tree.root())?;
            files.retain(|file| tree.withholds(file));
            Ok(files)
        })
        .await
    }

    /// Does work on files or the store off the async threads.
    pub async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let scope = self.clone();
        spawn_blocking(move || work(&scope)).await?
    }

    /// The resolved path of a folder argument, by default the root.
    pub async fn folder(&self, path: Option<String>) -> Result<PathBuf> {
        let path = path.unwrap_or_default();
        self.blocking(move |scope| scope.workspace()?.folder(&path))
            .await
    }

    pub async fn run(&self, area: Area, command: Command) -> Result<Finished> {
        let command = Command {
            withheld: self.untracked_credentials().await?,
            ..command
        };
        self.unless_cancelled(sandbox::run(&self.settings, &area, command))
            .await?
    }

    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let outcome = self.call.cancel.run_until_cancelled(work).await;
        outcome.ok_or_else(|| Code::Cancelled.error("the call was cancelled"))
    }
}
