//! Requests to the endpoint: the connection pool, and each attempt from sending to reply.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::{FutureExt, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use reqwest::header::{ACCEPT_LANGUAGE, CONTENT_TYPE};
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::time::{sleep, timeout};
use tokio_util::bytes::Bytes;
use url::{Host, Url};

use super::body::{chunks, silent, stream_fault, whole_body};
use super::fault::{Fault, Retry};
use super::gate::Gate;
use super::message::{Effort, Reply, Request, Usage};
use super::retries::Retries;
use super::stream::Assembly;
use super::wire;
use crate::config::Settings;
use crate::error::{Code, Error, Result};

#[derive(Default)]
pub struct Client {
    pool: Mutex<Option<(Url, reqwest::Client)>>,
    gates: Mutex<HashMap<String, Arc<Gate>>>,
    short_reasoning_name: AtomicBool,
}

/// One request with its retries. Tokens are spent on failures too.
pub struct Exchange {
    pub reply: Result<Reply>,
    /// The model that the endpoint says answered.
    pub model: String,
    pub usage: Usage,
}

/// Every HTTP client of the program starts here.
pub fn http_client_builder() -> reqwest::ClientBuilder {
    // This fails only when the provider is installed already.
    #[expect(
        deprecated,
        reason = "ring builds in a fraction of the time that aws-lc takes"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder()
        .user_agent(concat!("glm-crew/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
}

pub fn require_key(settings: &Settings) -> Result<()> {
    if settings.key.is_some() || is_loopback(&settings.base_url) {
        return Ok(());
    }
    Err(Code::NoApiKey
        .error("no API key is set. Set ZAI_API_KEY, or run `glm-crew install CLIENT` to save one"))
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

impl Client {
    /// Dropping the future drops the request. `report` hears of retries.
    pub async fn chat(
        &self,
        settings: &Settings,
        mut request: Request,
        report: &(dyn Fn(String) + Sync),
    ) -> Exchange {
        let mut usage = Usage::default();
        let mut model = request.model.clone();
        let mut retries = Retries::new(&settings.model, request.patient);
        let gate = self.gates.lock().entry(model.clone()).or_default().clone();
        let mut out_of_budget: Option<Fault> = None;
        let outcome = loop {
            let permit = gate.enter(settings.model.concurrency.get()).await;
            let mut assembly = Assembly::default();
            let attempt =
                within_deadline(settings, self.stream(settings, &request, &mut assembly)).await;
            usage += assembly.usage;
            model = assembly.model.unwrap_or(model);
            let fault = match attempt.and_then(|reply| refuse_stray_call(&request, reply)) {
                Ok(reply) => {
                    permit.succeeded();
                    break Ok(reply);
                }
                Err(fault) => fault,
            };
            let self_inflicted = if fault.retry == Retry::Narrower {
                permit.refused()
            } else {
                drop(permit);
                false
            };
            if fault.retry == Retry::WithoutThinking && request.effort != Some(Effort::None) {
                request.effort = Some(Effort::None);
                out_of_budget = Some(fault);
                continue;
            }
            if let Some(pause) = retries.pause_after(&fault, self_inflicted) {
                let code = fault.error.code;
                report(format!("{code}; trying again in {} s", pause.as_secs()));
                sleep(pause).await;
                continue;
            }
            // A model that refuses to stop thinking has not changed what went wrong.
            if fault.error.code == Code::InvalidArgument
                && let Some(first) = out_of_budget
            {
                break Err(first);
            }
            break Err(fault);
        };
        let reply = match outcome {
            Ok(reply) => Ok(redacted(settings, reply)),
            Err(fault) => Err(give_up(settings, &retries, fault)),
        };
        Exchange {
            reply,
            model: settings.redact(&model),
            usage,
        }
    }

    /// Posts JSON to another of the endpoint's paths, such as `web_search`.
    pub async fn post(&self, settings: &Settings, path: &str, body: &Value) -> Result<Value> {
        let mut retries = Retries::new(&settings.model, false);
        loop {
            let attempt = within_deadline(settings, self.post_once(settings, path, body));
            let fault = match attempt.await {
                Ok(reply) => return Ok(reply),
                Err(fault) => fault,
            };
            let Some(pause) = retries.pause_after(&fault, false) else {
                return Err(give_up(settings, &retries, fault));
            };
            sleep(pause).await;
        }
    }

    async fn post_once(
        &self,
        settings: &Settings,
        path: &str,
        body: &Value,
    ) -> Result<Value, Fault> {
        let response = self.send(settings, path, body).await?;
        let reply = whole_body(settings, response).await?;
        if !reply["error"].is_null() || reply["success"] == false {
            return Err(Fault::of_body(200, &reply));
        }
        Ok(reply)
    }

    async fn stream(
        &self,
        settings: &Settings,
        request: &Request,
        assembly: &mut Assembly,
    ) -> Result<Reply, Fault> {
        let reasoning_field = if self.short_reasoning_name.load(Ordering::Relaxed) {
            "reasoning"
        } else {
            "reasoning_content"
        };
        let body = wire::body(settings, request, reasoning_field)?;
        let response = self.send(settings, "chat/completions", &body).await?;
        let content_type = response
            .headers()
            .get(CONTENT_TYPE)
            .and_then(|value| value.to_str().ok());
        if !content_type.is_some_and(|name| name.starts_with("text/event-stream")) {
            assembly.add(&whole_body(settings, response).await?)?;
            return assembly.finish();
        }
        // The blank line ends a last frame that a server left open.
        let bytes = chunks(settings.silence, response)
            .chain(futures::stream::iter([Ok(Bytes::from_static(b"\n\n"))]));
        let mut events = Box::pin(SseByteStream::new(bytes.map_err(|fault| fault.error)));
        while let Some(event) = events.next().await {
            match event.map_err(stream_fault)?.data.as_deref().map(str::trim) {
                None | Some("") => {}
                Some("[DONE]") => {
                    // A connection goes back to the pool only once its body is read to the end.
                    if !matches!(events.next().now_or_never(), Some(None)) {
                        tokio::spawn(timeout(Duration::from_secs(1), events.count()));
                    }
                    break;
                }
                Some(data) => assembly.add_text(data)?,
            }
        }
        self.short_reasoning_name
            .fetch_or(assembly.short_reasoning_name, Ordering::Relaxed);
        assembly.finish()
    }

    async fn send(
        &self,
        settings: &Settings,
        path: &str,
        body: &Value,
    ) -> Result<reqwest::Response, Fault> {
        require_key(settings)?;
        let mut url = settings.base_url.clone();
        url.set_path(&format!(
            "{}/{path}",
            settings.base_url.path().trim_end_matches('/')
        ));
        let mut request = self
            .pool(&settings.base_url)?
            .post(url)
            .header(ACCEPT_LANGUAGE, "en-US,en")
            .json(body);
        if let Some(key) = &settings.key {
            request = request.bearer_auth(&key.0);
        }
        let sent = timeout(settings.silence, request.send())
            .await
            .map_err(|_| silent(settings.silence))?;
        let response = sent.map_err(|error| {
            if error.is_builder() {
                return Code::AuthFailed
                    .error("the API key holds a line break or the like. Paste it again")
                    .into();
            }
            let host = settings.base_url.host_str().unwrap_or_default();
            Fault::broken(format!(
                "cannot reach {host}: {}",
                anyhow::Error::new(error).root_cause()
            ))
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body = whole_body(settings, response)
            .await
            .unwrap_or_else(|_| status.to_string().into());
        Err(Fault::of_body(status.as_u16(), &body))
    }

    fn pool(&self, endpoint: &Url) -> Result<reqwest::Client> {
        let mut pool = self.pool.lock();
        if let Some((known, client)) = &*pool
            && known == endpoint
        {
            return Ok(client.clone());
        }
        let mut builder = http_client_builder();
        if is_loopback(endpoint) {
            builder = builder.no_proxy();
        }
        if endpoint.scheme() == "http" {
            // Reading the system's certificates takes longer than a whole local request.
            builder = builder.tls_certs_only([]);
        }
        let client = builder.build().map_err(|error| {
            let cause = anyhow::Error::new(error).root_cause().to_string();
            Code::Internal.error(format!(
                "cannot set up HTTPS: {cause}. Install the system's CA certificates"
            ))
        })?;
        *pool = Some((endpoint.clone(), client.clone()));
        Ok(client)
    }
}

async fn within_deadline<T>(
    settings: &Settings,
    attempt: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    let deadline = settings.model.deadline.0;
    if let Ok(outcome) = timeout(deadline, attempt).await {
        return outcome;
    }
    let message = format!(
        "the reply took over {} s. Split the task, or raise `[model] deadline`",
        deadline.as_secs_f64()
    );
    Err(Fault::new(Code::Timeout, Retry::Never, message))
}

/// With no tools on offer, a reply that is only a written-out call answers nothing, unless the task
/// is about such calls.
fn refuse_stray_call(request: &Request, reply: Reply) -> Result<Reply, Fault> {
    let content = reply.message.content.trim();
    let stray = request.tools.is_empty()
        && content.starts_with("<tool_call>")
        && content.ends_with("</tool_call>")
        && !request
            .messages
            .iter()
            .any(|message| message.content.contains("tool_call"));
    if !stray {
        return Ok(reply);
    }
    let message = "the model tried to call a tool instead of answering. Pass what it needs in \
                   `files`, or use glm_delegate";
    Err(Fault::new(Code::EmptyReply, Retry::Soon, message))
}

fn redacted(settings: &Settings, mut reply: Reply) -> Reply {
    let message = &mut reply.message;
    message.content = settings.redact(&message.content);
    message.reasoning = settings.redact(&message.reasoning);
    for call in &mut message.tool_calls {
        call.arguments = settings.redact(&call.arguments);
    }
    reply
}

fn give_up(settings: &Settings, retries: &Retries, fault: Fault) -> Error {
    let Error { code, mut message } = fault.error;
    if retries.attempts() > 1 {
        message = format!("after {} tries, {message}", retries.attempts());
    }
    code.error(settings.redact(&message))
}
