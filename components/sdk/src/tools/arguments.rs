use serde_json::Value;

use super::invalid;
use crate::{Failure, text};

/// Names that models bring along from other agents' tools.
const ALIASES: &[(&str, &[&str])] = &[
    ("path", &["file_path", "file", "filename"]),
    ("old", &["old_string", "old_str", "old_text"]),
    ("new", &["new_string", "new_str", "new_text"]),
    ("content", &["contents", "file_text"]),
    ("command", &["cmd"]),
];

/// The arguments of a tool call, read leniently wherever the meaning is certain.
pub struct Arguments {
    object: Value,
    well_formed: bool,
}

impl Arguments {
    pub fn parse(raw: &str) -> Result<Self, String> {
        let parse = |json: &str| serde_json::from_slice::<Value>(json.as_bytes());
        let parsed = match parse(raw) {
            _ if raw.trim().is_empty() => parse("{}"),
            Ok(object @ Value::Object(_)) => {
                return Ok(Self {
                    object,
                    well_formed: true,
                });
            }
            Ok(Value::String(encoded_twice)) => parse(&encoded_twice),
            other => other,
        };
        let problem = match parsed {
            Ok(object @ Value::Object(_)) => {
                return Ok(Self {
                    object,
                    well_formed: false,
                });
            }
            Ok(_) => "they are not an object".into(),
            Err(error) => error.to_string(),
        };
        Err(format!(
            "The tool was not run, because its arguments are not valid JSON ({problem}): {}",
            text::clip(raw, 300)
        ))
    }

    pub fn were_well_formed(&self) -> bool {
        self.well_formed
    }

    pub fn to_json(&self) -> String {
        self.object.to_string()
    }

    pub fn text(&self, name: &str) -> Result<&str, Failure> {
        self.get(name)
            .and_then(Value::as_str)
            .ok_or_else(|| invalid(format!("`{name}` is required, as a string.")))
    }

    pub fn number(&self, name: &str) -> Result<Option<u32>, Failure> {
        let Some(value) = self.get(name) else {
            return Ok(None);
        };
        let number = value.to_string().trim_matches('"').trim().parse();
        number
            .map(Some)
            .map_err(|_| invalid(format!("`{name}` must be a whole number, 0 or more.")))
    }

    /// `path`, or else the project's root.
    pub fn folder(&self) -> &str {
        self.text("path")
            .ok()
            .filter(|path| !path.is_empty())
            .unwrap_or(".")
    }

    fn get(&self, name: &str) -> Option<&Value> {
        let aliases = ALIASES
            .iter()
            .filter(|(known, _)| *known == name)
            .flat_map(|(_, aliases)| *aliases);
        [&name]
            .into_iter()
            .chain(aliases)
            .find_map(|name| self.object.get(name).filter(|value| !value.is_null()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_with_one_meaning_are_understood() {
        for raw in [
            r#"{"file_path":"a.py","start_line":"5"}"#,
            r#""{\"path\":\"a.py\",\"start_line\":5}""#,
        ] {
            let arguments = Arguments::parse(raw).unwrap();
            assert_eq!(
                (
                    arguments.text("path").unwrap(),
                    arguments.number("start_line").unwrap()
                ),
                ("a.py", Some(5))
            );
        }
        assert_eq!(Arguments::parse(" ").unwrap().folder(), ".");
    }

    #[test]
    fn the_rest_is_refused_with_the_cause() {
        let problem = Arguments::parse(r#"{"path":"a.py","mode":append}"#)
            .err()
            .unwrap();
        assert!(
            problem.contains("expected value at line 1 column 23"),
            "{problem}"
        );
        assert!(Arguments::parse("[1]").is_err());
        assert!(
            Arguments::parse(r#"{"start_line":-1}"#)
                .unwrap()
                .number("start_line")
                .is_err()
        );
    }
}
