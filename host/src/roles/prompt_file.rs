//! A role that is only a prompt: front matter, then the system prompt, as in a Claude Code
//! subagent file.
//!
//! The front matter is read line by line and not as YAML, because real subagent files hold
//! descriptions with colons and quotes that no YAML parser accepts.

use super::name::LONGEST_DESCRIPTION;
use crate::error::{Code, Error, Result};
use crate::text;

const LARGEST_FILE: usize = 256 << 10;
const CLAUDE_MODELS: [&str; 5] = ["inherit", "sonnet", "opus", "haiku", "claude"];
/// In YAML these say that the value follows on the next lines.
const BLOCK_MARKERS: [&str; 6] = [">", ">-", ">+", "|", "|-", "|+"];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct PromptFile {
    pub description: String,
    pub version: String,
    pub model: Option<String>,
    pub prompt: String,
}

pub(super) fn parse(bytes: &[u8]) -> Result<PromptFile> {
    let source = decode(bytes)?;
    let mut lines = source.trim_start().lines();
    if lines.next().map(str::trim) != Some("---") {
        return Err(refusal(
            "it has no front matter. Start it with a line `---`, then `description: …`, then `---`",
        ));
    }
    let lines: Vec<&str> = lines.collect();
    let Some(end) = lines.iter().position(|line| line.trim() == "---") else {
        return Err(refusal(
            "its front matter never ends. Close it with a line `---`",
        ));
    };
    let front = &lines[..end];
    let prompt = lines[end + 1..].join("\n").trim().to_owned();
    if prompt.is_empty() {
        return Err(refusal(
            "it has no prompt. Write one below the front matter",
        ));
    }
    check_model_key(front)?;
    let Some(description) = field(front, "description") else {
        return Err(refusal("its front matter needs a `description`"));
    };
    let version = match first_word(front, "version") {
        Some(version) => text::head(&version, 32),
        None => text::sha256(&prompt)[..8].to_owned(),
    };
    Ok(PromptFile {
        description: text::head(&description, LONGEST_DESCRIPTION),
        version,
        model: first_word(front, "model").filter(|model| !is_for_claude(model)),
        prompt,
    })
}

/// The file's text, with `\n` at the end of each line.
fn decode(bytes: &[u8]) -> Result<String> {
    if bytes.len() > LARGEST_FILE {
        return Err(refusal(
            "it is over the limit of 256 KiB for a prompt. Shorten it",
        ));
    }
    let (source, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed {
        return Err(refusal("it is not UTF-8 text. Save it as UTF-8"));
    }
    Ok(source.replace("\r\n", "\n").replace('\r', "\n"))
}

/// A misspelt `model` would silently run the role on another model.
fn check_model_key(front: &[&str]) -> Result<()> {
    for line in front {
        let Some((key, _)) = line.split_once(':') else {
            continue;
        };
        let key = key.trim_end().to_lowercase();
        // An indented key belongs to another one, and `mode` is a key of OpenCode's agent files.
        if indent(&key) > 0 || key == "mode" {
            continue;
        }
        if strsim::damerau_levenshtein(&key, "model") == 1 {
            let cause = format!("its front matter has the key `{key}`. Did you mean `model`?");
            return Err(refusal(&cause));
        }
    }
    Ok(())
}

fn is_for_claude(model: &str) -> bool {
    let model = model.to_lowercase();
    CLAUDE_MODELS.iter().any(|name| model.starts_with(name))
}

/// The first word of a key's value, which leaves out a comment after it.
fn first_word(front: &[&str], name: &str) -> Option<String> {
    let value = field(front, name)?;
    let word = value.split_whitespace().next()?;
    Some(word.trim_matches(['"', '\'']).to_owned())
}

/// A key's value on one line, with the more deeply indented lines that continue it.
fn field(front: &[&str], name: &str) -> Option<String> {
    let mut lines = front.iter().filter(|line| !line.trim().is_empty());
    let margin = lines.clone().map(|line| indent(line)).min()?;
    let first = loop {
        let line = lines.next()?;
        if let Some((key, value)) = line.split_once(':')
            && indent(line) == margin
            && key.trim().eq_ignore_ascii_case(name)
        {
            break value.trim();
        }
    };
    let mut parts = Vec::new();
    if !BLOCK_MARKERS.contains(&first) {
        parts.push(first);
    }
    parts.extend(lines.take_while(|line| indent(line) > margin));
    let value = text::one_line(&unquote(&text::one_line(&parts.join(" "))));
    if value.is_empty() {
        return None;
    }
    Some(value)
}

fn unquote(value: &str) -> String {
    let between = |quote: char| value.strip_prefix(quote)?.strip_suffix(quote);
    if let Some(inner) = between('"') {
        return serde_json::from_str(value).unwrap_or_else(|_| inner.to_owned());
    }
    if let Some(inner) = between('\'') {
        return inner.replace("''", "'");
    }
    value.to_owned()
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn refusal(cause: &str) -> Error {
    Code::RoleFailed.error(cause)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_spelling_gives_the_same_role(
            description in "[a-z가-힣]{1,9}(:? [a-z]{1,9}){0,5}",
            prompt in "[A-Z][a-z ]{0,20}\\.(\n---\n[a-z]{1,9})?",
            start in prop::sample::select(vec!["", "\u{feff}", "\n\n"]),
            newline in prop::sample::select(vec!["\n", "\r\n", "\r"]),
            key in prop::sample::select(vec!["description:", "Description :"]),
            quotes in prop::sample::select(vec![
                (" ", ""),
                (" \"", "\""),
                (" '", "'"),
                (" >-\n  ", "\n"),
            ]),
        ) {
            let (open, close) = quotes;
            let file = format!(
                "{start}--- \ntools:\n  model: no\n{key}{open}{description}{close}\n\
                 model: glm-5.3 # cheap\n---\n\n{prompt}\n"
            );
            let role = parse(file.replace('\n', newline).as_bytes()).unwrap();
            prop_assert_eq!(role.description, description);
            prop_assert_eq!(role.prompt, prompt);
            prop_assert_eq!(role.model, Some("glm-5.3".into()));
        }

        #[test]
        fn anything_parses_or_is_refused(front in "(?s).{0,60}") {
            let parsed = parse(format!("---\n{front}\n---\nPrompt").as_bytes());
            prop_assert!(parsed.is_err() || front.to_lowercase().contains("description"));
        }
    }

    #[test]
    fn a_misspelt_model_key_is_refused() {
        assert!(
            parse(b"---\ndescription: d\nmodle: glm-5.3\n---\np")
                .unwrap_err()
                .message
                .contains("`modle`")
        );
    }

    #[test]
    fn a_model_meant_for_claude_is_ignored() {
        for model in ["sonnet", "inherit", "Opus", "claude-sonnet-4-5"] {
            assert_eq!(
                parse(format!("---\ndescription: d\nmodel: {model}\n---\np").as_bytes())
                    .unwrap()
                    .model,
                None
            );
        }
    }
}
