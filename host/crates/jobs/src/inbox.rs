//! A completion as the inbox shows it.

use std::fmt::{self, Display};

use serde::{Serialize, Serializer};

use crate::id::JobId;
use crate::words::Status;
use base::text;
use evidence::Verdict;
use evidence::assessment::Grade;

#[derive(Clone, Serialize)]
pub struct InboxEntry {
    pub job_id: JobId,
    pub status: Status,
    pub verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grade: Option<Grade>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    pub report_path: Option<String>,
    /// The time tells a resumed job's second completion from its first.
    #[serde(serialize_with = "as_time")]
    pub finished_at: i64,
}

fn as_time<S: Serializer>(milliseconds: &i64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&base::format_time(*milliseconds))
}

impl Display for InboxEntry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.job_id, self.status)?;
        if let Some(verdict) = self.verdict {
            write!(formatter, " ({verdict})")?;
        }
        if let Some(question) = &self.question {
            let question = text::head(&text::one_line(question), 300);
            write!(formatter, " for an answer: {question:?}")?;
        }
        Ok(())
    }
}
