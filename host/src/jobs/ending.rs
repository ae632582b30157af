//! How a job ended.

use serde::{Deserialize, Serialize};

use super::assessment::Assessment;
use super::words::{Status, Verdict};
use crate::error::{Code, Error, Result};
use crate::roles::Outcome;

#[derive(Clone, Default)]
pub struct Ending {
    pub outcome: Option<Outcome>,
    pub error: Option<Error>,
    /// With this the job only pauses, until it is answered.
    pub question: Option<String>,
    pub verdict: Option<Verdict>,
    pub verify: Option<VerifySummary>,
    pub evidence: Option<Assessment>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct VerifySummary {
    pub command: Option<String>,
    pub baseline_exit_code: Option<i32>,
    pub exit_code: Option<i32>,
    pub attempts: u32,
    pub tail: String,
}

impl Ending {
    pub fn of(result: Result<Outcome>) -> Self {
        match result {
            Ok(outcome) => Self {
                outcome: Some(outcome),
                ..Self::default()
            },
            Err(error) => Self::from(error),
        }
    }

    pub fn error_code(&self) -> Option<Code> {
        self.error.as_ref().map(|error| error.code)
    }

    pub fn status(&self) -> Status {
        match self.error_code() {
            None if self.question.is_some() => Status::Waiting,
            None => Status::Done,
            Some(Code::Cancelled) => Status::Cancelled,
            Some(Code::Interrupted) => Status::Interrupted,
            Some(_) => Status::Failed,
        }
    }
}

impl From<Error> for Ending {
    fn from(error: Error) -> Self {
        if error.code == Code::Waiting {
            return Self {
                question: Some(error.message),
                ..Self::default()
            };
        }
        Self {
            error: Some(error),
            ..Self::default()
        }
    }
}
