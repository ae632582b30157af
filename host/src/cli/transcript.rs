//! A job's transcript and diff, for a terminal.

use console::style;

use super::terminal::inert;
use base::text;
use jobs::session::journal::Step;
use jobs::session::transcript;

const SHOWN_BYTES: usize = 1500;

pub(super) fn render(task: &str, steps: &[Step]) -> String {
    let mut page = entry("task", task.trim());
    for step in transcript::entries(steps) {
        page += &entry(&step.label, &step.detail);
    }
    page
}

fn entry(label: &str, detail: &str) -> String {
    let mut detail = inert(&text::ends(detail, SHOWN_BYTES));
    if label == "edit" {
        detail = coloured_diff(&detail);
    }
    let label = style(format!("{label:8}")).cyan();
    format!("{label} {}\n", detail.replace('\n', "\n         "))
}

pub(super) fn coloured_verdict(verdict: &str) -> String {
    match verdict {
        "passed" => style(verdict).green().bold().to_string(),
        "failed" => style(verdict).red().bold().to_string(),
        _ => style(verdict).yellow().bold().to_string(),
    }
}

pub(super) fn coloured_diff(diff: &str) -> String {
    diff.split('\n')
        .map(coloured_diff_line)
        .collect::<Vec<_>>()
        .join("\n")
}

fn coloured_diff_line(line: &str) -> String {
    let is_header = ["diff --git ", "--- ", "+++ "]
        .iter()
        .any(|start| line.starts_with(start));
    match line.as_bytes() {
        _ if is_header => style(line).bold().to_string(),
        [b'@', b'@', ..] => style(line).cyan().to_string(),
        [b'+', ..] => style(line).green().to_string(),
        [b'-', ..] => style(line).red().to_string(),
        _ => line.to_owned(),
    }
}
