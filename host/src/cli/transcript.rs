//! A job's journal and diff, for people.

use console::style;
use serde_json::Value;

use super::terminal::inert;
use crate::roles::Import;
use crate::session::journal::Step;
use crate::text;

const SHOWN_BYTES: usize = 1500;

pub(super) fn render(task: &str, steps: &[Step]) -> String {
    let mut page = entry("task", task);
    for (
        index,
        Step {
            role,
            request,
            answer,
            ..
        },
    ) in steps.iter().enumerate()
    {
        let changes_next = |read: &str| match steps.get(index + 1).map(|next| &next.request) {
            Some(Import::Edit { path, .. } | Import::Write { path, .. }) => path == read,
            _ => false,
        };
        let (label, detail) = match (request, answer) {
            (Import::ListFiles { .. } | Import::Diff | Import::Members | Import::InputLimit, _) => {
                continue;
            }
            (Import::Report { .. } | Import::Warn { .. }, _) => continue,
            // A role looks for the project's instructions under several names, and at a file before changing it.
            (Import::Read { .. }, Err(_)) => continue,
            (Import::Read { path }, _) if changes_next(path) => continue,
            (Import::Chat { .. }, Ok(reply)) => {
                (role.as_str(), string(&reply["message"]["content"]))
            }
            (Import::Chat { .. }, Err(_)) => (role.as_str(), String::new()),
            (Import::Read { path }, _) => ("read", path.clone()),
            (Import::Write { path, content }, _) => (
                "write",
                format!("{path} ({} lines)", content.lines().count()),
            ),
            (Import::Edit { path, old, new }, _) => (
                "edit",
                format!("{path}\n{}{}", marked('-', old), marked('+', new)),
            ),
            (Import::Delete { path }, _) => ("delete", path.clone()),
            (Import::Grep { pattern, .. }, _) => ("grep", pattern.clone()),
            (Import::Run { command, .. }, result) => (
                "run",
                format!(
                    "{command}\n{}",
                    result
                        .as_ref()
                        .map(|ran| string(&ran["output"]))
                        .unwrap_or_default()
                ),
            ),
            (Import::Baseline, result) => (
                "baseline",
                result.as_ref().map(verification).unwrap_or_default(),
            ),
            (Import::Verify, result) => (
                "verify",
                result.as_ref().map(verification).unwrap_or_default(),
            ),
            (Import::RunMember { member, .. }, _) => {
                (role.as_str(), format!("{member} has finished"))
            }
        };
        let failure = answer
            .as_ref()
            .err()
            .map(|error| format!("\n{error}"))
            .unwrap_or_default();
        page += &entry(label, &(detail + &failure));
    }
    page
}

fn entry(label: &str, detail: &str) -> String {
    let detail = inert(&text::ends(detail.trim(), SHOWN_BYTES));
    if detail.is_empty() {
        return String::new();
    }
    let detail = if label == "edit" {
        coloured_diff(&detail)
    } else {
        detail
    };
    format!(
        "{} {}\n",
        style(format!("{label:8}")).cyan(),
        detail.replace('\n', "\n         ")
    )
}

fn verification(run: &Value) -> String {
    let objections = run["objections"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|objection| format!("\n{}", string(objection)));
    format!(
        "{}\n{}",
        string(&run["verdict"]),
        string(&run["output"]).trim_end()
    ) + &objections.collect::<String>()
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn marked(sign: char, text: &str) -> String {
    text.lines().map(|line| format!("{sign}{line}\n")).collect()
}

pub(super) fn coloured_verdict(verdict: &str) -> String {
    match verdict {
        "passed" => style(verdict).green().bold().to_string(),
        "failed" => style(verdict).red().bold().to_string(),
        _ => style(verdict).yellow().bold().to_string(),
    }
}

pub(super) fn coloured_diff(diff: &str) -> String {
    let colour = |line: &str| match line.as_bytes() {
        _ if ["diff --git ", "--- ", "+++ "]
            .iter()
            .any(|header| line.starts_with(header)) =>
        {
            style(line).bold().to_string()
        }
        [b'@', b'@', ..] => style(line).cyan().to_string(),
        [b'+', ..] => style(line).green().to_string(),
        [b'-', ..] => style(line).red().to_string(),
        _ => line.to_owned(),
    };
    diff.split('\n').map(colour).collect::<Vec<_>>().join("\n")
}
