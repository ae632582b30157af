//! A job's id, which people and agents write as `task-7`.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use base::text;

/// More than a job can have.
const ATTEMPTS: i64 = 100;

/// The ids of attempts are below zero, so they use up no job's number and no caller can name one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "Value")]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(type = "string"))]
pub struct JobId(pub i64);

impl JobId {
    /// The id of this job's attempt with that number, counted from 1.
    pub fn attempt(self, number: u8) -> Self {
        Self(-(self.0 * ATTEMPTS + i64::from(number)))
    }

    pub fn attempt_number(self) -> Option<u8> {
        (self.0 < 0).then_some((-self.0 % ATTEMPTS) as u8)
    }

    /// The job that the caller knows: this one, or the one that it is an attempt of.
    pub fn owner(self) -> Self {
        match self.attempt_number() {
            Some(_) => Self(-self.0 / ATTEMPTS),
            None => self,
        }
    }
}

impl Display for JobId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let job = self.owner().0;
        match self.attempt_number() {
            Some(number) => formatter.pad(&format!("task-{job}.{number}")),
            None => formatter.pad(&format!("task-{job}")),
        }
    }
}

impl FromStr for JobId {
    type Err = String;

    fn from_str(given: &str) -> Result<Self, String> {
        let lower = given.trim().to_lowercase();
        let digits = lower.strip_prefix("task-").unwrap_or(&lower);
        match digits.parse() {
            Ok(number) if number >= 0 => Ok(Self(number)),
            _ => Err(format!(
                "`{}` is not a job id, which looks like task-7",
                text::head(given, 60)
            )),
        }
    }
}

impl TryFrom<Value> for JobId {
    type Error = String;

    fn try_from(given: Value) -> Result<Self, String> {
        match given {
            Value::String(text) => text.parse(),
            other => other.to_string().parse(),
        }
    }
}

impl From<JobId> for String {
    fn from(id: JobId) -> Self {
        id.to_string()
    }
}
