//! Tools that a role adds to a session, by which the model tells it things.

use serde_json::{Map, Value, json};

pub use crate::tools::Arguments;
use crate::{Failure, model};

pub trait Forms {
    fn tools(&self) -> Vec<model::Tool>;

    /// Takes a call of one of its tools. The model gets the text, or the failure's message.
    fn fill(&mut self, name: &str, arguments: &Arguments) -> Result<String, Failure>;

    /// Whether nothing is left to say, so that the session need not ask again.
    fn is_complete(&self) -> bool {
        false
    }
}

/// A tool that requires each of its `parameters`, which are names with their JSON types. An array
/// holds strings.
pub fn tool(name: &str, description: &str, parameters: &[(&str, &str)]) -> model::Tool {
    tool_with_options(name, description, parameters, &[])
}

/// Like [`tool`], with some parameters that may be left out.
pub fn tool_with_options(
    name: &str,
    description: &str,
    required: &[(&str, &str)],
    optional: &[(&str, &str)],
) -> model::Tool {
    let mut properties = Map::new();
    for (name, kind) in required.iter().chain(optional) {
        let schema = match *kind {
            "array" => json!({"type": kind, "items": {"type": "string"}}),
            _ => json!({"type": kind}),
        };
        properties.insert(name.to_string(), schema);
    }
    let required: Vec<_> = required.iter().map(|(name, _)| name).collect();
    let schema = json!({"type": "object", "properties": properties, "required": required});
    model::Tool {
        name: name.into(),
        description: description.into(),
        parameters: schema.to_string(),
    }
}

/// The strings of an argument that should be an array. Models also send that as text.
pub fn texts(arguments: &Arguments, name: &str) -> Vec<String> {
    let texts = |items: &[Value]| {
        items
            .iter()
            .filter_map(Value::as_str)
            .map(String::from)
            .collect()
    };
    match arguments.get(name) {
        Some(Value::Array(items)) => texts(items),
        Some(Value::String(text)) => match serde_json::from_slice(text.as_bytes()) {
            Ok(Value::Array(items)) => texts(&items),
            _ => text.split(',').map(|it| it.trim().to_owned()).collect(),
        },
        _ => Vec::new(),
    }
}
