//! What of a call may be kept in the action log.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use base::config::Settings;
use base::text;
use tooling::arguments::Arguments;

/// These arguments carry the user's data, in which any word may be a secret. Only their size is
/// kept.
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

/// The first group of each pattern stays, and the rest of the match goes. ASCII classes keep them
/// quick to compile.
static SECRETS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let value = r#"(?:"[^"]*"|'[^']*'|[^[:space:]"'&]+)"#;
    let secret_flag = format!(r"--[[:word:]-]*(?:{SECRET_WORDS})[[:word:]-]* +");
    let token_prefix = "sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza|eyJ";
    let patterns = [
        r"((?i-u:\b(?:bearer|basic) +))[[:word:]./+=~-]{8,}".to_owned(),
        format!(r#"((?i-u:{SECRET_WORDS})[[:word:]-]*["']? *[=:] *){value}"#),
        format!(r"((?i-u:{secret_flag}| -u +| --user +|[?&](?:key|sig)=)){value}"),
        r"(://)[^/@[:space:]]+@".to_owned(),
        format!(r"((?-u:\b))(?:{token_prefix})[[:word:].-]{{12,}}"),
        r"(PRIVATE KEY-----)(?s:.*)".to_owned(),
    ];
    patterns
        .iter()
        .flat_map(|pattern| Regex::new(pattern))
        .collect()
});

pub fn arguments(settings: &Settings, given: &Arguments) -> Value {
    let mut kept = Arguments::new();
    for (name, value) in given.iter().take(ARGUMENTS_KEPT) {
        kept.insert(free_text(settings, name), argument(settings, name, value));
    }
    kept.into()
}

fn argument(settings: &Settings, name: &str, value: &Value) -> Value {
    let whole = match value {
        Value::Null | Value::Bool(_) => return value.clone(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let names_a_secret = scrub(&format!("{name}=x")).contains("[redacted]");
    if names_a_secret || PAYLOADS.contains(&name) {
        return format!("[{} bytes]", whole.len()).into();
    }
    if value.is_number() {
        return value.clone();
    }
    free_text(settings, &whole).into()
}

/// The start of `text`, without the key or anything shaped like a credential.
pub fn free_text(settings: &Settings, text: &str) -> String {
    // A generous first cut keeps a long text cheap, and halves no secret before it is seen.
    let start = text::head(text, 8 * TEXT_KEPT);
    text::head(&scrub(&settings.redact(&start)), TEXT_KEPT)
}

fn scrub(text: &str) -> String {
    let mut text = text.to_owned();
    for secret in SECRETS.iter() {
        text = secret.replace_all(&text, "${1}[redacted]").into_owned();
    }
    text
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
