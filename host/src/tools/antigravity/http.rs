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

use super::reply::{Reply, Status, fits, text_page};
use super::{Scope, address, check_text, default, time_limit};
use crate::error::{Code, Context, Error, Result};
use crate::model::http_client_builder;
use crate::text;
use crate::workspace::Charset;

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

pub async fn request(scope: Scope, given: Request) -> Result<Reply> {
    let (limit, offset) = (time_limit(given.timeout)?, given.offset);
    let hop = Hop::first(given)?;
    let repeatable = hop.method.is_safe();
    let exchange = async {
        present(
            hop.follow(&scope.settings.workspace.allow_hosts).await?,
            offset,
            repeatable,
        )
        .await
    };
    let in_time = scope
        .unless_cancelled(tokio::time::timeout(limit, exchange))
        .await?;
    in_time.map_err(|_| {
        Code::Timeout.error(format!(
            "no complete response in {} s. Raise `timeout`",
            limit.as_secs()
        ))
    })?
}

struct Hop {
    method: Method,
    url: Url,
    headers: HeaderMap,
    body: Option<String>,
}

impl Hop {
    fn first(given: Request) -> Result<Self> {
        let invalid = |what: String| Code::InvalidArgument.error(text::head(&what, 300));
        check_text("url", &given.url, URL_LIMIT)?;
        let url = Url::parse(&given.url)
            .map_err(|error| invalid(format!("`url` is not valid: {error}")))?;
        let method = given
            .method
            .trim()
            .to_uppercase()
            .parse()
            .ok()
            .filter(|method| method != Method::CONNECT);
        let method =
            method.ok_or_else(|| invalid("`method` must be one such as GET or POST".into()))?;
        let mut headers = HeaderMap::new();
        for (name, value) in given.headers.unwrap_or_default() {
            let header = HeaderName::try_from(name.trim())
                .ok()
                .zip(HeaderValue::try_from(value.trim()).ok());
            header
                .and_then(|(name, value)| headers.try_append(name, value).ok())
                .ok_or_else(|| {
                    invalid(format!(
                        "the header `{name}` has a character that HTTP does not allow"
                    ))
                })?;
        }
        headers.remove(CONTENT_LENGTH);
        let body = given.body.map(|body| {
            body.as_str()
                .map_or_else(|| body.to_string(), str::to_owned)
        });
        if let Some(body) = &body {
            if body.len() > BODY_LIMIT {
                return Err(invalid(format!(
                    "`body` is over the limit of {} MiB",
                    BODY_LIMIT >> 20
                )));
            }
            // The schema can give `body` only one type, so JSON often arrives as a string.
            let is_json = matches!(
                serde_json::from_str(body),
                Ok(Value::Object(_) | Value::Array(_))
            );
            let kind = if is_json {
                "application/json"
            } else {
                "text/plain; charset=utf-8"
            };
            headers
                .entry(CONTENT_TYPE)
                .or_insert(HeaderValue::from_static(kind));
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
        match redirection(&response) {
            Some(_) => Err(Code::Internal.error(format!(
                "the server redirected more than {REDIRECT_LIMIT} times"
            ))),
            None => Ok(response),
        }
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
        let request = client
            .request(self.method.clone(), self.url.clone())
            .headers(self.headers.clone());
        let request = self
            .body
            .iter()
            .fold(request, |request, body| request.body(body.clone()));
        request.send().await.map_err(failure)
    }

    fn redirect(&mut self, status: StatusCode, target: Url) {
        let becomes_get = match status.as_u16() {
            301 | 302 => self.method == Method::POST,
            303 => self.method != Method::HEAD,
            _ => false,
        };
        if becomes_get {
            (self.method, self.body) = (Method::GET, None);
            self.headers.remove(CONTENT_TYPE);
        }
        if target.origin() != self.url.origin() {
            // Any other header may be a credential meant for the first server.
            let harmless = self
                .headers
                .iter()
                .filter(|(name, _)| [ACCEPT, CONTENT_TYPE, USER_AGENT].contains(name));
            self.headers = harmless
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect();
        }
        self.url = target;
    }
}

fn redirection(response: &Response) -> Option<Url> {
    let location = response
        .headers()
        .get(LOCATION)
        .filter(|_| response.status().is_redirection())?;
    response.url().join(&text::decode(location.as_bytes())).ok()
}

async fn present(mut response: Response, offset: usize, repeatable: bool) -> Result<Reply> {
    let mut bytes = Vec::new();
    while bytes.len() <= BODY_LIMIT
        && let Some(chunk) = response.chunk().await.map_err(failure)?
    {
        bytes.extend_from_slice(&chunk);
    }
    let capped = bytes.len() > BODY_LIMIT;
    bytes.truncate(BODY_LIMIT);

    let joined = |name| {
        response
            .headers()
            .get_all(name)
            .iter()
            .map(|value| text::decode(value.as_bytes()))
    };
    let headers: BTreeMap<&str, String> = response
        .headers()
        .keys()
        .map(|name| (name.as_str(), joined(name).collect::<Vec<_>>().join(", ")))
        .collect();
    let label = headers
        .get("content-type")
        .and_then(|kind| kind.split_once("charset="));
    let charset = label.and_then(|(_, label)| Charset::named(label.trim_matches(['"', ';'])).ok());
    let text = charset.unwrap_or(Charset::UTF_8).decode(&bytes);
    let (body, next) = match serde_json::from_str(&text) {
        Ok(parsed) if offset == 0 && fits(&parsed) => (parsed, None),
        _ => {
            let (part, next) = text_page(&text, offset);
            (Value::String(part), next)
        }
    };

    let status = response.status();
    let code = if status.is_success() {
        Status::Success
    } else {
        Status::InternalError
    };
    let reply = Reply::new(
        code,
        format!("HTTP {status}"),
        json!({"status": status.as_u16(), "headers": headers, "body": body}),
    );
    Ok(match next {
        Some(_) if !repeatable => reply.cut("Fetching the rest would send the request again"),
        None if capped => reply.cut(&format!(
            "Only the first {} MiB of a body are read",
            BODY_LIMIT >> 20
        )),
        next => reply.continued_at(next),
    })
}

fn failure(error: reqwest::Error) -> Error {
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    let cause = causes
        .last()
        .map(ToString::to_string)
        .unwrap_or_else(|| error.without_url().to_string());
    Code::Internal.error(format!("the request failed: {cause}"))
}

fn get() -> String {
    "GET".into()
}
