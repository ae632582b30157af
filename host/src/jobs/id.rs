//! A job's id, which people and agents write as `task-7`.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "Value")]
pub struct JobId(pub i64);

impl Display for JobId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("task-{}", self.0))
    }
}

impl FromStr for JobId {
    type Err = String;

    fn from_str(given: &str) -> Result<Self, String> {
        let lower = given.trim().to_lowercase();
        let digits = lower.strip_prefix("task-").unwrap_or(&lower);
        match digits.parse() {
            Ok(number) => Ok(Self(number)),
            Err(_) => Err(format!(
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
