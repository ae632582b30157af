//! A role that is only a prompt: front matter, then the system prompt, as in a Claude Code
//! subagent file.
//!
//! The front matter is read line by line and not as YAML, because real subagent files hold
//! descriptions with colons and quotes that no YAML parser accepts.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::name::LONGEST_DESCRIPTION;
use base::config;
use base::error::{Code, Error, Result};
use base::text::{self, pattern};

const LARGEST_FILE: usize = 256 << 10;
/// In YAML these say that the value follows on the next lines.
const BLOCK_MARKERS: [&str; 6] = [">", ">-", ">+", "|", "|-", "|+"];

/// An alias, or an id as Anthropic, a cloud or a router writes it.
static CLAUDE_MODEL: LazyLock<Regex> = pattern!(
    r"(?i)^(inherit|sonnet|opus|haiku|fable|claude|arn:aws|(default|best)$)|anthropic[./]|\[\d+m\]$"
);
/// What shows that a file without front matter is a prompt.
static PROMPT_SIGN: LazyLock<Regex> =
    pattern!(r"(?im)\A\s*(#.*\s+)?You\b|^You are (an?|the)\b|^#+ *(system )?prompt *$");
/// Claude Code shows the examples in a description to its own model. Here they only cost bytes.
static EXAMPLES: LazyLock<Regex> = pattern!(r"(Examples?:)?(\s|\\n)*<example>|Examples?:\\");

#[derive(Clone, Debug, PartialEq)]
pub(super) struct PromptFile {
    pub description: String,
    pub version: String,
    pub model: Option<String>,
    pub prompt: String,
}

pub(super) fn parse(bytes: &[u8]) -> Result<PromptFile> {
    let source = decode(bytes)?;
    let Some(lines) = after_opening(&source) else {
        return parse_bare(&source);
    };
    let Some(end) = lines.iter().position(|line| is_fence(line)) else {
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
        None => version_of(&prompt),
    };
    let is_subagent = field(front, "name").is_some();
    Ok(PromptFile {
        description: shorten(&description),
        version,
        model: first_word(front, "model").filter(|model| !is_for_claude(model, is_subagent)),
        prompt,
    })
}

/// A file without front matter is all prompt, and its first paragraph describes it.
fn parse_bare(source: &str) -> Result<PromptFile> {
    if !PROMPT_SIGN.is_match(source) {
        return Err(refusal(
            "it has no front matter. Start it with a line `---`, then `description: …`, then `---`",
        ));
    }
    let lines = source.lines().map(str::trim);
    let is_prose = |line: &&str| !line.is_empty() && !line.starts_with('#');
    let paragraph: Vec<&str> = lines
        .skip_while(|line| !is_prose(line))
        .take_while(is_prose)
        .collect();
    let prompt = source.trim().to_owned();
    Ok(PromptFile {
        description: shorten(&paragraph.join(" ")),
        version: version_of(&prompt),
        model: None,
        prompt,
    })
}

/// Whether the file looks like a role, be it a good one or not.
pub(super) fn is_meant_as_one(path: &Path) -> bool {
    let source = read_loosely(path);
    let Some(lines) = after_opening(&source) else {
        return PROMPT_SIGN.is_match(&source);
    };
    let front: Vec<&str> = lines
        .into_iter()
        .take_while(|line| !is_fence(line))
        .collect();
    field(&front, "description").is_some() || field(&front, "name").is_some()
}

pub(super) fn starts_with_front_matter(path: &Path) -> bool {
    after_opening(&read_loosely(path)).is_some()
}

/// A file that cannot be read is empty.
fn read_loosely(path: &Path) -> String {
    let bytes = config::read_file(path, 1).unwrap_or_default();
    text::decode(&bytes)
        .replace("\r\n", "\n")
        .replace('\r', "\n")
}

/// The lines after the one that opens the front matter, if there is any.
fn after_opening(source: &str) -> Option<Vec<&str>> {
    let mut lines = source.trim_start().lines();
    if !is_fence(lines.next()?) {
        return None;
    }
    Some(lines.collect())
}

fn is_fence(line: &str) -> bool {
    line.trim() == "---"
}

fn version_of(prompt: &str) -> String {
    text::sha256(prompt)[..8].to_owned()
}

fn shorten(description: &str) -> String {
    let start = match EXAMPLES.find(description) {
        Some(examples) if examples.start() > 0 => &description[..examples.start()],
        _ => description,
    };
    text::head(start.trim_end(), LONGEST_DESCRIPTION)
}

/// The file's text, with `\n` at the end of each line.
fn decode(bytes: &[u8]) -> Result<String> {
    if bytes.len() > LARGEST_FILE {
        return Err(refusal(
            "it is over the limit of 256 KiB for a prompt. Shorten it",
        ));
    }
    let source = text::utf8(bytes).map_err(|error| refusal(&error.message))?;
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

/// Claude gains aliases, so in a subagent's file any plain word is taken for one. `NAME@provider`
/// was written for glm-crew, whereas Vertex puts a date there.
fn is_for_claude(model: &str, is_subagent: bool) -> bool {
    if let Some((_, provider)) = model.rsplit_once('@')
        && provider.starts_with(char::is_alphabetic)
        && !["default", "latest"].contains(&provider)
    {
        return false;
    }
    CLAUDE_MODEL.is_match(model) || (is_subagent && model.chars().all(char::is_alphabetic))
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
        #![proptest_config(base::testing::seeded())]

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
        let model_of = |front: &str| {
            let file = format!("---\ndescription: d\n{front}\n---\np");
            parse(file.as_bytes()).unwrap().model
        };
        let ignored = "sonnet inherit Opus fable opusplan default sonnet[1m] claude-sonnet-4-5 \
                       us.anthropic.claude-opus-4-1-v1:0 anthropic/claude-3.5-haiku \
                       claude-sonnet-4@20250514";
        for model in ignored.split(' ') {
            assert_eq!(model_of(&format!("model: {model}")), None, "{model}");
        }
        assert_eq!(model_of("name: a\nmodel: limerick"), None);
        assert_eq!(model_of("model: mistral").as_deref(), Some("mistral"));
        for model in ["glm-5.3", "qwen3", "anthropic/claude-opus-4@router"] {
            let found = model_of(&format!("name: a\nmodel: {model}"));
            assert_eq!(found.as_deref(), Some(model));
        }
    }

    #[test]
    fn a_description_is_found_without_front_matter_and_loses_its_examples() {
        for (file, expected) in [
            ("You review SQL.\n\nBe brief.", "You review SQL."),
            (
                "# Poet\n\n## Description\nWrites\nverse.\n\n## System Prompt\nRhyme.",
                "Writes verse.",
            ),
            (
                "---\ndescription: Jokes. Examples:\\n\\n<example>\nuser: hi\n---\np",
                "Jokes.",
            ),
            ("---\ndescription: Jokes. Examples:\\\n---\np", "Jokes."),
        ] {
            assert_eq!(parse(file.as_bytes()).unwrap().description, expected);
        }
        assert!(parse(b"# Notes\n\nRun make.\n\nYou may need a compiler.").is_err());
    }
}
