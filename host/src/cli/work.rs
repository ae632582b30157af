//! The commands that hand over work: `call`, `run`, `delegate` and `dispatch`.

use std::io::{self, Read};
use std::sync::Arc;

use serde_json::json;

use super::job;
use super::terminal::{Terminal, inert};
use crate::app::App;
use crate::error::{Code, Context, Result};
use crate::jobs::JobId;
use crate::text;
use crate::tools::crew::{self, Delegate, Dispatch, RoleTask};
use crate::tools::{self, Call, Output};
use crate::worker;

/// The exit status that shells give to Ctrl-C.
pub(super) const INTERRUPTED: i32 = 130;
const LARGEST_INPUT: u64 = 16 << 20;

pub(super) async fn call(
    app: Arc<App>,
    terminal: Terminal,
    tool: &str,
    arguments: &str,
) -> Result<bool> {
    let arguments = or_standard_input(arguments)?;
    let arguments = serde_json::from_str(&crate::text::mend_json(&arguments)).map_err(|error| {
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
        rest.iter().for_each(|item| terminal.note(inert(item)));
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
    worker::text::answer_of(&app, &job)?;
    job::print_result(&app, terminal, &job)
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

pub(super) async fn dispatch(
    app: Arc<App>,
    terminal: Terminal,
    mut arguments: Dispatch,
) -> Result<bool> {
    arguments.task = or_standard_input(&arguments.task)?;
    let wait_seconds = Some(arguments.wait_seconds);
    let id = arguments.submit(&Call::unattended(app.clone())).await?;
    follow(&app, terminal, id, wait_seconds).await
}

async fn follow(
    app: &App,
    terminal: Terminal,
    id: JobId,
    wait_seconds: Option<u32>,
) -> Result<bool> {
    let job = job::watch(app, terminal, id, wait_seconds).await?;
    crew::collect(app, &job, wait_seconds)?;
    job::print_result(app, terminal, &job)
}

/// Makes a call with its progress on show, which Ctrl-C cancels.
async fn attended<T, F: Future<Output = T>>(
    app: Arc<App>,
    terminal: Terminal,
    work: impl FnOnce(Call) -> F,
) -> T {
    let call = Call::unattended(app);
    let (cancel, lines) = (call.cancel.clone(), call.progress.subscribe());
    tokio::spawn(async move {
        let _ = tokio::signal::ctrl_c().await;
        cancel.cancel();
        // For a tool that does not heed the cancellation.
        let _ =
            tokio::time::timeout(std::time::Duration::from_secs(1), tokio::signal::ctrl_c()).await;
        std::process::exit(INTERRUPTED);
    });
    terminal.while_showing(lines, work(call)).await
}

/// The text as it is given or, for `-`, from standard input.
pub(super) fn or_standard_input(given: &str) -> Result<String> {
    if given == "-" {
        read_text(io::stdin()).context("cannot read standard input")
    } else {
        Ok(given.to_owned())
    }
}

pub(super) fn read_text(source: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    if source.take(LARGEST_INPUT + 1).read_to_end(&mut bytes)? as u64 > LARGEST_INPUT {
        return Err(Code::InvalidArgument.error("it is over the limit of 16 MiB"));
    }
    Ok(text::decode(&bytes))
}
