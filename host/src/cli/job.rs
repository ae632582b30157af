//! `glm-crew job`.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Subcommand;
use console::style;
use serde_json::json;
use tokio::sync::watch;

use super::terminal::{Terminal, inert, table};
use super::{transcript, work};
use crate::app::App;
use crate::error::{Context, Result};
use crate::jobs::receipt::receipt;
use crate::jobs::{Job, JobId, JobKind, Status, Verdict, changes, inbox, usage};
use crate::session::journal;
use crate::tools::Call;
use crate::tools::crew::{self, Apply};
use crate::worker;
use crate::worker::prune;
use crate::worker::recovery;

#[derive(Subcommand)]
pub(super) enum Command {
    /// The newest jobs
    List {
        #[arg(long, default_value_t = 20)]
        limit: u32,
    },
    /// A job's transcript, result and cost
    Show { id: JobId },
    /// What a job changed
    Diff { id: JobId },
    /// Wait for a job to end
    Wait {
        id: JobId,
        /// Stop waiting after this long
        #[arg(long)]
        wait_seconds: Option<u32>,
    },
    /// End a job and its processes; its diff is kept
    Cancel { id: JobId },
    /// Run a job that stopped early again, without paying for finished requests twice
    Resume { id: JobId },
    /// Merge a job's diff into the project
    Apply(Chosen),
    /// Take an applied diff out again
    Undo(Chosen),
    /// End the job of an external team
    Finish {
        id: JobId,
        /// The team's report; `-` reads it from standard input
        #[arg(long, value_name = "FILE")]
        report: PathBuf,
        /// The team could not do the task
        #[arg(long)]
        failed: bool,
    },
    /// Delete a job, with its diff whether applied or not
    Forget { id: JobId },
    /// Delete old jobs now, other than those with unapplied work or an unacknowledged completion
    Prune {
        /// Default: `[jobs] keep_days`
        #[arg(long)]
        keep_days: Option<u32>,
    },
}

#[derive(clap::Args)]
pub(super) struct Chosen {
    id: JobId,
    /// Only these files
    #[arg(long, num_args = 1..)]
    files: Vec<String>,
}

pub(super) async fn run(app: Arc<App>, terminal: Terminal, command: Command) -> Result<bool> {
    let status = |id| -> Result<()> {
        let job = Job::find(&app, id)?;
        terminal.show(&receipt(&app, &job)?, || format!("{id} {}", job.status));
        Ok(())
    };
    match command {
        Command::List { limit } => list(&app, terminal, limit)?,
        Command::Show { id } => show(&app, terminal, id)?,
        Command::Diff { id } => {
            let diff = changes::diff(&app, recovery::recover(&app, id)?.id)?;
            terminal.show(&json!({"job_id": id, "diff": diff}), || {
                transcript::coloured_diff(&inert(&diff))
            });
        }
        Command::Wait { id, wait_seconds } => {
            let job = watch(&app, terminal, id, wait_seconds).await?;
            inbox::mark_fetched(&app, &job)?;
            return Ok(print_result(&app, terminal, &job)? && job.is_finished());
        }
        Command::Cancel { id } => worker::cancel(&app, id).and_then(|()| status(id))?,
        Command::Resume { id } => worker::resume(&app, id).and_then(|()| status(id))?,
        Command::Apply(chosen) => apply(app, terminal, chosen, false).await?,
        Command::Undo(chosen) => apply(app, terminal, chosen, true).await?,
        Command::Finish { id, report, failed } => {
            let report = match report.to_str() {
                Some("-") => work::or_standard_input("-")?,
                _ => File::open(&report)
                    .map_err(Into::into)
                    .and_then(work::read_text)
                    .context(report.display())?,
            };
            worker::submit_report(&app, id, report, failed)
                .await
                .and_then(|()| status(id))?;
        }
        Command::Forget { id } => {
            prune::forget(&app, id)?;
            terminal.show(&json!({"forgotten": id}), || format!("{id} is deleted"));
        }
        Command::Prune { keep_days } => {
            let removed =
                prune::older_than(&app, keep_days.unwrap_or(app.settings()?.jobs.keep_days))?;
            terminal.show(&json!({"removed": removed}), || {
                format!("Jobs deleted: {removed}")
            });
        }
    }
    Ok(true)
}

/// Waits with the job's progress on show. Ctrl-C ends the wait and leaves the job running.
pub(super) async fn watch(
    app: &App,
    terminal: Terminal,
    id: JobId,
    wait_seconds: Option<u32>,
) -> Result<Job> {
    let (progress, lines) = watch::channel(String::new());
    let wait = async {
        tokio::select! {
            job = worker::wait(app, id, wait_seconds.map(|seconds| Duration::from_secs(seconds.into())), &progress) => Some(job),
            _ = tokio::signal::ctrl_c() => None,
        }
    };
    if let Some(job) = terminal.while_showing(lines, wait).await {
        return job;
    }
    print_result(app, terminal, &Job::find(app, id)?)?;
    std::process::exit(work::INTERRUPTED)
}

/// False if the job or its verification has failed.
pub(super) fn print_result(app: &App, terminal: Terminal, job: &Job) -> Result<bool> {
    if job.kind == JobKind::Text && job.status == Status::Done {
        let (answer, mut record) = (worker::text::answer_of(app, job)?, receipt(app, job)?);
        record["text"] = answer.as_str().into();
        terminal.show(&record, || inert(&answer));
        job.warnings
            .iter()
            .for_each(|warning| terminal.note(format!("warning: {warning}")));
        terminal.note(format!("{} · {}", usage::describe(job), job.id));
    } else if terminal.json {
        terminal.print(receipt(app, job)?);
    } else {
        terminal.print(summary(app, job)?);
    }
    let still_fails = job
        .verify
        .as_ref()
        .is_some_and(|verify| verify.exit_code.is_some_and(|code| code != 0));
    Ok(job.error.is_none() && job.verdict != Some(Verdict::Failed) && !still_fails)
}

fn summary(app: &App, job: &Job) -> Result<String> {
    let id = job.id;
    if !job.is_finished() {
        return Ok(format!(
            "{id} is {}. Follow it with `glm-crew job wait {id}`.",
            job.status
        ));
    }
    let verdict = job.verdict.map(|verdict| {
        format!(
            ", verdict {}",
            transcript::coloured_verdict(&verdict.to_string())
        )
    });
    let mut lines = vec![format!(
        "{} {}{}",
        style(id).bold(),
        job.status,
        verdict.unwrap_or_default()
    )];
    let mut add = |label: &str, text: &str| {
        lines.push(format!(
            "  {} {}",
            style(format!("{label:8}")).dim(),
            inert(text.trim()).replace('\n', "\n           ")
        ));
    };
    job.error
        .iter()
        .for_each(|error| add("error", &error.to_string()));
    id.outcome(app)?
        .iter()
        .for_each(|outcome| add("summary", &crate::text::head(&outcome.text, 2000)));
    let files = changes::totals(app, id)?;
    files.iter().for_each(|file| {
        add(
            "changed",
            &format!("{} +{} -{}", file.path, file.added, file.removed),
        )
    });
    if let Some((verify, command)) = job
        .verify
        .as_ref()
        .and_then(|verify| Some((verify, verify.command.as_ref()?)))
    {
        let exit = |code: Option<i32>| code.map_or("no exit".into(), |code| format!("exit {code}"));
        let (before, after) = (exit(verify.baseline_exit_code), exit(verify.exit_code));
        add(
            "verify",
            &format!(
                "{command} · before: {before} · now: {after} · attempts: {}\n{}",
                verify.attempts, verify.tail
            ),
        );
    }
    job.warnings
        .iter()
        .for_each(|warning| add("warning", warning));
    add("usage", &usage::describe(job));
    inbox::report_path(app, id)?
        .iter()
        .for_each(|path| add("report", path));
    if changes::is_applied(app, id)? {
        add(
            "applied",
            &format!("take it back with `glm-crew job undo {id}`"),
        );
    } else if job.status != Status::Done && job.kind != JobKind::Text {
        add(
            "next",
            &format!("`glm-crew job resume {id}` goes on from here"),
        );
    } else if !files.is_empty() {
        add(
            "next",
            &format!("`glm-crew job diff {id}`, then `glm-crew job apply {id}`"),
        );
    }
    Ok(lines.join("\n"))
}

fn list(app: &App, terminal: Terminal, limit: u32) -> Result<()> {
    recovery::recover_all(app)?;
    let jobs = Job::recent(app, limit, 0)?;
    let row = |job: &Job| {
        let verdict = job
            .verdict
            .map(|verdict| verdict.to_string())
            .unwrap_or_default();
        [
            job.id.to_string(),
            job.status.to_string(),
            verdict,
            job.doer.clone(),
            usage::dollars(job.cost_usd()),
            job.subject.clone(),
        ]
    };
    terminal.show(
        &json!({"jobs": jobs.iter().map(crew::listed).collect::<Vec<_>>()}),
        || match jobs.len() {
            0 => "This project has no jobs yet.".into(),
            _ => table(
                ["job", "status", "verdict", "by", "cost", "task"],
                jobs.iter().map(row),
            ),
        },
    );
    Ok(())
}

fn show(app: &App, terminal: Terminal, id: JobId) -> Result<()> {
    let job = recovery::recover(app, id)?;
    let (task, steps, mut record) = (
        id.spec(app)?.task,
        journal::steps(app, id)?,
        receipt(app, &job)?,
    );
    let summary = summary(app, &job)?;
    (record["task"], record["steps"]) = (json!(task), json!(steps));
    terminal.show(&record, || {
        format!("{}\n{summary}", transcript::render(&task, &steps))
    });
    Ok(())
}

async fn apply(
    app: Arc<App>,
    terminal: Terminal,
    Chosen { id, files }: Chosen,
    undo: bool,
) -> Result<()> {
    let applied = Apply {
        job_id: id,
        files,
        undo,
    }
    .carry_out(Call::unattended(app))
    .await?;
    let done = if undo { "undone" } else { "applied" };
    let files = applied
        .files
        .iter()
        .map(|path| format!("{done} {}", inert(path)));
    let warnings = applied
        .warnings
        .iter()
        .map(|warning| format!("{} {warning}", style("warning:").yellow()));
    terminal.show(&applied, || {
        files.chain(warnings).collect::<Vec<_>>().join("\n")
    });
    Ok(())
}
