//! Sorts an endpoint's failures into those worth a retry and those that last, each with its fix.

use serde_json::Value;

use super::catalog;
use crate::error::{Code, Error};
use crate::text;

#[derive(Debug, PartialEq)]
pub(super) struct Fault {
    pub error: Error,
    pub retry: Retry,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Retry {
    Never,
    Soon,
    /// Too many requests at once: soon, and with fewer.
    Narrower,
    /// Thinking used the whole budget.
    WithoutThinking,
}

const SHORTEN: &str = "Pass fewer or smaller files, or choose a model with a longer context";
const REPHRASE: &str = "Rephrase the task or leave out the file that set it off";

impl Fault {
    pub fn new(code: Code, retry: Retry, message: impl Into<String>) -> Self {
        Self {
            error: code.error(message),
            retry,
        }
    }

    pub fn broken(cause: impl std::fmt::Display) -> Self {
        let fix = "Try again later; if it lasts, check GLM_BASE_URL and the network";
        Self::new(Code::ServerError, Retry::Soon, format!("{cause}. {fix}"))
    }

    /// The failure that a finish reason stands for, if any.
    pub fn of_finish(reason: &str) -> Option<Self> {
        Some(match reason {
            "sensitive" | "content_filter" => Self::new(
                Code::ContentFiltered,
                Retry::Never,
                format!("the content filter stopped the reply. {REPHRASE}"),
            ),
            "model_context_window_exceeded" => Self::new(
                Code::ContextTooLong,
                Retry::Never,
                format!("the model's context is full. {SHORTEN}"),
            ),
            "network_error" | "error" => Self::broken("the endpoint broke off its reply"),
            _ => return None,
        })
    }

    /// The failure in an error body or frame. z.ai answers 429 for lasting faults too, so its code counts first.
    pub fn of_body(status: u16, body: &Value) -> Self {
        let error = if body["error"].is_null() {
            body
        } else {
            &body["error"]
        };
        let said = [&error["message"], &error["msg"], &error["detail"], error]
            .into_iter()
            .find_map(Value::as_str);
        let said = shortened(text::one_line(said.unwrap_or("no message")));
        let number = error["code"]
            .as_u64()
            .or_else(|| error["code"].as_str()?.parse().ok());
        let (code, retry, fix) = match number {
            _ if body["success"] == false && said.contains("404") => by_status(404),
            Some(number @ 1000..) => {
                by_zai_code(number).unwrap_or_else(|| by_status(status.into()))
            }
            _ => by_name(error, &said).unwrap_or_else(|| {
                by_status(number.filter(|_| status == 200).unwrap_or(status.into()))
            }),
        };
        let label = match number {
            Some(number @ 1000..) => format!("code {number}"),
            _ => format!("HTTP {status}"),
        };
        Self::new(
            code,
            retry,
            format!("the endpoint said \"{said}\" ({label}). {fix}"),
        )
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self {
            error,
            retry: Retry::Never,
        }
    }
}

/// Never ends inside an ASCII word: half a key would get past redaction.
fn shortened(said: String) -> String {
    match said.floor_char_boundary(500) {
        end if end == said.len() => said,
        end => format!(
            "{}…",
            said[..end].trim_end_matches(|character: char| character.is_ascii_graphic())
        ),
    }
}

type Advice = (Code, Retry, String);

fn by_zai_code(number: u64) -> Option<Advice> {
    let lasting = |code, fix: &str| (code, Retry::Never, fix.to_owned());
    Some(match number {
        1000..=1005 | 1220 | 1315 => by_status(401),
        1113 => lasting(
            Code::InsufficientBalance,
            "Top up the account, or use only the free model: `glm-crew install CLIENT --free` sets `[model] only`. A \
             Coding Plan key needs its own endpoint in GLM_BASE_URL",
        ),
        1200 | 1230 | 1234 => by_status(500),
        1210 | 1213..=1215 => by_status(400),
        1211 | 1212 | 1311 => unsupported_model(),
        1221 | 1222 => by_status(404),
        1261 => lasting(Code::ContextTooLong, SHORTEN),
        1301 => lasting(Code::ContentFiltered, REPHRASE),
        1302 => (
            Code::RateLimited,
            Retry::Narrower,
            "Try again shortly, or lower `[model] concurrency`".into(),
        ),
        1303 | 1305 => by_status(429),
        1304 | 1308 | 1310 | 1316..=1321 => lasting(
            Code::QuotaExhausted,
            "Wait for the reset; z.ai gives its time in UTC+8",
        ),
        1309 | 1313 | 1314 => lasting(Code::QuotaExhausted, "Check the plan in your z.ai account"),
        _ => return None,
    })
}

/// Other servers name their errors.
fn by_name(error: &Value, said: &str) -> Option<Advice> {
    let named = |name: &str| error["code"] == name || error["type"] == name;
    if named("exceed_context_size_error")
        || named("context_length_exceeded")
        || said.contains("maximum context length")
    {
        by_zai_code(1261)
    } else if named("model_not_found") || (said.contains("model") && said.contains("not found")) {
        Some(unsupported_model())
    } else {
        named("insufficient_quota").then(|| by_status(402))
    }
}

fn unsupported_model() -> Advice {
    let known = catalog::names().collect::<Vec<_>>().join(", ");
    (
        Code::UnsupportedModel,
        Retry::Never,
        format!("Pass another `model` or set GLM_MODEL. z.ai has {known}"),
    )
}

fn by_status(status: u64) -> Advice {
    let (code, retry, fix) = match status {
        401 | 403 => (
            Code::AuthFailed,
            Retry::Never,
            "Check ZAI_API_KEY, and that the key belongs to this endpoint; `glm-crew doctor --online` helps",
        ),
        402 => (
            Code::InsufficientBalance,
            Retry::Never,
            "Top up the account",
        ),
        300..=399 | 404 | 405 => (
            Code::ServerError,
            Retry::Never,
            "There is no API at this address; check GLM_BASE_URL",
        ),
        413 => (Code::ContextTooLong, Retry::Never, SHORTEN),
        429 => (Code::RateLimited, Retry::Soon, "Try again shortly"),
        400..=407 | 409..=499 => (
            Code::InvalidArgument,
            Retry::Never,
            "Check `model`, `effort` and `max_tokens`",
        ),
        _ => (Code::ServerError, Retry::Soon, "Try again later"),
    };
    (code, retry, fix.into())
}
