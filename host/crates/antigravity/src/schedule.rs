//! `glm_schedule_task`: adding, listing and steering schedules. `worker::scheduler` runs them.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::runtime::Handle;

use crate::commands::{allowed_words, expects_shell};
use crate::limits::check_text;
use crate::reply::{Reply, local_time};
use crate::schedules::Timing;
use crate::schedules::call::ScheduledCall;
use crate::scope::Scope;
use crate::tables::schedule_failures;
use crate::tables::schedule_runs::{self, ScheduledRun};
use crate::tables::schedules::{self, Schedule};
use base::error::{Code, Result};
use base::text;
use tooling::page::list_page;
use tooling::{Definition, Effect, arguments};

const NAME_LIMIT: usize = 200;
const COMMAND_LIMIT: usize = 20_000;
/// How much of its last run's output is shown with a schedule.
const OUTPUT_PREVIEW: usize = 200;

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

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Add,
    List,
    Remove,
    Pause,
    Resume,
    Runs,
}

impl Definition<Scope, Reply> for Manage {
    const NAME: &str = "glm_schedule_task";
    const DESCRIPTION: &str = "Run a command or a tool on a cron schedule, or once at a set time.";
    const EFFECT: Effect = Effect::Changes;

    async fn run(self, scope: Scope) -> Result<Reply> {
        scope.blocking(|scope| manage(scope, self)).await
    }
}

fn manage(scope: &Scope, given: Manage) -> Result<Reply> {
    schedule_runs::mark_interrupted(scope.db(), &scope.project())?;
    let reply = match given.action {
        Action::List => return list(scope, given.offset),
        Action::Runs => return runs(scope, &chosen(scope, &given)?, given.offset),
        Action::Add => add(scope, &given)?,
        Action::Remove => {
            schedules::remove(scope.db(), &scope.project(), &chosen(scope, &given)?.id)?;
            Reply::ok("Removed", Value::Null)
        }
        Action::Pause => {
            let paused = set_next_run(scope, chosen(scope, &given)?, None)?;
            Reply::ok("Paused", describe(scope, &paused)?)
        }
        Action::Resume => {
            let schedule = chosen(scope, &given)?;
            let next_run = first_run(scope, &Timing::of(&schedule), &schedule.command)?;
            let resumed = set_next_run(scope, schedule, Some(next_run))?;
            Reply::ok("Resumed", describe(scope, &resumed)?)
        }
    };
    scope.call.app.signal.notify();
    Ok(reply)
}

fn list(scope: &Scope, offset: usize) -> Result<Reply> {
    let mut tasks = Vec::new();
    for schedule in schedules::all(scope.db(), &scope.project())? {
        tasks.push(describe(scope, &schedule)?);
    }
    let message = format!("Tasks: {}", tasks.len());
    let page = list_page(tasks, offset, usize::MAX);
    Ok(Reply::ok(message, json!({"tasks": page.items})).continued_at(page.next_offset))
}

fn runs(scope: &Scope, schedule: &Schedule, offset: usize) -> Result<Reply> {
    let project = scope.project();
    let runs = schedule_runs::latest(scope.db(), &project, &schedule.id, u32::MAX)?;
    // A run that fails after this reading has not been seen, so it stays in the inbox.
    if let Some(seen_at) = runs.iter().filter_map(|run| run.finished_at).max() {
        schedule_failures::acknowledge(
            scope.db(),
            &project,
            &schedule.id,
            &scope.settings.agent,
            seen_at,
        )?;
    }
    let described = runs.iter().map(|run| describe_run(run, usize::MAX));
    let page = list_page(described, offset, usize::MAX);
    let message = format!("Runs: {}", runs.len());
    Ok(Reply::ok(message, json!({"runs": page.items})).continued_at(page.next_offset))
}

fn add(scope: &Scope, given: &Manage) -> Result<Reply> {
    let name = required("name", given.name.as_deref(), NAME_LIMIT)?;
    let command = required("command", given.command.as_deref(), COMMAND_LIMIT)?;
    let command = scope.settings.redact(command);
    let timing = Timing::new(
        given.cron.as_deref(),
        given.at.as_deref(),
        given.timezone.as_deref(),
    )?;
    let next_run = first_run(scope, &timing, &command)?;
    let schedule = Schedule {
        id: uuid::Uuid::new_v4().to_string(),
        name: scope.settings.redact(name),
        cron: timing.cron,
        once_at: timing.once_at,
        time_zone: timing.time_zone,
        command,
        agent: scope.settings.agent.clone(),
        created_at: base::now(),
        next_run: Some(next_run),
    };
    schedules::add(scope.db(), &scope.project(), &schedule)?;
    let message = "Scheduled. It runs while a server or `glm-crew scheduler` is up in this project";
    Ok(Reply::ok(message, describe(scope, &schedule)?))
}

/// The schedule that `task_id` names.
fn chosen(scope: &Scope, given: &Manage) -> Result<Schedule> {
    let id = required("task_id", given.task_id.as_deref(), NAME_LIMIT)?;
    schedules::find(scope.db(), &scope.project(), id)?.ok_or_else(|| {
        Code::NotFound.error(format!(
            "there is no task `{id}`. Action `list` shows the ids"
        ))
    })
}

fn set_next_run(scope: &Scope, schedule: Schedule, next_run: Option<i64>) -> Result<Schedule> {
    schedules::set_next_run(scope.db(), &scope.project(), &schedule.id, next_run)?;
    Ok(Schedule {
        next_run,
        ..schedule
    })
}

fn first_run(scope: &Scope, timing: &Timing, command: &str) -> Result<i64> {
    let Some(first) = timing.next_after(base::now())? else {
        return Err(Code::InvalidArgument.error("that time has passed, or never comes"));
    };
    check_call(scope, &ScheduledCall::parse(command)?)?;
    Ok(first)
}

/// Refuses now what could only fail later, when nobody is looking.
fn check_call(scope: &Scope, call: &ScheduledCall) -> Result<()> {
    if call.tool == Manage::NAME {
        return Err(Code::InvalidArgument.error("a schedule may not change schedules"));
    }
    let tool = Handle::current().block_on((scope.look_up)(&scope.call.app, &call.tool))?;
    tool.screen(&call.arguments)?;
    for name in arguments::required(&tool.schema) {
        if !call.arguments.contains_key(name) {
            let message = format!("{} needs the argument `{name}`", call.tool);
            return Err(Code::InvalidArgument.error(message));
        }
    }
    if call.tool == "glm_shell_exec" {
        let command = call.arguments.get("command").and_then(Value::as_str);
        let words = allowed_words(command.unwrap_or_default(), &scope.settings.workspace)?;
        if expects_shell(&words) {
            return Err(Code::InvalidArgument.error(
                "there is no shell for `&&`, `|` or `>`. Put the line in a Makefile or script",
            ));
        }
    }
    if let Some(team) = call.arguments.get("team").and_then(Value::as_str) {
        scope.settings.team(team)?;
    }
    Ok(())
}

fn required<'a>(name: &str, value: Option<&'a str>, limit: usize) -> Result<&'a str> {
    let Some(value) = value else {
        return Err(Code::InvalidArgument.error(format!("this action needs `{name}`")));
    };
    check_text(name, value, limit)?;
    Ok(value.trim())
}

fn describe(scope: &Scope, schedule: &Schedule) -> Result<Value> {
    let timing = Timing::of(schedule);
    let latest = schedule_runs::latest(scope.db(), &scope.project(), &schedule.id, 1)?;
    Ok(json!({
        "id": schedule.id,
        "name": schedule.name,
        "cron": schedule.cron,
        "command": schedule.command,
        "created_at": local_time(schedule.created_at),
        "active": schedule.next_run.is_some(),
        "at": schedule.once_at.map(|time| timing.show(time)),
        "timezone": schedule.time_zone,
        "next_run": schedule.next_run.map(|time| timing.show(time)),
        "last_run": latest.first().map(|run| describe_run(run, OUTPUT_PREVIEW)),
    }))
}

fn describe_run(run: &ScheduledRun, output_limit: usize) -> Value {
    json!({
        "status": run.status.as_str(),
        "due_at": base::format_time(run.due_at),
        "missed": run.missed,
        "started_at": base::format_time(run.started_at),
        "finished_at": run.finished_at.map(base::format_time),
        "output": run.output.as_deref().map(|output| text::head(output, output_limit)),
    })
}
