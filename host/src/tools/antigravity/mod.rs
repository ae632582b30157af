//! Toolset `workspace`: the tools of antigravity_glm_mcp, with its names, arguments and reply keys.

mod address;
mod commands;
mod files;
mod git;
mod http;
mod import;
mod log;
mod memory;
mod model;
mod redact;
mod reply;
mod repository;
mod schedule;
mod scheduler;
mod search;
mod sql;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use futures::{FutureExt, TryFutureExt};
pub use import::{Report, import};
pub use scheduler::run_schedules;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use tokio::task::spawn_blocking;

use self::reply::Reply;
use super::Effect::{Adds, Asks, Changes, ReadsOnly};
use super::arguments::{self, Arguments};
use super::{Call, Effect, Output, Tool};
use crate::config::Settings;
use crate::db::Db;
use crate::error::{Code, Error, Result};
use crate::sandbox::{self, Area, Command, Finished};
use crate::workspace::Workspace;

#[rustfmt::skip]
pub fn tools() -> Vec<Tool> {
    vec![
        blocking("glm_file_read", ReadsOnly, files::read, "Read a text file of the project, up to 10 MiB."),
        blocking("glm_file_create", Changes, files::create, "Create a file and its folders. One that is overwritten is backed up."),
        blocking("glm_file_edit", Changes, files::edit, "Replace text that occurs exactly once in a file, after a backup."),
        blocking("glm_file_delete", Changes, files::delete, "Delete a file, after a backup."),
        blocking("glm_file_rollback", Changes, files::roll_back, "Restore a file from one of its last ten backups."),
        blocking("glm_dir_list", ReadsOnly, search::list, "List a folder."),
        blocking("glm_grep", ReadsOnly, search::grep, "Search files line by line with a regular expression."),
        blocking("glm_memory_save", Changes, memory::save, "Keep a note for this project, replacing one of the same key and category."),
        blocking("glm_memory_get", ReadsOnly, memory::get, "Read a note."),
        blocking("glm_memory_list", ReadsOnly, memory::list, "List notes, newest first."),
        blocking("glm_memory_delete", Changes, memory::delete, "Delete a note."),
        blocking("glm_action_log", ReadsOnly, log::list, "List earlier calls of the workspace tools, newest first."),
        blocking("glm_schedule_task", Changes, schedule::manage, "Run a command or a tool on a cron schedule, or once at a set time."),
        tool("glm_code_run", Changes, commands::run_code, "Run Python in the project's root, in a sandbox."),
        tool("glm_shell_exec", Changes, commands::run_command, "Run one allowed program in a sandbox. There is no shell: no pipes, globs or variables."),
        tool("glm_git_status", ReadsOnly, git::status, "Show the branch and the changed files."),
        tool("glm_git_commit", Adds, git::commit, "Commit changes. Secret files are never added."),
        tool("glm_git_log", ReadsOnly, git::log, "List the latest commits."),
        tool("glm_git_diff", ReadsOnly, git::diff, "Show unstaged changes, or the changes since a ref."),
        blocking("glm_db_query", Changes, sql::query, "Run one statement on a SQLite file of the project."),
        tool("glm_http_request", Changes, http::request, "Send an HTTP request to a public address."),
        tool("glm_web_search", Asks, model::search, "Search the web through the model's endpoint."),
        tool("glm_cmd", Asks, model::command, "Ask GLM, as a coding assistant, to work out a task. It changes no files."),
        tool("glm_bypass", Asks, model::bypass, "Send GLM a prompt with no system message."),
        tool("glm_image_analyze", Asks, model::analyze_image, "Ask a vision model about a PNG or JPEG file of the project."),
    ]
}

/// What a tool works with.
#[derive(Clone)]
struct Scope {
    call: Call,
    settings: Arc<Settings>,
}

impl Scope {
    fn store(&self) -> &Db {
        &self.call.app.db
    }

    /// The project's name in the store.
    fn project(&self) -> String {
        self.settings.project_key()
    }

    fn workspace(&self) -> Result<Workspace> {
        Workspace::project(&self.settings, self.store())
    }

    /// Works on the project's files off the async threads.
    async fn with_workspace<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Workspace) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let scope = self.clone();
        spawn_blocking(move || work(&scope.workspace()?)).await?
    }

    /// The resolved path of a folder argument, by default the root.
    async fn folder(&self, path: Option<String>) -> Result<PathBuf> {
        self.with_workspace(|workspace| workspace.folder(&path.unwrap_or_default()))
            .await
    }

    async fn run(&self, area: Area, command: Command) -> Result<Finished> {
        self.unless_cancelled(sandbox::run(&self.settings, &area, command))
            .await?
    }

    async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        self.call
            .cancel
            .run_until_cancelled(work)
            .await
            .ok_or_else(|| Code::Cancelled.error("the call was cancelled"))
    }
}

fn blocking<A>(
    name: &'static str,
    effect: Effect,
    run: fn(&Scope, A) -> Result<Reply>,
    description: &str,
) -> Tool
where
    A: DeserializeOwned + JsonSchema + Send + 'static,
{
    tool(
        name,
        effect,
        move |scope, given| async move { spawn_blocking(move || run(&scope, given)).await? },
        description,
    )
}

fn tool<A, Run, Running>(name: &'static str, effect: Effect, run: Run, description: &str) -> Tool
where
    A: DeserializeOwned + JsonSchema,
    Run: Fn(Scope, A) -> Running + Copy + Send + Sync + 'static,
    Running: Future<Output = Result<Reply>> + Send + 'static,
{
    let schema = Arc::new(arguments::schema::<A>());
    let shape = schema.clone();
    let handler = move |call: Call, given: Arguments| {
        let shape = shape.clone();
        let start = move |scope, given| {
            let remark = arguments::screen(&shape, &given)?;
            let running = run(scope, arguments::parse(&shape, given)?);
            Ok(running
                .map_ok(move |reply| {
                    remark
                        .iter()
                        .fold(reply, |reply, remark| reply.noting(remark))
                })
                .boxed())
        };
        answer(name, call, given, Box::new(start))
            .map(|answered| answered.unwrap_or_else(failed))
            .boxed()
    };
    Tool {
        name: name.into(),
        description: description.into(),
        effect,
        schema,
        handler: Arc::new(handler),
    }
}

type Start = Box<dyn FnOnce(Scope, Arguments) -> Result<BoxFuture<'static, Result<Reply>>> + Send>;

/// What surrounds every call: the import before it, then the log and the envelope.
async fn answer(name: &'static str, call: Call, given: Arguments, start: Start) -> Result<Output> {
    let started = Instant::now();
    let scope = Scope {
        settings: call.app.settings()?,
        call,
    };
    let app = scope.call.app.clone();
    let imported = spawn_blocking(move || import::on_first_use(&app)).await?;
    let outcome = async { start(scope.clone(), given.clone())?.await }.await;
    let mut reply = outcome.unwrap_or_else(Reply::from);
    let finish = move || {
        let failure = (!reply.success).then_some(reply.message.as_str());
        if let Err(error) = log::record(&scope, name, &given, started.elapsed(), failure) {
            // The call has had its effect, so its result must get through.
            tracing::warn!("{name} is missing from the action log: {error}");
        }
        if let Some(note) = imported {
            reply = reply.noting(&note);
        }
        Output {
            is_error: !reply.success,
            ..Output::new([scope.settings.redact(&reply.render())])
        }
    };
    Ok(spawn_blocking(finish).await?)
}

fn failed(error: Error) -> Output {
    Output {
        is_error: true,
        ..Output::new([Reply::from(error).render()])
    }
}

/// A `timeout` argument, cut to five minutes.
fn time_limit(seconds: u64) -> Result<Duration> {
    if seconds == 0 {
        return Err(Code::InvalidArgument.error("`timeout` must be at least 1 second"));
    }
    Ok(Duration::from_secs(seconds.min(300)))
}

/// Refuses a blank text argument, and one of more than `limit` bytes.
fn check_text(name: &str, text: &str, limit: usize) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Code::InvalidArgument.error(format!("`{name}` is empty")));
    }
    if text.len() > limit {
        return Err(Code::InvalidArgument.error(format!(
            "`{name}` has {} bytes, over the limit of {limit}",
            text.len()
        )));
    }
    Ok(())
}

/// Defaults, in the form that serde takes them.
mod default {
    pub fn yes() -> bool {
        true
    }

    pub fn count<const N: usize>() -> usize {
        N
    }

    pub fn seconds<const N: u64>() -> u64 {
        N
    }
}
