//! Bounds the time that a role spends in its own code, and keeps a busy one from holding up other
//! calls.

use std::pin::pin;
use std::sync::{Arc, Weak, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use wasmtime::{Engine, UpdateDeadline};

const TICK: Duration = Duration::from_millis(5);
/// An honest role computes for microseconds between two imports.
const BUSY_AFTER: Duration = Duration::from_millis(4);

/// It counts all time outside the host's imports, so sleeping in WASI counts as spinning does.
#[derive(Default)]
pub(super) struct Meter {
    reading: Mutex<Reading>,
}

#[derive(Default)]
struct Reading {
    spent: Duration,
    running_since: Option<Instant>,
    busy: bool,
}

impl Meter {
    pub fn resume(&self) {
        self.reading.lock().running_since = Some(Instant::now());
    }

    pub fn pause(&self) {
        let mut reading = self.reading.lock();
        reading.spent = reading.total();
        reading.running_since = None;
    }

    pub fn on_tick(&self) -> UpdateDeadline {
        let mut reading = self.reading.lock();
        if reading.total() < BUSY_AFTER {
            return UpdateDeadline::Continue(1);
        }
        reading.busy = true;
        UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now()))
    }

    /// The result of `run`, or `None` once the role has used up `limit`.
    pub async fn bound<T>(&self, limit: Duration, run: impl Future<Output = T>) -> Option<T> {
        self.resume();
        let mut run = pin!(run);
        let run = std::future::poll_fn(|context| {
            let busy = self.reading.lock().busy;
            // This hands the thread's other tasks to a fresh one while the role computes.
            if busy {
                tokio::task::block_in_place(|| run.as_mut().poll(context))
            } else {
                run.as_mut().poll(context)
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

    fn left_of(&self, limit: Duration) -> Option<Duration> {
        limit.checked_sub(self.reading.lock().total())
    }
}

impl Reading {
    fn total(&self) -> Duration {
        match self.running_since {
            Some(since) => self.spent + since.elapsed(),
            None => self.spent,
        }
    }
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
