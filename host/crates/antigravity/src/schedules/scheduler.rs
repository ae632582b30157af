//! Runs a project's schedules as they come due.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::notice;
use crate::schedules::{self, RunOutcome};
use crate::tables::schedule_failures;
use crate::tables::schedule_runs::{self, Claim};
use crate::tables::schedules::Schedule;
use base::Lock;
use base::error::Result;
use jobs::app::App;

/// Timers stand still while the machine sleeps, so a pending schedule is compared with the wall
/// clock this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
/// A process that dies signals nothing, so one that makes a run or sends a notice is checked on
/// this often.
const WHILE_BUSY: Duration = Duration::from_secs(1);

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
    spawn_blocking(move || {
        let mut sleep = start_due_runs(&app, run_command)?;
        if schedule_runs::mark_interrupted(&app.db, &app.project_key())? {
            sleep = sleep.min(WHILE_BUSY);
        }
        Ok(sleep.min(start_due_notices(app)?))
    })
    .await?
}

fn start_due_runs(app: &App, run_command: RunCommand) -> Result<Duration> {
    let project = app.project_key();
    let now = base::now();
    let all = crate::tables::schedules::all(&app.db, &project)?;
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

fn start_due_notices(app: Arc<App>) -> Result<Duration> {
    let project = app.project_key();
    let next = schedule_failures::next_notice(&app.db, &project)?;
    let Some(due) = next.and_then(|failure| failure.notice_due) else {
        return Ok(Duration::MAX);
    };
    if due > base::now() {
        return Ok(sleep_until(due));
    }
    if let Some(lock) = Lock::try_take(app.db.home(), &notice::lock_name(&project))? {
        tokio::spawn(send_notices(app, lock));
    }
    Ok(WHILE_BUSY)
}

async fn send_notices(app: Arc<App>, _only_sender: Lock) {
    if let Err(error) = notice::send_due(&app).await {
        tracing::warn!("cannot keep track of the schedules' notices: {error}");
        // The notice is still due, and would otherwise be sent again every second.
        tokio::time::sleep(LONGEST_SLEEP).await;
    }
}

fn sleep_until(time: i64) -> Duration {
    let milliseconds = u64::try_from(time - base::now()).unwrap_or(0);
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
    spawn_blocking(move || {
        schedules::finish(&app.db, claim, &outcome)?;
        if !outcome.succeeded {
            app.signal.notify();
        }
        Ok(())
    })
    .await?
}
