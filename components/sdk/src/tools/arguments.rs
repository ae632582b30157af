use serde_json::Value;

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
        let mut parsed = parse_json(raw);
        let well_formed = matches!(parsed, Ok(Value::Object(_)));
        if raw.trim().is_empty() {
            parsed = parse_json("{}");
        } else if let Ok(Value::String(encoded_twice)) = &parsed {
            parsed = parse_json(encoded_twice);
        }
        let problem = match parsed {
            Ok(object @ Value::Object(_)) => {
                return Ok(Self {
                    object,
                    well_formed,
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
        match value.to_string().trim_matches('"').trim().parse() {
            Ok(number) => Ok(Some(number)),
            Err(_) => Err(invalid(format!(
                "`{name}` must be a whole number, 0 or more."
            ))),
        }
    }

    /// `path`, or else the project's root.
    pub fn folder(&self) -> &str {
        match self.text("path") {
            Ok(path) if !path.is_empty() => path,
            _ => ".",
        }
    }

    /// The value under `name` or one of its aliases. A null counts as absent.
    fn get(&self, name: &str) -> Option<&Value> {
        let mut names = vec![name];
        if let Some((_, aliases)) = ALIASES.iter().find(|(known, _)| *known == name) {
            names.extend_from_slice(aliases);
        }
        names
            .into_iter()
            .map(|name| &self.object[name])
            .find(|value| !value.is_null())
    }
}

/// A failure that tells the model what was wrong with its call.
pub fn invalid(message: impl Into<String>) -> Failure {
    Failure::new("INVALID_ARGUMENT", message)
}

/// Parses from bytes, as the rest of the SDK does, so that a role holds one copy of the parser.
fn parse_json(json: &str) -> serde_json::Result<Value> {
    serde_json::from_slice(json.as_bytes())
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
            assert_eq!(arguments.text("path").unwrap(), "a.py");
            assert_eq!(arguments.number("start_line").unwrap(), Some(5));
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
