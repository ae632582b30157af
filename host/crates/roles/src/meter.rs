//! Bounds the time that a role spends in its own code, and keeps a busy one from holding up other
//! calls.

use std::pin::pin;
use std::sync::{Arc, Weak, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::time::{ClockId, clock_gettime};
use wasmtime::{Engine, UpdateDeadline};

const TICK: Duration = Duration::from_millis(5);
/// An honest role computes for microseconds between two imports.
const BUSY_AFTER: Duration = Duration::from_millis(4);

/// Counts the CPU time of a role's own code, and the time that it sleeps in WASI. Waiting for an
/// import or for a free core does not count, so a busy machine costs the role nothing.
#[derive(Default)]
pub(super) struct Meter(Mutex<Reading>);

#[derive(Default)]
struct Reading {
    spent: Duration,
    activity: Activity,
    is_busy: bool,
}

#[derive(Clone, Copy, Default)]
enum Activity {
    /// The role has not started, or has given its thread to other tasks for a moment.
    #[default]
    Ready,
    /// The role has run since this reading of its thread's CPU clock. That clock means nothing on
    /// another thread, so this state never outlasts a poll.
    Computing(Duration),
    Sleeping(Instant),
    InImport,
}

impl Meter {
    /// Stops counting while the host answers an import.
    pub fn pause(&self) {
        self.0.lock().switch_to(Activity::InImport);
    }

    pub fn resume(&self) {
        let computing = Activity::Computing(thread_cpu_time());
        self.0.lock().switch_to(computing);
    }

    pub fn on_tick(&self) -> UpdateDeadline {
        let mut reading = self.0.lock();
        if reading.total() < BUSY_AFTER {
            return UpdateDeadline::Continue(1);
        }
        reading.is_busy = true;
        reading.switch_to(Activity::Ready);
        UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now()))
    }

    /// The result of `run`, or `None` once the role has used up `limit`.
    pub async fn bound<T>(&self, limit: Duration, run: impl Future<Output = T>) -> Option<T> {
        let mut run = pin!(run);
        let run = std::future::poll_fn(|context| {
            let is_busy = self.0.lock().is_busy;
            let mut poll = || self.measure(|| run.as_mut().poll(context));
            if is_busy {
                // This hands the thread's other tasks to a fresh one while the role computes.
                tokio::task::block_in_place(poll)
            } else {
                poll()
            }
        });
        let used_up = async {
            while let Some(left) = self.left_of(limit) {
                tokio::time::sleep(left.max(TICK)).await;
            }
        };
        tokio::select! {
            value = run => Some(value),
            () = used_up => None,
        }
    }

    /// Accounts for one poll of the role.
    fn measure<T>(&self, poll: impl FnOnce() -> T) -> T {
        let is_in_import = matches!(self.0.lock().activity, Activity::InImport);
        if !is_in_import {
            self.resume();
        }
        let result = poll();
        let mut reading = self.0.lock();
        // Apart from an import and a tick, only WASI can suspend a role.
        if let Activity::Computing(_) = reading.activity {
            reading.switch_to(Activity::Sleeping(Instant::now()));
        }
        result
    }

    fn left_of(&self, limit: Duration) -> Option<Duration> {
        limit.checked_sub(self.0.lock().total())
    }
}

impl Reading {
    fn total(&self) -> Duration {
        match self.activity {
            Activity::Ready | Activity::InImport => self.spent,
            Activity::Computing(since) => self.spent + thread_cpu_time().saturating_sub(since),
            Activity::Sleeping(since) => self.spent + since.elapsed(),
        }
    }

    fn switch_to(&mut self, activity: Activity) {
        self.spent = self.total();
        self.activity = activity;
    }
}

fn thread_cpu_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default()
}

/// Interrupts running roles at a steady rate, and sleeps while there are none.
pub(super) struct Ticker {
    lease: Mutex<Weak<()>>,
    wake: mpsc::Sender<Weak<()>>,
}

impl Ticker {
    pub fn start(engine: Engine) -> std::io::Result<Self> {
        let (wake, leases) = mpsc::channel::<Weak<()>>();
        thread::Builder::new()
            .name("role-ticker".into())
            .spawn(move || {
                for lease in leases {
                    while lease.strong_count() > 0 {
                        thread::sleep(TICK);
                        engine.increment_epoch();
                    }
                }
            })?;
        Ok(Self {
            lease: Mutex::default(),
            wake,
        })
    }

    /// Ticks go on while any lease is held.
    pub fn lease(&self) -> Arc<()> {
        let mut current = self.lease.lock();
        if let Some(lease) = current.upgrade() {
            return lease;
        }
        let lease = Arc::new(());
        *current = Arc::downgrade(&lease);
        let _ = self.wake.send(current.clone());
        lease
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMIT: Duration = Duration::from_millis(50);

    fn compute_for(span: Duration) {
        let end = thread_cpu_time() + span;
        while thread_cpu_time() < end {}
    }

    #[test]
    fn time_without_a_core_does_not_count() {
        let meter = Meter::default();
        meter.measure(|| {
            // To the CPU clock, a blocked thread is the same as one that waits for a core.
            thread::sleep(2 * LIMIT);
            meter.pause();
        });
        assert!(meter.left_of(LIMIT).is_some());
    }

    #[test]
    fn computing_counts_and_waiting_for_the_next_turn_does_not() {
        let meter = Meter::default();
        meter.measure(|| {
            compute_for(LIMIT);
            meter.on_tick();
        });
        let spent = meter.0.lock().total();
        assert!(spent >= LIMIT);
        thread::sleep(TICK);
        assert_eq!(meter.0.lock().total(), spent);
    }

    #[test]
    fn an_import_does_not_count_however_often_it_is_polled() {
        let meter = Meter::default();
        meter.measure(|| meter.pause());
        let spent = meter.0.lock().total();
        meter.measure(|| compute_for(TICK));
        assert_eq!(meter.0.lock().total(), spent);
    }

    #[tokio::test]
    async fn a_role_that_sleeps_for_good_is_ended() {
        let meter = Meter::default();
        assert_eq!(meter.bound(LIMIT, std::future::pending::<()>()).await, None);
    }
}
