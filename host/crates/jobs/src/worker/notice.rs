//! The `[notify]` command. A job's worker stays to send its notice at least once, and if it dies,
//! another is started.

use std::time::Duration;

use super::completion;
use crate::app::App;
use crate::placeholders::Placeholders;
use crate::state::{CompletionEvent, Event};
use crate::{JobId, dispatch_files};
use base::config::Settings;
use base::error::{Code, Result};
use base::text;
use sandbox::{Command, Finished};

/// Sends the notice and its reminders, and returns when none is left to send.
pub async fn deliver(app: &App, id: JobId) -> Result<()> {
    let mut signals = app.signal.listen()?;
    while !completion::publish(app, id)? {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    loop {
        let Some(state) = app.jobs.state(id)? else {
            return Ok(());
        };
        let Some(due) = state.notice_due() else {
            return Ok(());
        };
        let left = due - base::now();
        if left > 0 {
            let _ = tokio::time::timeout(
                Duration::from_millis(left.unsigned_abs()),
                signals.changed(),
            )
            .await;
            continue;
        }
        match send_for_job(app, id).await {
            Ok(remind_at) => app.jobs.record(
                id,
                Event::Completion(CompletionEvent::NoticeSent { remind_at }),
            )?,
            Err(error) => {
                let failed = CompletionEvent::NoticeFailed { at: base::now() };
                // Only the first of a run of failures is worth a warning.
                if state
                    .completion()
                    .is_some_and(|completion| completion.notice.failures == 0)
                {
                    app.jobs.record_with_warning(id, failed, &error.message)?;
                } else {
                    app.jobs.record(id, Event::Completion(failed))?;
                }
            }
        }
    }
}

/// Gives the time at which a reminder is due, if the settings ask for reminders.
async fn send_for_job(app: &App, id: JobId) -> Result<Option<i64>> {
    let settings = app.settings()?;
    let job = app.jobs.load(id)?;
    let mut placeholders =
        dispatch_files::placeholders(&app.environment, &job, &app.jobs.spec(id)?);
    placeholders
        .set(
            "finished_at",
            job.state
                .finished_at()
                .map(base::format_time)
                .unwrap_or_default(),
        )
        .set("status", job.status())
        .set(
            "grade",
            job.grade()
                .map(|grade| grade.to_string())
                .unwrap_or_default(),
        )
        .set(
            "verdict",
            job.verdict
                .map(|verdict| verdict.to_string())
                .unwrap_or_default(),
        );
    let mut message = settings.notify.message.as_str();
    // A message that was written for completions alone would not pass the question on.
    if job.question.is_some() && !message.contains("{question}") {
        message = "{task_id} is waiting for an answer: {question}";
    }
    send_as(&settings, message, placeholders).await?;
    Ok(settings
        .notify
        .remind_after
        .map(|pause| base::now() + pause.0.as_millis() as i64))
}

/// Runs the command once, with `{message}` filled in from the same placeholders.
pub async fn send(settings: &Settings, mut placeholders: Placeholders) -> Result<()> {
    placeholders.set("question", "");
    send_as(settings, &settings.notify.message, placeholders).await
}

async fn send_as(settings: &Settings, message: &str, mut placeholders: Placeholders) -> Result<()> {
    let notify = &settings.notify;
    if notify.command.is_empty() {
        return Ok(());
    }
    let message = placeholders.fill(message)?;
    let argv = placeholders
        .set("message", message)
        .fill_all(&notify.command)?;
    let command = Command {
        cwd: settings.root().map(Into::into).unwrap_or_default(),
        timeout: notify.timeout.0,
        ..Command::new(argv)
    };
    let cause = match sandbox::run_unconfined(command).await {
        Ok(finished) if finished.succeeded() => return Ok(()),
        Ok(Finished {
            exit_code: Some(code),
            stderr,
            ..
        }) => format!("exited with {code}: {stderr}"),
        Ok(_) => "ran out of time".into(),
        Err(error) => format!("did not start: {}", error.message),
    };
    let cause = placeholders.redact(&settings.redact(&cause));
    let cause = text::head(&text::one_line(&cause), 200);
    Err(Code::Internal.error(format!("the notify command {cause}")))
}
