//! `glm-crew job apply`, `undo` and `checkout`.

use std::path::PathBuf;
use std::sync::Arc;

use console::style;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::job_result::INTERRUPTED;
use super::terminal::{Terminal, inert};
use crate::tools::crew::{self, Apply, Landing, Stop};
use base::error::{Code, Result};
use jobs::JobId;
use jobs::app::App;
use jobs::delegation::{self, Applied};
use jobs::worker::recovery;
use tooling::Call;

#[derive(clap::Args)]
pub(super) struct ApplyArgs {
    #[arg(required = true, value_name = "ID")]
    ids: Vec<JobId>,
    /// Only these files
    #[arg(long, num_args = 1.., conflicts_with = "verify")]
    files: Vec<String>,
    /// Verify each on the project as it then is, and stop at the first that does not pass
    #[arg(long)]
    verify: bool,
    /// Commit to this new branch, and leave your files as they are
    #[arg(long, value_name = "NAME", conflicts_with = "verify")]
    branch: Option<String>,
}

#[derive(clap::Args)]
pub(super) struct UndoArgs {
    id: JobId,
    /// Only these files
    #[arg(long, num_args = 1..)]
    files: Vec<String>,
}

/// False if some of the jobs did not land.
pub(super) async fn apply(app: Arc<App>, terminal: Terminal, arguments: ApplyArgs) -> Result<bool> {
    let ApplyArgs {
        ids,
        files,
        verify,
        branch,
    } = arguments;
    let call = Call::unattended(app);
    if let [job_id] = ids[..]
        && !verify
    {
        let apply = Apply {
            job_id,
            files,
            undo: false,
            branch,
        };
        let applied = apply.carry_out(call).await?;
        terminal.show(&applied, || account(&applied, "applied"));
        return Ok(true);
    }
    if !files.is_empty() || branch.is_some() {
        return Err(Code::InvalidArgument
            .error("`--files` and `--branch` are for one job at a time. Name only one"));
    }
    cancel_on_interrupt(call.cancel.clone())?;
    let landing = crew::land(&call, &ids, verify);
    let progress = call.progress.subscribe();
    let landing = terminal.while_showing(progress, landing).await?;
    let is_interrupted = call.cancel.is_cancelled() && landing.stopped.is_some();
    terminal.show(&landing, || {
        landing_account(&landing, verify, is_interrupted)
    });
    if is_interrupted {
        std::process::exit(INTERRUPTED);
    }
    Ok(landing.stopped.is_none())
}

pub(super) async fn undo(app: Arc<App>, terminal: Terminal, arguments: UndoArgs) -> Result<()> {
    let undo = Apply {
        job_id: arguments.id,
        files: arguments.files,
        undo: true,
        branch: None,
    };
    let undone = undo.carry_out(Call::unattended(app)).await?;
    terminal.show(&undone, || account(&undone, "undone"));
    Ok(())
}

pub(super) async fn checkout(
    app: Arc<App>,
    terminal: Terminal,
    id: JobId,
    folder: PathBuf,
) -> Result<()> {
    let id = app.jobs.owner_of_diff(id)?;
    recovery::recover(&app, id)?.require_ended()?;
    let settings = app.settings()?;
    let interrupted = CancellationToken::new();
    cancel_on_interrupt(interrupted.clone())?;
    let token = interrupted.clone();
    let filling = spawn_blocking(move || {
        delegation::checkout(&app.jobs, &settings, id, &folder, || token.is_cancelled())
    });
    let checkout = match filling.await? {
        Err(error) if interrupted.is_cancelled() => {
            terminal.error(&error);
            std::process::exit(INTERRUPTED);
        }
        checkout => checkout?,
    };
    terminal.show(&checkout, || {
        let folder = checkout.folder.display();
        let mut lines = vec![format!("{folder} has the project with {id}")];
        for note in &checkout.notes {
            lines.push(format!("{} {}", style("note:").yellow(), inert(note)));
        }
        lines.join("\n")
    });
    Ok(())
}

/// Ctrl-C lets the work stop in good order. A second one ends the process at once.
fn cancel_on_interrupt(cancel: CancellationToken) -> Result<()> {
    let mut interrupts = signal(SignalKind::interrupt())?;
    tokio::spawn(async move {
        interrupts.recv().await;
        cancel.cancel();
        interrupts.recv().await;
        std::process::exit(INTERRUPTED);
    });
    Ok(())
}

fn account(applied: &Applied, done: &str) -> String {
    let mut lines = Vec::new();
    let done = applied.branch.as_ref().map_or(done, |_| "committed");
    for path in &applied.files {
        lines.push(format!("{done} {}", inert(path)));
    }
    if let Some(made) = &applied.branch {
        lines.push(format!("{} is at {:.12}", made.branch, made.commit));
    }
    for warning in &applied.warnings {
        lines.push(format!("{} {}", style("warning:").yellow(), inert(warning)));
    }
    lines.join("\n")
}

fn landing_account(landing: &Landing, verify: bool, is_interrupted: bool) -> String {
    let indented = |text: &str| format!("  {}", text.replace('\n', "\n  "));
    let mut lines = Vec::new();
    for applied in &landing.landed {
        let state = match applied.verified {
            true => "verified",
            false => "not verified",
        };
        lines.push(format!("{} landed, {state}", style(applied.job_id).bold()));
        lines.push(indented(&account(applied, "applied")));
    }
    if let Some(stop) = &landing.stopped {
        lines.push(format!("{} did not land", style(stop.job_id).bold()));
        lines.push(indented(&inert(&stop.reason)));
        if is_interrupted {
            let left = [&[stop.job_id], &stop.left[..]].concat();
            lines.push(format!("Next: {}", command_to_apply(&left, verify)));
        } else {
            lines.push(next_steps(stop, verify));
        }
    }
    lines.join("\n")
}

fn next_steps(stop: &Stop, verify: bool) -> String {
    let id = stop.job_id;
    let task = match stop.is_conflict {
        true => "Resolve the conflict",
        false => "What to mend",
    };
    let mut steps =
        format!("Next: `glm-crew delegate --continue-job {id} \"{task}\"`, and apply that job");
    if !stop.left.is_empty() {
        steps += &format!("\nNot tried: {}", command_to_apply(&stop.left, verify));
    }
    steps
}

fn command_to_apply(ids: &[JobId], verify: bool) -> String {
    let ids: Vec<String> = ids.iter().map(JobId::to_string).collect();
    let flag = if verify { " --verify" } else { "" };
    format!("`glm-crew job apply {}{flag}`", ids.join(" "))
}
