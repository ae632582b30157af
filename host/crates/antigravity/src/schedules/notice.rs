//! Sends the `[notify]` command for each scheduled run that went wrong, at least once. If the
//! process that is sending dies, the next scheduler in the project takes over.

use crate::schedules;
use crate::tables::schedule_failures::{self, Failure};
use base::config::{Notify, Settings};
use base::error::Result;
use base::text;
use jobs::app::App;
use jobs::placeholders::Placeholders;
use jobs::state::{MOST_NOTICE_FAILURES, MOST_REMINDERS};
use jobs::worker::notice;

/// The name of the lock that the one process which sends a project's notices holds.
pub(super) fn lock_name(project: &str) -> String {
    format!("schedule-notices-{}", text::sha256(project))
}

/// Sends the project's notices until none is due.
pub(super) async fn send_due(app: &App) -> Result<()> {
    while let Some(failure) = schedule_failures::next_notice(&app.db, &app.project_key())?
        && failure.notice_due.is_some_and(|due| due <= base::now())
    {
        match send(app, &failure).await {
            Ok(reminder_at) => schedule_failures::note_sent(&app.db, failure.run, reminder_at)?,
            Err(error) => {
                tracing::warn!("the notice for `{}` was not sent: {error}", failure.name);
                let retry_at = retry_time(failure.notice_failures, base::now());
                schedule_failures::note_not_sent(&app.db, failure.run, &error.message, retry_at)?;
            }
        }
    }
    Ok(())
}

/// Returns when a reminder is due, if one is.
async fn send(app: &App, failure: &Failure) -> Result<Option<i64>> {
    let settings = app.settings()?;
    notice::send(&settings, placeholders(&settings, failure)).await?;
    match settings.notify.remind_after {
        Some(pause) if failure.notices_sent < MOST_REMINDERS => {
            Ok(Some(base::now() + pause.0.as_millis() as i64))
        }
        _ => Ok(None),
    }
}

fn placeholders(settings: &Settings, failure: &Failure) -> Placeholders {
    let mut placeholders = Placeholders::default();
    // The prefix tells this id from a job's, and keeps an imported one from reading as an option.
    let task_id = format!("schedule-{}", text::one_line(&failure.schedule));
    placeholders
        .set("task_id", task_id)
        .set("team", "schedule")
        .set("status", failure.status.as_str())
        .set("finished_at", base::format_time(failure.finished_at))
        .set("verdict", "")
        .set("grade", "")
        .set("task_path", "")
        .set("report_path", "");
    // The default message is about a job's verdict and report, and a run has neither. The first
    // value of a placeholder wins, so this one takes its place.
    if settings.notify.message == Notify::default().message {
        placeholders.set("message", schedules::summary(failure));
    }
    placeholders
}

fn retry_time(earlier_failures: u32, now: i64) -> Option<i64> {
    if earlier_failures + 1 >= MOST_NOTICE_FAILURES {
        return None;
    }
    Some(now + (1000 << earlier_failures))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_and_the_eleventh_try_is_the_last() {
        let times = [0, 1, 9, 10].map(|failures| retry_time(failures, 0));
        assert_eq!(times, [Some(1000), Some(2000), Some(512_000), None]);
    }
}
