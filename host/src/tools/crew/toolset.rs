//! The rows of toolset `crew`, and the adapter that its calls go through.

use std::sync::{Arc, LazyLock};

use serde::de::DeserializeOwned;

use super::apply::Apply;
use super::check::Check;
use super::delegate::Delegate;
use super::dispatch::Dispatch;
use super::inbox::Inbox;
use super::job::JobTool;
use super::reading::{Ask, Review};
use super::roles::Roles;
use super::text::{CodeTool, Generate, RoleTask};
use base::error::Result;
use roles::name;
use tooling::arguments::{self, Arguments, Schema};
use tooling::{Definition, Effect, Output, Tool, invoke};

pub fn tools() -> Vec<Tool> {
    vec![
        row::<Delegate>(),
        row::<Dispatch>(),
        row::<JobTool>(),
        row::<Apply>(),
        row::<Inbox>(),
        row::<Roles>(),
        row::<Ask>(),
        row::<Review>(),
        row::<Check>(),
        row::<Generate>(),
        row::<CodeTool>(),
    ]
}

fn row<T: Definition>() -> Tool {
    let mut tool = Tool::of::<T, _, _, _>(|schema, call, given| {
        answer(schema, given, move |tool: T| tool.run(call))
    });
    tool.is_strict = T::EFFECT == Effect::Changes;
    tool
}

/// The tool by which a worker role answers in text.
pub fn role_tool(role: &str, description: &str) -> Tool {
    static SCHEMA: LazyLock<Arc<Schema>> =
        LazyLock::new(|| Arc::new(arguments::schema::<RoleTask>()));
    let name = format!("glm_{}", name::key(role));
    let role = role.to_owned();
    let adapter = move |schema, call, given| {
        let role = role.clone();
        answer(schema, given, move |task: RoleTask| task.run_as(role, call))
    };
    Tool::new(&name, description, Effect::Asks, SCHEMA.clone(), adapter)
}

async fn answer<T, Running>(
    schema: Arc<Schema>,
    mut given: Arguments,
    run: impl FnOnce(T) -> Running,
) -> Output
where
    T: DeserializeOwned,
    Running: Future<Output = Result<Output>>,
{
    drop_blanks(&schema, &mut given);
    invoke(&schema, given, run)
        .await
        .unwrap_or_else(Output::from)
}

/// Models fill in optional arguments with blank text, which means that they are not given. The
/// exception is `branch`, without which a call would write to the user's files.
fn drop_blanks(schema: &Schema, given: &mut Arguments) {
    let required = arguments::required(schema);
    given.retain(|name, value| {
        let is_blank = value.as_str().is_some_and(|text| text.trim().is_empty());
        !is_blank || name == "branch" || required.contains(&name.as_str())
    });
}
