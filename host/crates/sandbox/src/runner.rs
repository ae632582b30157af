//! The ways to run a command: confined, or as the user's own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tokio::task::spawn_blocking;

use crate::area::Area;
use crate::command::{Command, Finished};
use crate::engine::{Abilities, Engine};
use crate::env_file::EnvFile;
use crate::limits::Limits;
use crate::output::Redactor;
use crate::policy::{Policy, Request};
use crate::{hint, process, reaper, survey};
use base::config::{Backend, Settings, key_variables};
use base::error::Result;

/// Runs a command that a model chose, confined to `area`. Dropping the future ends every process it
/// started.
pub async fn run(settings: &Settings, area: &Area, command: Command) -> Result<Finished> {
    let engine = Engine::choose(settings, matches!(area, Area::Copy(_))).await?;
    let request = Request::new(settings, area, &command)?;
    let abilities = engine.abilities();
    let mut policy = spawn_blocking(move || Policy::new(request, abilities.backend)).await??;
    policy.keys = settings.keys();
    let mut values = policy.secret_values.clone();
    values.retain(|value| !command.harmless_values.contains(value));
    let redactor = redactor_with_keys(settings, values);
    let limits = Some(Limits::of(&settings.sandbox).with_memory_at_most(command.memory_limit));
    let mut finished = engine.run(&policy, command, &redactor, limits).await?;
    finished.stdout = settings.redact(&finished.stdout);
    finished.stderr = settings.redact(&finished.stderr);
    finished.lacks_sockets = hint::lacks_sockets(&finished, abilities, policy.network);
    if finished.hint.is_none() {
        finished.hint = hint::explain(&finished, abilities, policy.network, settings);
    }
    Ok(finished)
}

/// What commands in a private copy have on this machine.
pub async fn abilities(settings: &Settings) -> Result<Abilities> {
    Ok(Engine::choose(settings, true).await?.abilities())
}

/// Tells whether commands can read a path outside the project.
pub fn reach(settings: &Settings) -> impl Fn(&Path) -> bool + use<> {
    let project = &settings.directory;
    let readable = settings.sandbox.readable.iter();
    let readable: Vec<PathBuf> = readable
        .map(|path| project.join(settings.home.expand(path)))
        .collect();
    let policy = Policy::bare(project, &settings.home.user, &readable);
    move |path| policy.shows(path)
}

/// The values of an `env_file` that may be secrets, each with its variable's name.
pub fn secret_values(env_file: &Path) -> Result<BTreeMap<String, String>> {
    Ok(EnvFile::read(env_file)?.secrets())
}

fn redactor_with_keys(settings: &Settings, values: Vec<String>) -> Redactor {
    let keys = settings.keys().into_iter().map(|key| key.0);
    Redactor::new(keys.chain(values))
}

/// Runs one of the user's own commands, or the host's, with the inherited environment less
/// glm-crew's secrets.
///
/// A time-out or a dropped future ends every process it started. What it leaves running after a
/// normal end stays.
pub async fn run_unconfined(command: Command) -> Result<Finished> {
    let mut launch = process::Launch::new(&command)?;
    launch.process.env_remove("GLM_CREW_TOKEN");
    for name in key_variables() {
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
    Ok(Engine::choose(settings, for_copy)
        .await?
        .abilities()
        .backend)
}

/// The secret files and folders that commands in the project cannot read, relative to its root.
///
/// Git sees them as changed or unreadable, so a caller leaves them out by pathspec.
pub async fn hidden_secrets(settings: &Settings) -> Result<Vec<PathBuf>> {
    let root = settings.root()?.to_owned();
    spawn_blocking(move || survey::secrets_in(&root)).await?
}
