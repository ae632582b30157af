//! Whether a failed attempt gets another, and after how long.

use std::time::Duration;

use tokio::time::Instant;

use crate::fault::{Fault, Retry};
use crate::message::Patience;
use base::config::ModelSection;
use base::error::Code;

const SHORTEST_CROWDED_PAUSE: Duration = Duration::from_millis(100);
/// The longest pause of a job that backs off, as a multiple of its first.
const MOST_BACKOFF: u32 = 12;
/// With the default `retry_delay`, this many pauses last about a minute and a half.
const BRIEF_BACKOFFS: u32 = 4;
/// A server that wants more than this counts as down, unless a job can wait.
const LONGEST_SHORT_WAIT: Duration = Duration::from_secs(60);

pub struct Retries<'a> {
    limits: &'a ModelSection,
    spent: u8,
    /// These are counted apart, so that an outage does not use up the retries for a bad reply.
    bad_replies: u8,
    backoffs: u32,
    patience: Patience,
    started: Instant,
}

#[derive(Debug, PartialEq)]
pub enum Next {
    /// Ask the same model again after this pause.
    Retry(Duration),
    /// Try any fallback first, and come back after this pause.
    BackOff(Duration),
    GiveUp,
}

impl<'a> Retries<'a> {
    pub fn new(limits: &'a ModelSection, patience: Patience) -> Self {
        Self {
            limits,
            spent: 0,
            bad_replies: 0,
            backoffs: 0,
            patience,
            started: Instant::now(),
        }
    }

    /// A refusal is `self_inflicted` if this process's other requests may have caused it.
    pub fn after(&mut self, fault: &Fault, self_inflicted: bool) -> Next {
        match fault.retry {
            Retry::AtOnce if self.bad_replies < self.limits.retries => {
                self.bad_replies += 1;
                return Next::Retry(Duration::ZERO);
            }
            Retry::AtOnce | Retry::Never | Retry::WithoutThinking => return Next::GiveUp,
            Retry::Briefly | Retry::Soon | Retry::Narrower => {}
        }
        let delay = self.limits.retry_delay.0;
        let asked = fault.wait.unwrap_or_default();
        let left = self
            .limits
            .deadline
            .0
            .saturating_sub(self.started.elapsed());
        let can_wait = fault.retry != Retry::Briefly && asked < left;
        // Jitter keeps requests that were refused together from coming back together.
        let crowded = delay
            .max(SHORTEST_CROWDED_PAUSE)
            .mul_f64(rand::random_range(1.0..1.5));
        if asked <= LONGEST_SHORT_WAIT {
            if self_inflicted && can_wait {
                return Next::Retry(crowded.max(asked));
            }
            if self.spent < self.limits.retries {
                self.spent += 1;
                return Next::Retry(delay.max(asked));
            }
        }
        let is_patient = match self.patience {
            Patience::None => false,
            Patience::Brief if fault.code != Code::RateLimited => {
                self.backoffs < BRIEF_BACKOFFS && asked <= LONGEST_SHORT_WAIT
            }
            Patience::Brief | Patience::UntilDeadline => true,
        };
        if !(is_patient && can_wait) {
            return Next::GiveUp;
        }
        self.backoffs += 1;
        let factor = 2u32.saturating_pow(self.backoffs - 1).min(MOST_BACKOFF);
        Next::BackOff((crowded * factor).min(left).max(asked))
    }

    /// The attempts so far, less those that this process's own requests crowded out.
    pub fn attempts(&self) -> u32 {
        u32::from(self.spent) + u32::from(self.bad_replies) + self.backoffs + 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fault::Fix;
    use base::config::Seconds;

    fn fault(retry: Retry, wait: Option<u64>) -> Fault {
        Fault {
            wait: wait.map(Duration::from_secs),
            ..Fault::new(Code::RateLimited, retry, "busy", Fix::Given)
        }
    }

    #[test]
    fn each_kind_of_fault_gets_its_number_of_retries() {
        const ENDLESS: usize = 50;
        // The columns are: kind, Retry-After, patient, self-inflicted, deadline in seconds, retries.
        let cases = [
            (Retry::Never, Some(1), true, true, 1800, 0),
            (Retry::WithoutThinking, None, true, true, 1800, 0),
            (Retry::Soon, None, false, false, 1800, 2),
            (Retry::Soon, None, true, false, 1800, ENDLESS),
            (Retry::Soon, None, true, false, 0, 2),
            (Retry::Briefly, None, true, false, 1800, 2),
            (Retry::AtOnce, None, true, false, 1800, 2),
            (Retry::Narrower, None, false, false, 1800, 2),
            (Retry::Narrower, None, true, false, 1800, ENDLESS),
            (Retry::Narrower, None, false, true, 1800, ENDLESS),
            (Retry::Narrower, None, true, true, 0, 2),
            (Retry::Narrower, Some(600), false, true, 1800, 0),
            (Retry::Narrower, Some(600), true, false, 1800, ENDLESS),
            (Retry::Narrower, Some(7200), true, false, 1800, 0),
        ];
        for case in cases {
            let (retry, wait, patient, self_inflicted, deadline, expected) = case;
            let limits = ModelSection {
                deadline: Seconds::whole(deadline),
                ..ModelSection::default()
            };
            let fault = fault(retry, wait);
            let patience = match patient {
                true => Patience::UntilDeadline,
                false => Patience::None,
            };
            let mut retries = Retries::new(&limits, patience);
            let steps = std::iter::repeat_with(|| retries.after(&fault, self_inflicted));
            let steps = steps.take(ENDLESS).take_while(|next| *next != Next::GiveUp);
            assert_eq!(steps.count(), expected, "{case:?}");
        }
    }

    #[test]
    fn a_job_with_somewhere_to_go_waits_for_a_busy_endpoint_but_not_long_for_one_that_is_down() {
        let limits = ModelSection::default();
        for (fault, expected) in [
            (Fault::broken("down"), 6),
            (fault(Retry::Narrower, None), 50),
        ] {
            let mut retries = Retries::new(&limits, Patience::Brief);
            let steps = std::iter::repeat_with(|| retries.after(&fault, false));
            let steps = steps.take(50).take_while(|next| *next != Next::GiveUp);
            assert_eq!(steps.count(), expected, "{fault}");
        }
    }

    #[test]
    fn an_outage_leaves_the_retries_for_a_bad_reply() {
        let limits = ModelSection::default();
        let mut retries = Retries::new(&limits, Patience::UntilDeadline);
        for _ in 0..5 {
            retries.after(&Fault::broken("down"), false);
        }
        let next = retries.after(&Fault::bad_reply("empty"), false);
        assert_eq!(next, Next::Retry(Duration::ZERO));
    }

    #[test]
    fn pauses_never_spin_grow_to_a_bound_and_are_as_long_as_the_server_asks() {
        let limits = ModelSection {
            retries: 0,
            retry_delay: Seconds::whole(0),
            ..ModelSection::default()
        };
        let mut retries = Retries::new(&limits, Patience::UntilDeadline);
        for least in [100, 200, 400, 800, 1200, 1200] {
            let Next::BackOff(pause) = retries.after(&fault(Retry::Narrower, None), false) else {
                panic!("no backing off")
            };
            assert!(
                (least..=least * 3 / 2).contains(&pause.as_millis()),
                "{pause:?}"
            );
        }
        let next = retries.after(&fault(Retry::Narrower, Some(90)), false);
        assert_eq!(next, Next::BackOff(Duration::from_secs(90)));
    }
}
