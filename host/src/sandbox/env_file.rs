//! The project's `env_file`: variables for commands, in the dotenv format.

use std::fs;
use std::path::Path;

use crate::error::{Code, Result};
use crate::text;

const LARGEST: u64 = 65_536;

#[derive(Debug, Default)]
pub struct EnvFile {
    pub variables: Vec<(String, String)>,
}

impl EnvFile {
    pub fn read(path: &Path) -> Result<Self> {
        let refuse = |why: String| {
            Code::InvalidConfig.error(format!(
                "cannot use {}: {why}. Fix it, or change `env_file`",
                path.display()
            ))
        };
        let metadata = fs::metadata(path).map_err(|error| refuse(error.to_string()))?;
        if !metadata.is_file() || metadata.len() > LARGEST {
            return Err(refuse(format!(
                "it is not a file of at most {LARGEST} bytes"
            )));
        }
        let bytes = fs::read(path).map_err(|error| refuse(error.to_string()))?;
        // The line itself is not shown: it may hold a secret.
        Self::parse(&text::decode(&bytes))
            .map_err(|line| refuse(format!("line {line} is not NAME=value")))
    }

    /// Fails with the number of the first bad line.
    fn parse(content: &str) -> Result<Self, usize> {
        let mut variables = Vec::new();
        let mut lines = content.lines().zip(1..);
        while let Some((line, number)) = lines.next() {
            let line = line.trim_start();
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let (name, value) = line
                .strip_prefix("export ")
                .unwrap_or(line)
                .split_once('=')
                .ok_or(number)?;
            let name = name.trim();
            let value = match value.trim_start().chars().next() {
                Some(quote @ ('"' | '\'')) => quoted(
                    quote,
                    &value.trim_start()[1..],
                    lines.by_ref().map(|(line, _)| line),
                )
                .ok_or(number)?,
                _ => value.split(" #").next().unwrap_or(value).trim().to_owned(),
            };
            if name.is_empty() || name.contains([' ', '\0']) || value.contains('\0') {
                return Err(number);
            }
            variables.push((name.to_owned(), value));
        }
        Ok(Self { variables })
    }

    /// The values to blank out. Blanking `1` or `test` would garble output, so a short one must
    /// have a secret's name.
    pub fn secret_values(&self) -> Vec<String> {
        let is_secret = |(name, value): &&(String, String)| {
            let named_so = ["PASS", "PWD", "SECRET", "TOKEN", "KEY"]
                .iter()
                .any(|word| name.to_uppercase().contains(word));
            // Tests are counted in the output, by these words.
            let in_summaries = "tests passed failed errors result".contains(&value.to_lowercase());
            value.len() >= if named_so && !in_summaries { 3 } else { 8 }
        };
        self.variables
            .iter()
            .filter(is_secret)
            .map(|(_, value)| value.clone())
            .collect()
    }
}

/// The text up to the closing quote, which may be on a later line.
fn quoted<'a>(quote: char, first: &'a str, more: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut characters = first
        .chars()
        .chain(more.flat_map(|line| "\n".chars().chain(line.chars())));
    let mut value = String::new();
    loop {
        match characters.next()? {
            character if character == quote => return Some(value),
            '\\' if quote == '"' => match characters.next()? {
                'n' => value.push('\n'),
                plain @ ('"' | '\\') => value.push(plain),
                other => value.extend(['\\', other]),
            },
            character => value.push(character),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn reads_what_people_write() {
        let file = EnvFile::parse(
            "# note\r\n\r\nexport A = 1 # one\r\nB='x # \\n'\r\nC=\"l1\r\nl2\\n\" # c\r\nD=\r\nE=a#b=c",
        );
        let expected = [
            ("A", "1"),
            ("B", "x # \\n"),
            ("C", "l1\nl2\n"),
            ("D", ""),
            ("E", "a#b=c"),
        ];
        assert_eq!(
            file.unwrap().variables,
            expected.map(|(name, value)| (name.to_owned(), value.to_owned()))
        );
        assert_eq!(EnvFile::parse("A=1\nB=\"open\nC=2").unwrap_err(), 2);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_value_survives_double_quotes(value in "[ -~é\n]{0,40}") {
            let escaped = value.replace('\\', "\\\\").replace('"', "\\\"");
            let file = EnvFile::parse(&format!("A=\"{escaped}\"\nB=2")).unwrap();
            prop_assert_eq!(file.variables, [("A".to_owned(), value), ("B".to_owned(), "2".to_owned())]);
        }
    }
}
