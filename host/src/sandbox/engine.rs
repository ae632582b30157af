//! Chooses a back end by trying it, and runs commands in it.

use std::fs;
use std::path::{Component, Path, PathBuf};

use tokio::sync::OnceCell;

use super::area::Access;
use super::command::{Command, Finished};
use super::output::Redactor;
use super::policy::Policy;
use super::process::{self, Launch};
use super::scratch::{Scratch, remove_tree};
#[cfg(target_os = "linux")]
use super::{bubblewrap, landlock};
use super::{environment, seatbelt};
use crate::config::{Backend, Settings};
use crate::db::Lock;
use crate::error::{Code, Result};
use crate::text;

/// In the data folder. Each trial has a folder in it, and holds a lock of the same name.
pub const TRIALS_FOLDER: &str = "trials";

/// A back end, with what this machine lets it do.
#[derive(Clone, Debug)]
pub enum Engine {
    #[cfg(target_os = "linux")]
    Bubblewrap {
        program: PathBuf,
        overlays: bool,
    },
    #[cfg(target_os = "linux")]
    Landlock {
        own_network: bool,
    },
    Seatbelt,
    Off,
}

/// Whether a private copy can be mounted at the project's own path, with layers over its dependency
/// folders.
pub async fn can_overlay(settings: &Settings) -> Result<bool> {
    Ok(Engine::choose(settings, true).await?.has_overlays())
}

/// Whether a layer can outlast its command, which the data folder's file system must support.
///
/// Asked apart from the rest, since unmounting such a layer flushes that whole file system.
pub async fn can_keep_layers(settings: &Settings) -> Result<bool> {
    static TRIED: OnceCell<bool> = OnceCell::const_new();
    let engine = Engine::choose(settings, true).await?;
    if !engine.has_overlays() {
        return Ok(false);
    }
    let try_it = async || engine.trial(settings, true).await.is_ok();
    Ok(*TRIED.get_or_init(try_it).await)
}

impl Engine {
    pub async fn choose(settings: &Settings, for_copy: bool) -> Result<Self> {
        let order: &[Backend] = match &settings.sandbox.backend {
            Backend::Off => return Ok(Self::Off),
            Backend::Auto if cfg!(target_os = "linux") => &[Backend::Bubblewrap, Backend::Landlock],
            Backend::Auto => &[Backend::Seatbelt],
            chosen => std::slice::from_ref(chosen),
        };
        let landlock_allowed = for_copy || settings.sandbox.landlock_in_project;
        let mut reasons = Vec::new();
        for &backend in order {
            match Self::working(backend, settings).await? {
                Ok(_) if backend == Backend::Landlock && !landlock_allowed => reasons.push(
                    "Landlock cannot hide secret files or protect .git in your real tree; set \
                     `[sandbox] landlock_in_project = true` to accept that",
                ),
                Ok(engine) => return Ok(engine.clone()),
                Err(reason) => reasons.push(reason),
            }
        }
        Err(Code::SandboxUnavailable.error(format!(
            "no sandbox can confine this command. {}. To run commands unconfined, set \
             `[sandbox] backend = \"off\"` in {}",
            reasons.join(". "),
            settings.home.config_file().display()
        )))
    }

    /// The best form of `backend` that passes its trial, or why none does. A full disk says nothing
    /// about that, and is not remembered.
    async fn working(
        backend: Backend,
        settings: &Settings,
    ) -> Result<&'static Result<Self, String>> {
        static TRIED: [OnceCell<Result<Engine, String>>; 5] = [const { OnceCell::const_new() }; 5];
        let first_to_pass = || async {
            let (forms, fix) = Self::forms(backend, settings);
            let mut failure = "is not on this system".to_owned();
            for engine in forms {
                match engine.trial(settings, false).await {
                    Ok(()) => return Ok(Ok(engine)),
                    Err(error) if error.code == Code::DiskFull => return Err(error),
                    Err(error) => {
                        let cause = text::head(&text::one_line(&error.message), 300);
                        failure = format!("failed ({cause})");
                    }
                }
            }
            Ok(Err(format!("{backend:?} {failure}; {fix}")))
        };
        TRIED[backend as usize].get_or_try_init(first_to_pass).await
    }

    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    fn forms(backend: Backend, settings: &Settings) -> (Vec<Self>, &'static str) {
        match backend {
            #[cfg(target_os = "linux")]
            Backend::Bubblewrap => {
                let Some(program) = process::trusted_program("bwrap", &settings.directory) else {
                    return (Vec::new(), "install the package `bubblewrap`");
                };
                let forms = [true, false].map(|overlays| Self::Bubblewrap {
                    program: program.clone(),
                    overlays,
                });
                let fix = "allow it user namespaces (on Ubuntu, with the AppArmor profile \
                           bwrap-userns-restrict)";
                (forms.into(), fix)
            }
            #[cfg(target_os = "linux")]
            Backend::Landlock => {
                let forms = [true, false].map(|own_network| Self::Landlock { own_network });
                (
                    forms.into(),
                    "it needs Linux 6.2 or later with Landlock turned on",
                )
            }
            Backend::Seatbelt if cfg!(target_os = "macos") => (
                vec![Self::Seatbelt],
                "start glm-crew outside any other sandbox",
            ),
            _ => (Vec::new(), "set `[sandbox] backend = \"auto\"`"),
        }
    }

    /// Runs a command that must be able to write in its area, and unable to read or write beside
    /// it.
    async fn trial(&self, settings: &Settings, keep_layer: bool) -> Result<()> {
        // The lock tells the folder from one that a killed process left.
        let name = format!("trial-{}", uuid::Uuid::new_v4());
        let _in_use = Lock::wait(&settings.home, &name)?;
        let place = settings
            .home
            .data_folder(TRIALS_FOLDER)?
            .canonicalize()?
            .join(name);
        let outcome = self.trial_in(&place, settings, keep_layer).await;
        let _ = remove_tree(&place);
        outcome
    }

    async fn trial_in(&self, place: &Path, settings: &Settings, keep_layer: bool) -> Result<()> {
        let area = place.join("area");
        for folder in ["area/layered", "layer/upper", "layer/work"] {
            fs::create_dir_all(place.join(folder))?;
        }
        fs::write(place.join("outside"), "kept\n")?;
        let mut policy = Policy::bare(&area, &settings.home.user, &[]);
        let layer = if keep_layer {
            Some(place.join("layer"))
        } else {
            None
        };
        let layered = Access::Layered(layer).at(area.join("layered"));
        policy
            .rules
            .extend([Access::Hidden.at(place), Access::Write.at(&area), layered]);
        policy.settle();
        let script =
            "read line < ../outside; echo \"$line\"; echo changed > ../outside; echo made > inside";
        let finished = self
            .run(&policy, Command::shell(script), &Redactor::default())
            .await?;
        if !area.join("inside").exists() {
            return Err(Code::SandboxUnavailable.error(finished.stderr));
        }
        if finished.stdout.contains("kept") || fs::read(place.join("outside"))? != b"kept\n" {
            return Err(
                Code::SandboxUnavailable.error("a test command reached a file outside its area")
            );
        }
        Ok(())
    }

    pub async fn run(
        &self,
        policy: &Policy,
        command: Command,
        redactor: &Redactor,
    ) -> Result<Finished> {
        if !command
            .cwd
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        {
            let shown = command.cwd.display();
            return Err(Code::Forbidden.error(format!(
                "the working folder {shown} must be a relative path without `..`"
            )));
        }
        let cwd: PathBuf = policy.root.join(&command.cwd).components().collect();
        let plain = Launch::new(&command)?;
        let _absent = Absent(&policy.must_stay_absent);
        #[cfg(target_os = "linux")]
        if let Self::Bubblewrap { program, overlays } = self {
            let finished = bubblewrap::launch(program, *overlays, policy, &command, &cwd)?
                .run(&command, redactor)
                .await?;
            bubblewrap::check_started(&finished, &command)?;
            return Ok(finished);
        }

        let scratch = if matches!(self, Self::Off) {
            None
        } else {
            let scratch = Scratch::new()?;
            scratch.link_toolchains(policy)?;
            Some(scratch)
        };
        let mut launch = match (self, &scratch) {
            #[cfg(target_os = "linux")]
            (Self::Landlock { own_network }, Some(scratch)) => Launch {
                confine: Some(landlock::confine(policy, scratch, *own_network)?),
                ..plain
            },
            (Self::Seatbelt, Some(scratch)) => seatbelt::launch(policy, scratch, &command),
            _ => plain,
        };
        launch
            .process
            .env_clear()
            .envs(environment::variables(policy, &command, scratch.as_ref()));
        launch.process.current_dir(process::existing_folder(&cwd)?);
        let finished = launch.run(&command, redactor).await?;
        if matches!(self, Self::Seatbelt) {
            seatbelt::check_started(&finished, &command)?;
        }
        Ok(finished)
    }

    pub fn backend(&self) -> Backend {
        match self {
            #[cfg(target_os = "linux")]
            Self::Bubblewrap { .. } => Backend::Bubblewrap,
            #[cfg(target_os = "linux")]
            Self::Landlock { .. } => Backend::Landlock,
            Self::Seatbelt => Backend::Seatbelt,
            Self::Off => Backend::Off,
        }
    }

    pub fn has_overlays(&self) -> bool {
        match self {
            #[cfg(target_os = "linux")]
            Self::Bubblewrap { overlays, .. } => *overlays,
            _ => false,
        }
    }

    pub fn has_loopback(&self) -> bool {
        match self {
            #[cfg(target_os = "linux")]
            Self::Landlock { own_network } => *own_network,
            _ => true,
        }
    }
}

/// Removes its paths when the command is over, however that comes about.
struct Absent<'a>(&'a [PathBuf]);

impl Drop for Absent<'_> {
    fn drop(&mut self) {
        for path in self.0 {
            let _ = remove_tree(path);
        }
    }
}
