//! What a wait for several jobs gives.

use serde_json::{Value, json};

use base::error::Result;
use base::text;
use jobs::Reader;
use jobs::delegation::InTree;
use jobs::{HOW_TO_ANSWER, Job, JobStore, worker};

pub fn outlines(store: &JobStore, jobs: &[Job]) -> Result<Value> {
    let mut tree = InTree::new(store, store.project_folder());
    let mut outlines = Vec::new();
    for job in jobs {
        let is_applied = job.is_finished()
            && job.kind.can_be_applied()
            && tree.is_applied(store.owner_of_diff(job.id)?)?;
        let mut outline = json!({
            "job_id": job.id,
            "status": job.status(),
            "verdict": job.verdict,
            "grade": job.grade(),
            "applied": is_applied,
        });
        if let Some(reason) = worker::why_not_applied(store, job, is_applied)? {
            outline["why_not"] = text::head(&reason.words(Reader::Agent, job.id), 300).into();
        }
        if let Some(question) = &job.question {
            outline["question"] = question.as_str().into();
            outline["next"] = HOW_TO_ANSWER.into();
        }
        outlines.push(outline);
    }
    Ok(json!({"jobs": outlines}))
}
