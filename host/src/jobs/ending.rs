//! How a job ended.

use super::{Status, Verdict, VerifySummary};
use crate::error::{Code, Error, Result};
use crate::roles::Outcome;

#[derive(Clone, Default)]
pub struct Ending {
    pub outcome: Option<Outcome>,
    pub error: Option<Error>,
    pub verdict: Option<Verdict>,
    pub verify: Option<VerifySummary>,
    pub warnings: Vec<String>,
}

impl Ending {
    pub fn of(result: Result<Outcome>) -> Self {
        match result {
            Ok(outcome) => Self {
                outcome: Some(outcome),
                ..Self::default()
            },
            Err(error) => Self {
                error: Some(error),
                ..Self::default()
            },
        }
    }

    pub fn status(&self) -> Status {
        match self.error.as_ref().map(|error| error.code) {
            None => Status::Done,
            Some(Code::Cancelled) => Status::Cancelled,
            Some(Code::Interrupted) => Status::Interrupted,
            Some(_) => Status::Failed,
        }
    }
}
