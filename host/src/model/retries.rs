//! Whether a failed attempt gets another, and after how long.

use std::time::Duration;

use tokio::time::Instant;

use super::fault::{Fault, Retry};
use crate::config::ModelSection;

const SHORTEST_CROWDED_PAUSE: Duration = Duration::from_millis(100);

pub struct Retries<'a> {
    limits: &'a ModelSection,
    spent: u8,
    patient: bool,
    started: Instant,
}

impl<'a> Retries<'a> {
    pub fn new(limits: &'a ModelSection, patient: bool) -> Self {
        Self {
            limits,
            spent: 0,
            patient,
            started: Instant::now(),
        }
    }

    /// The pause before the next attempt, or `None` if there is to be none. A refusal is
    /// `self_inflicted` if this process's other requests may have caused it.
    pub fn pause_after(&mut self, fault: &Fault, self_inflicted: bool) -> Option<Duration> {
        let delay = self.limits.retry_delay.0;
        let in_time = self.started.elapsed() < self.limits.deadline.0;
        if fault.retry == Retry::Narrower && (self.patient || self_inflicted) && in_time {
            // Jitter keeps workers that were refused together from coming back together.
            let jitter = rand::random_range(1.0..1.5);
            return Some(delay.max(SHORTEST_CROWDED_PAUSE).mul_f64(jitter));
        }
        let may_pass = matches!(fault.retry, Retry::Soon | Retry::Narrower);
        if !may_pass || self.spent >= self.limits.retries {
            return None;
        }
        self.spent += 1;
        Some(delay)
    }

    /// The attempts that counted against `[model] retries`, with the first.
    pub fn attempts(&self) -> u32 {
        u32::from(self.spent) + 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Seconds;
    use crate::error::Code;

    #[test]
    fn each_kind_of_fault_gets_its_number_of_retries() {
        const ENDLESS: usize = 50;
        // The columns are: kind, patient, self-inflicted, deadline in seconds, retries.
        let cases = [
            (Retry::Never, true, true, 1800, 0),
            (Retry::WithoutThinking, true, true, 1800, 0),
            (Retry::Soon, false, false, 1800, 2),
            (Retry::Soon, true, true, 1800, 2),
            (Retry::Narrower, false, false, 1800, 2),
            (Retry::Narrower, true, false, 1800, ENDLESS),
            (Retry::Narrower, false, true, 1800, ENDLESS),
            (Retry::Narrower, true, true, 0, 2),
        ];
        for case in cases {
            let (retry, patient, self_inflicted, deadline, expected) = case;
            let limits = ModelSection {
                deadline: Seconds::whole(deadline),
                ..ModelSection::default()
            };
            let fault = Fault::new(Code::RateLimited, retry, "busy");
            let mut retries = Retries::new(&limits, patient);
            let pauses = std::iter::from_fn(|| retries.pause_after(&fault, self_inflicted));
            assert_eq!(pauses.take(ENDLESS).count(), expected, "{case:?}");
        }
    }

    #[test]
    fn waiting_out_a_limit_never_spins_and_spends_no_retry() {
        let limits = ModelSection {
            retry_delay: Seconds::whole(0),
            ..ModelSection::default()
        };
        let fault = Fault::new(Code::RateLimited, Retry::Narrower, "busy");
        let mut retries = Retries::new(&limits, true);
        let pause = retries.pause_after(&fault, false).unwrap();
        assert!((100..=150).contains(&pause.as_millis()), "{pause:?}");
        assert_eq!(retries.attempts(), 1);
    }
}
