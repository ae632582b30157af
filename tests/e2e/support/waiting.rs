//! Waiting for conditions, so that no test depends on the speed of the machine.

use std::time::{Duration, Instant};

/// How long anything may take before a test fails instead of hanging.
pub const MAX_WAIT: Duration = Duration::from_secs(300);
/// For a `wait_seconds` or `timeout` that must not run out. It is a little under [`MAX_WAIT`], so
/// that a test which hangs shows the product's own answer.
pub const WAIT_SECONDS: u64 = MAX_WAIT.as_secs() - 10;

/// Waits until `condition` holds.
#[track_caller]
pub fn eventually(what: &str, condition: impl FnMut() -> bool) {
    within(MAX_WAIT, what, condition);
}

#[track_caller]
pub(super) fn within(limit: Duration, what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + limit;
    while !condition() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
/// Tests a time limit within which something else has to happen first. `attempt` gets the limit in
/// seconds. If the machine was too slow for that it returns `None`, and gets a longer limit.
#[track_caller]
pub fn with_enough_time<T>(what: &str, mut attempt: impl FnMut(u32) -> Option<T>) -> T {
    for seconds in [1, 3, 9, 27, 81] {
        if let Some(result) = attempt(seconds) {
            return result;
        }
    }
    panic!("never happened in time: {what}");
}
