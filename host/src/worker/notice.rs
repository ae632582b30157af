//! The `[notify]` command. A job's worker stays to send its notice, at least once; if it dies, another is started.

use std::time::Duration;

use rusqlite::{OptionalExtension, params};

use crate::app::App;
use crate::config::{NotifyOn, Settings};
use crate::error::{Code, Result};
use crate::jobs::placeholders::Placeholders;
use crate::jobs::{Job, JobId, JobKind, dispatch_files, inbox};
use crate::sandbox::{self, Command};
use crate::{db, text};

const MOST_REMINDERS: u32 = 5;
/// With pauses that double from one second, the last try comes some 17 minutes after the first.
const MOST_FAILURES: u32 = 11;

pub(super) fn is_wanted(app: &App, id: JobId) -> Result<bool> {
    let spec = id.spec(app)?;
    let occasion = match spec.kind() {
        JobKind::Text => NotifyOn::Text,
        JobKind::Delegate => NotifyOn::Delegate,
        JobKind::Dispatch if spec.dispatch().is_some_and(|dispatch| dispatch.depth > 0) => {
            NotifyOn::Nested
        }
        JobKind::Dispatch => NotifyOn::Dispatch,
    };
    Ok(match app.settings() {
        Ok(settings) => {
            !settings.notify.command.is_empty()
                && (occasion == NotifyOn::Dispatch || settings.notify.on.contains(&occasion))
        }
        // The file may be mended before the tries run out.
        Err(_) => occasion == NotifyOn::Dispatch,
    })
}

/// When the job's next notice is to be sent, if one is.
pub(super) fn due(app: &App, id: JobId) -> Result<Option<i64>> {
    app.db.read(|connection| {
        let mut query = connection.prepare_cached("SELECT notice_due FROM events WHERE job = ?")?;
        Ok(query
            .query_row([id], |row| row.get(0))
            .optional()?
            .flatten())
    })
}

/// Sends the notice and its reminders, and returns when none is left to send.
pub async fn deliver(app: &App, id: JobId) -> Result<()> {
    let mut signals = app.signal.listen()?;
    while !inbox::publish(app, id)? {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    while let Some(due) = due(app, id)? {
        if let Ok(left @ 1..) = u64::try_from(due - db::now()) {
            let _ = tokio::time::timeout(Duration::from_millis(left), signals.changed()).await;
            continue;
        }
        let sent = async {
            let settings = app.settings()?;
            send_for(app, &settings, id)
                .await
                .map(|()| settings.notify.remind_after)
        };
        match sent.await {
            Ok(remind_after) => note_sent(
                app,
                id,
                remind_after.map(|pause| db::now() + pause.0.as_millis() as i64),
            )?,
            Err(error) => note_failure(app, id, &error.message)?,
        }
    }
    Ok(())
}

async fn send_for(app: &App, settings: &Settings, id: JobId) -> Result<()> {
    let job = Job::find(app, id)?;
    let mut placeholders = dispatch_files::placeholders(app, &job, &id.spec(app)?);
    placeholders
        .set(
            "finished_at",
            job.finished_at
                .map(dispatch_files::time)
                .unwrap_or_default(),
        )
        .set("status", job.status)
        .set(
            "verdict",
            job.verdict
                .map(|verdict| verdict.to_string())
                .unwrap_or_default(),
        );
    send(settings, placeholders).await
}

/// Runs the command once, with `{message}` filled in from the same placeholders.
pub async fn send(settings: &Settings, mut placeholders: Placeholders) -> Result<()> {
    let notify = &settings.notify;
    if notify.command.is_empty() {
        return Ok(());
    }
    let message = placeholders.fill(&notify.message)?;
    let argv = placeholders
        .set("message", message)
        .fill_all(&notify.command)?;
    let cwd = settings.root().map(Into::into).unwrap_or_default();
    let finished = sandbox::run_unconfined(Command {
        cwd,
        timeout: notify.timeout.0,
        ..Command::new(argv)
    })
    .await;
    let cause = match finished {
        Ok(finished) if finished.succeeded() => return Ok(()),
        Ok(sandbox::Finished {
            exit_code: Some(code),
            stderr,
            ..
        }) => format!("exited with {code}: {stderr}"),
        Ok(_) => "ran out of time".into(),
        Err(error) => format!("did not start: {}", error.message),
    };
    let cause = text::head(
        &text::one_line(&placeholders.redact(&settings.redact(&cause))),
        200,
    );
    Err(Code::Internal.error(format!("the notify command {cause}")))
}

fn note_sent(app: &App, id: JobId, reminder_at: Option<i64>) -> Result<()> {
    let update = "UPDATE events SET notices_sent = notices_sent + 1, notice_failures = 0,
        notice_due = iif(acknowledged OR notices_sent >= ?, NULL, ?) WHERE job = ?";
    app.db.write(|transaction| {
        Ok(transaction
            .execute(update, params![MOST_REMINDERS, reminder_at, id])
            .map(drop)?)
    })
}

fn note_failure(app: &App, id: JobId, cause: &str) -> Result<()> {
    let update = "UPDATE events SET notice_failures = notice_failures + 1,
        notice_due = iif(acknowledged OR notice_failures + 1 >= ?, NULL, ? + (1000 << notice_failures))
        WHERE job = ? RETURNING notice_failures";
    app.db.write(|transaction| {
        let failures = transaction
            .query_row(update, params![MOST_FAILURES, db::now(), id], |row| {
                row.get(0)
            })
            .optional()?;
        if failures == Some(1) {
            id.add_warning(transaction, cause)
        } else {
            Ok(())
        }
    })
}
