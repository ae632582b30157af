//! What the lead reads about a job: small whatever the size of the change.

use serde_json::{Value, json};

use super::changes::{self, FileTotal};
use super::{Job, JobKind, VerifySummary, inbox};
use crate::app::App;
use crate::error::Result;
use crate::text;

const LARGEST_RECEIPT: usize = 2000;

pub fn receipt(app: &App, job: &Job) -> Result<Value> {
    if !job.is_finished() {
        let mut pending = json!({"job_id": job.id, "status": job.status});
        if !job.progress.is_empty() {
            pending["progress"] = job.progress.as_str().into();
        }
        return Ok(pending);
    }
    let facts = Facts {
        job,
        summary: job
            .id
            .outcome(app)?
            .map(|outcome| outcome.text)
            .unwrap_or_default(),
        files: changes::totals(app, job.id)?,
        applied: changes::is_applied(app, job.id)?,
        report_path: inbox::report_path(app, job.id)?,
    };
    let mut sizes = (0..=20).rev().map(|twentieths| facts.at_scale(twentieths));
    Ok(sizes
        .find(|receipt| receipt.to_string().len() <= LARGEST_RECEIPT)
        .unwrap_or_else(|| facts.at_scale(0)))
}

struct Facts<'a> {
    job: &'a Job,
    summary: String,
    files: Vec<FileTotal>,
    applied: bool,
    report_path: Option<String>,
}

impl Facts<'_> {
    /// Everything of unbounded size shrinks together. Warnings and the error shrink least: they matter most.
    fn at_scale(&self, twentieths: usize) -> Value {
        let Self { job, files, .. } = self;
        let share = |whole: usize| whole * twentieths / 20;
        let mut receipt = json!({"job_id": job.id, "status": job.status});
        if let Some(error) = &job.error {
            receipt["error"] = text::head(&error.to_string(), 120 + share(400)).into();
        }
        if job.kind != JobKind::Text {
            receipt["verdict"] = json!(job.verdict);
            let summary = if job.kind == JobKind::Dispatch {
                self.summary.trim().lines().next()
            } else {
                None
            };
            receipt["summary"] =
                text::head(summary.unwrap_or(self.summary.trim()), share(600)).into();
            let shown = files.len().min(share(40));
            receipt["files"] = json!(files[..shown]);
            if shown < files.len() {
                receipt["more_files"] = (files.len() - shown).into();
            }
            receipt["verify"] = json!(job.verify.as_ref().map(|verify| {
                VerifySummary {
                    command: verify
                        .command
                        .as_ref()
                        .map(|command| text::head(command, 40 + share(200))),
                    tail: text::tail(&verify.tail, share(500)),
                    ..verify.clone()
                }
            }));
        }
        let shown = job.warnings.len().min(2 + share(8));
        receipt["warnings"] = job.warnings[..shown]
            .iter()
            .map(|warning| text::head(warning, 80 + share(300)))
            .collect();
        if shown < job.warnings.len() {
            receipt["more_warnings"] = (job.warnings.len() - shown).into();
        }
        receipt["usage"] = json!({
            "model": job.model.as_ref().map(|model| text::head(model, 60)),
            "prompt_tokens": job.prompt_tokens,
            "completion_tokens": job.completion_tokens,
            "cost_usd": job.cost_usd(),
        });
        if job.kind != JobKind::Text {
            receipt["applied"] = self.applied.into();
        }
        if let Some(path) = self.report_path.as_deref().filter(|_| twentieths > 0) {
            receipt["report_path"] = path.into();
        }
        receipt
    }
}
