//! Waiting for conditions, so that no test depends on the speed of the machine.

use std::time::{Duration, Instant};

/// How long anything may take before a test fails instead of hanging.
pub const MAX_WAIT: Duration = Duration::from_secs(120);

/// Waits until `condition` holds.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + MAX_WAIT;
    while !condition() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
