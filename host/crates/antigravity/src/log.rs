//! The action log: the latest calls of this toolset in a project.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::reply::{Reply, local_time};
use crate::scope::Scope;
use crate::tables::actions::{self, ACTIONS_KEPT, Action};
use crate::{default, redact};
use base::error::{Code, Result};
use tooling::arguments::Arguments;
use tooling::page::list_page;
use tooling::{Definition, Effect};

/// More records than this never fit one reply.
const RECORDS_PER_PAGE: usize = 250;

pub fn record(
    scope: &Scope,
    tool: &str,
    arguments: &Arguments,
    took: Duration,
    reply: &Reply,
) -> Result<()> {
    let mut error = None;
    if !reply.success {
        error = Some(redact::free_text(&scope.settings, &reply.message));
    }
    let action = Action {
        at: base::now(),
        tool: tool.to_owned(),
        arguments: redact::arguments(&scope.settings, arguments),
        success: reply.success,
        seconds: took.as_millis() as f64 / 1000.0,
        error,
    };
    actions::record(scope.db(), &scope.project(), &action)
}

#[derive(Deserialize, JsonSchema)]
pub struct List {
    #[serde(default = "default::count::<20>")]
    limit: usize,
    #[serde(default)]
    offset: usize,
    /// A tool's exact name.
    action_filter: Option<String>,
}

impl Definition<Scope, Reply> for List {
    const NAME: &str = "glm_action_log";
    const DESCRIPTION: &str = "List earlier calls of the workspace tools, newest first.";
    const EFFECT: Effect = Effect::ReadsOnly;

    async fn run(self, scope: Scope) -> Result<Reply> {
        scope.blocking(|scope| list(scope, self)).await
    }
}

fn list(scope: &Scope, given: List) -> Result<Reply> {
    if given.limit == 0 {
        return Err(Code::InvalidArgument.error("`limit` must be at least 1"));
    }
    let limit = given.limit.min(RECORDS_PER_PAGE);
    let offset = given.offset.min(2 * ACTIONS_KEPT);
    let tool = given.action_filter.filter(|tool| !tool.is_empty());
    // One record beyond the limit shows whether there is another page.
    let found = actions::latest(
        scope.db(),
        &scope.project(),
        tool.as_deref(),
        offset,
        limit + 1,
    )?;
    let page = list_page(found.iter().map(describe), 0, limit);
    let count = page.items.len();
    let data = json!({"logs": page.items, "total": count});
    let next_offset = page.next_offset.map(|next| offset + next);
    Ok(Reply::ok(format!("Calls: {count}"), data).continued_at(next_offset))
}

fn describe(action: &Action) -> Value {
    json!({
        "action": action.tool,
        "params": action.arguments,
        "success": action.success,
        "duration": action.seconds,
        "error": action.error,
        "timestamp": local_time(action.at),
    })
}
