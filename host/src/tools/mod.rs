//! The one table of tools, which the MCP server and the command line both call.

pub mod antigravity;
pub mod arguments;
pub mod crew;
mod page;

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::arguments::{Arguments, Schema};
use crate::app::App;
use crate::config::Toolsets;
use crate::error::{Code, Error, Result};
use crate::jobs::JobId;
use crate::roles::{Kind, Scope};
use crate::text;

static CREW: LazyLock<Vec<Tool>> = LazyLock::new(crew::tools);
static WORKSPACE: LazyLock<Vec<Tool>> = LazyLock::new(antigravity::tools);

/// The tools of the chosen toolsets, with one for each worker role there is right now.
pub async fn list(app: &App, toolsets: Toolsets) -> Vec<Tool> {
    let mut tools: Vec<Tool> = fixed(toolsets).cloned().collect();
    if toolsets != Toolsets::Workspace {
        // With broken settings the tools are still listed, and calling one says what is wrong.
        let scope = app
            .settings()
            .map(|settings| Scope::from(&*settings))
            .unwrap_or_default();
        let roles = app
            .roles
            .list(&scope)
            .await
            .roles
            .into_iter()
            .map(|listed| listed.role);
        tools.extend(
            roles
                .filter(|role| role.kind == Kind::Worker)
                .map(|role| crew::role_tool(&role.name, &role.description)),
        );
    }
    tools
}

async fn look_up(app: &App, toolsets: Toolsets, name: &str) -> Result<Tool> {
    if let Some(tool) = fixed(toolsets).find(|tool| tool.name == name) {
        return Ok(tool.clone());
    }
    if fixed(Toolsets::All).any(|tool| tool.name == name) {
        return Err(Code::InvalidArgument.error(format!(
            "{name} is in a toolset that is off. Set GLM_CREW_TOOLSETS=all"
        )));
    }
    let (mut code, mut notices) = (Code::InvalidArgument, String::new());
    if let Some(role) = name
        .strip_prefix("glm_")
        .filter(|_| toolsets != Toolsets::Workspace)
    {
        let scope = Scope::from(&*app.settings()?);
        if scope.has(role) {
            return Ok(crew::role_tool(role, ""));
        }
        (code, notices) = (Code::RoleNotFound, scope.notices());
    }
    let choices = text::suggest(
        name,
        list(app, toolsets)
            .await
            .iter()
            .map(|tool| tool.name.as_str()),
    );
    Err(code.error(format!(
        "there is no tool `{}`. {choices}{notices}",
        text::head(name, 60)
    )))
}

/// Calls a tool of any toolset.
pub async fn call(call: Call, name: &str, arguments: Arguments) -> Output {
    call_within(Toolsets::All, call, name, arguments).await
}

pub async fn call_within(
    toolsets: Toolsets,
    call: Call,
    name: &str,
    arguments: Arguments,
) -> Output {
    let run = async {
        match look_up(&call.app, toolsets, name).await {
            Ok(tool) => (tool.handler)(call, arguments).await,
            Err(error) => error.into(),
        }
    };
    let bug = |_| {
        Code::Internal
            .error("glm-crew hit a bug; its log has the details. Please report it")
            .into()
    };
    AssertUnwindSafe(run)
        .catch_unwind()
        .await
        .unwrap_or_else(bug)
}

fn fixed(toolsets: Toolsets) -> impl Iterator<Item = &'static Tool> {
    let crew = (toolsets != Toolsets::Workspace).then(|| CREW.iter());
    let workspace = (toolsets != Toolsets::Crew).then(|| WORKSPACE.iter());
    crew.into_iter().chain(workspace).flatten()
}

/// One row of the table.
#[derive(Clone)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub effect: Effect,
    pub schema: Arc<Schema>,
    pub handler: Handler,
}

pub type Handler = Arc<dyn Fn(Call, Arguments) -> BoxFuture<'static, Output> + Send + Sync>;

/// What a tool does to the user's project, for clients that ask before risky calls.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    ReadsOnly,
    /// Changes nothing here, but sends text to a model or another server.
    Asks,
    /// Adds or records, and overwrites nothing.
    Adds,
    Changes,
}

/// The circumstances of one call.
#[derive(Clone)]
pub struct Call {
    pub app: Arc<App>,
    /// How long to block before handing back a job id; `None` waits to the end.
    pub max_wait: Option<Duration>,
    pub cancel: CancellationToken,
    /// The latest status line.
    pub progress: watch::Sender<String>,
}

impl Call {
    /// A call that waits to the end, which nobody watches or cancels.
    pub fn unattended(app: Arc<App>) -> Self {
        Self {
            app,
            max_wait: None,
            cancel: CancellationToken::new(),
            progress: watch::Sender::default(),
        }
    }
}

#[derive(Debug, Default)]
pub struct Output {
    pub items: Vec<String>,
    pub is_error: bool,
    /// The job that the call started and would have gone on waiting for.
    pub outlasted: Option<JobId>,
}

impl Output {
    pub fn new(items: impl IntoIterator<Item = impl ToString>) -> Self {
        Self {
            items: items.into_iter().map(|item| item.to_string()).collect(),
            ..Self::default()
        }
    }
}

impl From<Error> for Output {
    fn from(error: Error) -> Self {
        Self {
            is_error: true,
            ..Self::new([error])
        }
    }
}
