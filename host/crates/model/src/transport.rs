//! One request over HTTP, from the connection pool to the last frame of its reply.

use std::collections::HashMap;
use std::time::Duration;

use futures::{FutureExt, StreamExt};
use parking_lot::Mutex;
use reqwest::header::{ACCEPT_LANGUAGE, CONTENT_TYPE};
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::time::timeout;
use tokio_util::bytes::Bytes;
use url::Url;

use crate::body::{chunks, silent, stream_fault, whole_body, whole_text};
use crate::fault::{Fault, Fix, Responder, Retry};
use crate::refusal;
use crate::route::require_key_of;
use crate::stream::Assembly;
use base::config::{Dialect, Endpoint};
use base::error::{Code, Result};
use base::text;

const LONGEST_CONNECTING: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Transport {
    pools: Mutex<HashMap<Url, reqwest::Client>>,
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

impl Transport {
    /// Posts JSON for an answer that comes whole.
    pub async fn post(
        &self,
        endpoint: &Endpoint,
        path: &str,
        body: &Value,
    ) -> Result<Value, Fault> {
        let response = self.send(endpoint, path, body).await?;
        let reply = whole_body(endpoint.silence, response).await?;
        if !reply["error"].is_null() || reply["success"] == false {
            return Err(refusal::read(200, &reply, None));
        }
        Ok(reply)
    }

    /// Gives each frame of a chat's reply to `assembly`.
    pub async fn chat(
        &self,
        endpoint: &Endpoint,
        body: &Value,
        assembly: &mut Assembly,
    ) -> Result<(), Fault> {
        let response = self.send(endpoint, "chat/completions", body).await?;
        let content_type = response
            .headers()
            .get(CONTENT_TYPE)
            .and_then(|value| value.to_str().ok());
        if !content_type.is_some_and(|name| name.starts_with("text/event-stream")) {
            let reply = whole_body(endpoint.silence, response).await?;
            assembly.add(&reply)?;
            if reply.get(0).unwrap_or(&reply)["choices"].is_null() {
                let fault = Fault::broken("the endpoint's answer is no chat completion");
                return Err(fault.coming_from(Responder::OtherServer));
            }
            return Ok(());
        }
        // The blank line ends a last frame that a server left open.
        let bytes = chunks(endpoint.silence, response)
            .chain(futures::stream::iter([Ok(Bytes::from_static(b"\n\n"))]));
        let mut events = Box::pin(SseByteStream::new(bytes));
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
        Ok(())
    }

    /// The only place where a key leaves the process, always with the URL that it came with.
    async fn send(
        &self,
        endpoint: &Endpoint,
        path: &str,
        body: &Value,
    ) -> Result<reqwest::Response, Fault> {
        require_key_of(endpoint)?;
        let mut url = endpoint.base_url.clone();
        let base = endpoint.base_url.path().trim_end_matches('/');
        url.set_path(&format!("{base}/{path}"));
        let mut request = self
            .pool(endpoint)?
            .post(url)
            .header(ACCEPT_LANGUAGE, "en-US,en")
            .json(body);
        if let Some(key) = &endpoint.key {
            request = request.bearer_auth(&key.0);
        }
        let sent = timeout(endpoint.silence, request.send())
            .await
            .map_err(|_| silent(endpoint.silence))?;
        let response = sent.map_err(|error| unreachable(endpoint, error))?;
        if response.status().is_success() {
            return Ok(response);
        }
        Err(refused(endpoint, response).await)
    }

    fn pool(&self, endpoint: &Endpoint) -> Result<reqwest::Client> {
        let mut pools = self.pools.lock();
        if let Some(client) = pools.get(&endpoint.base_url) {
            return Ok(client.clone());
        }
        // This runs out first, so that an address where nothing listens is not taken for a silent model.
        let connecting = LONGEST_CONNECTING.min(endpoint.silence.mul_f64(0.9));
        let mut builder = http_client_builder().connect_timeout(connecting);
        if endpoint.is_loopback() {
            builder = builder.no_proxy();
        }
        if endpoint.base_url.scheme() == "http" {
            // Reading the system's certificates takes longer than a whole local request.
            builder = builder.tls_certs_only([]);
        }
        let client = builder.build().map_err(|error| {
            let cause = anyhow::Error::new(error).root_cause().to_string();
            Code::Internal.error(format!(
                "cannot set up HTTPS: {cause}. Install the system's CA certificates, or set \
                 SSL_CERT_FILE to a PEM file that has them"
            ))
        })?;
        pools.insert(endpoint.base_url.clone(), client.clone());
        Ok(client)
    }
}

fn unreachable(endpoint: &Endpoint, error: reqwest::Error) -> Fault {
    if error.is_builder() {
        return Code::AuthFailed
            .error("the API key holds a line break or the like. Paste it again")
            .into();
    }
    let host = endpoint.base_url.host_str().unwrap_or_default();
    let cause = anyhow::Error::new(error).root_cause().to_string();
    let cause = format!("cannot reach {host}: {cause}");
    if !cause.contains("invalid peer certificate") {
        return Fault::broken(cause).coming_from(Responder::Nothing);
    }
    let fix = "If your company or server has its own certificate authority, set SSL_CERT_FILE to \
               a PEM file that has it";
    Fault::new(Code::ServerError, Retry::Never, cause, Fix::Plain(fix))
}

async fn refused(endpoint: &Endpoint, response: reqwest::Response) -> Fault {
    let status = response.status();
    let wait = refusal::retry_after(response.headers());
    let is_html = response
        .headers()
        .get(CONTENT_TYPE)
        .is_some_and(|value| value.as_bytes().starts_with(b"text/html"));
    let text = whole_text(endpoint.silence, response).await;
    let text = text.as_deref().unwrap_or_default().trim();
    let body = match serde_json::from_str(&text::mend_json(text)) {
        Ok(body) => body,
        // That is how Cerebras says that the prompt is too long.
        Err(_) if text.is_empty() && status == 400 && endpoint.dialect == Dialect::Cerebras => {
            serde_json::json!({"code": "context_length_exceeded"})
        }
        Err(_) if text.is_empty() || is_html => status.to_string().into(),
        Err(_) => text.into(),
    };
    let fault = refusal::read(status.as_u16(), &body, wait);
    // A gateway in front of an API also sends pages, but for an outage, a limit or a missing key.
    if is_html && status != 401 && matches!(fault.code, Code::AuthFailed | Code::InvalidArgument) {
        return fault.coming_from(Responder::OtherServer);
    }
    fault
}
