//! The bearer token that HTTP clients must show.

use std::{fs, io};

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;

use base::config::{Home, Secret, replace_file, variable};
use base::error::{Code, Context, Result};
use base::{Lock, text};

const SHORTEST: usize = 16;

/// The token, and where it is kept.
pub fn load(home: &Home) -> Result<(Secret, String)> {
    let (token, source) = match variable("GLM_CREW_TOKEN") {
        Some(token) => (token, "GLM_CREW_TOKEN".to_owned()),
        None => (
            read_or_create(home)?,
            home.token_file().display().to_string(),
        ),
    };
    if token.len() < SHORTEST || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Code::InvalidConfig.error(format!(
            "the token in {source} must be one word of at least {SHORTEST} ASCII characters. \
             Replace it, or remove it to have one made"
        )));
    }
    Ok((Secret(token), source))
}

fn read_or_create(home: &Home) -> Result<String> {
    let _lock = Lock::wait(home, "token")?;
    let path = home.token_file();
    match fs::read(&path) {
        Ok(bytes) => Ok(text::utf8(&bytes)
            .context(path.display())?
            .trim()
            .to_owned()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let token = hex::encode(rand::random::<[u8; 32]>());
            replace_file(&path, token.as_bytes())?;
            Ok(token)
        }
        Err(error) => Err(error).context(format!("cannot read {}", path.display())),
    }
}

pub async fn require(State(token): State<Secret>, request: Request, next: Next) -> Response {
    if let Some(offered) = bearer(&request)
        && offered.as_bytes().ct_eq(token.0.as_bytes()).into()
    {
        return next.run(request).await;
    }
    let advice = "Send the header `Authorization: Bearer TOKEN`. The server says where its token \
                  is when it starts.\n";
    (
        StatusCode::UNAUTHORIZED,
        [(WWW_AUTHENTICATE, "Bearer")],
        advice,
    )
        .into_response()
}

fn bearer(request: &Request) -> Option<&str> {
    let header = request.headers().get(AUTHORIZATION)?.to_str().ok()?;
    let (scheme, token) = header.split_once(' ')?;
    if !scheme.eq_ignore_ascii_case("bearer") {
        return None;
    }
    Some(token.trim())
}
