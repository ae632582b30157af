//! Teams of type `direct`: the user's own agent command, run unconfined in the real tree.

use std::time::Duration;

use tokio::sync::watch;

use super::{completion, control, direct_grade, prompt, queue, recovery, waiting};
use crate::app::App;
use crate::dispatch_files::{self, DispatchFiles};
use crate::placeholders::Placeholders;
use crate::spec::{Dispatch, PinnedRole, Spec};
use crate::state::Event;
use crate::{Ending, Job, JobId, Status};
use base::config::{Completion, Settings};
use base::error::{Code, Error, Result};
use base::text;
use roles::Outcome;
use sandbox::Command;

const DEPTH_VARIABLE: &str = "GLM_CREW_DEPTH";
/// So many direct teams may stand one behind the other. Without a bound, a team that dispatches to
/// itself never ends.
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
        .unwrap_or_default()
        .parse()
        .unwrap_or(0)
}

/// Gives the team's report. Each stage is stored as it ends, so that a second worker does not run
/// the command again.
pub(super) async fn run(
    app: &App,
    settings: &Settings,
    job: &Job,
    spec: &Spec,
    dispatch: &Dispatch,
    members: &[PinnedRole],
) -> Result<Outcome> {
    let jobs = &app.jobs;
    let mut signals = app.signal.listen()?;
    if jobs.outcome(job.id)?.is_none() && job.state.dispatched_at().is_none() {
        // Each depth has its own places, or a team that waits for its own dispatch could hold the
        // place that this needs.
        let lane = format!("team {} at depth {}", job.doer, dispatch.depth);
        let _place = queue::take_place(jobs, settings, job.id, &lane).await?;
        if let Some(files) = DispatchFiles::of(&app.environment, job, spec) {
            files.write_task()?;
        }
        let placeholders = dispatch_files::placeholders(&app.environment, job, spec);
        let prompt =
            prompt::for_team(settings, job, spec, dispatch, members, placeholders.clone())?;
        direct_grade::remember_project(settings, job.id);
        let output = run_command(settings, job, dispatch, placeholders, prompt).await?;
        match dispatch.team.completion {
            Completion::Exit => jobs.save_team_report(job.id, &Outcome::new(output))?,
            Completion::External => jobs.record(job.id, Event::Dispatch { at: base::now() })?,
        }
    }
    let dispatched_at = jobs.load(job.id)?.state.dispatched_at().unwrap_or_default();
    let timeout = dispatch.team.timeout();
    loop {
        if let Some(report) = jobs.outcome(job.id)? {
            return Ok(report);
        }
        jobs.set_progress(job.id, "waiting for the team to run `glm-crew job finish`");
        let waited = Duration::from_millis((base::now() - dispatched_at).max(0).unsigned_abs());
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
    let team = &dispatch.team;
    let takes_prompt_as_argument = team.command.iter().any(|word| word.contains("{prompt}"));
    let command = Command {
        cwd: settings.root()?.into(),
        argv: placeholders
            .set("prompt", &prompt)
            .fill_all(&team.command)?,
        env: vec![
            ("GLM_CREW_AGENT".into(), job.doer.clone()),
            ("GLM_CREW_JOB".into(), job.id.to_string()),
            (DEPTH_VARIABLE.into(), (dispatch.depth + 1).to_string()),
        ],
        stdin: if takes_prompt_as_argument {
            Vec::new()
        } else {
            prompt.into_bytes()
        },
        timeout: team.timeout(),
        output_limit: LONGEST_REPORT,
        ..Command::default()
    };
    let redact = |output: &str| placeholders.redact(&settings.redact(output));
    let cause = match sandbox::run_unconfined(command).await {
        Err(error) => format!("did not start: {}", redact(&error.message)),
        Ok(finished) => match finished.exit_code {
            Some(0) => return Ok(redact(&finished.stdout)),
            Some(code) => {
                let output = redact(&format!("{}\n{}", finished.stdout, finished.stderr));
                format!("exited with {code}: {}", text::tail(output.trim(), 1500))
            }
            None => return Err(timed_out(job, team.timeout(), "did not finish")),
        },
    };
    Err(Code::TeamFailed.error(format!("the command of [teams.{}] {cause}", job.doer)))
}

fn timed_out(job: &Job, timeout: Duration, how: &str) -> Error {
    let team = &job.doer;
    let seconds = timeout.as_secs_f64();
    Code::Timeout.error(format!(
        "team {team} {how} within {seconds} s. If it needs longer, raise `[teams.{team}] timeout`"
    ))
}

/// Takes an external team's report. The job's worker then grades the work, and ends the job.
pub async fn submit_report(app: &App, id: JobId, report: String, failed: bool) -> Result<()> {
    let job = recovery::recover(app, id)?;
    let is_external = app.jobs.spec(id)?.dispatch().is_some_and(|dispatch| {
        dispatch.team.completion == Completion::External && !dispatch.team.command.is_empty()
    });
    if !is_external {
        return Err(Code::InvalidArgument.error(format!(
            "{id} ends by itself: its team does not have completion = \"external\""
        )));
    }
    let gave_up_waiting =
        job.status() == Status::Interrupted || job.error_code() == Some(Code::Timeout);
    if job.is_finished() && (failed || !gave_up_waiting) {
        return Err(
            Code::InvalidArgument.error(format!("{id} has ended already, as {}", job.status()))
        );
    }
    let report = Outcome::new(text::ends(&app.settings()?.redact(&report), LONGEST_REPORT));
    if failed {
        let error = Code::TeamFailed.error(format!("team {} reports that it has failed", job.doer));
        return completion::finish(
            app,
            id,
            &Ending {
                outcome: Some(report),
                ..error.into()
            },
        );
    }
    app.jobs.save_team_report(id, &report)?;
    app.signal.notify();
    // A report that comes late is still the team's work, so the job ends again, with it.
    if gave_up_waiting {
        control::resume(app, id)?;
    }
    // The caller may be the very command that the worker waits for, so this wait has a limit.
    waiting::wait(
        app,
        id,
        Some(Duration::from_secs(2)),
        &watch::Sender::default(),
    )
    .await?;
    Ok(())
}
