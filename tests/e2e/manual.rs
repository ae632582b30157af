//! The manual says what the binary does.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::*;

const MARK: &str = "cargo test --test e2e manual -->\n";

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(repository().join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    docs.chain([repository().join("README.md")])
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

fn reference(tool: &Value) -> String {
    let (schema, text) = (&tool["inputSchema"], |value: &Value| {
        value.as_str().unwrap_or_default().replace('|', "\\|")
    });
    let rows = schema["properties"]
        .as_object()
        .unwrap()
        .iter()
        .map(|(name, property)| {
            let required = schema["required"]
                .as_array()
                .is_some_and(|names| names.contains(&json!(name)));
            let default = property
                .get("default")
                .map(|value| format!("`{value}`"))
                .unwrap_or_default();
            let choices = property["enum"]
                .as_array()
                .map(|choices| choices.iter().map(text).collect::<Vec<_>>().join(", "));
            let kind = choices.unwrap_or_else(|| text(&property["type"]));
            format!(
                "| `{name}` | {kind} | {} | {} |\n",
                if required { "required" } else { &default },
                text(&property["description"])
            )
        });
    let rows: String = rows.collect();
    let header = if rows.is_empty() {
        ""
    } else {
        "\n| Argument | Type | Default | Notes |\n|---|---|---|---|\n"
    };
    format!(
        "\n### {}\n\n{}\n{header}{rows}",
        text(&tool["name"]),
        text(&tool["description"])
    )
}

#[test]
fn the_tool_reference_is_current() {
    let (mut project, path) = (Project::new(), repository().join("docs/tools.md"));
    let page = fs::read_to_string(&path).unwrap();
    let mut current = format!("{}{MARK}", page.split(MARK).next().unwrap());
    for toolset in ["crew", "workspace"] {
        current += &format!("\n## Toolset `{toolset}`\n");
        current.extend(
            project
                .set("GLM_CREW_TOOLSETS", toolset)
                .serve()
                .tools()
                .iter()
                .map(reference),
        );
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
    let (project, page) = (
        Project::new(),
        fs::read_to_string(repository().join("docs/tools.md")).unwrap(),
    );
    for (parent, before) in [
        (None, "`"),
        (Some("job"), r"`job (\w+\\\|)*"),
        (Some("role"), r"`role (\w+\\\|)*"),
    ] {
        let help = project
            .cli(&Vec::from_iter(parent.into_iter().chain(["--help"])))
            .success()
            .stdout;
        let commands = help
            .split("Commands:\n")
            .nth(1)
            .unwrap()
            .lines()
            .map_while(|line| line.split_whitespace().next());
        for command in commands.filter(|command| *command != "help") {
            assert!(
                Regex::new(&format!(r"{before}{command}\b"))
                    .unwrap()
                    .is_match(&page),
                "{parent:?} {command}"
            );
        }
    }
}

#[test]
fn every_example_of_settings_loads() {
    let (project, mut loaded) = (Project::new(), 0);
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
            .replace(['.', '`', ','], "")
    };
    for (path, page) in pages() {
        for found in link.captures_iter(&page) {
            let target = if found[1].is_empty() {
                path.clone()
            } else {
                path.with_file_name(Path::new(&found[1]))
            };
            let has_heading = |wanted: regex::Match| {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == wanted.as_str())
            };
            assert!(
                target.exists() && found.get(2).is_none_or(has_heading),
                "{}: {}",
                path.display(),
                &found[0]
            );
        }
    }
}
