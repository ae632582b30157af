//! A job's attempts, as `job show` lists them.

use serde::Serialize;

use super::terminal::table;
use crate::error::{Code, Result};
use crate::jobs::assessment::Grade;
use crate::jobs::spec::Work;
use crate::jobs::{Job, JobId, JobStore, Status, Verdict, usage};

pub(super) struct AttemptList {
    job: JobId,
    /// A job with one model and one candidate has none.
    pub rows: Vec<Row>,
}

#[derive(Serialize)]
pub(super) struct Row {
    attempt: u8,
    model: String,
    status: Status,
    verdict: Option<Verdict>,
    grade: Option<Grade>,
    error: Option<String>,
    changed_lines: u32,
    cost_usd: Option<f64>,
    kept: bool,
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
                    cost_usd: attempt.spending.cost_usd(),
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

    pub fn render(&self) -> String {
        if self.rows.is_empty() {
            return String::new();
        }
        let head = [
            "attempt", "model", "status", "verdict", "grade", "lines", "cost", "note",
        ];
        table(head, self.rows.iter().map(Row::cells)) + "\n\n"
    }
}

impl Row {
    fn cells(&self) -> [String; 8] {
        let note = match &self.error {
            _ if self.kept => "kept".to_owned(),
            Some(error) => crate::text::head(error, 80),
            None => String::new(),
        };
        [
            self.attempt.to_string(),
            self.model.clone(),
            self.status.to_string(),
            self.verdict
                .map(|word| word.to_string())
                .unwrap_or_default(),
            self.grade.map(|word| word.to_string()).unwrap_or_default(),
            self.changed_lines.to_string(),
            usage::dollars(self.cost_usd),
            note,
        ]
    }
}
