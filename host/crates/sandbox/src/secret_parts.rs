//! Which texts give away the value of a variable. Programs print parts of a value as well as the whole.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;
use serde_json::Value;

use base::text::pattern;

/// A value this long is private under any name.
const LONG_VALUE: usize = 8;
/// A shorter number is more likely a limit or a port than a password.
const LONG_NUMBER: usize = 6;
/// pytest and others shorten a long text to about this much of each end.
const END_OF_TOKEN: usize = 12;

/// Values that every project might have, and that a model may have good reason to write.
static COMMONPLACE: LazyLock<Regex> = pattern!(
    r"(?xi) ^ (?: (?:[a-z+]+://)? (?:localhost|127\.0\.0\.1|0\.0\.0\.0) (?::[0-9]+)? /?
       | admin | changeme | critical | database | default | dev | development | disabled | dummy
       | example | fake | false | guest | integration | key | local | memory | mysql | none | null | pass
       | password | postgres | postgresql | production | root | secret | testing | token | true
       | user | username | :memory: ) $"
);
/// By whole words, so that `MAX_TOKENS`, `KEYBOARD` and `BYPASS` are none.
static CREDENTIAL_NAME: LazyLock<Regex> = pattern!(
    r"(?x) (?: (?i: (?:^|[^a-z]) (?: (?:db|pg|ssh)?pass | pwd? | (?:access|api|secret)?key ) )
             | [a-z] (?:Pass|Pwd|Key)
             | (?i: password | passwd | passphrase | secret | token ) )
      (?: $ | [^A-Za-z] | [A-Z][a-z] )"
);
static NUMBER: LazyLock<Regex> = pattern!(r"^-?[0-9.]+$");
static URL_PASSWORD: LazyLock<Regex> = pattern!(r"://[^/:@\s]*:([^/\s]+)@");
/// As in `test-secret-key-for-local-development`.
static WORDS: LazyLock<Regex> = pattern!(r"^[a-z]*([_.-][a-z]*)+$");
static TOKEN: LazyLock<Regex> = pattern!(r"^[A-Za-z0-9_.+/=-]{28,}$");

/// The texts to redact. Redacting `1` or `test` would garble output, so a short one must have a
/// credential's name.
pub fn secret_parts(name: &str, value: &str) -> Vec<String> {
    let mut found = Vec::new();
    add(value, CREDENTIAL_NAME.is_match(name), &mut found);
    if let Some(password) = URL_PASSWORD.captures(value).and_then(|found| found.get(1)) {
        let decoded = percent_decode_str(password.as_str()).decode_utf8_lossy();
        add(password.as_str(), true, &mut found);
        add(&decoded, true, &mut found);
    }
    // A search finds single lines.
    for line in value.lines() {
        if line.len() >= 16 && !line.starts_with("-----") {
            add(line, false, &mut found);
        }
    }
    if let Ok(json) = serde_json::from_str(value) {
        add_fields(&json, &mut found);
    }
    found
}

/// The other fields of such a value, as of a service account, are names that a project may well use.
fn add_fields(json: &Value, found: &mut Vec<String>) {
    for (name, field) in json.as_object().into_iter().flatten() {
        match field {
            Value::String(text) if CREDENTIAL_NAME.is_match(name) && !name.ends_with("uri") => {
                found.extend(secret_parts(name, text));
            }
            _ => add_fields(field, found),
        }
    }
}

fn add(part: &str, is_credential: bool, found: &mut Vec<String>) {
    // Tests are counted in the output, by these words.
    let in_summaries = "tests passed failed errors result".contains(&part.to_lowercase());
    let shortest = if !is_credential || in_summaries {
        LONG_VALUE
    } else if NUMBER.is_match(part) {
        LONG_NUMBER
    } else {
        3
    };
    if part.len() < shortest || COMMONPLACE.is_match(part) {
        return;
    }
    // This is how JSON and most languages' messages spell it.
    let quoted = Value::from(part).to_string();
    found.extend([part, &quoted[1..quoted.len() - 1]].map(String::from));
    let is_path = part.starts_with(['/', '.']);
    if is_credential && TOKEN.is_match(part) && !is_path {
        let ends = [&part[..END_OF_TOKEN], &part[part.len() - END_OF_TOKEN..]];
        let random_ends = ends.into_iter().filter(|end| !WORDS.is_match(end));
        found.extend(random_ends.map(String::from));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_programs_print_of_a_value_is_secret_too() {
        let token = "made0up0123456789abcdefghijklmnopqrstuvwxyz";
        let account = r#"{"type": "service_account", "web": {"private_key": "made-up-key"}}"#;
        for (name, value, part, is_secret) in [
            ("URL", "db://me:p%40ss77@host", "p@ss77", true),
            ("URL", "db://me:739104@host", "739104", true),
            ("API_TOKEN", token, "made0up01234", true),
            ("API_TOKEN", token, "opqrstuvwxyz", true),
            (
                "SECRET",
                "test-secret-key-for-local-development",
                "test-secret-",
                false,
            ),
            ("BUCKET", token, "made0up01234", false),
            (
                "KEY_FILE",
                "/var/lib/shop/certificates/a.pem",
                "/var/lib/sho",
                false,
            ),
            ("ACCOUNT", account, "made-up-key", true),
            ("ACCOUNT", account, "service_account", false),
            ("APP_ENV", "integration", "integration", false),
        ] {
            let found = secret_parts(name, value).contains(&part.to_owned());
            assert_eq!(found, is_secret, "{part} of {name}");
        }
    }
}
