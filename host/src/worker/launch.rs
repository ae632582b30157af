//! Detached workers: starting one, and the locks by which it holds its job and a place in the queue.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::lifecycle;
use crate::app::App;
use crate::config::{Preset, Settings};
use crate::db::Lock;
use crate::error::{Context, Result};
use crate::jobs::dispatch_files::DispatchFiles;
use crate::jobs::spec::Spec;
use crate::jobs::{Ending, Job, JobId, Status};
use crate::text;

/// Only the first worker in line looks for a free place; the others sleep on its lock.
const LOOK_FOR_PLACE: Duration = Duration::from_millis(25);

/// Stores a job durably, then starts its worker.
pub fn submit(app: &App, spec: &Spec) -> Result<JobId> {
    let id = app
        .db
        .write_synced(|transaction| Job::insert(transaction, app, spec, None))?;
    let recorded = Job::find(app, id).and_then(|job| {
        DispatchFiles::of(app, &job, spec).map_or(Ok(()), |records| records.write_dispatch())
    });
    if let Err(error) = recorded.and_then(|()| spawn_worker(app, id)) {
        lifecycle::finish(app, id, Ending::of(Err(error.clone())))?;
        return Err(error);
    }
    app.signal.notify();
    Ok(id)
}

/// Starts `glm-crew worker ID` in a session of its own, as nobody's descendant: clients kill their server's process
/// group, or every process below it.
pub(super) fn spawn_worker(app: &App, id: JobId) -> Result<()> {
    let mut command = Command::new(own_program()?);
    command
        .args(["worker", &id.to_string()])
        .env("PROJECT_ROOT", &app.environment.directory);
    if let Some(Preset::Antigravity) = app.environment.preset {
        command.args(["--preset", "antigravity"]);
    }
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    // SAFETY: `setsid`, `fork` and `_exit` are async-signal-safe, and nothing else runs between the fork and the exec.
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
    command.status().map(drop).context("cannot start a worker")
}

/// The path of this program. After an upgrade in place, Linux marks it as deleted; the new file is the one to run.
pub fn own_program() -> Result<PathBuf> {
    let path = std::env::current_exe().context("cannot find glm-crew's own program")?;
    Ok(path
        .to_str()
        .and_then(|path| path.strip_suffix(" (deleted)"))
        .map_or_else(|| path.clone(), PathBuf::from))
}

pub(super) fn lock_name(id: JobId) -> String {
    format!("job-{id}")
}

/// Makes this process the job's worker, once no other is.
pub async fn claim(app: &App, id: JobId) -> Result<Lock> {
    let home = app.environment.home.clone();
    let lock = tokio::task::spawn_blocking(move || Lock::wait(&home, &lock_name(id))).await??;
    app.db
        .write(|transaction| id.set(transaction, "launched_at", None::<i64>))?;
    Ok(lock)
}

/// Waits for one of the places that all processes share for `lane`, a model or a team, then marks the job as running.
pub async fn take_place(app: &App, settings: &Settings, id: JobId, lane: &str) -> Result<Lock> {
    id.report(app, &format!("waiting for a free place on {lane}"));
    let (home, lane) = (settings.home.clone(), text::sha256(lane));
    let line = format!("queue-{lane}");
    let _first_in_line = tokio::task::spawn_blocking(move || Lock::wait(&home, &line)).await??;
    loop {
        for place in 0..settings.jobs.workers.get() {
            if let Some(lock) = Lock::try_take(&settings.home, &format!("place-{lane}-{place}"))? {
                set_status(app, id, Status::Running)?;
                return Ok(lock);
            }
        }
        tokio::time::sleep(LOOK_FOR_PLACE).await;
    }
}

fn set_status(app: &App, id: JobId, status: Status) -> Result<()> {
    let update = "UPDATE jobs SET status = ?, progress = '' WHERE id = ? AND finished_at IS NULL";
    app.db.write_synced(|transaction| {
        Ok(transaction
            .execute(update, rusqlite::params![status, id])
            .map(drop)?)
    })
}
