//! The commands that hand over work: `call`, `run`, `ask`, `review`, `delegate` and `dispatch`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::input::{or_standard_input, read_file};
use super::terminal::{Terminal, inert};
use super::{job_result, step_list};
use crate::tools::crew::{self, Ask, Delegate, Dispatch, Review, RoleTask};
use crate::tools::{self};
use base::error::{Code, Context, Result};
use jobs::app::App;
use jobs::plans::{self, Backlog};
use jobs::review::ReviewReport;
use jobs::{Job, JobId, worker};
use tooling::{Call, Output};

pub(super) async fn call(
    app: Arc<App>,
    terminal: Terminal,
    tool: &str,
    arguments: &str,
) -> Result<bool> {
    let arguments = or_standard_input(arguments)?;
    let arguments = serde_json::from_str(&base::text::mend_json(&arguments)).map_err(|error| {
        Code::InvalidArgument.error(format!(
            "the arguments are not a JSON object ({error}). Pass, say, '{{\"prompt\": \"hi\"}}'"
        ))
    })?;
    let Output {
        items, is_error, ..
    } = attended(app, terminal, |call| tools::call(call, tool, arguments)).await;
    if terminal.json {
        terminal.print(json!({"items": items, "is_error": is_error}));
    } else if let Some((first, rest)) = items.split_first() {
        terminal.print(inert(first));
        for item in rest {
            terminal.note(inert(item));
        }
    }
    Ok(!is_error)
}

pub(super) async fn run(
    app: Arc<App>,
    terminal: Terminal,
    role: String,
    mut task: RoleTask,
) -> Result<bool> {
    task.task = or_standard_input(&task.task)?;
    let job = attended(app.clone(), terminal, |call| task.job_as(role, call)).await?;
    print_answer(&app, terminal, job)
}

pub(super) async fn ask(app: Arc<App>, terminal: Terminal, mut arguments: Ask) -> Result<bool> {
    arguments.question = or_standard_input(&arguments.question)?;
    let job = attended(app.clone(), terminal, |call| arguments.job(call)).await?;
    print_answer(&app, terminal, job)
}

pub(super) async fn review(app: Arc<App>, terminal: Terminal, arguments: Review) -> Result<bool> {
    let job = attended(app.clone(), terminal, |call| arguments.job(call)).await?;
    let outcome = worker::text::outcome_of(&app.jobs, &job)?;
    let report = ReviewReport::of(&outcome)
        .ok_or_else(|| Code::Internal.error("the review has left no report"))?;
    terminal.show(&crew::review_json(&job, &report), || inert(&outcome.text));
    job_result::print_cost(terminal, &job);
    Ok(report.is_clear())
}

fn print_answer(app: &App, terminal: Terminal, job: Job) -> Result<bool> {
    if let Some(error) = job.error {
        return Err(error);
    }
    job_result::print(terminal, &worker::view(&app.jobs, job)?);
    Ok(true)
}

pub(super) async fn delegate(
    app: Arc<App>,
    terminal: Terminal,
    mut arguments: Delegate,
) -> Result<bool> {
    arguments.task = or_standard_input(&arguments.task)?;
    let wait_seconds = arguments.wait_seconds;
    let id = arguments.submit(&Call::unattended(app.clone())).await?;
    follow(&app, terminal, id, wait_seconds).await
}

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct DispatchArgs {
    #[command(flatten)]
    arguments: Dispatch,
    /// A backlog in Markdown, as a list or headings. TASK is then the goal of the whole
    #[arg(long = "steps", value_name = "FILE")]
    backlog: Option<PathBuf>,
    /// Only show how the backlog is read
    #[arg(long, requires = "backlog")]
    dry_run: bool,
}

pub(super) async fn dispatch(
    app: Arc<App>,
    terminal: Terminal,
    given: DispatchArgs,
) -> Result<bool> {
    let mut arguments = given.arguments;
    arguments.task = or_standard_input(&arguments.task)?;
    if let Some(path) = given.backlog {
        let backlog = Backlog::parse(&read_file(&path)?).context(path.display())?;
        arguments.task = format!("{}\n\n{}", arguments.task, backlog.preamble)
            .trim()
            .to_owned();
        if given.dry_run {
            step_list::print_orders(terminal, &arguments.task, &plans::checked(backlog.orders)?);
            return Ok(true);
        }
        arguments.steps = Some(backlog.orders);
    }
    let wait_seconds = Some(arguments.wait_seconds);
    let id = arguments.submit(&Call::unattended(app.clone())).await?;
    follow(&app, terminal, id, wait_seconds).await
}

pub(super) async fn follow(
    app: &App,
    terminal: Terminal,
    id: JobId,
    wait_seconds: Option<u32>,
) -> Result<bool> {
    let job = job_result::wait(app, terminal, id, wait_seconds).await?;
    crew::collect(app, &job, wait_seconds)?;
    let view = worker::view(&app.jobs, job)?;
    job_result::print(terminal, &view);
    let is_withheld = worker::why_not_applied(&app.jobs, &view.job, view.applied)?.is_some();
    Ok(job_result::is_success(&view.job) && !is_withheld)
}

/// Makes a call with its progress on show, which Ctrl-C cancels.
async fn attended<T, F: Future<Output = T>>(
    app: Arc<App>,
    terminal: Terminal,
    work: impl FnOnce(Call) -> F,
) -> T {
    let call = Call::unattended(app);
    let cancel = call.cancel.clone();
    tokio::spawn(async move {
        let _ = tokio::signal::ctrl_c().await;
        cancel.cancel();
        // A tool that does not heed the cancellation is cut short.
        let _ = tokio::time::timeout(Duration::from_secs(1), tokio::signal::ctrl_c()).await;
        std::process::exit(job_result::INTERRUPTED);
    });
    let lines = call.progress.subscribe();
    terminal.while_showing(lines, work(call)).await
}
