//! Reading a client's config file.

use std::path::Path;

use crate::support::*;

pub fn read_config(project: &Project, path: &Path) -> Value {
    let text = project.read(path);
    if path.extension().unwrap() == "toml" {
        toml::from_str(&text).unwrap()
    } else {
        text.parse().unwrap()
    }
}

/// The words that start the server. Some clients keep them in one list, and others in two fields.
pub fn command_line(entry: &Value) -> Vec<&str> {
    let mut words = Vec::new();
    for part in [&entry["command"], &entry["args"]] {
        match part {
            Value::String(word) => words.push(word.as_str()),
            Value::Array(list) => words.extend(list.iter().filter_map(Value::as_str)),
            _ => {}
        }
    }
    words
}

/// How long the client lets a call take, if its entry says.
pub fn timeout_seconds(entry: &Value) -> Option<u64> {
    if let Some(seconds) = entry["tool_timeout_sec"].as_u64() {
        return Some(seconds);
    }
    let milliseconds = entry["timeout"].as_u64()?;
    Some(milliseconds / 1000)
}
