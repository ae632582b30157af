//! A check's doubts at their lines, as a compiler shows its errors.

use console::{Style, style};

use super::report::{Diagnostic, Report};
use crate::cli::terminal::without_controls;
use base::text::one_line;
use evidence::assessment::Grade;

pub fn page(report: &Report) -> String {
    let mut parts = vec![
        diagnostics(&report.unproven, "note"),
        diagnostics(&report.diagnostics, report.level()),
    ];
    let notes = report.notes.iter();
    parts.push(
        notes
            .map(|note| format!("{}: {}\n", style("note").bold(), one_line(note)))
            .collect(),
    );
    let colour = match report.grade {
        Grade::Strong => Style::new().green(),
        Grade::Fair => Style::new().cyan(),
        Grade::Weak => Style::new().red(),
    };
    let mut summary = format!(
        "{}: {}\n  {}\n  {}\n",
        colour.bold().apply_to(report.grade),
        report.meaning(),
        one_line(&report.subject),
        style(one_line(&report.figures)).dim()
    );
    if report.can_be_mended && report.diagnostics.iter().any(|it| it.is_of_change) {
        let id = report.id;
        summary += &format!(
            "  To have a worker mend it: glm-crew delegate --continue-job {id} \"Mend the doubts\"\n"
        );
    }
    parts.push(summary);
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

/// `level` is `error`, `warning` or `note`.
pub fn diagnostics(all: &[Diagnostic], level: &str) -> String {
    let shown: Vec<String> = all.iter().map(|each| diagnostic(each, level)).collect();
    shown.join("\n")
}

fn diagnostic(diagnostic: &Diagnostic, level: &str) -> String {
    let colour = match level {
        "error" => Style::new().red(),
        "note" => Style::new().cyan(),
        _ => Style::new().yellow(),
    };
    let mut shown = format!(
        "{}: {}\n",
        colour
            .bold()
            .apply_to(format!("{level}[{}]", diagnostic.code)),
        style(one_line(&diagnostic.message)).bold()
    );
    let numbers = diagnostic
        .excerpt
        .lines
        .iter()
        .filter_map(|line| line.number);
    let width = numbers.max().unwrap_or(0).to_string().len();
    let margin = |left: &str, mark: &str| style(format!("{left:>width$}{mark}")).blue().bold();
    if let Some(place) = diagnostic.test.clone().or(diagnostic.location()) {
        shown += &format!("{} {}\n", margin("", "-->"), one_line(&place));
    }
    for line in &diagnostic.excerpt.lines {
        let number = line
            .number
            .map(|number| number.to_string())
            .unwrap_or_default();
        let code = style(without_controls(&format!("{}{}", line.sign, line.text)));
        let code = match line.sign {
            '+' => code.green(),
            '-' => code.red(),
            _ => code.dim(),
        };
        shown += &format!("{} {code}\n", margin(&number, " |"));
    }
    if diagnostic.excerpt.more > 0 {
        shown += &format!(
            "{} and {} more lines\n",
            margin("", " |"),
            diagnostic.excerpt.more
        );
    }
    for line in without_controls(diagnostic.detail.trim()).lines() {
        shown += format!("{} {line}", margin("", " |")).trim_end();
        shown.push('\n');
    }
    if let Some(help) = &diagnostic.help {
        shown += &format!(
            "{} {}: {}\n",
            margin("", " ="),
            style("help").bold(),
            one_line(help)
        );
    }
    shown
}
