//! Shares the machine's cores and memory between the test runs of all jobs.

use std::num::NonZero;
use std::thread;

use crate::limits::free_memory;
use base::Lock;
use base::config::Home;

/// Many runners use several cores each, so more runs than this gain little.
const MOST: usize = 8;

pub fn count() -> usize {
    thread::available_parallelism()
        .map_or(1, NonZero::get)
        .min(MOST)
}

/// A core that no other run has claimed.
pub fn claim(home: &Home) -> Option<Lock> {
    (0..count()).find_map(|core| Lock::try_take(home, &format!("core-{core}")).ok()?)
}

/// A core for a run beside another of the same job, if there is also room for `kib` twice over.
pub fn claim_spare(home: &Home, kib: u64) -> Option<Lock> {
    (2 * kib <= free_memory()).then(|| claim(home))?
}
