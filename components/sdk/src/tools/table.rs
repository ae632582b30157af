//! The table of tools: what the model is told of each, and how a call finds its tool.

use serde_json::{Map, json};

use super::actions;
use super::arguments::{Arguments, invalid};
use crate::{Failure, model, progress, text};

const TOOLS: &[Tool] = &[
    Tool {
        name: "read_file",
        description: "Read a text file, or a range of its lines counted from 1.",
        required: &["path"],
        optional: &[("start_line", "integer"), ("end_line", "integer")],
        effect: Effect::Reads,
        run: actions::read_file,
    },
    Tool {
        name: "write_file",
        description: "Create a file, or replace one, with its complete content. \
                      Prefer edit_file for existing files.",
        required: &["path", "content"],
        optional: &[],
        effect: Effect::Writes,
        run: actions::write_file,
    },
    Tool {
        name: "edit_file",
        description: "Replace `old` with `new`. Copy `old` from the file, \
                      with enough lines to occur only once.",
        required: &["path", "old", "new"],
        optional: &[],
        effect: Effect::Writes,
        run: actions::edit_file,
    },
    Tool {
        name: "delete_file",
        description: "Delete a file.",
        required: &["path"],
        optional: &[],
        effect: Effect::Writes,
        run: actions::delete_file,
    },
    Tool {
        name: "list_files",
        description: "List the files below a folder, by default the whole project.",
        required: &[],
        optional: &[("path", "string")],
        effect: Effect::Reads,
        run: actions::list_files,
    },
    Tool {
        name: "grep",
        description: "Find lines that match a regular expression, \
                      in the project or below `path`.",
        required: &["pattern"],
        optional: &[("path", "string")],
        effect: Effect::Reads,
        run: actions::grep,
    },
    Tool {
        name: "run",
        description: "Run a shell command at the project's root, \
                      in a sandbox that usually has no network.",
        required: &["command"],
        optional: &[("timeout_seconds", "integer")],
        effect: Effect::Runs,
        run: actions::run,
    },
    Tool {
        name: "report_blocker",
        description: "Stop, because a package, service or fact that you cannot get is missing. \
                      Say exactly which, and in `summary` what you did finish.",
        required: &["needs"],
        optional: &[("summary", "string")],
        effect: Effect::Stops,
        run: actions::report_blocker,
    },
];

struct Tool {
    name: &'static str,
    description: &'static str,
    /// These are all strings. The first says, in the status line, what a call is about.
    required: &'static [&'static str],
    /// Names with their JSON types.
    optional: &'static [(&'static str, &'static str)],
    effect: Effect,
    run: fn(&Arguments) -> Result<String, Failure>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Reads,
    Writes,
    Runs,
    Stops,
}

pub fn definitions() -> Vec<model::Tool> {
    TOOLS.iter().map(Tool::definition).collect()
}

/// Runs a tool. Its output is bounded.
pub fn call(
    name: &str,
    arguments: &Arguments,
    new_files_only: bool,
) -> Result<(Effect, String), Failure> {
    let tool = find(name)?;
    let subject = match tool.required.first() {
        Some(first) => arguments.text(first).unwrap_or(""),
        None => "",
    };
    let status = format!("{} {}", tool.name, text::headline(subject));
    progress::report(status.trim_end());
    if new_files_only && tool.effect == Effect::Writes {
        actions::require_new_file(arguments.text("path")?)?;
    }
    let output = (tool.run)(arguments)?;
    Ok((tool.effect, text::clip(&output, actions::output_limit())))
}

fn find(name: &str) -> Result<&'static Tool, Failure> {
    for tool in TOOLS {
        if tool.name.eq_ignore_ascii_case(name.trim()) {
            return Ok(tool);
        }
    }
    let names: Vec<_> = TOOLS.iter().map(|tool| tool.name).collect();
    Err(invalid(format!(
        "There is no tool `{}`. Use: {}.",
        text::headline(name),
        names.join(", ")
    )))
}

impl Tool {
    fn definition(&self) -> model::Tool {
        let mut properties = Map::new();
        for name in self.required {
            properties.insert(name.to_string(), json!({ "type": "string" }));
        }
        for (name, kind) in self.optional {
            properties.insert(name.to_string(), json!({ "type": kind }));
        }
        let schema = json!({
            "type": "object",
            "properties": properties,
            "required": self.required,
        });
        model::Tool {
            name: self.name.into(),
            description: self.description.into(),
            parameters: schema.to_string(),
        }
    }
}
