//! An HTTP request, with every hop put before the network guard.

use std::collections::BTreeMap;
use std::error::Error as _;

use reqwest::header::{
    ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION, USER_AGENT,
};
use reqwest::{Method, Response, StatusCode, redirect};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use crate::limits::{check_text, time_limit};
use crate::reply::{Reply, Status};
use crate::scope::Scope;
use crate::{address, default};
use base::error::{Code, Context, Error, Result};
use base::text;
use base::workspace::Charset;
use model::http_client_builder;
use tooling::page::{fits_a_page, json_page};
use tooling::{Definition, Effect};

const URL_LIMIT: usize = 16 << 10;
const BODY_LIMIT: usize = 5 << 20;
const REDIRECT_LIMIT: usize = 10;

#[derive(Deserialize, JsonSchema)]
pub struct Request {
    url: String,
    #[serde(default = "get")]
    method: String,
    #[serde(default)]
    headers: Option<BTreeMap<String, String>>,
    /// Text, or JSON.
    body: Option<Value>,
    /// Seconds, at most 300.
    #[serde(default = "default::seconds::<30>")]
    timeout: u64,
    /// Characters of the response's body to skip.
    #[serde(default)]
    offset: usize,
}

impl Definition<Scope, Reply> for Request {
    const NAME: &str = "glm_http_request";
    const DESCRIPTION: &str = "Send an HTTP request to a public address.";
    const EFFECT: Effect = Effect::Changes;

    async fn run(self, scope: Scope) -> Result<Reply> {
        let limit = time_limit(self.timeout)?;
        let offset = self.offset;
        let hop = Hop::first(self)?;
        let repeatable = hop.method.is_safe();
        let exchange = tokio::time::timeout(limit, async {
            let response = hop.follow(&scope.settings.workspace.allow_hosts).await?;
            reply_for(response, offset, repeatable).await
        });
        match scope.unless_cancelled(exchange).await? {
            Ok(reply) => reply,
            Err(_elapsed) => Err(Code::Timeout.error(format!(
                "no complete response in {} s. Raise `timeout`",
                limit.as_secs()
            ))),
        }
    }
}

/// One request of a chain of redirects.
struct Hop {
    method: Method,
    url: Url,
    headers: HeaderMap,
    body: Option<String>,
}

impl Hop {
    fn first(given: Request) -> Result<Self> {
        check_text("url", &given.url, URL_LIMIT)?;
        let url = Url::parse(&given.url)
            .map_err(|error| invalid(&format!("`url` is not valid: {error}")))?;
        let method = match given.method.trim().to_uppercase().parse::<Method>() {
            Ok(method) if method != Method::CONNECT => method,
            _ => return Err(invalid("`method` must be one such as GET or POST")),
        };
        let mut headers = parse_headers(given.headers.unwrap_or_default())?;
        headers.remove(CONTENT_LENGTH);
        let body = match given.body {
            Some(Value::String(text)) => Some(text),
            Some(json) => Some(json.to_string()),
            None => None,
        };
        if let Some(body) = &body {
            if body.len() > BODY_LIMIT {
                let limit = BODY_LIMIT >> 20;
                return Err(invalid(&format!("`body` is over the limit of {limit} MiB")));
            }
            headers.entry(CONTENT_TYPE).or_insert(content_type(body));
        }
        Ok(Self {
            method,
            url,
            headers,
            body,
        })
    }

    async fn follow(mut self, allowed_hosts: &[String]) -> Result<Response> {
        let mut response = self.send(allowed_hosts).await?;
        for _ in 0..REDIRECT_LIMIT {
            let Some(target) = redirection(&response) else {
                return Ok(response);
            };
            self.redirect(response.status(), target);
            response = self.send(allowed_hosts).await.context("after a redirect")?;
        }
        if redirection(&response).is_some() {
            let message = format!("the server redirected more than {REDIRECT_LIMIT} times");
            return Err(Code::Internal.error(message));
        }
        Ok(response)
    }

    async fn send(&self, allowed_hosts: &[String]) -> Result<Response> {
        let addresses = address::checked(&self.url, allowed_hosts).await?;
        // A second look-up, here or by a proxy, could give an address that was never checked.
        let client = http_client_builder()
            .no_proxy()
            .resolve_to_addrs(self.url.host_str().unwrap_or_default(), &addresses)
            .redirect(redirect::Policy::none())
            .build()
            .map_err(failure)?;
        let mut request = client
            .request(self.method.clone(), self.url.clone())
            .headers(self.headers.clone());
        if let Some(body) = &self.body {
            request = request.body(body.clone());
        }
        request.send().await.map_err(failure)
    }

    fn redirect(&mut self, status: StatusCode, target: Url) {
        let becomes_get = match status.as_u16() {
            301 | 302 => self.method == Method::POST,
            303 => self.method != Method::HEAD,
            _ => false,
        };
        if becomes_get {
            self.method = Method::GET;
            self.body = None;
            self.headers.remove(CONTENT_TYPE);
        }
        if target.origin() != self.url.origin() {
            // Any other header may be a credential meant for the first server.
            let mut harmless = HeaderMap::new();
            for (name, value) in &self.headers {
                if [ACCEPT, CONTENT_TYPE, USER_AGENT].contains(name) {
                    harmless.append(name.clone(), value.clone());
                }
            }
            self.headers = harmless;
        }
        self.url = target;
    }
}

fn parse_headers(given: BTreeMap<String, String>) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, value) in given {
        if let Ok(name) = HeaderName::try_from(name.trim())
            && let Ok(value) = HeaderValue::try_from(value.trim())
            && headers.try_append(name, value).is_ok()
        {
            continue;
        }
        let message = format!("the header `{name}` has a character that HTTP does not allow");
        return Err(invalid(&message));
    }
    Ok(headers)
}

/// The schema can give `body` only one type, so JSON often arrives as a string.
fn content_type(body: &str) -> HeaderValue {
    match serde_json::from_str(body) {
        Ok(Value::Object(_) | Value::Array(_)) => HeaderValue::from_static("application/json"),
        _ => HeaderValue::from_static("text/plain; charset=utf-8"),
    }
}

fn redirection(response: &Response) -> Option<Url> {
    if !response.status().is_redirection() {
        return None;
    }
    let location = response.headers().get(LOCATION)?;
    response.url().join(&text::decode(location.as_bytes())).ok()
}

async fn reply_for(mut response: Response, offset: usize, repeatable: bool) -> Result<Reply> {
    let mut bytes = Vec::new();
    while bytes.len() <= BODY_LIMIT
        && let Some(chunk) = response.chunk().await.map_err(failure)?
    {
        bytes.extend_from_slice(&chunk);
    }
    let capped = bytes.len() > BODY_LIMIT;
    bytes.truncate(BODY_LIMIT);

    let headers = joined_headers(response.headers());
    let text = declared_charset(&headers)
        .unwrap_or(Charset::UTF_8)
        .decode(&bytes);
    let (body, next_offset) = match serde_json::from_str(&text) {
        Ok(parsed) if offset == 0 && fits_a_page(&parsed) => (parsed, None),
        _ => {
            let page = json_page(&text, offset);
            (page.text.into(), page.next_offset)
        }
    };

    let status = response.status();
    let code = if status.is_success() {
        Status::Success
    } else {
        Status::InternalError
    };
    let data = json!({"status": status.as_u16(), "headers": headers, "body": body});
    let reply = Reply::new(code, format!("HTTP {status}"), data);
    if next_offset.is_some() && !repeatable {
        return Ok(reply.cut("Fetching the rest would send the request again"));
    }
    if next_offset.is_none() && capped {
        let limit = BODY_LIMIT >> 20;
        return Ok(reply.cut(&format!("Only the first {limit} MiB of a body are read")));
    }
    Ok(reply.continued_at(next_offset))
}

/// Each header once, with the values of a repeated one joined by commas.
fn joined_headers(headers: &HeaderMap) -> BTreeMap<&str, String> {
    let mut joined = BTreeMap::new();
    for name in headers.keys() {
        let values = headers.get_all(name).iter();
        let values: Vec<String> = values.map(|value| text::decode(value.as_bytes())).collect();
        joined.insert(name.as_str(), values.join(", "));
    }
    joined
}

fn declared_charset(headers: &BTreeMap<&str, String>) -> Option<Charset> {
    let (_, label) = headers.get("content-type")?.split_once("charset=")?;
    Charset::named(label.trim_matches(['"', ';'])).ok()
}

fn invalid(message: &str) -> Error {
    Code::InvalidArgument.error(text::head(message, 300))
}

fn failure(error: reqwest::Error) -> Error {
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    let cause = match causes.last() {
        Some(root_cause) => root_cause.to_string(),
        None => error.without_url().to_string(),
    };
    Code::Internal.error(format!("the request failed: {cause}"))
}

fn get() -> String {
    "GET".into()
}
