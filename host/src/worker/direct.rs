//! Teams of type `direct`: the user's own agent command, run unconfined in the real tree.

use std::time::Duration;

use tokio::sync::watch;

use super::launch;
use super::lifecycle;
use super::{prompt, recovery};
use crate::app::App;
use crate::config::{Completion, Settings};
use crate::error::{Code, Result};
use crate::jobs::dispatch_files::{self, DispatchFiles};
use crate::jobs::placeholders::Placeholders;
use crate::jobs::spec::{Dispatch, PinnedRole, Spec};
use crate::jobs::{Ending, Job, JobId, Status};
use crate::roles::Outcome;
use crate::sandbox::{self, Command, Finished};
use crate::{db, text};

const DEPTH_VARIABLE: &str = "GLM_CREW_DEPTH";
/// Direct teams that may stand one behind the other. Without a bound, a team that dispatches to itself never ends.
const DEEPEST: u32 = 3;
const LONGEST_REPORT: usize = 1 << 20;

/// How many direct teams stand behind this process. Refuses when there may be no further dispatch.
pub fn depth() -> Result<u32> {
    let depth = own_depth();
    if depth >= DEEPEST {
        return Err(Code::InvalidArgument.error(format!(
            "dispatches are {DEEPEST} teams deep already. Use glm_delegate, or do it yourself"
        )));
    }
    Ok(depth)
}

/// Whether a direct team's command has started this process.
pub fn is_inside_a_team() -> bool {
    own_depth() > 0
}

fn own_depth() -> u32 {
    std::env::var(DEPTH_VARIABLE)
        .ok()
        .and_then(|depth| depth.parse().ok())
        .unwrap_or(0)
}

/// The team's report. Each stage is stored as it ends, so that a second worker does not run the command again.
pub(super) async fn run(
    app: &App,
    settings: &Settings,
    job: &Job,
    spec: &Spec,
    dispatch: &Dispatch,
    members: &[PinnedRole],
) -> Result<Outcome> {
    let mut signals = app.signal.listen()?;
    let timeout = dispatch.team.timeout();
    if job.id.outcome(app)?.is_none() && job.dispatched_at.is_none() {
        // By depth too, or a team that waits for its own dispatch could hold the place that this needs.
        let _place = launch::take_place(
            app,
            settings,
            job.id,
            &format!("team {} at depth {}", job.doer, dispatch.depth),
        )
        .await?;
        DispatchFiles::of(app, job, spec).map_or(Ok(()), |records| records.write_task())?;
        let placeholders = dispatch_files::placeholders(app, job, spec);
        let prompt =
            prompt::for_team(settings, job, spec, dispatch, members, placeholders.clone())?;
        let output = run_command(settings, job, dispatch, placeholders, prompt).await?;
        app.db
            .write_synced(|transaction| match dispatch.team.completion {
                Completion::Exit => job.id.save_outcome(transaction, &Outcome::new(output)),
                Completion::External => job.id.mark_dispatched(transaction),
            })?;
    }
    let dispatched_at = Job::find(app, job.id)?.dispatched_at.unwrap_or_default();
    loop {
        if let Some(report) = job.id.outcome(app)? {
            return Ok(report);
        }
        job.id
            .report(app, "waiting for the team to run `glm-crew job finish`");
        let waited = Duration::from_millis((db::now() - dispatched_at).max(0).unsigned_abs());
        if tokio::time::timeout(timeout.saturating_sub(waited), signals.changed())
            .await
            .is_err()
        {
            return Err(timed_out(job, timeout, "did not report"));
        }
    }
}

async fn run_command(
    settings: &Settings,
    job: &Job,
    dispatch: &Dispatch,
    mut placeholders: Placeholders,
    prompt: String,
) -> Result<String> {
    let (team, root) = (&dispatch.team, settings.root()?);
    let as_argument = team.command.iter().any(|word| word.contains("{prompt}"));
    let argv = placeholders
        .set("prompt", &prompt)
        .fill_all(&team.command)?;
    let env = vec![
        ("GLM_CREW_AGENT".into(), job.doer.clone()),
        ("GLM_CREW_JOB".into(), job.id.to_string()),
        (DEPTH_VARIABLE.into(), (dispatch.depth + 1).to_string()),
    ];
    let stdin = if as_argument {
        Vec::new()
    } else {
        prompt.into_bytes()
    };
    let command = Command {
        argv,
        cwd: root.into(),
        env,
        stdin,
        timeout: team.timeout(),
        output_limit: LONGEST_REPORT,
        ..Command::default()
    };
    let finished = sandbox::run_unconfined(command).await;
    let redact = |output: &str| placeholders.redact(&settings.redact(output));
    let failed = |cause: String| {
        Code::TeamFailed.error(format!(
            "the command of [teams.{}] {}",
            job.doer,
            redact(&cause)
        ))
    };
    match finished.map_err(|error| failed(format!("did not start: {}", error.message)))? {
        Finished {
            exit_code: Some(0),
            stdout,
            ..
        } => Ok(redact(&stdout)),
        Finished {
            exit_code: Some(code),
            stdout,
            stderr,
            ..
        } => Err(failed(format!(
            "exited with {code}: {}",
            text::tail(redact(&format!("{stdout}\n{stderr}")).trim(), 1500)
        ))),
        Finished {
            exit_code: None, ..
        } => Err(timed_out(job, team.timeout(), "did not finish")),
    }
}

fn timed_out(job: &Job, timeout: Duration, how: &str) -> crate::error::Error {
    let (team, seconds) = (&job.doer, timeout.as_secs_f64());
    Code::Timeout.error(format!(
        "team {team} {how} within {seconds} s. If it needs longer, raise `[teams.{team}] timeout`"
    ))
}

/// Takes an external team's report. The job's worker then verifies, if it is to, and ends the job.
pub async fn submit_report(app: &App, id: JobId, report: String, failed: bool) -> Result<()> {
    let job = recovery::recover(app, id)?;
    let external = id.spec(app)?.dispatch().is_some_and(|dispatch| {
        dispatch.team.completion == Completion::External && !dispatch.team.command.is_empty()
    });
    if !external {
        return Err(Code::InvalidArgument.error(format!(
            "{id} ends by itself: its team does not have completion = \"external\""
        )));
    }
    let gave_up_waiting = job.status == Status::Interrupted
        || job
            .error
            .as_ref()
            .is_some_and(|error| error.code == Code::Timeout);
    if job.is_finished() && (failed || !gave_up_waiting) {
        return Err(
            Code::InvalidArgument.error(format!("{id} has ended already, as {}", job.status))
        );
    }
    let report = Outcome::new(text::ends(&app.settings()?.redact(&report), LONGEST_REPORT));
    if failed {
        let error = Code::TeamFailed.error(format!("team {} reports that it has failed", job.doer));
        return lifecycle::finish(
            app,
            id,
            Ending {
                outcome: Some(report),
                ..Ending::of(Err(error))
            },
        )
        .map(drop);
    }
    app.db
        .write_synced(|transaction| id.save_outcome(transaction, &report))?;
    app.signal.notify();
    // A report that comes late is still the team's work: the job ends again, with it.
    if gave_up_waiting {
        lifecycle::resume(app, id)?;
    }
    // The command that hands over may be the caller, so the job's end cannot be waited for without limit.
    lifecycle::wait(
        app,
        id,
        Some(Duration::from_secs(2)),
        &watch::Sender::default(),
    )
    .await
    .map(drop)
}
