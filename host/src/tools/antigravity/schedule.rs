//! `glm_schedule_task`: adding, listing and steering schedules. `scheduler` runs them.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::runtime::Handle;

use super::commands::{allowed_words, expects_shell};
use super::reply::{Reply, local_time, page};
use super::{Scope, check_text};
use crate::config::Toolsets;
use crate::error::{Code, Result};
use crate::jobs::dispatch_files;
use crate::schedules::{Run, Schedule, Timing};
use crate::tools::arguments::{self, Arguments};
use crate::{db, text, tools};

const NAME_LIMIT: usize = 200;
const COMMAND_LIMIT: usize = 20_000;

#[derive(Deserialize, JsonSchema)]
pub struct Manage {
    action: Action,
    name: Option<String>,
    /// Such as `0 9 * * 1-5`.
    cron: Option<String>,
    /// Instead of cron: one time, such as 2027-01-05T09:00.
    at: Option<String>,
    /// Such as Asia/Seoul; the machine's by default.
    timezone: Option<String>,
    /// A command for glm_shell_exec, or JSON: {"tool": "glm_dispatch", "arguments": {…}}
    command: Option<String>,
    task_id: Option<String>,
    /// Tasks or runs to skip.
    #[serde(default)]
    offset: usize,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Add,
    List,
    Remove,
    Pause,
    Resume,
    Runs,
}

pub fn manage(scope: &Scope, given: Manage) -> Result<Reply> {
    let (store, project) = (scope.store(), scope.project());
    let chosen = || {
        Schedule::find(
            store,
            &project,
            required("task_id", &given.task_id, NAME_LIMIT)?,
        )
    };
    let reply = match given.action {
        Action::List => {
            let schedules = Schedule::all(store, &project)?;
            let tasks = schedules
                .iter()
                .map(|schedule| task(scope, schedule))
                .collect::<Result<Vec<_>>>()?;
            let (tasks, next) = page(tasks, given.offset, usize::MAX);
            return Ok(Reply::ok(
                format!("Tasks: {}", schedules.len()),
                json!({"tasks": tasks}),
            )
            .continued_at(next));
        }
        Action::Runs => {
            let runs = chosen()?.runs(store, &project, usize::MAX)?;
            let (shown, next) = page(
                runs.iter().map(|one| run(one, usize::MAX)),
                given.offset,
                usize::MAX,
            );
            return Ok(
                Reply::ok(format!("Runs: {}", runs.len()), json!({"runs": shown}))
                    .continued_at(next),
            );
        }
        Action::Add => {
            let schedule = new_schedule(scope, &given)?;
            schedule.add(store, &project)?;
            let message =
                "Scheduled. It runs while a server or `glm-crew scheduler` is up in this project";
            Reply::ok(message, task(scope, &schedule)?)
        }
        Action::Remove => {
            chosen()?.remove(store, &project)?;
            Reply::ok("Removed", Value::Null)
        }
        Action::Pause | Action::Resume => {
            let mut schedule = chosen()?;
            let next_run = match given.action {
                Action::Resume => Some(first_run(scope, &schedule.timing, &schedule.command)?),
                _ => None,
            };
            schedule.set_next_run(store, &project, next_run)?;
            Reply::ok(
                if next_run.is_some() {
                    "Resumed"
                } else {
                    "Paused"
                },
                task(scope, &schedule)?,
            )
        }
    };
    scope.call.app.signal.notify();
    Ok(reply)
}

/// The call that a schedule's command stands for.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolCall {
    #[serde(alias = "name")]
    pub tool: String,
    #[serde(default, alias = "args", alias = "params")]
    pub arguments: Arguments,
}

impl ToolCall {
    pub fn of(command: &str) -> Result<Self> {
        if !command.trim_start().starts_with('{') {
            let arguments = Arguments::from_iter([
                ("command".into(), command.into()),
                ("timeout".into(), 300.into()),
            ]);
            return Ok(Self {
                tool: "glm_shell_exec".into(),
                arguments,
            });
        }
        serde_json::from_str(command).map_err(|error| {
            Code::InvalidArgument.error(format!(
                r#"`command` must be like {{"tool": …, "arguments": {{…}}}}: {error}"#
            ))
        })
    }

    /// Refuses now what could only fail later, when nobody is looking.
    fn check(&self, scope: &Scope) -> Result<()> {
        if self.tool == "glm_schedule_task" {
            return Err(Code::InvalidArgument.error("a schedule may not change schedules"));
        }
        let tool = Handle::current().block_on(tools::look_up(
            &scope.call.app,
            Toolsets::All,
            &self.tool,
        ))?;
        arguments::screen(&tool.schema, &self.arguments)?;
        let required = tool
            .schema
            .get("required")
            .and_then(Value::as_array)
            .into_iter()
            .flatten();
        if let Some(name) = required
            .filter_map(Value::as_str)
            .find(|name| !self.arguments.contains_key(*name))
        {
            return Err(
                Code::InvalidArgument.error(format!("{} needs the argument `{name}`", self.tool))
            );
        }
        if self.tool == "glm_shell_exec" {
            let command = self.arguments.get("command").and_then(Value::as_str);
            if expects_shell(&allowed_words(
                command.unwrap_or_default(),
                &scope.settings.workspace,
            )?) {
                return Err(Code::InvalidArgument.error(
                    "there is no shell for `&&`, `|` or `>`. Put the line in a Makefile or script",
                ));
            }
        }
        if let Some(team) = self.arguments.get("team").and_then(Value::as_str) {
            scope.settings.team(team)?;
        }
        Ok(())
    }
}

fn new_schedule(scope: &Scope, given: &Manage) -> Result<Schedule> {
    let name = scope
        .settings
        .redact(required("name", &given.name, NAME_LIMIT)?);
    let command = scope
        .settings
        .redact(required("command", &given.command, COMMAND_LIMIT)?);
    let timing = Timing::new(
        given.cron.as_deref(),
        given.at.as_deref(),
        given.timezone.as_deref(),
    )?;
    Ok(Schedule {
        id: uuid::Uuid::new_v4().to_string(),
        next_run: Some(first_run(scope, &timing, &command)?),
        agent: scope.settings.agent.clone(),
        created_at: db::now(),
        name,
        timing,
        command,
    })
}

fn first_run(scope: &Scope, timing: &Timing, command: &str) -> Result<i64> {
    let first = timing.next_after(db::now())?;
    let first =
        first.ok_or_else(|| Code::InvalidArgument.error("that time has passed, or never comes"))?;
    ToolCall::of(command)?.check(scope).map(|()| first)
}

fn required<'a>(name: &str, value: &'a Option<String>, limit: usize) -> Result<&'a str> {
    let value = value
        .as_deref()
        .ok_or_else(|| Code::InvalidArgument.error(format!("this action needs `{name}`")))?;
    check_text(name, value, limit).map(|()| value.trim())
}

fn task(scope: &Scope, schedule: &Schedule) -> Result<Value> {
    let timing = &schedule.timing;
    Ok(json!({
        "id": schedule.id,
        "name": schedule.name,
        "cron": timing.cron,
        "command": schedule.command,
        "created_at": local_time(schedule.created_at),
        "active": schedule.next_run.is_some(),
        "at": timing.once_at.map(|time| timing.show(time)),
        "timezone": timing.time_zone,
        "next_run": schedule.next_run.map(|time| timing.show(time)),
        "last_run": schedule.runs(scope.store(), &scope.project(), 1)?.first().map(|last| run(last, 200)),
    }))
}

fn run(run: &Run, output_limit: usize) -> Value {
    json!({
        "status": run.status,
        "due_at": dispatch_files::time(run.due_at),
        "missed": run.missed,
        "started_at": dispatch_files::time(run.started_at),
        "finished_at": run.finished_at.map(dispatch_files::time),
        "output": run.output.as_deref().map(|output| text::head(output, output_limit)),
    })
}
