//! Answers one client's requests, in either protocol era.

#![expect(
    deprecated,
    reason = "clients of the earlier protocol era use log messages"
)]

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rmcp::model::*;
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::projects::Projects;
use super::session::Session;
use super::tasks;
use crate::install::GUIDE;
use crate::tools::{self, Call, Effect, Output};

/// Some clients give up on a call that sends no progress, so a quiet one repeats its status this often.
const HEARTBEAT: Duration = Duration::from_secs(2);
const PROGRESS_PAUSE: Duration = Duration::from_millis(100);

type Reply<T> = Result<T, ErrorData>;

pub struct Server {
    session: Arc<Session>,
    pushing: Mutex<Option<AbortOnDropHandle<()>>>,
}

impl Server {
    pub fn new(projects: Arc<Projects>) -> Self {
        Self {
            session: Arc::new(Session::new(projects)),
            pushing: Mutex::default(),
        }
    }

    fn start_pushing(&self, peer: Peer<RoleServer>) {
        let session = self.session.clone();
        let task = AbortOnDropHandle::new(tokio::spawn(async move { session.push(peer).await }));
        *self.pushing.lock().unwrap_or_else(PoisonError::into_inner) = Some(task);
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_logging()
            .enable_tools()
            .enable_tool_list_changed()
            .enable_tasks();
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("glm-crew", env!("CARGO_PKG_VERSION")))
            .with_instructions(GUIDE)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Reply<ListToolsResult> {
        let project = self.session.project(&context.peer).await;
        let (tools, _) = self.session.tools(&project.app).await;
        Ok(ListToolsResult::with_all_items(
            tools.into_iter().map(listed).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Reply<CallToolResponse> {
        let app = self.session.project(&context.peer).await.app;
        let max_wait = Some(
            app.settings()
                .map(|settings| settings.wait)
                .unwrap_or_default(),
        );
        let call = Call {
            app: app.clone(),
            max_wait,
            cancel: context.ct.clone(),
            progress: watch::Sender::default(),
        };
        let relay = relay_progress(&context, call.progress.subscribe());
        let arguments = request.arguments.unwrap_or_default();
        let mut output = tokio::select! {
            biased;
            output = tools::call_within(app.environment.toolsets, call, &request.name, arguments) => {
                output.unwrap_or_else(|tools::UnknownTool(error)| error.into())
            }
            never = relay => match never {},
        };
        let takes_tasks = context
            .client_capabilities()
            .is_some_and(|client| client.supports_tasks());
        if let Some(id) = output.outlasted.filter(|_| takes_tasks) {
            return tasks::create(&app, id).map(CallToolResponse::Task);
        }
        // Nobody reads the reply to a cancelled call, and the inbox has just said it all.
        if !context.ct.is_cancelled() {
            output.items.extend(
                self.session
                    .news(&app)
                    .filter(|_| request.name != "glm_inbox" || output.is_error),
            );
        }
        Ok(result(output).into())
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        self.start_pushing(context.peer);
    }

    async fn on_roots_list_changed(&self, context: NotificationContext<RoleServer>) {
        self.session.forget_project().await;
        self.start_pushing(context.peer);
    }

    async fn set_level(
        &self,
        request: SetLevelRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Reply<()> {
        let low = matches!(
            request.level,
            LoggingLevel::Debug | LoggingLevel::Info | LoggingLevel::Notice
        );
        self.session.wants_log.store(low, Ordering::Relaxed);
        Ok(())
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, context: SubscriptionContext) -> Reply<()> {
        let project = self.session.project(&context.request_context().peer).await;
        loop {
            tokio::select! {
                () = self.session.tools_changed(&project) => drop(context.sink().notify_tool_list_changed().await),
                () = context.cancelled() => return Ok(()),
            }
        }
    }

    async fn get_task(
        &self,
        request: GetTaskParams,
        context: RequestContext<RoleServer>,
    ) -> Reply<GetTaskResult> {
        tasks::get(
            &self.session.project(&context.peer).await.app,
            &request.task_id,
        )
    }

    /// A job never asks for input, so there is nothing to take from an update.
    async fn update_task(
        &self,
        request: UpdateTaskParams,
        context: RequestContext<RoleServer>,
    ) -> Reply<()> {
        tasks::find(
            &self.session.project(&context.peer).await.app,
            &request.task_id,
        )
        .map(drop)
    }

    async fn cancel_task(
        &self,
        request: CancelTaskParams,
        context: RequestContext<RoleServer>,
    ) -> Reply<()> {
        tasks::cancel(
            &self.session.project(&context.peer).await.app,
            &request.task_id,
        )
    }
}

fn listed(tool: tools::Tool) -> Tool {
    let hints = match tool.effect {
        Effect::ReadsOnly => ToolAnnotations::new().read_only(true).open_world(false),
        Effect::Asks => ToolAnnotations::new().read_only(true),
        Effect::Adds => ToolAnnotations::new().destructive(false),
        Effect::Changes => ToolAnnotations::new().destructive(true),
    };
    Tool::new(tool.name, tool.description, tool.schema).with_annotations(hints)
}

pub(super) fn result(output: Output) -> CallToolResult {
    let content = output.items.into_iter().map(ContentBlock::text).collect();
    if output.is_error {
        CallToolResult::error(content)
    } else {
        CallToolResult::success(content)
    }
}

async fn relay_progress(
    context: &RequestContext<RoleServer>,
    mut lines: watch::Receiver<String>,
) -> std::convert::Infallible {
    if let Some(token) = context.meta.get_progress_token() {
        for count in 1u32.. {
            let _ = tokio::time::timeout(HEARTBEAT, lines.changed()).await;
            if context.ct.is_cancelled() {
                break;
            }
            let line = Some(lines.borrow_and_update().clone()).filter(|line| !line.is_empty());
            let progress = ProgressNotificationParam::new(token.clone(), count.into());
            let _ = context
                .peer
                .notify_progress(progress.with_message(line.unwrap_or_else(|| "working".into())))
                .await;
            tokio::time::sleep(PROGRESS_PAUSE).await;
        }
    }
    std::future::pending().await
}
