//! What of a call may be kept in the action log.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::config::Settings;
use crate::text;
use crate::tools::arguments::Arguments;

/// Arguments that carry the user's data, in which any word may be a secret. Only their size is kept.
const PAYLOADS: &[&str] = &[
    "body",
    "code",
    "content",
    "context",
    "headers",
    "new_string",
    "old_string",
    "params",
    "value",
];
const SECRET_WORDS: &str =
    "secret|token|passw|credential|cookie|authorization|signature|(?:api|access|private)[_-]?key";
const ARGUMENTS_KEPT: usize = 16;
const TEXT_KEPT: usize = 500;

/// The first group of each stays, and the rest of the match goes. ASCII classes keep them quick to compile.
static SECRETS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let value = r#"(?:"[^"]*"|'[^']*'|[^[:space:]"'&]+)"#;
    let patterns = [
        r"((?i-u:\b(?:bearer|basic) +))[[:word:]./+=~-]{8,}".to_owned(),
        format!(r#"((?i-u:{SECRET_WORDS})[[:word:]-]*["']? *[=:] *){value}"#),
        format!(r"((?i-u:--[[:word:]-]*(?:{SECRET_WORDS})[[:word:]-]* +| -u +| --user +|[?&](?:key|sig)=)){value}"),
        r"(://)[^/@[:space:]]+@".to_owned(),
        r"((?-u:\b))(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza|eyJ)[[:word:].-]{12,}"
            .to_owned(),
        r"(PRIVATE KEY-----)(?s:.*)".to_owned(),
    ];
    patterns
        .iter()
        .flat_map(|pattern| Regex::new(pattern))
        .collect()
});

pub fn arguments(settings: &Settings, given: &Arguments) -> Value {
    let kept = given.iter().take(ARGUMENTS_KEPT).map(|(name, value)| {
        let whole = value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned);
        let is_payload =
            PAYLOADS.contains(&name.as_str()) || scrub(&format!("{name}=x")).contains("[redacted]");
        let value = match value {
            Value::Null | Value::Bool(_) => value.clone(),
            _ if is_payload => format!("[{} bytes]", whole.len()).into(),
            Value::Number(_) => value.clone(),
            _ => free_text(settings, &whole).into(),
        };
        (free_text(settings, name), value)
    });
    kept.collect()
}

/// The start of `text`, without the key or anything shaped like a credential.
pub fn free_text(settings: &Settings, text: &str) -> String {
    // Cut generously first, so that a long text costs little and no secret is halved before it is seen.
    text::head(
        &scrub(&settings.redact(&text::head(text, 8 * TEXT_KEPT))),
        TEXT_KEPT,
    )
}

fn scrub(text: &str) -> String {
    SECRETS.iter().fold(text.to_owned(), |text, secret| {
        secret.replace_all(&text, "${1}[redacted]").into_owned()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_go_and_ordinary_words_stay() {
        for text in [
            "curl -H 'X-Auth: Bearer hunter2hunter2' x",
            "env DB_PASSWORD=hunter2 make",
            r#"{"api_key": "hunter2 hunter2"}"#,
            "tool --access-token hunter2",
            "curl -u me:hunter2 x",
            "https://me:hunter2@example.com/?key=hunter2",
            "echo ghp_hunter2hunter2",
            "-----BEGIN PRIVATE KEY-----\nhunter2",
        ] {
            assert!(!scrub(text).contains("hunter2"), "{}", scrub(text));
        }
        for text in [
            "pytest tests/test_token.py -k password",
            "src/task-runner-configuration.ts",
            "a@example.com",
        ] {
            assert_eq!(scrub(text), text);
        }
    }
}
