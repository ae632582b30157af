use serde_json::json;

use super::Retry::{Narrower, Never, Soon};
use super::*;

fn kind(status: u16, body: &Value) -> (Code, Retry) {
    let fault = read(status, body, None);
    (fault.code, fault.retry)
}

fn saying(status: u16, message: &str) -> Code {
    kind(status, &json!({"error": {"message": message}})).0
}

#[test]
fn a_zai_code_counts_before_the_status_as_a_number_or_as_text() {
    let cases = [
        (1000, Code::AuthFailed, Never),
        (1113, Code::InsufficientBalance, Never),
        (1210, Code::InvalidArgument, Never),
        (1211, Code::UnsupportedModel, Never),
        (1220, Code::UnsupportedModel, Never),
        (1221, Code::ServerError, Never),
        (1234, Code::ServerError, Soon),
        (1261, Code::ContextTooLong, Never),
        (1301, Code::ContentFiltered, Never),
        (1302, Code::RateLimited, Narrower),
        (1305, Code::RateLimited, Narrower),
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
fn code_1214_is_about_the_field_that_it_names() {
    for (message, code) in [
        ("modelCode: does not exist", Code::UnsupportedModel),
        ("模型不存在", Code::UnsupportedModel),
        ("The messages parameter is illegal", Code::InvalidArgument),
        (
            "max_tokens is too large for this model",
            Code::InvalidArgument,
        ),
    ] {
        let body = json!({"error": {"code": "1214", "message": message}});
        assert_eq!(kind(400, &body).0, code, "{message}");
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
        (429, Code::RateLimited, Narrower),
        (502, Code::ServerError, Soon),
        (503, Code::ServerError, Narrower),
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
    for (error, code) in [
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
    ] {
        let body = json!({"error": error});
        assert_eq!(kind(429, &body), (code, Never), "{error}");
    }
    let wrong_path = json!({"code": 500, "msg": "404 NOT_FOUND", "success": false});
    assert_eq!(kind(200, &wrong_path), (Code::ServerError, Never));
    let mistral = json!({"object": "error", "message": "Service unavailable.", "code": "1000"});
    assert_eq!(kind(500, &mistral), (Code::ServerError, Soon));
}

#[test]
fn a_full_context_is_known_in_each_wording_and_a_rate_is_not_taken_for_one() {
    for message in [
        "Your input exceeds the context window of this model",
        "The input token count (9) exceeds the maximum number of tokens allowed (8)",
        "This endpoint's maximum context length is 8 tokens",
        "Please reduce the length of the messages or completion",
        "the request exceeds the available context size, try increasing it",
        "tokens to keep from the initial prompt is greater than the context length",
        "Prompt contains 9 tokens, too large for model with 8 maximum context length",
        "prompt too long; exceeded max context length by 1 tokens",
        "prompt is too long: 9 tokens > 8 maximum",
        "The input (9 tokens) is longer than the model's context length (8 tokens)",
        "Input length 9 exceeds the maximum allowed input length of 8 tokens",
        "prompt token count of 9 exceeds the limit of 8",
        "invalid params, context window exceeds limit",
        "Your request exceeded model token limit: 8",
        "Prompt has 9 tokens, but the configured context size is 8 tokens",
        "Range of input length should be [1, 8]",
    ] {
        for status in [200, 400, 500] {
            assert_eq!(saying(status, message), Code::ContextTooLong, "{message}");
        }
    }
    assert_eq!(saying(429, "Too many tokens processed"), Code::RateLimited);
    assert_eq!(
        saying(429, "Rate limit: token limit exceeded"),
        Code::RateLimited
    );
    assert_eq!(saying(500, "context deadline exceeded"), Code::ServerError);
}

#[test]
fn a_key_is_blamed_by_the_words_and_not_by_the_status_alone() {
    assert_eq!(saying(400, "API key not valid"), Code::AuthFailed);
    assert_eq!(saying(403, "Key limit exceeded"), Code::QuotaExhausted);
    assert_eq!(saying(403, "Your input was flagged"), Code::ContentFiltered);
}

#[test]
fn the_cause_is_found_in_a_list_or_behind_a_router() {
    let details = json!([{"retryDelay": "7s"}]);
    let gemini = json!([{"error": {"code": 429, "message": "Slow down", "details": details}}]);
    let fault = read(429, &gemini, None);
    assert_eq!(fault.said, "Slow down");
    assert_eq!(fault.wait, Some(Duration::from_secs(7)));

    let inner = json!({"error": {"message": "prompt is too long"}});
    for raw in [json!(inner.to_string()), json!("prompt is too long"), inner] {
        let error = json!({"message": "Provider returned error", "metadata": {"raw": raw}});
        let fault = read(400, &json!({"error": error}), None);
        assert_eq!(fault.said, "Provider returned error: prompt is too long");
        assert_eq!(fault.code, Code::ContextTooLong);
    }
}

#[test]
fn retry_after_is_seconds_or_a_date_and_makes_a_402_a_passing_fault() {
    let wait = |value: &str| {
        let headers = HeaderMap::from_iter([(RETRY_AFTER, value.parse().unwrap())]);
        retry_after(&headers)
    };
    assert_eq!(wait("1.5"), Some(Duration::from_millis(1500)));
    assert_eq!(wait("Wed, 21 Oct 2015 07:28:00 GMT"), Some(Duration::ZERO));
    let soon = Timestamp::now() + Duration::from_secs(3600);
    let date = soon.strftime("%a, %d %b %Y %H:%M:%S GMT").to_string();
    assert!((3000..=3600).contains(&wait(&date).unwrap().as_secs()));
    for nonsense in ["-1", "NaN", "1e99", "soon", ""] {
        assert_eq!(wait(nonsense), None, "{nonsense}");
    }
    assert_eq!(read(402, &json!({}), wait("2")).retry, Narrower);
}

#[test]
fn the_message_is_one_line_and_never_ends_in_half_a_word() {
    let fault = read(429, &json!({"code": 1305, "msg": "slow\n\u{1b}down"}), None);
    assert_eq!(fault.cause, "the endpoint said \"slow down\" (code 1305)");
    let long = format!("{}SECRET-KEY-0123456789", "word ".repeat(98));
    assert!(!read(401, &json!(long), None).cause.contains("SECRET"));
}

#[test]
fn a_fault_that_will_not_pass_is_no_outage_whatever_its_status() {
    let unusable = (Code::UnsupportedModel, Never);
    let wrong_address = (Code::ServerError, Never);
    for (status, message, expected) in [
        (500, "tools param requires --jinja flag", unusable),
        (400, "gemma3 does not support tools", unusable),
        (500, "model requires more system memory (9 GiB)", unusable),
        (200, "Unexpected endpoint or method.", wrong_address),
        (501, "Unsupported method ('POST')", wrong_address),
        (
            500,
            "error parsing tool call",
            (Code::ServerError, Retry::AtOnce),
        ),
    ] {
        assert_eq!(
            kind(status, &json!({"error": message})),
            expected,
            "{message}"
        );
    }
}

#[test]
fn the_reset_of_a_quota_is_read_in_the_time_of_beijing() {
    let in_two_hours = Timestamp::now() + Duration::from_secs(7200);
    let there = in_two_hours + Duration::from_secs(8 * 3600);
    let time = there.strftime("%Y-%m-%d %H:%M:%S");
    for (message, minutes) in [
        (
            format!("Usage limit reached for 5 hour. Your limit will reset at {time}"),
            Some(119),
        ),
        (
            format!("已达到 5 小时的使用上限。您的限额将在 {time} 重置。"),
            Some(119),
        ),
        (
            "Your limit will reset at 2020-01-01 00:00:00".to_owned(),
            Some(0),
        ),
        (format!("Your plan ended on {time}"), None),
    ] {
        let body = json!({"error": {"code": "1308", "message": message}});
        let wait = read(429, &body, None).wait;
        assert_eq!(wait.map(|it| it.as_secs() / 60), minutes, "{message}");
    }
}
