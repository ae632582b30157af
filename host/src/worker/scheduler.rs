//! Runs a project's schedules as they come due.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::app::App;
use crate::db;
use crate::db::schedule_runs::Claim;
use crate::db::schedules::Schedule;
use crate::error::Result;
use crate::schedules::{self, RunOutcome};

/// Timers stand still while the machine sleeps, so a pending schedule is compared with the wall
/// clock this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

/// Carries out a schedule's command. The tools lie above this module, so they pass it in.
pub type RunCommand = fn(Arc<App>, String) -> BoxFuture<'static, RunOutcome>;

/// Runs until dropped. With no schedule pending, it wakes only when the store changes.
pub async fn run(app: Arc<App>, run_command: RunCommand) {
    let mut signals = match app.signal.listen() {
        Ok(signals) => signals,
        Err(error) => {
            tracing::warn!("schedules will not run: {error}");
            return;
        }
    };
    loop {
        signals.mark_unchanged();
        let sleep = match look(app.clone(), run_command).await {
            Ok(sleep) => sleep,
            Err(error) => {
                tracing::warn!("cannot look at the schedules: {error}");
                LONGEST_SLEEP
            }
        };
        if let Ok(Err(_closed)) = timeout(sleep, signals.changed()).await {
            return;
        }
    }
}

/// Starts what is due, and returns how long it is until the next look.
async fn look(app: Arc<App>, run_command: RunCommand) -> Result<Duration> {
    if !app.db.path().exists() {
        return Ok(Duration::MAX);
    }
    spawn_blocking(move || start_due_runs(&app, run_command)).await?
}

fn start_due_runs(app: &App, run_command: RunCommand) -> Result<Duration> {
    let project = app.project_key();
    let now = db::now();
    let all = db::schedules::all(&app.db, &project)?;
    let earliest = all.iter().filter_map(|schedule| schedule.next_run).min();
    for schedule in all {
        if let Some(claim) = schedules::claim_if_due(&app.db, &project, &schedule, now)? {
            let as_owner = app.sibling(app.environment.with_agent(&schedule.agent));
            tokio::spawn(make_run(as_owner, schedule, claim, run_command));
        }
    }
    // After a claim this is zero, and the next look finds the new times.
    Ok(earliest.map_or(Duration::MAX, sleep_until))
}

fn sleep_until(time: i64) -> Duration {
    let milliseconds = u64::try_from(time - db::now()).unwrap_or(0);
    Duration::from_millis(milliseconds).min(LONGEST_SLEEP)
}

async fn make_run(app: Arc<App>, schedule: Schedule, claim: Claim, run_command: RunCommand) {
    let outcome = run_command(app.clone(), schedule.command).await;
    if let Err(error) = record_end(app, claim, outcome).await {
        let name = schedule.name;
        tracing::warn!("the end of a run of `{name}` was not recorded: {error}");
    }
}

async fn record_end(app: Arc<App>, claim: Claim, outcome: RunOutcome) -> Result<()> {
    spawn_blocking(move || schedules::finish(&app.db, claim, &outcome)).await?
}
