//! The back ends, and running a command in one.

use std::path::{Component, PathBuf};

#[cfg(target_os = "linux")]
use crate::bubblewrap::{self, Overlays};
use crate::command::{Command, Finished};
#[cfg(target_os = "linux")]
use crate::landlock::{self, Isolation};
use crate::limits::Limits;
use crate::output::Redactor;
use crate::policy::Policy;
#[cfg(target_os = "linux")]
use crate::ports;
use crate::process::{self, Launch};
use crate::scratch::{Scratch, remove_tree};
use crate::{environment, seatbelt};
use base::config::Backend;
use base::error::{Code, Result};

/// A back end, with what this machine lets it do.
#[derive(Clone, Debug)]
pub enum Engine {
    #[cfg(target_os = "linux")]
    Bubblewrap {
        program: PathBuf,
        overlays: Overlays,
    },
    #[cfg(target_os = "linux")]
    Landlock(Isolation),
    Seatbelt,
    Off,
}

/// What commands have on this machine.
#[derive(Clone, Copy, Debug)]
pub struct Abilities {
    pub backend: Backend,
    /// A private copy is then at the project's own path, with layers over its packages and caches.
    pub has_overlays: bool,
    pub has_loopback: bool,
    pub has_terminals: bool,
}

impl Engine {
    pub async fn run(
        &self,
        policy: &Policy,
        command: Command,
        redactor: &Redactor,
        limits: Option<Limits>,
    ) -> Result<Finished> {
        let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if !command.cwd.components().all(is_plain) {
            let shown = command.cwd.display();
            return Err(Code::Forbidden.error(format!(
                "the working folder {shown} must be a relative path without `..`"
            )));
        }
        let cwd: PathBuf = policy.root.join(&command.cwd).components().collect();
        let plain = Launch::new(&command)?;
        let _absent = Absent(&policy.must_stay_absent);
        // It has to outlast the command.
        let scratch;
        let with_variables = |mut launch: Launch, scratch: Option<&Scratch>| -> Result<Launch> {
            if let Some(scratch) = scratch {
                scratch.link_toolchains(policy)?;
            }
            process::existing_folder(&policy.on_disk(&cwd))?;
            let variables = environment::variables(policy, &command, scratch);
            launch.process.env_clear().envs(variables);
            launch.process.current_dir(policy.on_disk(&cwd));
            Ok(launch)
        };
        #[cfg(target_os = "linux")]
        let (ports, forwarder) = self.ports(policy)?.unzip();
        let mut launch = match self {
            #[cfg(target_os = "linux")]
            Self::Bubblewrap { program, overlays } => {
                let request = bubblewrap::Request {
                    program,
                    overlays: *overlays,
                    policy,
                    ports,
                };
                bubblewrap::launch(request, &command, &cwd)?
            }
            #[cfg(target_os = "linux")]
            Self::Landlock(isolation) => {
                scratch = Scratch::new()?;
                let request = landlock::Request {
                    isolation: *isolation,
                    policy,
                    scratch: &scratch,
                    ports,
                };
                let confine = Some(landlock::confine(request, &cwd)?);
                with_variables(Launch { confine, ..plain }, Some(&scratch))?
            }
            Self::Seatbelt => {
                scratch = Scratch::new()?;
                with_variables(seatbelt::launch(policy, &scratch, &command), Some(&scratch))?
            }
            Self::Off => with_variables(plain, None)?,
        };
        launch.limits = limits;
        let running = launch.run(&command, redactor);
        #[cfg(target_os = "linux")]
        let running = ports::forward_during(running, forwarder);
        let finished = running.await?;
        match self {
            #[cfg(target_os = "linux")]
            Self::Bubblewrap { .. } => bubblewrap::check_started(&finished, &command)?,
            Self::Seatbelt => seatbelt::check_started(&finished, &command)?,
            _ => {}
        }
        Ok(finished)
    }

    #[cfg(target_os = "linux")]
    fn ports(&self, policy: &Policy) -> Result<Option<(ports::Opener, ports::Forwarder)>> {
        if policy.ports.is_empty() || matches!(self, Self::Off) {
            return Ok(None);
        }
        if matches!(self, Self::Landlock(Isolation::None)) {
            return Err(Code::SandboxUnavailable.error(format!(
                "`ports` needs user namespaces, which this machine refuses. {}",
                crate::namespaces_cure()
            )));
        }
        Ok(Some(ports::pair(&policy.ports)?))
    }

    pub fn abilities(&self) -> Abilities {
        let usual = |backend| Abilities {
            backend,
            has_overlays: false,
            has_loopback: true,
            has_terminals: true,
        };
        match self {
            #[cfg(target_os = "linux")]
            Self::Bubblewrap { overlays, .. } => Abilities {
                has_overlays: *overlays != Overlays::None,
                ..usual(Backend::Bubblewrap)
            },
            #[cfg(target_os = "linux")]
            Self::Landlock(isolation) => Abilities {
                backend: Backend::Landlock,
                has_overlays: *isolation == Isolation::Mounts,
                has_loopback: *isolation >= Isolation::Network,
                has_terminals: *isolation == Isolation::Mounts,
            },
            Self::Seatbelt => usual(Backend::Seatbelt),
            Self::Off => usual(Backend::Off),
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
