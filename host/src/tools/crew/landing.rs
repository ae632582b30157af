//! Applying several jobs in order, each perhaps verified on what the others have left.

use serde::Serialize;

use super::apply::Apply;
use super::unless_cancelled;
use base::error::{Code, Result};
use evidence::Verdict;
use jobs::JobId;
use jobs::Reader;
use jobs::delegation::{self, Applied};
use jobs::worker::{self, inbox, recovery};
use tooling::Call;

#[derive(Default, Serialize)]
pub struct Landing {
    pub landed: Vec<Applied>,
    pub stopped: Option<Stop>,
}

#[derive(Serialize)]
pub struct Stop {
    pub job_id: JobId,
    pub reason: String,
    pub is_conflict: bool,
    /// The jobs after it.
    pub left: Vec<JobId>,
}

/// Applies the jobs up to the first that has failed, does not merge or, if they are to be verified,
/// does not pass. A cancelled call stops between two jobs. A job that could never be applied is
/// refused before any is.
pub async fn land(call: &Call, given: &[JobId], verify: bool) -> Result<Landing> {
    let jobs = &call.app.jobs;
    let mut ids = Vec::new();
    for &id in given {
        let id = jobs.owner_of_diff(id)?;
        recovery::recover(&call.app, id)?.require_ended()?;
        delegation::diff_of(jobs, id)?;
        if !ids.contains(&id) {
            ids.push(id);
        }
    }
    let mut landing = Landing::default();
    for (index, &id) in ids.iter().enumerate() {
        let (reason, is_conflict) = match land_one(call, id, verify).await {
            Ok(Ok(applied)) => {
                landing.landed.push(applied);
                continue;
            }
            Ok(Err(objection)) => (objection, false),
            Err(error) => (error.to_string(), error.code == Code::Conflict),
        };
        landing.stopped = Some(Stop {
            job_id: id,
            reason,
            is_conflict,
            left: ids[index + 1..].to_vec(),
        });
        break;
    }
    Ok(landing)
}

/// The inner error says why the job did not pass.
async fn land_one(call: &Call, id: JobId, verify: bool) -> Result<Result<Applied, String>> {
    if call.cancel.is_cancelled() {
        return Err(Code::Cancelled.error("stopped before this job"));
    }
    if verify && let Some(objection) = objection_today(call, id).await? {
        return Ok(Err(objection));
    }
    if call.app.jobs.load(id)?.verdict == Some(Verdict::Failed) {
        return Ok(Err(format!(
            "its verdict is failed. To apply it all the same, name {id} alone"
        )));
    }
    let apply = Apply {
        job_id: id,
        files: Vec::new(),
        undo: false,
        branch: None,
    };
    Ok(Ok(apply.carry_out(call.clone()).await?))
}

async fn objection_today(call: &Call, id: JobId) -> Result<Option<String>> {
    let app = &call.app;
    let verifying = worker::verify::submit(app, id)?;
    let waiting = worker::wait(app, verifying, None, &call.progress);
    let job = unless_cancelled(call, waiting).await?;
    inbox::mark_fetched(app, &job)?;
    if let Some(error) = job.error {
        return Err(error);
    }
    let verdict = job.verdict.unwrap_or(Verdict::Unverified);
    if verdict != Verdict::Passed {
        let mut lines = vec![format!(
            "on the project as it is now, its verdict is {verdict}"
        )];
        lines.extend(job.warnings_for(Reader::Terminal));
        lines.extend(job.verify.map(|verify| verify.tail));
        return Ok(Some(lines.join("\n").trim_end().to_owned()));
    }
    let doubts = job.evidence.map(|found| found.doubts).unwrap_or_default();
    let failure = doubts.iter().find(|doubt| doubt.code.is_failing_test());
    Ok(failure.map(|doubt| doubt.headline()))
}
