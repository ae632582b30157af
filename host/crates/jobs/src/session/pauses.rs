//! The sleep of a plan whose quota is spent, which counts against no role's time.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// A timer stands still while the machine is suspended, so the clock is read again this often.
const LOOK_EVERY: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Pauses(Mutex<Granted>);

#[derive(Default)]
struct Granted {
    total: Duration,
    until: Option<Instant>,
}

impl Pauses {
    /// All the time that has been or is being slept. Time side by side counts once.
    pub fn total(&self) -> Duration {
        self.0.lock().total
    }

    /// `time` is in milliseconds since the Unix epoch.
    pub async fn sleep_until(&self, time: i64) {
        let left = || Duration::from_millis((time - base::now()).max(0).unsigned_abs());
        {
            let (mut granted, now) = (self.0.lock(), Instant::now());
            let (from, end) = (granted.until.map_or(now, |it| it.max(now)), now + left());
            granted.total += end.saturating_duration_since(from);
            granted.until = Some(end.max(from));
        }
        while !left().is_zero() {
            tokio::time::sleep(left().min(LOOK_EVERY)).await;
        }
    }
}

/// Returns when a role has `used` its `limit`.
pub async fn time_is_up(used: impl Fn() -> Duration, limit: Duration) {
    loop {
        let used = used();
        if used >= limit {
            return;
        }
        tokio::time::sleep((limit - used).max(Duration::from_millis(50))).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn sleep_side_by_side_counts_once() {
        let pauses = Pauses::default();
        let in_an_hour = base::now() + 3_600_000;
        let both = futures::future::join(
            pauses.sleep_until(in_an_hour),
            pauses.sleep_until(in_an_hour),
        );
        assert!(tokio::time::timeout(Duration::ZERO, both).await.is_err());
        assert_eq!((pauses.total().as_secs_f64() / 60.0).round(), 60.0);
    }
}
