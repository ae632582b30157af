//! A role that is only a prompt: front matter, then the system prompt, as in a Claude Code subagent file.
//!
//! The front matter is read line by line and not as YAML, because real subagent files hold descriptions with colons and
//! quotes that no YAML parser accepts.

use super::name::LONGEST_DESCRIPTION;
use crate::error::{Code, Result};
use crate::text;

const LARGEST_FILE: usize = 256 << 10;
const CLAUDE_MODELS: [&str; 5] = ["inherit", "sonnet", "opus", "haiku", "claude"];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct PromptFile {
    pub description: String,
    pub version: String,
    pub model: Option<String>,
    pub prompt: String,
}

pub(super) fn parse(bytes: &[u8]) -> Result<PromptFile> {
    let refuse = |cause: &str| Code::RoleFailed.error(cause);
    if bytes.len() > LARGEST_FILE {
        return Err(refuse(
            "it is over the limit of 256 KiB for a prompt. Shorten it",
        ));
    }
    let (source, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed {
        return Err(refuse("it is not UTF-8 text. Save it as UTF-8"));
    }
    let source = source.replace("\r\n", "\n").replace('\r', "\n");
    let mut lines = source.trim_start().lines();
    if lines.next().map(str::trim) != Some("---") {
        return Err(refuse(
            "it has no front matter. Start it with a line `---`, then `description: …`, then `---`",
        ));
    }
    let lines: Vec<&str> = lines.collect();
    let end = lines.iter().position(|line| line.trim() == "---");
    let end =
        end.ok_or_else(|| refuse("its front matter never ends. Close it with a line `---`"))?;
    let (front, prompt) = (&lines[..end], lines[end + 1..].join("\n").trim().to_owned());
    if prompt.is_empty() {
        return Err(refuse("it has no prompt. Write one below the front matter"));
    }
    let mut keys = front
        .iter()
        .filter_map(|line| Some(line.split_once(':')?.0.trim_end().to_lowercase()));
    // `mode` is a key of OpenCode's agent files.
    if let Some(key) = keys.find(|key| {
        key != "mode" && key.trim() == key && strsim::damerau_levenshtein(key, "model") == 1
    }) {
        return Err(refuse(&format!(
            "its front matter has the key `{key}`. Did you mean `model`?"
        )));
    }
    let description = field(front, "description")
        .ok_or_else(|| refuse("its front matter needs a `description`"))?;
    let word = |name| {
        Some(
            field(front, name)?
                .split_whitespace()
                .next()?
                .trim_matches(['"', '\''])
                .to_owned(),
        )
    };
    let for_claude = |model: &String| {
        CLAUDE_MODELS
            .iter()
            .any(|name| model.to_lowercase().starts_with(name))
    };
    Ok(PromptFile {
        description: text::head(&description, LONGEST_DESCRIPTION),
        version: word("version").map_or_else(
            || text::sha256(&prompt)[..8].to_owned(),
            |version| text::head(&version, 32),
        ),
        model: word("model").filter(|model| !for_claude(model)),
        prompt,
    })
}

/// A key's value on one line, with the more deeply indented lines that continue it.
fn field(front: &[&str], name: &str) -> Option<String> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let margin = front
        .iter()
        .filter(|line| !line.trim().is_empty())
        .map(|line| indent(line))
        .min()?;
    let (position, first) = front.iter().enumerate().find_map(|(position, line)| {
        let (key, value) = line.split_once(':')?;
        (indent(line) == margin && key.trim().eq_ignore_ascii_case(name))
            .then_some((position, value.trim()))
    })?;
    let first = if matches!(first, ">" | ">-" | ">+" | "|" | "|-" | "|+") {
        ""
    } else {
        first
    };
    let rest = front[position + 1..]
        .iter()
        .take_while(|line| line.trim().is_empty() || indent(line) > margin);
    let value = text::one_line(&rest.fold(first.to_owned(), |value, line| value + " " + line));
    let quoted = |quote: char| value.strip_prefix(quote)?.strip_suffix(quote);
    let unquoted = match (quoted('"'), quoted('\'')) {
        (Some(inner), _) => serde_json::from_str(&value).unwrap_or_else(|_| inner.to_owned()),
        (_, Some(inner)) => inner.replace("''", "'"),
        _ => value.clone(),
    };
    Some(text::one_line(&unquoted)).filter(|value| !value.is_empty())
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
            quotes in prop::sample::select(vec![(" ", ""), (" \"", "\""), (" '", "'"), (" >-\n  ", "\n")]),
        ) {
            let (open, close) = quotes;
            let file = format!("{start}--- \ntools:\n  model: no\n{key}{open}{description}{close}\nmodel: glm-5.3 # cheap\n---\n\n{prompt}\n");
            let role = parse(file.replace('\n', newline).as_bytes()).unwrap();
            prop_assert_eq!((role.description, role.prompt, role.model), (description, prompt, Some("glm-5.3".into())));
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
