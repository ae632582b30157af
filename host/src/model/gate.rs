//! Bounds the requests in flight to one model, narrowing when the endpoint objects and widening again as they succeed.

use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;

/// Successes, per place in the gate, before one more place is tried.
const PROOF: u32 = 4;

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

pub(super) struct Pass<'a> {
    gate: &'a Gate,
    entered_with_others: bool,
}

impl Gate {
    pub async fn enter(&self, widest: u32) -> Pass<'_> {
        let _first_in_line = self.queue.lock().await;
        loop {
            {
                let mut state = self.state();
                if state.in_flight < state.narrowed_to.unwrap_or(widest).min(widest) {
                    state.in_flight += 1;
                    return Pass {
                        gate: self,
                        entered_with_others: state.in_flight > 1,
                    };
                }
            }
            self.freed.notified().await;
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Pass<'_> {
    pub fn succeeded(self) {
        let mut state = self.gate.state();
        if let Some(width) = state.narrowed_to {
            state.successes += 1;
            if state.successes >= width.saturating_mul(PROOF) {
                (state.narrowed_to, state.successes) = (Some(width + 1), 0);
            }
        }
    }

    /// Narrows the gate. True if this process's own other requests may have caused the refusal.
    pub fn refused(self) -> bool {
        let mut state = self.gate.state();
        let others = state.in_flight - 1;
        state.narrowed_to = Some(others.min(state.narrowed_to.unwrap_or(u32::MAX)).max(1));
        state.successes = 0;
        self.entered_with_others || others > 0
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        self.gate.state().in_flight -= 1;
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
        let (first, second) = (enter().unwrap(), enter().unwrap());
        assert!(second.refused());
        assert!(enter().is_none());
        drop(first);
        (0..PROOF).for_each(|_| enter().unwrap().succeeded());
        let passes = [enter(), enter(), enter()];
        assert_eq!(passes.map(|pass| pass.is_some()), [true, true, false]);
    }
}
