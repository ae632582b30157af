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

/// A smaller number in an error's `code` is an HTTP status.
const FIRST_ZAI_CODE: u64 = 1000;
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
        match reason {
            "sensitive" | "content_filter" => {
                let message = format!("the content filter stopped the reply. {REPHRASE}");
                Some(Self::new(Code::ContentFiltered, Retry::Never, message))
            }
            "model_context_window_exceeded" => {
                let message = format!("the model's context is full. {SHORTEN}");
                Some(Self::new(Code::ContextTooLong, Retry::Never, message))
            }
            "network_error" | "error" => Some(Self::broken("the endpoint broke off its reply")),
            _ => None,
        }
    }

    /// The failure in an error body or frame. z.ai answers 429 for lasting faults too, so its code
    /// counts first.
    pub fn of_body(status: u16, body: &Value) -> Self {
        let error = error_in(body);
        let said = [&error["message"], &error["msg"], &error["detail"], error]
            .into_iter()
            .find_map(Value::as_str);
        let said = shortened(text::one_line(said.unwrap_or("no message")));
        let label = match number_in(error) {
            Some(number @ FIRST_ZAI_CODE..) => format!("code {number}"),
            _ => format!("HTTP {status}"),
        };
        let Advice { code, retry, fix } = classify(status.into(), body, &said);
        let message = format!("the endpoint said \"{said}\" ({label}). {fix}");
        Self::new(code, retry, message)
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

fn error_in(body: &Value) -> &Value {
    if body["error"].is_null() {
        body
    } else {
        &body["error"]
    }
}

fn number_in(error: &Value) -> Option<u64> {
    match &error["code"] {
        Value::String(digits) => digits.parse().ok(),
        other => other.as_u64(),
    }
}

/// The cut never falls inside an ASCII word, since half a key would get past redaction.
fn shortened(said: String) -> String {
    let end = said.floor_char_boundary(500);
    if end == said.len() {
        return said;
    }
    let kept = said[..end].trim_end_matches(|character: char| character.is_ascii_graphic());
    format!("{kept}…")
}

/// What kind of failure it is, and what the user can do about it.
struct Advice {
    code: Code,
    retry: Retry,
    fix: String,
}

fn advice(code: Code, retry: Retry, fix: &str) -> Advice {
    Advice {
        code,
        retry,
        fix: fix.to_owned(),
    }
}

fn lasting(code: Code, fix: &str) -> Advice {
    advice(code, Retry::Never, fix)
}

fn classify(status: u64, body: &Value, said: &str) -> Advice {
    if body["success"] == false && said.contains("404") {
        return by_status(404);
    }
    let error = error_in(body);
    let number = number_in(error);
    if let Some(number @ FIRST_ZAI_CODE..) = number {
        return by_zai_code(number, status);
    }
    if let Some(advice) = by_name(error, said) {
        return advice;
    }
    // An error in a stream comes after the status 200, and carries the real one as its code.
    match number {
        Some(number) if status == 200 => by_status(number),
        _ => by_status(status),
    }
}

fn by_zai_code(number: u64, status: u64) -> Advice {
    match number {
        1000..=1005 | 1220 | 1315 => by_status(401),
        1113 => lasting(
            Code::InsufficientBalance,
            "Top up the account, or use only the free model: `glm-crew install CLIENT --free` \
             sets `[model] only`. A Coding Plan key needs its own endpoint in GLM_BASE_URL",
        ),
        1200 | 1230 | 1234 => by_status(500),
        1210 | 1213..=1215 => by_status(400),
        1211 | 1212 | 1311 => unsupported_model(),
        1221 | 1222 => by_status(404),
        1261 => lasting(Code::ContextTooLong, SHORTEN),
        1301 => lasting(Code::ContentFiltered, REPHRASE),
        1302 => advice(
            Code::RateLimited,
            Retry::Narrower,
            "Try again shortly, or lower `[model] concurrency`",
        ),
        1303 | 1305 => by_status(429),
        1304 | 1308 | 1310 | 1316..=1321 => lasting(
            Code::QuotaExhausted,
            "Wait for the reset; z.ai gives its time in UTC+8",
        ),
        1309 | 1313 | 1314 => lasting(Code::QuotaExhausted, "Check the plan in your z.ai account"),
        _ => by_status(status),
    }
}

/// Other servers name their errors.
fn by_name(error: &Value, said: &str) -> Option<Advice> {
    let named = |name: &str| error["code"] == name || error["type"] == name;
    if named("exceed_context_size_error")
        || named("context_length_exceeded")
        || said.contains("maximum context length")
    {
        return Some(lasting(Code::ContextTooLong, SHORTEN));
    }
    if named("model_not_found") || (said.contains("model") && said.contains("not found")) {
        return Some(unsupported_model());
    }
    if named("insufficient_quota") {
        return Some(by_status(402));
    }
    None
}

fn unsupported_model() -> Advice {
    let known = catalog::names().collect::<Vec<_>>().join(", ");
    let fix = format!("Pass another `model` or set GLM_MODEL. z.ai has {known}");
    lasting(Code::UnsupportedModel, &fix)
}

fn by_status(status: u64) -> Advice {
    match status {
        401 | 403 => lasting(
            Code::AuthFailed,
            "Check ZAI_API_KEY, and that the key belongs to this endpoint; \
             `glm-crew doctor --online` helps",
        ),
        402 => lasting(Code::InsufficientBalance, "Top up the account"),
        300..=399 | 404 | 405 => lasting(
            Code::ServerError,
            "There is no API at this address; check GLM_BASE_URL",
        ),
        413 => lasting(Code::ContextTooLong, SHORTEN),
        429 => advice(Code::RateLimited, Retry::Soon, "Try again shortly"),
        400..=407 | 409..=499 => lasting(
            Code::InvalidArgument,
            "Check `model`, `effort` and `max_tokens`",
        ),
        _ => advice(Code::ServerError, Retry::Soon, "Try again later"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Retry::{Narrower, Never, Soon};
    use super::*;

    fn kind(status: u16, body: &Value) -> (Code, Retry) {
        let fault = Fault::of_body(status, body);
        (fault.error.code, fault.retry)
    }

    #[test]
    fn a_zai_code_counts_before_the_status_as_a_number_or_as_text() {
        let cases = [
            (1000, Code::AuthFailed, Never),
            (1113, Code::InsufficientBalance, Never),
            (1210, Code::InvalidArgument, Never),
            (1211, Code::UnsupportedModel, Never),
            (1221, Code::ServerError, Never),
            (1234, Code::ServerError, Soon),
            (1261, Code::ContextTooLong, Never),
            (1301, Code::ContentFiltered, Never),
            (1302, Code::RateLimited, Narrower),
            (1305, Code::RateLimited, Soon),
            (1308, Code::QuotaExhausted, Never),
            (1309, Code::QuotaExhausted, Never),
        ];
        for (number, code, retry) in cases {
            for status in [200, 400, 429, 500] {
                let nested = json!({"error": {"code": number.to_string()}});
                assert_eq!(kind(status, &nested), (code, retry), "{nested}");
                let flat = json!({"code": number});
                assert_eq!(kind(status, &flat), (code, retry), "{flat}");
            }
        }
    }

    #[test]
    fn the_status_decides_when_the_body_says_nothing_known() {
        let cases = [
            (302, Code::ServerError, Never),
            (400, Code::InvalidArgument, Never),
            (401, Code::AuthFailed, Never),
            (402, Code::InsufficientBalance, Never),
            (403, Code::AuthFailed, Never),
            (404, Code::ServerError, Never),
            (408, Code::ServerError, Soon),
            (413, Code::ContextTooLong, Never),
            (429, Code::RateLimited, Soon),
            (503, Code::ServerError, Soon),
        ];
        for (status, code, retry) in cases {
            for body in [json!(null), json!("oops"), json!([]), json!({"code": 9999})] {
                assert_eq!(kind(status, &body), (code, retry), "{status} {body}");
            }
            let frame = json!({"error": {"code": status}});
            assert_eq!(kind(200, &frame), (code, retry), "{frame}");
        }
    }

    #[test]
    fn other_servers_errors_are_known_by_name_and_last() {
        let cases = [
            (
                json!({"code": "context_length_exceeded"}),
                Code::ContextTooLong,
            ),
            (
                json!({"type": "exceed_context_size_error"}),
                Code::ContextTooLong,
            ),
            (
                json!({"message": "over the maximum context length"}),
                Code::ContextTooLong,
            ),
            (json!({"code": "model_not_found"}), Code::UnsupportedModel),
            (json!("model 'x' not found"), Code::UnsupportedModel),
            (
                json!({"type": "insufficient_quota"}),
                Code::InsufficientBalance,
            ),
        ];
        for (error, code) in cases {
            assert_eq!(
                kind(429, &json!({"error": error})),
                (code, Never),
                "{error}"
            );
        }
        let wrong_path = json!({"code": 500, "msg": "404 NOT_FOUND", "success": false});
        assert_eq!(kind(200, &wrong_path), (Code::ServerError, Never));
    }

    #[test]
    fn only_some_finish_reasons_are_faults() {
        let cases = [
            ("stop", None),
            ("length", None),
            ("tool_calls", None),
            ("sensitive", Some((Code::ContentFiltered, Never))),
            ("content_filter", Some((Code::ContentFiltered, Never))),
            (
                "model_context_window_exceeded",
                Some((Code::ContextTooLong, Never)),
            ),
            ("network_error", Some((Code::ServerError, Soon))),
        ];
        for (reason, expected) in cases {
            let found = Fault::of_finish(reason).map(|fault| (fault.error.code, fault.retry));
            assert_eq!(found, expected, "{reason}");
        }
    }

    #[test]
    fn the_message_is_one_line_and_never_ends_in_half_a_word() {
        let fault = Fault::of_body(429, &json!({"code": 1305, "msg": "slow\n\u{1b}down"}));
        let expected = "the endpoint said \"slow down\" (code 1305). Try again shortly";
        assert_eq!(fault.error.message, expected);
        let long = format!("{}SECRET-KEY-0123456789", "word ".repeat(98));
        assert!(
            !Fault::of_body(401, &json!(long))
                .error
                .message
                .contains("SECRET")
        );
    }
}
