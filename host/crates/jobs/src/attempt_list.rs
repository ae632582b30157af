//! A job's attempts, as they are shown.

use serde::Serialize;

use crate::id::JobId;
use crate::job::Job;
use crate::spec::Work;
use crate::sql::JobStore;
use crate::usage::Cost;
use crate::words::Status;
use base::error::{Code, Result};
use evidence::Verdict;
use evidence::assessment::Grade;

pub struct AttemptList {
    job: JobId,
    /// A job with one model and one candidate has none.
    pub rows: Vec<Row>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "AttemptRow"))]
pub struct Row {
    pub attempt: u8,
    pub model: String,
    pub status: Status,
    pub verdict: Option<Verdict>,
    pub grade: Option<Grade>,
    pub error: Option<String>,
    pub changed_lines: u32,
    #[serde(flatten)]
    pub cost: Cost,
    pub kept: bool,
}

impl AttemptList {
    pub fn of(jobs: &JobStore, job: &Job) -> Result<Self> {
        let mut rows = Vec::new();
        if let Work::Edit(edit) = jobs.spec(job.id)?.work
            && let Some(ladder) = edit.ladder
        {
            for (number, attempt) in (1..).zip(jobs.attempts(job.id)?) {
                rows.push(Row {
                    attempt: number,
                    model: ladder.rungs[attempt.rung].model.clone(),
                    status: attempt.status,
                    verdict: attempt.verdict,
                    grade: attempt.grade(),
                    error: attempt.error.as_ref().map(ToString::to_string),
                    changed_lines: attempt.changed_lines,
                    cost: attempt.spending.cost(),
                    kept: job.is_finished() && job.kept == Some(attempt.id),
                });
            }
        }
        Ok(Self { job: job.id, rows })
    }

    /// Whose transcript to show.
    pub fn chosen(&self, number: Option<u8>) -> Result<JobId> {
        let count = self.rows.len();
        match number {
            None => Ok(self.job),
            Some(1) if count == 0 => Ok(self.job),
            Some(number) if (1..=count).contains(&number.into()) => Ok(self.job.attempt(number)),
            Some(number) => Err(Code::InvalidArgument.error(format!(
                "{} has no attempt {number}. Its last is {}",
                self.job,
                count.max(1)
            ))),
        }
    }
}
