//! Running a project's schedules as they come due.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::spawn_blocking;

use super::schedule::ToolCall;
use crate::app::App;
use crate::db;
use crate::error::Result;
use crate::schedules::{Claim, Schedule};
use crate::tools::{self, Call, Output};

/// Timers stand still while the machine sleeps, so a pending schedule is compared with the wall clock this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

/// Runs until dropped. With no schedule pending, it wakes only when the bell signals.
pub async fn run_schedules(app: Arc<App>) {
    let mut signals = match app.signal.listen() {
        Ok(signals) => signals,
        Err(error) => return tracing::warn!("schedules will not run: {error}"),
    };
    loop {
        signals.mark_unchanged();
        let sleep = start_due(&app).await.unwrap_or_else(|error| {
            tracing::warn!("cannot look at the schedules: {error}");
            Some(LONGEST_SLEEP)
        });
        if let Ok(Err(_)) =
            tokio::time::timeout(sleep.unwrap_or(Duration::MAX), signals.changed()).await
        {
            return;
        }
    }
}

/// Starts every run that is due, and says when to look again.
async fn start_due(app: &Arc<App>) -> Result<Option<Duration>> {
    let (app, runtime) = (app.clone(), tokio::runtime::Handle::current());
    spawn_blocking(move || {
        if !app.db.path().exists() {
            return Ok(None);
        }
        let (project, now) = (app.project_key(), db::now());
        let schedules = Schedule::all(&app.db, &project)?;
        let earliest = schedules
            .iter()
            .filter_map(|schedule| schedule.next_run)
            .min();
        for schedule in schedules {
            if let Some(claim) = schedule.claim(&app.db, &project, now)? {
                runtime.spawn(run(
                    app.sibling(app.environment.with_agent(&schedule.agent)),
                    schedule,
                    claim,
                ));
            }
        }
        // After a claim this is zero, and the next look finds the new times.
        Ok(earliest.map(|time| {
            Duration::from_millis((time - db::now()).max(0).unsigned_abs()).min(LONGEST_SLEEP)
        }))
    })
    .await?
}

async fn run(app: Arc<App>, schedule: Schedule, claim: Claim) {
    let output = match ToolCall::of(&schedule.command) {
        Ok(ToolCall {
            tool,
            mut arguments,
        }) => {
            // Nobody reads the result here, so the completion must go to the inbox.
            if tool == "glm_delegate" {
                arguments.insert("wait_seconds".into(), 0.into());
            }
            tools::call(Call::unattended(app.clone()), &tool, arguments).await
        }
        Err(error) => Output::from(error),
    };
    let record =
        spawn_blocking(move || claim.finish(&app.db, !output.is_error, &output.items.join("\n")));
    if let Err(error) = record.await.map_err(Into::into).flatten() {
        tracing::warn!(
            "the end of a run of `{}` was not recorded: {error}",
            schedule.name
        );
    }
}
