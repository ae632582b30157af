//! The places that the workers of all processes share, so that only a few jobs run at once.

use std::time::Duration;

use tokio::task::spawn_blocking;

use crate::state::Event;
use crate::{JobId, JobStore};
use base::config::Settings;
use base::error::Result;
use base::{Lock, text};

/// Only the first worker in line looks for a free place. The others sleep on its lock.
const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// Waits for a place in `lane`, which is a model or a team, and then marks the job as running.
pub async fn take_place(
    jobs: &JobStore,
    settings: &Settings,
    id: JobId,
    lane: &str,
) -> Result<Lock> {
    jobs.set_progress(id, &format!("waiting for a free place on {lane}"));
    let lane = text::sha256(lane);
    let home = settings.home.clone();
    let line = format!("queue-{lane}");
    let _first_in_line = spawn_blocking(move || Lock::wait(&home, &line)).await??;
    loop {
        for place in 0..settings.jobs.workers.get() {
            if let Some(lock) = Lock::try_take(&settings.home, &format!("place-{lane}-{place}"))? {
                jobs.record(id, Event::Start)?;
                if id.owner() != id {
                    jobs.record(id.owner(), Event::Start)?;
                }
                jobs.set_progress(id, "");
                return Ok(lock);
            }
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}
