//! Adds up the time that is spent on evidence, which does not count against a job's own limit.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

#[derive(Default)]
pub struct Stopwatch(Mutex<State>);

#[derive(Default)]
struct State {
    earlier: Duration,
    running_since: Option<Instant>,
}

impl Stopwatch {
    pub async fn time<T>(&self, work: impl Future<Output = T>) -> T {
        let started = Instant::now();
        self.0.lock().running_since = Some(started);
        let outcome = work.await;
        let mut state = self.0.lock();
        state.running_since = None;
        state.earlier += started.elapsed();
        outcome
    }

    pub fn total(&self) -> Duration {
        let state = self.0.lock();
        state.earlier
            + state
                .running_since
                .map_or(Duration::ZERO, |at| at.elapsed())
    }
}
