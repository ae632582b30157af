//! Bounds the requests in flight to one model, narrowing when the endpoint objects and widening
//! again as they succeed.

use parking_lot::Mutex;
use tokio::sync::Notify;

/// Successes, per place in the gate, before one more place is tried.
const SUCCESSES_TO_WIDEN: u32 = 4;

#[derive(Default)]
pub(super) struct Gate {
    state: Mutex<State>,
    freed: Notify,
    /// Makes callers enter in the order they came.
    queue: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    in_flight: u32,
    narrowed_to: Option<u32>,
    successes: u32,
}

pub(super) struct Permit<'a> {
    gate: &'a Gate,
    entered_with_others: bool,
}

impl Gate {
    pub async fn enter(&self, widest: u32) -> Permit<'_> {
        let _first_in_line = self.queue.lock().await;
        loop {
            if let Some(permit) = self.try_enter(widest) {
                return permit;
            }
            self.freed.notified().await;
        }
    }

    fn try_enter(&self, widest: u32) -> Option<Permit<'_>> {
        let mut state = self.state.lock();
        let width = state.narrowed_to.unwrap_or(widest).min(widest);
        if state.in_flight >= width {
            return None;
        }
        state.in_flight += 1;
        Some(Permit {
            gate: self,
            entered_with_others: state.in_flight > 1,
        })
    }
}

impl Permit<'_> {
    pub fn succeeded(self) {
        let mut state = self.gate.state.lock();
        if let Some(width) = state.narrowed_to {
            state.successes += 1;
            if state.successes >= width.saturating_mul(SUCCESSES_TO_WIDEN) {
                state.narrowed_to = Some(width + 1);
                state.successes = 0;
            }
        }
    }

    /// Narrows the gate. True if this process's own other requests may have caused the refusal.
    pub fn refused(self) -> bool {
        let mut state = self.gate.state.lock();
        let others = state.in_flight - 1;
        state.narrowed_to = Some(others.min(state.narrowed_to.unwrap_or(u32::MAX)).max(1));
        state.successes = 0;
        self.entered_with_others || others > 0
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.gate.state.lock().in_flight -= 1;
        self.gate.freed.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn narrows_on_a_refusal_and_widens_after_successes() {
        let gate = Gate::default();
        let enter = || gate.enter(64).now_or_never();
        let first = enter().unwrap();
        let second = enter().unwrap();
        assert!(second.refused());
        assert!(enter().is_none());
        drop(first);
        for _ in 0..SUCCESSES_TO_WIDEN {
            enter().unwrap().succeeded();
        }
        let permits = [enter(), enter(), enter()];
        assert_eq!(permits.map(|permit| permit.is_some()), [true, true, false]);
    }
}
