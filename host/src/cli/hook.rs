//! `glm-crew hook`, which Claude Code runs at the events that `install` has named.

use std::io;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::watch;
use tokio::task::block_in_place;

use super::check_hook;
use super::input::read_text;
use super::terminal::Terminal;
use base::error::{Context, Result};
use base::{Lock, text};
use jobs::app::App;
use jobs::state::Attention;
use jobs::{JobId, worker};

/// A call that was itself waiting for the job has this long to collect it.
const GRACE: Duration = Duration::from_secs(1);

pub(super) async fn run(app: &App, terminal: Terminal) -> Result<()> {
    let event = read_event().context("cannot read Claude Code's hook event from standard input")?;
    match event["hook_event_name"].as_str() {
        Some("UserPromptSubmit") => block_in_place(|| check_hook::begin_turn(app, &event)),
        Some("Stop") => check_hook::end_turn(app, terminal, &event).await,
        _ => wake_at_end(app, terminal, &event).await,
    }
}

/// This runs in the background after each of our tools. Exit status 2 wakes Claude's model and shows
/// it standard error.
async fn wake_at_end(app: &App, terminal: Terminal, event: &Value) -> Result<()> {
    let Some(id) = pending_job(&event["tool_response"]) else {
        return Ok(());
    };
    // Each look at a running job's status starts another hook, and one is enough.
    let Some(watching) = Lock::try_take(&app.environment.home, &format!("hook-{id}"))? else {
        return Ok(());
    };
    let job = worker::wait(app, id, None, &watch::Sender::default()).await?;
    tokio::time::sleep(GRACE).await;
    if let Some(state) = app.jobs.state(id)?
        && state
            .completion()
            .is_some_and(|completion| completion.attention >= Attention::Seen)
    {
        return Ok(());
    }
    let mut ending = job.status().to_string();
    if let Some(verdict) = job.verdict {
        ending += &format!(", verdict {verdict}");
    }
    if let Some(grade) = job.grade() {
        ending += &format!(", grade {grade}");
    }
    terminal.note(match &job.question {
        Some(question) => format!(
            "glm-crew: the worker of {id} asks {question:?}. Answer by glm_job with action=tell."
        ),
        None => format!("glm-crew: {id} has ended: {ending}. Call glm_job with action=result."),
    });
    drop(watching);
    std::process::exit(2)
}

fn read_event() -> Result<Value> {
    let json = read_text(io::stdin())?;
    Ok(serde_json::from_str(&text::mend_json(&json))?)
}

/// The job that a tool's result, as text or as a list of items, says is still on its way.
fn pending_job(response: &Value) -> Option<JobId> {
    match response {
        Value::String(text) => {
            let receipt: Value = text.lines().next()?.parse().ok()?;
            if receipt["status"] != "queued" && receipt["status"] != "running" {
                return None;
            }
            receipt["job_id"].as_str()?.parse().ok()
        }
        Value::Array(items) => pending_job(items.first()?),
        Value::Object(fields) => pending_job(fields.get("text").or(fields.get("content"))?),
        _ => None,
    }
}
