//! Starts a detached worker, and gives it the lock by which it holds its job.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tokio::task::{block_in_place, spawn_blocking};

use super::log;
use crate::state::Event;
use crate::{JobId, JobStore};
use base::Lock;
use base::config::{Environment, Preset};
use base::error::{Context, Result};

/// Starts `glm-crew worker ID` in a session of its own, as nobody's descendant, because clients
/// kill their server's process group or every process below it.
pub(super) fn spawn_worker(environment: &Environment, id: JobId) -> Result<()> {
    let mut command = Command::new(own_program()?);
    command
        .args(["worker", &id.to_string()])
        .env("PROJECT_ROOT", &environment.directory);
    if let Some(Preset::Antigravity) = environment.preset {
        command.args(["--preset", "antigravity"]);
    }
    // A job is not given up for want of a log.
    let stderr = match log::open(&environment.home, id) {
        Ok(file) => Stdio::from(file),
        Err(error) => {
            tracing::warn!("{error}");
            Stdio::null()
        }
    };
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(stderr);
    // SAFETY: `setsid`, `fork` and `_exit` are async-signal-safe, and nothing else runs between the
    // fork and the exec.
    unsafe {
        command.pre_exec(|| {
            libc::setsid();
            match libc::fork() {
                -1 => Err(io::Error::last_os_error()),
                0 => Ok(()),
                _ => libc::_exit(0),
            }
        });
    }
    block_in_place(|| command.status()).context("cannot start a worker")?;
    Ok(())
}

/// The path of this program. After an upgrade in place Linux marks it as deleted, and the new file
/// is the one to run.
pub fn own_program() -> Result<PathBuf> {
    let path = std::env::current_exe().context("cannot find glm-crew's own program")?;
    match path
        .to_str()
        .and_then(|path| path.strip_suffix(" (deleted)"))
    {
        Some(replaced) => Ok(replaced.into()),
        None => Ok(path),
    }
}

pub(super) fn lock_name(id: JobId) -> String {
    format!("job-{id}")
}

/// Makes this process the job's worker, once no other is.
pub async fn claim(jobs: &JobStore, id: JobId) -> Result<Lock> {
    let home = jobs.home().clone();
    let lock = spawn_blocking(move || Lock::wait(&home, &lock_name(id))).await??;
    jobs.record(id, Event::Claim)?;
    Ok(lock)
}
