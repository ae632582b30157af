//! The project's `env_file`: variables for commands, in the dotenv format.

use std::collections::{BTreeMap, HashMap};
use std::env;
use std::path::Path;
use std::sync::LazyLock;

use dotenv_ng_core::{EnvLoader, EnvSequence, ParseErrorKind};
use regex::Regex;

use crate::secret_parts::secret_parts;
use base::config::read_file_within;
use base::error::{Code, Result};
use base::text::{self, pattern};

const LARGEST_FILE: u64 = 64 << 10;
/// All values together. A few lines that each repeat the one before could otherwise fill memory.
const LARGEST_EXPANSION: usize = 1 << 20;
/// In one value. It also bounds how deeply the parser recurses into defaults.
const MOST_REFERENCES: usize = 100;

/// The only variables of glm-crew's own that a value can refer to. None holds a credential.
const INHERITED: [&str; 6] = ["HOME", "LANG", "LOGNAME", "PATH", "TZ", "USER"];

static ASSIGNMENT: LazyLock<Regex> = pattern!(
    r#"(?mx) ^ [^\S\n]* (?:export [^\S\n]+)? (?<name> [^\s=\#]+) [^\S\n]* =
       (?<value> [^\S\n]* "(?s:\\.|[^"\\])*" | [^\S\n]* '[^']*' | .*)"#
);

#[derive(Debug, Default)]
pub struct EnvFile {
    pub variables: Vec<(String, String)>,
}

impl EnvFile {
    pub fn read(path: &Path) -> Result<Self> {
        let refuse = |why: String| {
            let path = path.display();
            Code::InvalidConfig.error(format!(
                "cannot use {path}: {why}. Fix it, or change `env_file`"
            ))
        };
        let bytes = read_file_within(path, LARGEST_FILE).map_err(|error| refuse(error.message))?;
        let content = text::utf8(&bytes).map_err(|error| refuse(error.message))?;
        Self::parse(content).map_err(refuse)
    }

    /// An error names its line and quotes nothing of it, since it may hold a secret.
    fn parse(content: &str) -> Result<Self, String> {
        let mut inherited = Vec::new();
        for name in INHERITED {
            if let Ok(value) = env::var(name) {
                inherited.push((name, value));
            }
        }
        let content = content.replace("\r\n", "\n").replace('\r', "\n");
        let content = escape_values(&content, &inherited)?;
        let loaded = EnvLoader::with_reader(content.as_bytes())
            .sequence(EnvSequence::InputOnly)
            .substitution(true)
            .substitutions(inherited)
            .load();
        let mut variables: Vec<_> = match loaded {
            Ok(variables) => variables.into_iter().collect(),
            Err(dotenv_ng_core::Error::Parse(error, _)) => {
                return Err(format!("line {} {}", error.line(), describe(error.kind())));
            }
            Err(_) => return Err("it is not a list of NAME=value lines".into()),
        };
        variables.sort();
        Ok(Self { variables })
    }

    pub fn secret_values(&self) -> Vec<String> {
        self.secrets().into_keys().collect()
    }

    /// The texts to redact, each with its variable's name.
    pub fn secrets(&self) -> BTreeMap<String, String> {
        let mut secrets = BTreeMap::new();
        for (name, value) in &self.variables {
            for part in secret_parts(name, value) {
                secrets.insert(part, name.clone());
            }
        }
        secrets
    }
}

fn describe(fault: &ParseErrorKind) -> &'static str {
    match fault {
        ParseErrorKind::UnterminatedQuote(_) => "opens a quote that is never closed",
        ParseErrorKind::TrailingCharacters => "goes on after its closing quote",
        ParseErrorKind::UnterminatedSubstitution | ParseErrorKind::InvalidSubstitution => {
            "has a `${` that is not `${NAME}`; single quotes keep it as written"
        }
        ParseErrorKind::RequiredVariable { .. } => "requires a variable that no earlier line sets",
        _ => "is not NAME=value",
    }
}

/// The parser reads values as a shell would, and so drops part of `pa$word`, `\\host` and `#fff`
/// without a word. Those characters are escaped here, where the limits are checked too.
fn escape_values(content: &str, inherited: &[(&str, String)]) -> Result<String, String> {
    // The most bytes that each variable so far can expand to.
    let mut sizes: HashMap<&str, usize> = inherited
        .iter()
        .map(|(name, value)| (*name, value.len()))
        .collect();
    let mut total = 0;
    let mut output = String::new();
    let mut copied = 0;
    for assignment in ASSIGNMENT.captures_iter(content) {
        let (Some(name), Some(value)) = (assignment.name("name"), assignment.name("value")) else {
            continue;
        };
        let (escaped, references) = escape_value(value.as_str(), &sizes);
        let size = value.len() + references.iter().sum::<usize>();
        total += size;
        if total > LARGEST_EXPANSION || references.len() > MOST_REFERENCES {
            let line = content[..name.start()].matches('\n').count() + 1;
            return Err(format!(
                "line {line} has over {MOST_REFERENCES} references, or takes the values past 1 MiB"
            ));
        }
        sizes.insert(name.as_str(), size);
        output.push_str(&content[copied..value.start()]);
        output.push_str(&escaped);
        copied = value.end();
    }
    Ok(output + &content[copied..])
}

/// The escaped value, and the size of what each reference in it stands for.
fn escape_value(value: &str, sizes: &HashMap<&str, usize>) -> (String, Vec<usize>) {
    let mut references = Vec::new();
    if value.trim_start().starts_with('\'') {
        return (value.replace('\\', "\\\\"), references);
    }
    let is_quoted = value.trim_start().starts_with('"');
    let mut escaped = String::new();
    let mut characters = value.char_indices();
    while let Some((index, character)) = characters.next() {
        let rest = &value[index + character.len_utf8()..];
        match character {
            '\\' if is_quoted || rest.starts_with("${") => {
                escaped.push('\\');
                if let Some((_, next)) = characters.next() {
                    escaped.push(next);
                }
                continue;
            }
            '$' => match referenced_size(rest, sizes) {
                Some(size) => references.push(size),
                None => escaped.push('\\'),
            },
            '\\' | '\'' | '"' if !is_quoted => escaped.push('\\'),
            '#' if index == 0 => escaped.push('\\'),
            _ => {}
        }
        escaped.push(character);
    }
    (escaped, references)
}

/// The size of the variable named after a `$`, or `None` if that `$` is plain text.
fn referenced_size(after: &str, sizes: &HashMap<&str, usize>) -> Option<usize> {
    let Some(braced) = after.strip_prefix('{') else {
        return sizes.get(identifier(after)).copied();
    };
    let (expression, _) = braced.split_once('}')?;
    let size = sizes.get(expression).or(sizes.get(identifier(expression)));
    Some(size.copied().unwrap_or(0))
}

fn identifier(text: &str) -> &str {
    let end = text.find(|next: char| !next.is_ascii_alphanumeric() && next != '_');
    &text[..end.unwrap_or(text.len())]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn value_of_a(content: &str) -> String {
        let file = EnvFile::parse(content).unwrap();
        let found = file.variables.into_iter().find(|(name, _)| name == "A");
        found.unwrap().1
    }

    #[test]
    fn reads_what_people_write_with_any_line_end() {
        let cases = [
            ("# note\n\nexport A = 1 # one\n", "1"),
            ("A='x # \\n'\nB=2", "x # \\n"),
            ("A=\"l1\nl2=='\\n\" # c\nB=2", "l1\nl2=='\n"),
            ("A=\nB=2", ""),
            ("A= # none", ""),
            ("A=a#b=c", "a#b=c"),
            ("A=#fff", "#fff"),
            ("A=  two words  \nB=2", "two words"),
            ("A=it's here # c\nB=it's", "it's here"),
            (r#"A={"k": "a\"b"}"#, r#"{"k": "a\"b"}"#),
            (r"A=\\host\share\", r"\\host\share\"),
            (r"A='\\d\'", r"\\d\"),
            ("A=pa$$word$", "pa$$word$"),
            ("A=\"$2b$12$abc${\"", "$2b$12$abc${"),
            ("A=1\nA=2", "2"),
            ("B=x\nA=${B}/$B/${C}/${C:-y}", "x/x//y"),
            ("B=x\nA=\"${B} \\${B}\"", "x ${B}"),
            ("B=x\nA='${B}'", "${B}"),
            ("a.b-c=x\nA=${a.b-c}", "x"),
        ];
        for (content, expected) in cases {
            for end in ["\n", "\r\n", "\r"] {
                assert_eq!(
                    value_of_a(&content.replace('\n', end)),
                    expected,
                    "{content}"
                );
            }
        }
    }

    #[test]
    fn secrets_are_known_by_their_parts_and_commonplace_values_are_none() {
        let content = "HOST=localhost\nAPI=http://127.0.0.1:8000/\nDB_PASSWORD=postgres\nDEBUG=1\n\
                       URL=db://me:pw1@host\nPIN_KEY='a\"b'\nPEM=\"0123456789abcdef\nend\"";
        let expected = [
            "0123456789abcdef",
            "0123456789abcdef\nend",
            r"0123456789abcdef\nend",
            r#"a"b"#,
            r#"a\"b"#,
            "db://me:pw1@host",
            "pw1",
        ];
        assert_eq!(EnvFile::parse(content).unwrap().secret_values(), expected);
    }

    #[test]
    fn a_short_value_needs_a_credentials_name_and_to_be_no_number() {
        let secrets = |line: String| EnvFile::parse(&line).unwrap().secret_values();
        for name in "DB_PASS PGPASSWORD api_key apiKey TOKEN_2 AUTHTOKEN app.secret".split(' ') {
            assert_eq!(secrets(format!("{name}=ab1")), ["ab1"], "{name}");
            assert!(secrets(format!("{name}=3600")).is_empty(), "{name}");
        }
        for name in "MAX_TOKENS TOKENIZER KEYBOARD MONKEY BYPASS PASSENGERS".split(' ') {
            assert!(secrets(format!("{name}=ab1")).is_empty(), "{name}");
        }
    }

    #[test]
    fn only_harmless_variables_are_inherited() {
        let path = env::var("PATH").unwrap();
        assert_eq!(value_of_a("A=${PATH}:bin"), format!("{path}:bin"));
        for (name, _) in env::vars() {
            if identifier(&name) == name && !INHERITED.contains(&name.as_str()) {
                assert_eq!(value_of_a(&format!("A=${{{name}}}")), "", "{name}");
            }
        }
    }

    #[test]
    fn an_error_names_the_line_and_no_value() {
        let nested = format!("B={}hunter2{}", "${C:-".repeat(5000), "}".repeat(5000));
        for line in [
            "B=\"hunter2\nC=2",
            "B='hunter2' x",
            "hunter2",
            "B=hunter2\0",
            "B=${!hunter2}",
            "B=${C:?hunter2}",
            &nested,
        ] {
            let error = EnvFile::parse(&format!("A=1\r{line}")).unwrap_err();
            assert!(
                error.starts_with("line 2 ") && !error.contains("hunter2"),
                "{error}"
            );
        }
        let doubling = format!("A=hunter2\n{}", "A=$A${A}\n".repeat(60));
        assert!(EnvFile::parse(&doubling).unwrap_err().contains("1 MiB"));
    }

    proptest! {
        #![proptest_config(base::testing::seeded())]

        #[test]
        fn any_value_survives_double_quotes(value in "[ -~é\n]{0,40}") {
            let escaped = value.replace('\\', "\\\\").replace('"', "\\\"").replace("${", "\\${");
            prop_assert_eq!(value_of_a(&format!("A=\"{escaped}\"\nB=2")), value);
        }

        #[test]
        fn a_value_without_a_reference_is_taken_as_written(value in r#"x[a-c$\\'"=}é]{0,20}"#) {
            prop_assert_eq!(value_of_a(&format!("A={value}\nB=2")), value);
        }
    }
}
