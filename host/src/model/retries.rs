//! Whether a failed attempt gets another, and after how long.

use std::time::Duration;

use tokio::time::Instant;

use super::fault::{Fault, Retry};
use crate::config::Settings;
use crate::error::Error;

const SHORTEST_CROWDED_PAUSE: Duration = Duration::from_millis(100);

pub struct Retries<'a> {
    settings: &'a Settings,
    spent: u8,
    patient: bool,
    started: Instant,
}

impl<'a> Retries<'a> {
    pub fn new(settings: &'a Settings, patient: bool) -> Self {
        Self {
            settings,
            spent: 0,
            patient,
            started: Instant::now(),
        }
    }

    pub fn pause_after(&mut self, fault: &Fault, self_inflicted: bool) -> Option<Duration> {
        let model = &self.settings.model;
        let waits_out =
            (self.patient || self_inflicted) && self.started.elapsed() < model.deadline.0;
        match fault.retry {
            // Jitter keeps workers that were refused together from coming back together.
            Retry::Narrower if waits_out => Some(
                model
                    .retry_delay
                    .0
                    .max(SHORTEST_CROWDED_PAUSE)
                    .mul_f64(rand::random_range(1.0..1.5)),
            ),
            Retry::Soon | Retry::Narrower if self.spent < model.retries => {
                self.spent += 1;
                Some(model.retry_delay.0)
            }
            _ => None,
        }
    }

    pub fn give_up(&self, Fault { error, .. }: Fault) -> Error {
        let tries = if self.spent == 0 {
            String::new()
        } else {
            format!("after {} tries, ", self.spent as u32 + 1)
        };
        error
            .code
            .error(self.settings.redact(&(tries + &error.message)))
    }
}
