//! The arguments of a tool call, read leniently wherever the meaning is certain.

use serde_json::{Map, Value};

use crate::{Failure, text};

/// Names that models bring along from other agents' tools.
const ALIASES: &[(&str, &str)] = &[
    (
        "path",
        "file_path file filename target_file dir_path directory",
    ),
    ("old", "old_string old_str old_text search"),
    ("new", "new_string new_str new_text replace replacement"),
    ("content", "contents file_text text"),
    ("command", "cmd"),
    ("workdir", "cwd"),
    ("start_line", "offset start line_start"),
    ("end_line", "end line_end"),
    ("limit", "head_limit max_results num_lines"),
    ("pattern", "query regex"),
    ("glob", "include include_pattern file_pattern pattern"),
    ("context", "-C context_lines"),
    ("before", "-B"),
    ("after", "-A"),
    ("ignore_case", "-i case_insensitive"),
    ("literal", "-F fixed_strings"),
    ("files_only", "-l"),
    ("line_numbers", "-n"),
    ("line", "line_number start_line"),
    ("text", "message description body"),
];

pub struct Arguments {
    object: Map<String, Value>,
    well_formed: bool,
}

impl Arguments {
    pub fn parse(raw: &str) -> Result<Self, String> {
        let mut parsed = parse_json(raw);
        let well_formed = matches!(parsed, Ok((Value::Object(_), 1)));
        if let Ok((Value::String(encoded_twice), _)) = &parsed {
            parsed = parse_json(encoded_twice);
        }
        let problem = match parsed {
            Ok((Value::Object(object), _)) => {
                return Ok(Self {
                    object,
                    well_formed,
                });
            }
            Ok(_) => "they are not an object".into(),
            Err(problem) => problem,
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
        Value::Object(self.object.clone()).to_string()
    }

    /// The arguments under the names of a tool's `parameters`, and the names of those that fit
    /// none. A null counts as absent.
    pub fn bind(&self, parameters: &[&str]) -> (Self, Vec<&str>) {
        let mut object = Map::new();
        let mut ignored = Vec::new();
        for (given, value) in self.object.iter().filter(|(_, value)| !value.is_null()) {
            match parameter_named(given, parameters) {
                Some(name) if object.get(name).is_none_or(|bound| bound == value) => {
                    object.insert(name.into(), value.clone());
                }
                _ => ignored.push(given.as_str()),
            }
        }
        let bound = Self {
            object,
            well_formed: self.well_formed,
        };
        (bound, ignored)
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.object.get(name)
    }

    pub fn text(&self, name: &str) -> Result<&str, Failure> {
        self.get(name)
            .and_then(Value::as_str)
            .ok_or_else(|| invalid(format!("`{name}` is required, as a string.")))
    }

    /// The text, which is empty if it is not given.
    pub fn optional_text(&self, name: &str) -> Result<&str, Failure> {
        match self.get(name) {
            None => Ok(""),
            Some(Value::String(text)) => Ok(text),
            Some(_) => Err(invalid(format!("`{name}` must be one string."))),
        }
    }

    pub fn number(&self, name: &str) -> Result<Option<u32>, Failure> {
        self.parsed(name, "a whole number, 0 or more")
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>, Failure> {
        self.parsed(name, "true or false")
    }

    /// `path`, or else the project's root.
    pub fn folder(&self) -> Result<&str, Failure> {
        match self.optional_text("path")? {
            "" => Ok("."),
            path => Ok(path),
        }
    }

    /// Some models put every value in quotes, and leave empty those that they do not need.
    fn parsed<T: std::str::FromStr>(&self, name: &str, kind: &str) -> Result<Option<T>, Failure> {
        let written = self.get(name).map(Value::to_string).unwrap_or_default();
        let written = written.trim_matches('"').trim().to_ascii_lowercase();
        if written.is_empty() {
            return Ok(None);
        }
        match written.parse() {
            Ok(value) => Ok(Some(value)),
            Err(_) => Err(invalid(format!("`{name}` must be {kind}."))),
        }
    }
}

/// A failure that tells the model what was wrong with its call.
pub fn invalid(message: impl Into<String>) -> Failure {
    Failure::new("INVALID_ARGUMENT", message)
}

/// The form that `old_string`, `oldString` and `old-string` share.
pub fn folded(name: &str) -> String {
    name.trim().replace(['_', '-'], "").to_ascii_lowercase()
}

fn parameter_named<'a>(given: &str, parameters: &[&'a str]) -> Option<&'a str> {
    let given = folded(given);
    let is_alias_of = |parameter: &str| {
        ALIASES.iter().any(|(name, aliases)| {
            *name == parameter && aliases.split(' ').any(|alias| folded(alias) == given)
        })
    };
    let own = parameters.iter().find(|name| folded(name) == given);
    own.or_else(|| parameters.iter().find(|name| is_alias_of(name)))
        .copied()
}

/// The one value in `json`, and how often it stands there: some endpoints send it twice. No text
/// at all is an empty object.
///
/// It parses from bytes, as the rest of the SDK does, so that a role holds one copy of the parser.
fn parse_json(json: &str) -> Result<(Value, usize), String> {
    let mut first = None;
    let mut count = 0;
    for value in serde_json::Deserializer::from_slice(json.as_bytes()).into_iter::<Value>() {
        let value = value.map_err(|error| error.to_string())?;
        if *first.get_or_insert_with(|| value.clone()) != value {
            return Err("they are those of several calls: make each by itself".into());
        }
        count += 1;
    }
    Ok((first.unwrap_or(Value::Object(Map::new())), count))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn bound(raw: &str, parameters: &[&str]) -> (String, String) {
        let given = Arguments::parse(raw).unwrap();
        let (arguments, ignored) = given.bind(parameters);
        (arguments.to_json(), ignored.join(" "))
    }

    #[test]
    fn slips_with_one_meaning_are_understood() {
        for raw in [
            r#"{"file_path":"a.py","start_line":"5"}"#,
            r#"{"filePath":"a.py","offset":5,"end_line":""}"#,
            r#""{\"path\":\"a.py\",\"start_line\":5}""#,
            r#"{"path":"a.py","start_line":5}{"path":"a.py","start_line":5}"#,
        ] {
            let given = Arguments::parse(raw).unwrap();
            let (arguments, ignored) = given.bind(&["path", "start_line", "end_line"]);
            assert_eq!(arguments.text("path").unwrap(), "a.py");
            assert_eq!(arguments.number("start_line").unwrap(), Some(5));
            assert_eq!(arguments.number("end_line").unwrap(), None);
            assert!(ignored.is_empty());
        }
        assert_eq!(Arguments::parse(" ").unwrap().folder().unwrap(), ".");
    }

    #[test]
    fn an_alias_never_takes_a_tools_own_name() {
        let call = r#"{"pattern":"a"}"#;
        assert_eq!(bound(call, &["glob", "pattern"]).0, call);
        assert_eq!(bound(call, &["glob"]).0, r#"{"glob":"a"}"#);
    }

    #[test]
    fn what_fits_no_parameter_is_named() {
        let call = r#"{"path":"a","file":"b","filename":"a","mode":1,"gone":null}"#;
        assert_eq!(bound(call, &["path"]).1, "file mode");
    }

    #[test]
    fn the_rest_is_refused_with_the_cause() {
        for (raw, cause) in [
            (r#"{"path":"a.py","mode":append}"#, "line 1 column 23"),
            (r#"{"path":"a"}{"path":"b"}"#, "several calls"),
            ("[1]", "not an object"),
        ] {
            let problem = Arguments::parse(raw).err().unwrap();
            assert!(problem.contains(cause), "{problem}");
        }
        let negative = Arguments::parse(r#"{"start_line":-1}"#).unwrap();
        assert!(negative.number("start_line").is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_argument_is_bound_or_named(
            names in prop::collection::btree_set("path|file|filePath|-i|i|x_y|", 0..6),
        ) {
            let object: Map<_, _> = names.iter().map(|name| (name.clone(), name.as_str().into())).collect();
            let given = Arguments::parse(&Value::Object(object).to_string()).unwrap();
            let (arguments, ignored) = given.bind(&["path", "ignore_case"]);
            prop_assert_eq!(arguments.object.len() + ignored.len(), names.len());
        }
    }
}
