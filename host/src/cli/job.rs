//! `glm-crew job`.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Subcommand;
use console::style;
use serde_json::json;

use super::attempt_list::AttemptList;
use super::input::{or_standard_input, read_text};
use super::terminal::{Terminal, inert, table};
use super::{job_result, transcript};
use crate::app::App;
use crate::diff::{Binaries, patch};
use crate::error::{Context, Result};
use crate::jobs::changes::Stage;
use crate::jobs::{Job, JobId, Receipt, usage};
use crate::session::journal;
use crate::tools::Call;
use crate::tools::crew::{self, Apply};
use crate::worker::{self, inbox, prune, recovery};

#[derive(Subcommand)]
pub(super) enum Command {
    /// The newest jobs
    List {
        #[arg(long, default_value_t = 20)]
        limit: u32,
    },
    /// A job's transcript, result and cost
    Show {
        id: JobId,
        /// The transcript of this attempt, and not of the one that was kept
        #[arg(long, value_name = "NUMBER")]
        attempt: Option<u8>,
    },
    /// Why a job has its grade, with the lines and tests in doubt
    Doubts { id: JobId },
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
    /// Bring here the jobs of a project whose folder is gone, given one of them
    Adopt { id: JobId },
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
    match command {
        Command::List { limit } => list(&app, terminal, limit)?,
        Command::Show { id, attempt } => show(&app, terminal, id, attempt)?,
        Command::Doubts { id } => {
            let job = recovery::recover(&app, id)?;
            let evidence = job.require_evidence()?;
            terminal.show(&json!({"job_id": id, "evidence": evidence}), || {
                inert(evidence.explain().trim_end())
            });
        }
        Command::Diff { id } => diff(&app, terminal, id)?,
        Command::Wait { id, wait_seconds } => {
            let job = job_result::wait(&app, terminal, id, wait_seconds).await?;
            inbox::mark_fetched(&app, &job)?;
            let view = worker::view(&app.jobs, job)?;
            job_result::print(terminal, &view);
            return Ok(view.job.is_finished() && job_result::is_success(&view.job));
        }
        Command::Cancel { id } => {
            worker::cancel(&app, id)?;
            print_status(&app, terminal, id)?;
        }
        Command::Resume { id } => {
            worker::resume(&app, id)?;
            print_status(&app, terminal, id)?;
        }
        Command::Apply(chosen) => apply(app, terminal, chosen, false).await?,
        Command::Undo(chosen) => apply(app, terminal, chosen, true).await?,
        Command::Finish { id, report, failed } => {
            worker::submit_report(&app, id, read_report(&report)?, failed).await?;
            print_status(&app, terminal, id)?;
        }
        Command::Adopt { id } => {
            app.environment.root()?;
            let adopted = app.jobs.adopt(id)?;
            terminal.show(&json!({"adopted": adopted}), || {
                format!("Jobs brought here: {adopted}")
            });
        }
        Command::Forget { id } => {
            prune::forget(&app, id)?;
            terminal.show(&json!({"forgotten": id}), || format!("{id} is deleted"));
        }
        Command::Prune { keep_days } => {
            let days = keep_days.unwrap_or(app.settings()?.jobs.keep_days);
            let removed = prune::older_than(&app, days)?;
            terminal.show(&json!({"removed": removed}), || {
                format!("Jobs deleted: {removed}")
            });
        }
    }
    Ok(true)
}

fn print_status(app: &App, terminal: Terminal, id: JobId) -> Result<()> {
    let view = worker::view(&app.jobs, app.jobs.find(id)?)?;
    terminal.show(&Receipt::of(&view), || {
        format!("{id} {}", view.job.status())
    });
    Ok(())
}

fn read_report(path: &Path) -> Result<String> {
    if path == Path::new("-") {
        return or_standard_input("-");
    }
    let file = File::open(path).context(path.display())?;
    read_text(file).context(path.display())
}

fn list(app: &App, terminal: Terminal, limit: u32) -> Result<()> {
    let jobs = worker::list(app, limit, 0)?;
    let listed = crew::listed(&app.jobs, &jobs)?;
    terminal.show(&json!({"jobs": listed}), || {
        if jobs.is_empty() {
            return "This project has no jobs yet.".into();
        }
        table(
            [
                "job", "status", "verdict", "grade", "applied", "by", "cost", "task",
            ],
            jobs.iter()
                .zip(&listed)
                .map(|(job, entry)| list_row(job, entry["applied"] == true)),
        )
    });
    Ok(())
}

fn list_row(job: &Job, is_applied: bool) -> [String; 8] {
    [
        job.id.to_string(),
        job.status().to_string(),
        job.verdict
            .map(|verdict| verdict.to_string())
            .unwrap_or_default(),
        job.grade()
            .map(|grade| grade.to_string())
            .unwrap_or_default(),
        if is_applied { "yes" } else { "" }.to_owned(),
        job.doer.clone(),
        usage::dollars(job.spending.cost_usd()),
        job.subject.clone(),
    ]
}

fn show(app: &App, terminal: Terminal, id: JobId, attempt: Option<u8>) -> Result<()> {
    let view = worker::view(&app.jobs, recovery::recover(app, id)?)?;
    let attempts = AttemptList::of(&app.jobs, &view.job)?;
    let shown = attempts.chosen(attempt)?;
    let task = app.jobs.spec(id)?.task;
    let steps = journal::steps(app.jobs.journal(shown)?)?;
    if terminal.json {
        let mut record = json!(Receipt::of(&view));
        record["task"] = json!(task);
        record["steps"] = json!(steps);
        record["attempts"] = json!(attempts.rows);
        terminal.print(record);
    } else {
        terminal.print(format!(
            "{}\n{}{}",
            transcript::render(&task, &steps),
            attempts.render(),
            job_result::summary(&view)
        ));
    }
    Ok(())
}

fn diff(app: &App, terminal: Terminal, id: JobId) -> Result<()> {
    recovery::recover(app, id)?;
    let changes = app.jobs.changes(id, Stage::Diff)?;
    if terminal.is_piped() {
        terminal.print_bytes(&patch(&changes, Binaries::Included));
        return Ok(());
    }
    let diff = patch(&changes, Binaries::Named);
    let diff = String::from_utf8_lossy(&diff);
    terminal.show(&json!({"job_id": id, "diff": diff}), || {
        transcript::coloured_diff(&inert(&diff))
    });
    Ok(())
}

async fn apply(app: Arc<App>, terminal: Terminal, chosen: Chosen, undo: bool) -> Result<()> {
    let arguments = Apply {
        job_id: chosen.id,
        files: chosen.files,
        undo,
    };
    let applied = arguments.carry_out(Call::unattended(app)).await?;
    let done = if undo { "undone" } else { "applied" };
    let mut lines = Vec::new();
    for path in &applied.files {
        lines.push(format!("{done} {}", inert(path)));
    }
    for warning in &applied.warnings {
        lines.push(format!("{} {warning}", style("warning:").yellow()));
    }
    terminal.show(&applied, || lines.join("\n"));
    Ok(())
}
