//! Toolset `crew`. Each tool is one type: its fields are the arguments, their comments the schema's descriptions and,
//! where a command shares it, the command's help.

mod apply;
mod delegate;
mod dispatch;
mod inbox;
mod job;
mod roles;
mod text;

use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

pub use apply::Apply;
pub use delegate::{Delegate, collect};
pub use dispatch::Dispatch;
use futures::FutureExt;
pub use job::{listed, result_of};
pub use roles::describe_roles;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
pub use text::RoleTask;

use super::arguments::{self, Arguments, Schema};
use super::{Call, Effect, Output, Tool};
use crate::app::App;
use crate::config::Settings;
use crate::error::{Code, Result};
use crate::model::catalog;
use crate::roles::Attachment;
use crate::workspace::{self, Workspace};

const LONGEST_WAIT: u32 = 86_400;

trait CrewTool: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &str;
    const DESCRIPTION: &str;
    const EFFECT: Effect;

    fn run(self, call: Call) -> impl Future<Output = Result<Output>> + Send;
}

pub(super) fn tools() -> Vec<Tool> {
    vec![
        row::<Delegate>(),
        row::<Dispatch>(),
        row::<job::JobTool>(),
        row::<Apply>(),
        row::<inbox::Inbox>(),
        row::<roles::Roles>(),
        row::<text::Generate>(),
        row::<text::CodeTool>(),
    ]
}

fn row<T: CrewTool>() -> Tool {
    tool(
        T::NAME,
        T::DESCRIPTION,
        T::EFFECT,
        Arc::new(arguments::schema::<T>()),
        T::run,
    )
}

pub(super) fn role_tool(role: &str, description: &str) -> Tool {
    static SCHEMA: LazyLock<Arc<Schema>> =
        LazyLock::new(|| Arc::new(arguments::schema::<RoleTask>()));
    let (name, role) = (
        format!("glm_{}", crate::roles::name::key(role)),
        role.to_owned(),
    );
    tool(
        &name,
        description,
        Effect::Asks,
        SCHEMA.clone(),
        move |task: RoleTask, call| task.run_as(role.clone(), call),
    )
}

fn tool<T, F>(
    name: &str,
    description: &str,
    effect: Effect,
    schema: Arc<Schema>,
    run: impl Fn(T, Call) -> F + Send + Sync + 'static,
) -> Tool
where
    T: DeserializeOwned,
    F: Future<Output = Result<Output>> + Send + 'static,
{
    let known = schema.clone();
    let handler = move |call, mut given| {
        drop_blanks(&known, &mut given);
        let started = arguments::screen(&known, &given)
            .and_then(|remark| Ok((run(arguments::parse(&known, given)?, call), remark)));
        let answer = async move {
            let (running, remark) = started?;
            let mut output = running.await?;
            output.items.extend(remark);
            Ok(output)
        };
        answer
            .map(|answer: Result<Output>| answer.unwrap_or_else(Output::from))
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

/// Models fill in optional arguments with nothing.
fn drop_blanks(schema: &Schema, given: &mut Arguments) {
    let required = schema.get("required").and_then(Value::as_array);
    given.retain(|name, value| {
        required.is_some_and(|all| all.contains(&name.as_str().into()))
            || value.as_str().is_none_or(|text| !text.trim().is_empty())
    });
}

fn within(name: &str, value: i64, range: RangeInclusive<u8>) -> Result<u8> {
    u8::try_from(value)
        .ok()
        .filter(|value| range.contains(value))
        .ok_or_else(|| {
            Code::InvalidArgument.error(format!(
                "`{name}` is {value}. Pass a number from {} to {}",
                range.start(),
                range.end()
            ))
        })
}

/// How long to block: as long as the call asks, or else as long as its front does.
fn max_wait(wait_seconds: Option<u32>, call: &Call) -> Result<Option<Duration>> {
    match wait_seconds {
        Some(seconds) if seconds > LONGEST_WAIT => Err(Code::InvalidArgument.error(format!(
            "`wait_seconds` is over the limit of {LONGEST_WAIT}"
        ))),
        Some(seconds) => Ok(Some(Duration::from_secs(seconds.into()))),
        None => Ok(call.max_wait),
    }
}

/// What `work` gives, unless the call is cancelled first.
async fn unless_cancelled<T>(call: &Call, work: impl Future<Output = Result<T>>) -> Result<T> {
    let cancelled = || Err(Code::Cancelled.error("the wait was cancelled; jobs go on"));
    call.cancel
        .run_until_cancelled(work)
        .await
        .unwrap_or_else(cancelled)
}

/// Reads the `files` argument, if it leaves room for `task` in the model's context.
async fn attach(
    app: &App,
    settings: &Arc<Settings>,
    model: &str,
    task: &str,
    files: Vec<String>,
) -> Result<Vec<Attachment>> {
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let room = catalog::input_bytes(settings, model).saturating_sub(task.len());
    let workspace = Workspace::project(settings, &app.db)?;
    let found =
        tokio::task::spawn_blocking(move || workspace::attachments(&workspace, &files, room))
            .await??;
    Ok(found
        .into_iter()
        .map(|file| Attachment {
            path: file.path,
            content: settings.redact(&file.content),
        })
        .collect())
}
