//! `glm-crew hook`, which Claude Code runs in the background after each of our tools. Exit status 2 wakes its model and
//! shows it standard error.

use std::io;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::watch;

use super::terminal::Terminal;
use super::work::read_text;
use crate::app::App;
use crate::db::Lock;
use crate::error::{Context, Result};
use crate::jobs::{JobId, inbox};
use crate::worker;

/// Time for a call that was itself waiting for the job to collect it.
const GRACE: Duration = Duration::from_secs(1);

pub(super) async fn run(app: &App, terminal: Terminal) -> Result<()> {
    let event = read_text(io::stdin()).and_then(|text| {
        Ok(serde_json::from_str::<Value>(&crate::text::mend_json(
            &text,
        ))?)
    });
    let event = event.context("cannot read Claude Code's hook event from standard input")?;
    let Some(id) = pending_job(&event["tool_response"]) else {
        return Ok(());
    };
    // Each look at a running job's status starts another hook.
    let Some(watching) = Lock::try_take(&app.environment.home, &format!("hook-{id}"))? else {
        return Ok(());
    };
    let job = worker::wait(app, id, None, &watch::Sender::default()).await?;
    tokio::time::sleep(GRACE).await;
    if inbox::is_collected(app, id)? {
        return Ok(());
    }
    let verdict = job
        .verdict
        .map(|verdict| format!(", verdict {verdict}"))
        .unwrap_or_default();
    terminal.note(format!(
        "glm-crew: {id} has ended: {}{verdict}. Call glm_job with action=result.",
        job.status
    ));
    drop(watching);
    std::process::exit(2)
}

/// The job that a tool's result, as text or as a list of items, says is still on its way.
fn pending_job(response: &Value) -> Option<JobId> {
    match response {
        Value::String(text) => {
            let receipt: Value = text.lines().next()?.parse().ok()?;
            let pending = receipt["status"] == "queued" || receipt["status"] == "running";
            receipt["job_id"].as_str().filter(|_| pending)?.parse().ok()
        }
        Value::Array(items) => pending_job(items.first()?),
        Value::Object(fields) => pending_job(fields.get("text").or(fields.get("content"))?),
        _ => None,
    }
}
