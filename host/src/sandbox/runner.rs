//! The ways to run a command: confined, or as the user's own.

use std::path::PathBuf;

use super::area::Area;
use super::command::{Command, Finished};
use super::engine::Engine;
use super::env_file::EnvFile;
use super::output::Redactor;
use super::policy::{Policy, Request};
use super::{hint, process, reaper, survey};
use crate::config::{Backend, KEY_VARIABLES, Settings};
use crate::error::Result;

/// Runs a command that a model chose, confined to `area`. Dropping the future ends every process it
/// started.
pub async fn run(settings: &Settings, area: &Area, command: Command) -> Result<Finished> {
    let engine = Engine::choose(settings, matches!(area, Area::Copy(_))).await?;
    let request = Request::new(settings, area, &command.readable)?;
    let backend = engine.backend();
    let policy = tokio::task::spawn_blocking(move || Policy::new(request, backend)).await??;
    let redactor = Redactor::new(policy.secret_values.clone());
    let mut finished = engine.run(&policy, command, &redactor).await?;
    finished.stdout = settings.redact(&finished.stdout);
    finished.stderr = settings.redact(&finished.stderr);
    finished.hint = hint::explain(&finished, &engine, settings);
    Ok(finished)
}

/// Takes from text what [`run`] takes from a command's output, for what a command left in a file.
pub fn redactor(settings: &Settings) -> Result<impl Fn(&str) -> String + Send + use<>> {
    let file = match settings.env_file() {
        Some(path) => EnvFile::read(&path)?,
        None => EnvFile::default(),
    };
    let redactor = Redactor::new(file.secret_values());
    let key = settings.key.clone();
    Ok(move |text: &str| {
        let text = redactor.redact(text.as_bytes());
        match &key {
            Some(key) => key.redact(&text),
            None => text,
        }
    })
}

/// Runs one of the user's own commands, or the host's, with the inherited environment less
/// glm-crew's secrets.
///
/// A time-out or a dropped future ends every process it started. What it leaves running after a
/// normal end stays.
pub async fn run_unconfined(command: Command) -> Result<Finished> {
    let mut launch = process::Launch::new(&command)?;
    for name in KEY_VARIABLES.into_iter().chain(["GLM_CREW_TOKEN"]) {
        launch.process.env_remove(name);
    }
    launch
        .process
        .envs(command.env.iter().map(|(name, value)| (name, value)));
    if !command.cwd.as_os_str().is_empty() {
        launch
            .process
            .current_dir(process::existing_folder(&command.cwd)?);
    }
    launch.leftovers = reaper::Leftovers::Stay;
    launch.run(&command, &Redactor::default()).await
}

/// The back end that will confine commands, once it has been seen to block what it should. Tried
/// once per process.
pub async fn probe(settings: &Settings, for_copy: bool) -> Result<Backend> {
    Ok(Engine::choose(settings, for_copy).await?.backend())
}

/// The secret files and folders that commands in the project cannot read, relative to its root.
///
/// Git sees them as changed or unreadable, so a caller leaves them out by pathspec.
pub async fn hidden_secrets(settings: &Settings) -> Result<Vec<PathBuf>> {
    let root = settings.root()?.to_owned();
    tokio::task::spawn_blocking(move || survey::secrets_in(&root)).await?
}
