//! The models that a job tries in turn, and what such a job needs next. Nothing here does I/O.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::attempt::{Attempt, best};
use crate::id::JobId;
use crate::words::Status;
use base::error::Error;
use base::text;
use evidence::assessment::Grade;

/// What a delegation uses unless some model is chosen.
pub const DEFAULT_LADDER: [&str; 2] = ["glm-5.3-flash", "glm-5.3"];
pub const MOST_CANDIDATES: u8 = 8;
const MOST_RUNGS: usize = 8;

#[derive(Clone, Serialize, Deserialize)]
pub struct Ladder {
    pub rungs: Vec<Rung>,
    /// How many attempts each rung makes side by side.
    pub candidates: u8,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Rung {
    pub model: String,
    pub input_limit: u32,
    /// `None` for the default endpoint.
    pub provider: Option<String>,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    /// Add the attempts of a rung. `after` is the best of the rung before.
    Climb { rung: usize, after: Option<JobId> },
    /// Bring the unfinished attempts to their end.
    Work,
    /// Pause until the caller has answered an attempt's question.
    Wait,
    /// Stop the unfinished attempts, and keep the best.
    Conclude,
}

/// Reads a ladder as people write it: `a,b`.
pub fn parse(given: &str) -> Result<Vec<String>, String> {
    let models: Vec<&str> = given.split(',').map(str::trim).collect();
    let shown = text::head(given, 200);
    if let Some(index) = models.iter().position(|model| model.is_empty()) {
        return Err(format!(
            "rung {} of `{shown}` is empty. Put a model's name on both sides of each comma, as in {}",
            index + 1,
            DEFAULT_LADDER.join(",")
        ));
    }
    if models.len() > MOST_RUNGS {
        return Err(format!(
            "`{shown}` has {} rungs. Name at most {MOST_RUNGS} models",
            models.len()
        ));
    }
    Ok(models.into_iter().map(String::from).collect())
}

impl Ladder {
    /// The numbers of a rung's attempts. Those of a job are counted from 1.
    pub fn numbers(&self, rung: usize) -> RangeInclusive<u8> {
        let before = rung as u8 * self.candidates;
        before + 1..=before + self.candidates
    }

    /// The rungs from that of an attempt upwards.
    pub fn rungs_from(&self, attempt: u8) -> &[Rung] {
        &self.rungs[usize::from((attempt - 1) / self.candidates)..]
    }

    /// Whether the rung after that of an attempt has another provider.
    pub fn goes_on_elsewhere(&self, attempt: u8) -> bool {
        matches!(self.rungs_from(attempt), [this, next, ..] if next.provider != this.provider)
    }

    /// What a job with these attempts still needs. `ceiling` is the best grade that it can get.
    pub fn next_step(&self, attempts: &[Attempt], ceiling: Grade) -> Step {
        let Some(latest) = best_of_latest_rung(attempts) else {
            return Step::Climb {
                rung: 0,
                after: None,
            };
        };
        let is_unbeatable = |attempt: &Attempt| {
            attempt.error.is_none()
                && attempt.unheard_notes == 0
                && attempt.grade() >= Some(ceiling)
        };
        if attempts.iter().any(is_unbeatable) {
            return Step::Conclude;
        }
        if !attempts.iter().all(Attempt::is_finished) {
            return Step::Work;
        }
        if attempts
            .iter()
            .any(|attempt| attempt.status == Status::Waiting)
        {
            return Step::Wait;
        }
        if let [this, next, ..] = &self.rungs[latest.rung..]
            && latest.calls_for_another_model(ceiling, next.provider != this.provider)
        {
            return Step::Climb {
                rung: latest.rung + 1,
                after: Some(latest.id),
            };
        }
        Step::Conclude
    }
}

/// The error that a job with these attempts ends with. A rung that stopped early counts even if the
/// work of an earlier one is kept, so that the job can be resumed.
pub fn error_of(attempts: &[Attempt]) -> Option<&Error> {
    let latest = best_of_latest_rung(attempts)?;
    latest.error.as_ref().or(best(attempts)?.error.as_ref())
}

fn best_of_latest_rung(attempts: &[Attempt]) -> Option<&Attempt> {
    let latest = attempts.iter().map(|attempt| attempt.rung).max()?;
    best(attempts.iter().filter(|attempt| attempt.rung == latest))
}

#[cfg(test)]
mod tests;
