//! What a wait for several jobs gives.

use serde_json::{Value, json};

use crate::jobs::{HOW_TO_ANSWER, Job};

pub fn outlines(jobs: &[Job]) -> Value {
    let outline = |job: &Job| {
        let mut outline = json!({
            "job_id": job.id,
            "status": job.status(),
            "verdict": job.verdict,
            "grade": job.grade(),
        });
        if let Some(question) = &job.question {
            outline["question"] = question.as_str().into();
            outline["next"] = HOW_TO_ANSWER.into();
        }
        outline
    };
    json!({"jobs": jobs.iter().map(outline).collect::<Vec<_>>()})
}
