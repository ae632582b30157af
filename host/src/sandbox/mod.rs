//! The one command runner, and the operating system's sandbox around it.
//!
//! An [`Area`] becomes a [`policy::Policy`], a list of paths and what may be done below each. Every back end enforces
//! that same list, and `process` starts, watches and ends what comes out.

#[cfg(target_os = "linux")]
mod bubblewrap;
mod engine;
mod env_file;
mod environment;
mod hint;
#[cfg(target_os = "linux")]
mod landlock;
mod output;
mod policy;
mod process;
mod reaper;
mod repository;
mod scratch;
mod seatbelt;
mod survey;
#[cfg(target_os = "linux")]
mod syscalls;
mod toolchains;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use engine::{TRIALS_FOLDER, can_keep_layers, can_overlay};
pub use policy::{Access, Rule};
pub use scratch::remove_tree;

use crate::config::{Backend, KEY_VARIABLES, Settings};
use crate::error::Result;
use engine::Engine;
use output::Redactor;
use policy::{Policy, Request};

/// Runs a command that a model chose, confined to `area`. Dropping the future ends every process it started.
pub async fn run(settings: &Settings, area: &Area, command: Command) -> Result<Finished> {
    let engine = Engine::choose(settings, matches!(area, Area::Copy(_))).await?;
    let request = Request::new(settings, area, &command.readable)?;
    let backend = engine.backend();
    let policy = tokio::task::spawn_blocking(move || Policy::new(request, backend)).await??;
    let redactor = Redactor::new(policy.secret_values.clone());
    let mut finished = engine.run(&policy, command, &redactor).await?;
    (finished.stdout, finished.stderr) = (
        settings.redact(&finished.stdout),
        settings.redact(&finished.stderr),
    );
    finished.hint = hint::explain(&finished, &engine, settings);
    Ok(finished)
}

/// Runs one of the user's own commands, or the host's, with the inherited environment less glm-crew's secrets.
///
/// A time-out or a dropped future ends every process it started. What it leaves running after a normal end stays.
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

/// Finds a program to run unconfined, passing over any that a confined command could have put in the project.
pub fn trusted_program(name: &str, project: &Path) -> Option<PathBuf> {
    let outside = |path: &Path| path.is_absolute() && !path.starts_with(project);
    which::which_all_global(name)
        .ok()?
        .find(|path| outside(path) && path.canonicalize().is_ok_and(|real| outside(&real)))
}

/// The back end that will confine commands, once it has been seen to block what it should. Tried once per process.
pub async fn probe(settings: &Settings, for_copy: bool) -> Result<Backend> {
    Ok(Engine::choose(settings, for_copy).await?.backend())
}

/// The secret files and folders that commands in the project cannot read, relative to its root.
///
/// Git sees them as changed or unreadable, so a caller leaves them out by pathspec.
pub async fn hidden_secrets(settings: &Settings) -> Result<Vec<PathBuf>> {
    let root = settings.root()?.to_owned();
    tokio::task::spawn_blocking(move || secrets_in(&root)).await?
}

/// The secret files and folders below `folder`, relative to it.
pub fn secrets_in(folder: &Path) -> Result<Vec<PathBuf>> {
    Ok(survey::survey(folder)?.secrets)
}

/// Where a command works, and what it may change there.
#[derive(Clone, Debug)]
pub enum Area {
    /// The user's real tree. Git's folders are read-only.
    Project,
    /// The real tree with git's folders writable, except for their config and hooks.
    Commit,
    /// The real tree, with nothing writable.
    ReadOnly,
    /// A private copy. The real tree is out of sight, but for what the layout names.
    Copy(Layout),
}

/// How a private copy appears to a command.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The copy's folder on disk.
    pub tree: PathBuf,
    /// Where the command sees it: `tree`, or the project's own path if [`can_overlay`].
    pub seen_at: PathBuf,
    pub rules: Vec<Rule>,
    pub env: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
pub struct Command {
    pub argv: Vec<String>,
    /// Relative to the area; absolute when unconfined.
    pub cwd: PathBuf,
    pub env: Vec<(String, String)>,
    /// Files outside the area that this one command may read.
    pub readable: Vec<PathBuf>,
    pub stdin: Vec<u8>,
    pub timeout: Duration,
    /// Bytes kept of each stream. Both ends are kept, and the cut is marked.
    pub output_limit: usize,
}

impl Command {
    pub fn new(argv: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            argv: argv.into_iter().map(Into::into).collect(),
            ..Self::default()
        }
    }

    pub fn shell(script: impl Into<String>) -> Self {
        Self::new(["/bin/sh".to_owned(), "-c".to_owned(), script.into()])
    }
}

impl Default for Command {
    fn default() -> Self {
        Self {
            argv: Vec::new(),
            cwd: PathBuf::new(),
            env: Vec::new(),
            readable: Vec::new(),
            stdin: Vec::new(),
            timeout: Duration::from_secs(60),
            output_limit: 16_000,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finished {
    /// `None` if it timed out. Death by signal n is 128 + n.
    pub exit_code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// Whether either stream lost its middle.
    pub cut: bool,
    /// Why the sandbox may be the cause of a failure, and the setting that changes it.
    pub hint: Option<String>,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.exit_code == Some(0)
    }
}
