//! Answers one client's requests, in either protocol version.

#![expect(
    deprecated,
    reason = "clients of the earlier protocol version use log messages"
)]

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::model::*;
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::convert::{listed, result};
use super::projects::Projects;
use super::session::Session;
use super::{incoming, tasks};
use crate::install::GUIDE;
use crate::tools::{self, UnknownTool};
use base::config::call_wait;
use tooling::Call;

/// Some clients give up on a call that sends no progress, so a quiet one repeats its status this
/// often.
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

    async fn run_tool(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
        progress: watch::Sender<String>,
    ) -> Reply<CallToolResponse> {
        let app = self.session.project(&context.peer).await.app;
        // With a bad value, the tool itself says what is wrong.
        let wait = call_wait().unwrap_or(Duration::ZERO);
        let call = Call {
            app: app.clone(),
            max_wait: Some(wait),
            cancel: context.ct.clone(),
            progress,
        };
        let toolsets = app.environment.toolsets;
        let arguments = request.arguments.unwrap_or_default();
        let mut output = tools::call_within(toolsets, call, &request.name, arguments)
            .await
            .map_err(|UnknownTool(error)| ErrorData::invalid_params(error.to_string(), None))?;
        let takes_tasks = context
            .client_capabilities()
            .is_some_and(|client| client.supports_tasks());
        if takes_tasks && let Some(id) = output.outlasted {
            let task = tasks::create(&app, id).map_err(tasks::protocol_error)?;
            return Ok(CallToolResponse::Task(task));
        }
        // Nobody reads the reply to a cancelled call, so it must not use up the news.
        if !context.ct.is_cancelled()
            && let Some(news) = self.session.news(&app)
        {
            let inbox_said_it = request.name == "glm_inbox" && !output.is_error;
            if !inbox_said_it {
                output.items.push(news);
            }
        }
        Ok(result(output).into())
    }

    fn start_pushing(&self, peer: Peer<RoleServer>) {
        let session = self.session.clone();
        let task = AbortOnDropHandle::new(tokio::spawn(async move { session.push(peer).await }));
        *self.pushing.lock() = Some(task);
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
        let progress = watch::Sender::default();
        let Some(token) = context.meta.get_progress_token() else {
            return self.run_tool(request, &context, progress).await;
        };
        // The relay is a task of its own, because a tool blocks its task while the store is busy.
        let relay = relay_progress(
            context.peer.clone(),
            token,
            context.ct.clone(),
            progress.subscribe(),
        );
        let relay = AbortOnDropHandle::new(tokio::spawn(relay));
        // A new task stays with this thread until it has run once, and would be blocked with it.
        tokio::task::yield_now().await;
        let reply = self.run_tool(request, &context, progress.clone()).await;
        // The protocol allows no progress after the reply.
        relay.abort();
        let _ = relay.await;
        reply
    }

    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: RequestContext<RoleServer>,
    ) -> Reply<CustomResult> {
        let Some(error) = incoming::wrong_params(&request, &context.meta) else {
            return Err(ErrorData::new(
                ErrorCode::METHOD_NOT_FOUND,
                request.method,
                None,
            ));
        };
        incoming::log_refusal(&error);
        Err(error)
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
                () = self.session.tools_changed(&project) => {
                    let _ = context.sink().notify_tool_list_changed().await;
                }
                () = context.cancelled() => return Ok(()),
            }
        }
    }

    async fn get_task(
        &self,
        request: GetTaskParams,
        context: RequestContext<RoleServer>,
    ) -> Reply<GetTaskResult> {
        let project = self.session.project(&context.peer).await;
        tasks::get(&project.app, &request.task_id).map_err(tasks::protocol_error)
    }

    /// A job never asks for input, so there is nothing to take from an update.
    async fn update_task(
        &self,
        request: UpdateTaskParams,
        context: RequestContext<RoleServer>,
    ) -> Reply<()> {
        let project = self.session.project(&context.peer).await;
        tasks::find(&project.app, &request.task_id).map_err(tasks::protocol_error)?;
        Ok(())
    }

    async fn cancel_task(
        &self,
        request: CancelTaskParams,
        context: RequestContext<RoleServer>,
    ) -> Reply<()> {
        let project = self.session.project(&context.peer).await;
        tasks::cancel(&project.app, &request.task_id).map_err(tasks::protocol_error)
    }
}

async fn relay_progress(
    peer: Peer<RoleServer>,
    token: ProgressToken,
    cancel: CancellationToken,
    mut lines: watch::Receiver<String>,
) {
    for count in 1u32.. {
        let _ = tokio::time::timeout(HEARTBEAT, lines.changed()).await;
        if cancel.is_cancelled() {
            return;
        }
        let mut line = lines.borrow_and_update().clone();
        if line.is_empty() {
            line = "working".into();
        }
        let progress = ProgressNotificationParam::new(token.clone(), count.into());
        let _ = peer.notify_progress(progress.with_message(line)).await;
        tokio::time::sleep(PROGRESS_PAUSE).await;
    }
}
