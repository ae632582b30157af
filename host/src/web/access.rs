//! Who may see the page, and what a browser may do with it.
//!
//! A browser sends the cookies of `127.0.0.1` to every port there. So the page lives under a path
//! that no other server can guess, and its cookie is for that path alone.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{COOKIE, HOST, ORIGIN, SET_COOKIE};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use parking_lot::Mutex;
use subtle::ConstantTimeEq;

use crate::listener::LOCAL_HOSTS;
use base::config::Secret;
use base::text;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";
const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    // With `no-referrer`, a browser may send the page's own actions without their origin.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

pub(super) struct Access {
    /// The page's path, without a slash at its end. It follows from the user's token, so that links
    /// to jobs outlast this process.
    pub base: String,
    /// `name=value`. It is new for each run, since an open tab sends it to whoever has the port next.
    cookie: String,
    /// The token of the link that is printed.
    pub link_token: String,
    /// The link that starts a browser shows in the list of processes, so it works only once.
    launch_token: Mutex<Option<String>>,
}

impl Access {
    pub fn new(token: &Secret, port: u16) -> Self {
        let path = text::sha256(format!("the path of the page: {}", token.0));
        Self {
            base: format!("/{}", &path[..20]),
            cookie: format!("glm-crew-{port}={}", random_token()),
            link_token: random_token(),
            launch_token: Mutex::default(),
        }
    }

    pub fn token_for_one_visit(&self) -> String {
        self.launch_token.lock().insert(random_token()).clone()
    }

    fn redeem(&self, offered: &str) -> bool {
        let mut launch_token = self.launch_token.lock();
        is_same(offered, &self.link_token)
            || launch_token.take_if(|it| is_same(offered, it)).is_some()
    }

    fn has_cookie(&self, headers: &HeaderMap) -> bool {
        // Another program's cookie need not be ASCII.
        let lines = headers.get_all(COOKIE).iter();
        let mut lines = lines.map(|line| text::decode(line.as_bytes()));
        lines.any(|line| {
            line.split(';')
                .any(|pair| is_same(pair.trim(), &self.cookie))
        })
    }

    /// The answer to a request that is not to go any further.
    fn intercept(&self, request: &Request) -> Option<Response> {
        let headers = request.headers();
        if is_from_elsewhere(request.method(), headers) {
            let why = "Only the page itself, on this machine, may ask this.\n";
            return Some((StatusCode::FORBIDDEN, why).into_response());
        }
        let home = format!("{}/", self.base);
        let query = request.uri().query().unwrap_or_default();
        if let Some(token) = query.strip_prefix("token=")
            && self.redeem(token)
        {
            let cookie = format!("{}; Path={home}; HttpOnly; SameSite=Lax", self.cookie);
            return Some(([(SET_COOKIE, cookie)], Redirect::to(&home)).into_response());
        }
        if !self.has_cookie(headers) {
            let why = "Open the link that `glm-crew ui` printed. Each run prints a new one.\n";
            return Some((StatusCode::UNAUTHORIZED, why).into_response());
        }
        let is_outside = !request.uri().path().starts_with(&home);
        is_outside.then(|| Redirect::to(&home).into_response())
    }
}

pub(super) async fn guard(
    State(access): State<Arc<Access>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match access.intercept(&request) {
        Some(response) => response,
        None => next.run(request).await,
    };
    for (name, value) in HEADERS {
        let value = HeaderValue::from_static(value);
        response.headers_mut().insert(name, value);
    }
    response
}

/// Another site may link to the page, and nothing more. One that points its own name at loopback
/// shows in `Host`. The port is free there, since a tunnel may change it.
fn is_from_elsewhere(method: &Method, headers: &HeaderMap) -> bool {
    let header = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or("?"));
    let host = header(HOST.as_str()).unwrap_or_default();
    let is_local = host
        .parse::<Authority>()
        .is_ok_and(|authority| LOCAL_HOSTS.contains(&authority.host()));
    let has_wrong_origin = match header(ORIGIN.as_str()) {
        Some(origin) => origin.strip_prefix("http://") != Some(host),
        None => method != Method::GET && method != Method::HEAD,
    };
    let is_embedded = matches!(header("sec-fetch-site"), Some("cross-site" | "same-site"))
        && header("sec-fetch-dest") != Some("document");
    !is_local || has_wrong_origin || is_embedded
}

fn random_token() -> String {
    hex::encode(rand::random::<[u8; 16]>())
}

fn is_same(offered: &str, secret: &str) -> bool {
    offered.as_bytes().ct_eq(secret.as_bytes()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_page_itself_and_plain_links_come_through() {
        for (method, lines, is_refused) in [
            ("GET", "host=127.0.0.1:80", false),
            ("GET", "host=localhost:9000", false),
            ("GET", "host=[::1]:9000", false),
            ("GET", "", true),
            ("GET", "host=shop.example:80", true),
            ("GET", "host=127.0.0.1.shop.example", true),
            ("GET", "host=localhost:1 origin=http://localhost:2", true),
            ("GET", "host=localhost sec-fetch-site=same-site", true),
            (
                "GET",
                "host=localhost sec-fetch-site=cross-site sec-fetch-dest=document",
                false,
            ),
            ("POST", "host=localhost:1 origin=http://localhost:1", false),
            ("POST", "host=localhost:1 origin=http://localhost:2", true),
            ("POST", "host=localhost:1 origin=null", true),
            ("POST", "host=localhost:1", true),
        ] {
            let mut headers = HeaderMap::new();
            for (name, value) in lines.split(' ').filter_map(|line| line.split_once('=')) {
                headers.insert(name, value.parse().unwrap());
            }
            let found = is_from_elsewhere(&method.parse().unwrap(), &headers);
            assert_eq!(found, is_refused, "{method} {lines}");
        }
    }

    #[test]
    fn the_link_that_starts_a_browser_works_once_and_the_printed_one_always() {
        let access = Access::new(&Secret("sixteen-letters!".into()), 1);
        let once = access.token_for_one_visit();
        let tokens = ["", &access.link_token, &once, &once, &access.link_token];
        let opened = tokens.map(|token| access.redeem(token));
        assert_eq!(opened, [false, true, true, false, true]);
    }
}
