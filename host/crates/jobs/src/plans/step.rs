//! A step as the store has it, and how far it has got. Nothing here does I/O.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::id::JobId;
use crate::words::Status;
use base::error::{Cause, Code, Error};
use base::text::{self, display_as_serialized};
use evidence::assessment::Grade;
use evidence::grading::Intent;

/// So often a step goes back to its worker before it counts as failed.
const MOST_RETURNS: u32 = 3;

#[derive(Clone, Debug)]
pub struct Step {
    pub position: u32,
    pub name: String,
    /// The names of the steps that have to land first.
    pub after: Vec<String>,
    pub origin: Origin,
    pub has_begun: bool,
    /// How often it has been sent back since it was last resumed.
    pub returns: u32,
    pub setback: Option<Setback>,
    /// Its place in the order of landings.
    pub landing: Option<u32>,
    /// Its latest job, which the next fields are of.
    pub job: JobId,
    pub subject: String,
    pub status: Status,
    pub grade: Option<Grade>,
    pub error: Option<Error>,
    pub question: Option<String>,
    pub progress: String,
    /// These two follow from the rest, by [`with_phases`].
    pub phase: Phase,
    pub held_back_by: Option<String>,
}

/// Who wrote a step's task. Only the caller's words can clear a doubt.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Caller,
    Lead,
    /// The host, from what was found in the whole.
    Mend,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub enum Phase {
    /// It waits for the steps before it, or for a free place.
    Pending,
    Working,
    Asking,
    /// Its job has ended, and its work is in the merge queue.
    Landing,
    /// It is to go back to its worker.
    SentBack,
    Landed,
    Failed,
    /// It never began, since a step before it failed or its plan ended.
    HeldBack,
}

display_as_serialized!(Origin, Phase);

/// Why finished work did not land.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setback {
    /// For the caller.
    pub reason: String,
    /// For the worker, who may not hear of independent tests.
    pub request: String,
    /// Whether only the caller can have it tried again.
    pub is_final: bool,
    /// The intent that the step turns out to have.
    pub intent: Option<Intent>,
}

impl Step {
    pub fn has_landed(&self) -> bool {
        self.landing.is_some()
    }

    pub fn title(&self) -> &str {
        self.without_name(&self.subject)
    }

    /// In a backlog, a step's `task` often begins with its name.
    pub fn without_name<'a>(&self, task: &'a str) -> &'a str {
        match task.split_once(": ") {
            Some((label, rest)) if label.eq_ignore_ascii_case(&self.name) => rest,
            _ => task,
        }
    }

    /// Whether its latest job is over.
    pub fn is_over(&self) -> bool {
        !matches!(
            self.status,
            Status::Queued | Status::Running | Status::Waiting
        )
    }

    pub fn error_code(&self) -> Option<Code> {
        self.error.as_ref().map(|error| error.code)
    }

    /// Its error, if that would stop every other step too.
    pub fn error_for_all(&self) -> Option<&Error> {
        self.error.as_ref().filter(|error| {
            matches!(error.cause, Some(Cause::PlanBudget | Cause::DayBudget))
                || matches!(
                    error.code,
                    Code::NoApiKey
                        | Code::AuthFailed
                        | Code::InsufficientBalance
                        | Code::QuotaExhausted
                        | Code::InvalidConfig
                        | Code::SandboxUnavailable
                        | Code::DiskFull
                )
        })
    }

    /// One line on what it is doing, or on why it has not landed.
    pub fn detail(&self) -> String {
        let cause = self.setback.as_ref().map(|setback| setback.reason.clone());
        let cause = cause.or(self.error.as_ref().map(|error| error.message.clone()));
        let line = match (self.phase, &self.held_back_by) {
            (Phase::HeldBack, Some(other)) => format!("it follows `{other}`, which did not land"),
            (Phase::Pending, _) if !self.after.is_empty() => {
                format!("after {}", self.after.join(", "))
            }
            (Phase::Pending | Phase::Landed, _) => String::new(),
            (Phase::Working | Phase::Landing, _) => self.progress.clone(),
            (Phase::Asking, _) => self.question.clone().unwrap_or_default(),
            (Phase::SentBack | Phase::Failed | Phase::HeldBack, _) => cause.unwrap_or_default(),
        };
        text::head(&text::one_line(&line), 400)
    }

    fn own_phase(&self) -> Phase {
        if self.has_landed() {
            return Phase::Landed;
        }
        if let Some(setback) = &self.setback {
            let is_given_up = setback.is_final || self.returns >= MOST_RETURNS;
            return if is_given_up {
                Phase::Failed
            } else {
                Phase::SentBack
            };
        }
        match (self.status, self.error_code()) {
            (Status::Queued | Status::Running, _) if self.has_begun => Phase::Working,
            (Status::Queued | Status::Running, _) => Phase::Pending,
            (Status::Waiting, _) => Phase::Asking,
            // A resumed job whose work no longer fits the project is sent back like any conflict.
            (_, None | Some(Code::Conflict)) => Phase::Landing,
            (_, Some(Code::NotStarted)) => Phase::HeldBack,
            _ => Phase::Failed,
        }
    }
}

/// Sets the phase of each of a plan's steps.
pub fn with_phases(mut steps: Vec<Step>) -> Vec<Step> {
    let mut followers: HashMap<String, Vec<usize>> = HashMap::new();
    let mut lost = Vec::new();
    for (index, step) in steps.iter_mut().enumerate() {
        step.phase = step.own_phase();
        if step.phase == Phase::Failed {
            lost.push(step.name.clone());
        }
        for name in &step.after {
            followers.entry(name.clone()).or_default().push(index);
        }
    }
    while let Some(name) = lost.pop() {
        for index in followers.remove(&name).unwrap_or_default() {
            let step = &mut steps[index];
            if matches!(step.phase, Phase::Pending | Phase::HeldBack) {
                step.phase = Phase::HeldBack;
                step.held_back_by = Some(name.clone());
                lost.push(step.name.clone());
            }
        }
    }
    steps
}
