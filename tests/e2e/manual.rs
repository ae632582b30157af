//! The manual says what the binary does.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::*;

const MARK: &str = "cargo test --test e2e manual -->\n";

fn pages() -> Vec<(PathBuf, String)> {
    let mut paths = vec![repository().join("README.md")];
    for entry in fs::read_dir(repository().join("docs")).unwrap() {
        paths.push(entry.unwrap().path());
    }
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "md"));
    paths
        .into_iter()
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// A string as it is written in a Markdown table.
fn cell(value: &Value) -> String {
    value.as_str().unwrap_or_default().replace('|', "\\|")
}

/// A tool's section of the reference.
fn reference(tool: &Value) -> String {
    let mut section = format!(
        "\n### {}\n\n{}\n",
        cell(&tool["name"]),
        cell(&tool["description"])
    );
    let schema = &tool["inputSchema"];
    let properties = schema["properties"].as_object().unwrap();
    if !properties.is_empty() {
        section += "\n| Argument | Type | Default | Notes |\n|---|---|---|---|\n";
    }
    let required = schema["required"].as_array().cloned().unwrap_or_default();
    for (name, property) in properties {
        let kind = match property["enum"].as_array() {
            Some(choices) => choices.iter().map(cell).collect::<Vec<_>>().join(", "),
            None => cell(&property["type"]),
        };
        let default = if required.contains(&json!(name)) {
            "required".into()
        } else if let Some(value) = property.get("default") {
            format!("`{value}`")
        } else {
            String::new()
        };
        let notes = cell(&property["description"]);
        section += &format!("| `{name}` | {kind} | {default} | {notes} |\n");
    }
    section
}

#[test]
fn the_tool_reference_is_current() {
    let mut project = Project::new();
    let path = repository().join("docs/tools.md");
    let page = fs::read_to_string(&path).unwrap();
    let mut current = format!("{}{MARK}", page.split(MARK).next().unwrap());
    for toolset in ["crew", "workspace"] {
        current += &format!("\n## Toolset `{toolset}`\n");
        project.set("GLM_CREW_TOOLSETS", toolset);
        for tool in project.serve().tools() {
            current += &reference(&tool);
        }
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(path, current).unwrap();
    }
    assert!(
        page == current,
        "docs/tools.md is stale. Run: UPDATE_DOCS=1 cargo test --test e2e manual"
    );
}

#[test]
fn every_command_is_listed() {
    let project = Project::new();
    let page = fs::read_to_string(repository().join("docs/tools.md")).unwrap();
    for (arguments, before) in [
        (&["--help"][..], "`"),
        (&["job", "--help"], r"`job (\w+\\\|)*"),
        (&["role", "--help"], r"`role (\w+\\\|)*"),
    ] {
        let help = project.cli(arguments).success().stdout;
        let commands = help
            .split("Commands:\n")
            .nth(1)
            .unwrap()
            .lines()
            .map_while(|line| line.split_whitespace().next());
        for command in commands.filter(|command| *command != "help") {
            let mention = Regex::new(&format!(r"{before}{command}\b")).unwrap();
            assert!(mention.is_match(&page), "{arguments:?} {command}");
        }
    }
}

#[test]
fn every_example_of_settings_loads() {
    let project = Project::new();
    let mut loaded = 0;
    for (path, page) in pages() {
        let blocks = page
            .split("```toml\n")
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap());
        for block in
            blocks.filter(|block| block.starts_with('[') && !block.starts_with("[mcp_servers"))
        {
            project.write(project.home.join("config.toml"), block);
            let listed = project.cli(&["role", "list"]);
            assert_eq!(
                listed.code,
                Some(0),
                "{}: {}",
                path.display(),
                listed.stderr
            );
            loaded += 1;
        }
    }
    assert!(loaded > 5);
}

#[test]
fn every_link_leads_somewhere() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    let anchor = |heading: &str| {
        heading
            .trim_start_matches(['#', ' '])
            .to_lowercase()
            .replace(' ', "-")
            .replace(['.', '`', ',', '\''], "")
    };
    for (path, page) in pages() {
        for found in link.captures_iter(&page) {
            let target = if found[1].is_empty() {
                path.clone()
            } else {
                path.with_file_name(Path::new(&found[1]))
            };
            let place = format!("{}: {}", path.display(), &found[0]);
            assert!(target.exists(), "{place}");
            if let Some(wanted) = found.get(2) {
                let text = fs::read_to_string(&target).unwrap();
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                assert!(
                    headings.any(|heading| anchor(heading) == wanted.as_str()),
                    "{place}"
                );
            }
        }
    }
}
