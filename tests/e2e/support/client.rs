//! rmcp's client, talking to the real binary over stdio.

use std::process::{Child, Command, Stdio};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use rmcp::model::{ClientConfig, ClientResult, ProtocolVersion, ServerNotification, ServerRequest};
use rmcp::service::{
    ClientLifecycleMode, ClientServiceExt, NotificationContext, PeerRequestOptions, RequestContext,
    RequestHandle, RunningService,
};
use rmcp::{ErrorData, RoleClient, Service, ServiceError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::runtime::Runtime;

use super::{MAX_WAIT, parse};

/// Threads may share one. Dropping it closes the server's input.
pub struct Client {
    service: RunningService<RoleClient, Listener>,
    received: Notifications,
    server: Child,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Era {
    /// Starts with `initialize`.
    Legacy,
    /// 2026-07-28: every request carries its version and capabilities.
    Modern,
}

impl Era {
    pub const BOTH: [Self; 2] = [Self::Legacy, Self::Modern];
}

impl Client {
    pub fn connect(command: Command, era: Era) -> Self {
        Self::connect_with(command, era, json!({}), json!([]))
    }

    /// Declares `capabilities`, and answers `roots/list` with `roots`.
    pub fn connect_with(mut command: Command, era: Era, capabilities: Value, roots: Value) -> Self {
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let received = Notifications::default();
        let listener = Listener {
            received: received.clone(),
            capabilities,
            roots,
        };
        let lifecycle = match era {
            Era::Legacy => ClientLifecycleMode::Initialize,
            Era::Modern => ClientLifecycleMode::Discover {
                preferred_versions: vec![ProtocolVersion::V_2026_07_28],
            },
        };
        let service = block_on(async {
            let output = ChildStdout::from_std(server.stdout.take().unwrap()).unwrap();
            let input = ChildStdin::from_std(server.stdin.take().unwrap()).unwrap();
            listener
                .serve_with_lifecycle((output, input), lifecycle)
                .await
                .unwrap()
        });
        Self {
            service,
            received,
            server,
        }
    }

    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Outcome {
        self.start(tool, arguments).finish()
    }

    /// Sends a call and does not wait for it.
    pub fn start(&self, tool: &str, arguments: Value) -> Pending {
        self.send("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// Any request: its result, or the protocol's error.
    pub fn request(&self, method: &str, params: Value) -> Result<Value, ErrorData> {
        self.send(method, params).response()
    }

    pub fn tools(&self) -> Vec<Value> {
        convert(&self.request("tools/list", json!({})).unwrap()["tools"])
    }

    pub fn tool_names(&self) -> Vec<String> {
        self.tools()
            .iter()
            .map(|tool| convert(&tool["name"]))
            .collect()
    }

    /// What the server said of itself: `protocolVersion`, `capabilities`, `instructions`.
    pub fn hello(&self) -> Value {
        json!(self.service.peer_info())
    }

    /// The parameters of each notification of one method so far, such as `notifications/progress`.
    pub fn notifications(&self, method: &str) -> Vec<Value> {
        let received = self.received.lock();
        received
            .iter()
            .filter(|one| one["method"] == method)
            .map(|one| one["params"].clone())
            .collect()
    }

    /// Subscribes to changes of the tool list, which the modern protocol sends only on request.
    pub fn listen(&self) {
        let filter = convert(json!({"toolsListChanged": true}));
        let mut subscription = block_on(self.service.listen(filter)).unwrap();
        let received = self.received.clone();
        RUNTIME.spawn(async move {
            while let Ok(Some(notification)) = subscription.next().await {
                received.lock().push(json!(notification));
            }
        });
    }

    pub fn process_id(&self) -> u32 {
        self.server.id()
    }

    /// Ends the server alone with SIGKILL, as clients do.
    pub fn kill(mut self) {
        self.server.kill().unwrap();
        self.server.wait().unwrap();
    }

    fn send(&self, method: &str, params: Value) -> Pending {
        let request = convert(json!({"method": method, "params": params}));
        let options = PeerRequestOptions::no_options();
        let sent = self.service.send_cancellable_request(request, options);
        Pending(block_on(sent).unwrap())
    }
}

pub struct Pending(RequestHandle<RoleClient>);

impl Pending {
    #[track_caller]
    pub fn finish(self) -> Outcome {
        let result = self
            .response()
            .expect("a tool result, not a protocol error");
        let items = result["content"]
            .as_array()
            .unwrap_or_else(|| panic!("not a tool result: {result}"));
        Outcome {
            items: items.iter().map(|item| convert(&item["text"])).collect(),
            is_error: result["isError"] == true,
        }
    }

    /// Wait first until the call has had some effect: rmcp lets the notice overtake a request it
    /// has not yet sent.
    pub fn cancel(self) {
        block_on(self.0.cancel(None)).unwrap();
    }

    fn response(self) -> Result<Value, ErrorData> {
        match block_on(self.0.await_response()) {
            Ok(result) => Ok(json!(result)),
            Err(ServiceError::McpError(error)) => Err(error),
            Err(error) => panic!("the server did not answer: {error}"),
        }
    }
}

/// A tool's result.
#[derive(Debug)]
pub struct Outcome {
    pub items: Vec<String>,
    pub is_error: bool,
}

impl Outcome {
    /// The first item of a success.
    #[track_caller]
    pub fn answer(&self) -> &str {
        assert!(!self.is_error, "the call failed: {}", self.text());
        &self.items[0]
    }

    /// The first item, of a success or a failure.
    #[track_caller]
    pub fn json(&self) -> Value {
        parse(&self.items[0])
    }

    /// All items.
    pub fn text(&self) -> String {
        self.items.join("\n")
    }

    /// The text of a failure that starts with `code`.
    #[track_caller]
    pub fn fails(&self, code: &str) -> String {
        assert!(
            self.is_error && self.text().starts_with(code),
            "expected {code}, got {self:?}"
        );
        self.text()
    }
}

type Notifications = Arc<Mutex<Vec<Value>>>;

struct Listener {
    received: Notifications,
    capabilities: Value,
    roots: Value,
}

impl Service<RoleClient> for Listener {
    async fn handle_request(
        &self,
        request: ServerRequest,
        _: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        if json!(request)["method"] == "roots/list" {
            return Ok(convert(json!({"roots": self.roots})));
        }
        Ok(convert(json!({})))
    }

    async fn handle_notification(
        &self,
        notification: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        self.received.lock().push(json!(notification));
        Ok(())
    }

    fn get_info(&self) -> ClientConfig {
        let client = json!({"name": "e2e", "version": "1"});
        convert(json!({
            "protocolVersion": "2025-11-25",
            "capabilities": self.capabilities,
            "clientInfo": client,
        }))
    }
}

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

#[track_caller]
fn block_on<T>(future: impl Future<Output = T>) -> T {
    RUNTIME
        .block_on(async { tokio::time::timeout(MAX_WAIT, future).await })
        .expect("an answer in time")
}

#[track_caller]
fn convert<T: DeserializeOwned>(value: impl Serialize) -> T {
    serde_json::from_value(json!(value)).unwrap()
}
