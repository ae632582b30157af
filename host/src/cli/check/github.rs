//! A check as the workflow commands of GitHub Actions, which become annotations on a pull request.

use super::report::{Diagnostic, Report};

pub fn annotations(report: &Report) -> String {
    let diagnostics = report.diagnostics.iter();
    let mut lines: Vec<String> = diagnostics
        .map(|each| annotation(report, each, report.level()))
        .collect();
    lines.extend(
        report
            .unproven
            .iter()
            .map(|each| annotation(report, each, "notice")),
    );
    let mut summary = vec![
        report.meaning(),
        report.subject.clone(),
        report.figures.clone(),
    ];
    summary.extend(report.notes.clone());
    let title = ("title", format!("glm-crew: {}", report.grade));
    lines.push(command("notice", &[title], &summary.join("\n")));
    lines.join("\n")
}

fn annotation(report: &Report, diagnostic: &Diagnostic, level: &str) -> String {
    let mut properties = Vec::new();
    if let Some(path) = &diagnostic.path {
        let (first, last) = diagnostic.lines.clone().unwrap_or(1..=1).into_inner();
        properties.extend([
            ("file", format!("{}{path}", report.folder)),
            ("line", first.to_string()),
            ("endLine", last.to_string()),
        ]);
    }
    properties.push(("title", format!("glm-crew: {}", diagnostic.code)));
    let mut message = vec![diagnostic.message.as_str()];
    message.extend(diagnostic.test.as_deref());
    message.push(diagnostic.detail.trim());
    message.extend(diagnostic.help.as_deref());
    message.retain(|part| !part.is_empty());
    command(level, &properties, &message.join("\n"))
}

/// Whatever the texts hold, this is one line, and one command.
fn command(name: &str, properties: &[(&str, String)], message: &str) -> String {
    let escaped = |text: &str| {
        text.replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A")
    };
    let properties: Vec<String> = properties
        .iter()
        .map(|(name, value)| {
            format!(
                "{name}={}",
                escaped(value).replace(':', "%3A").replace(',', "%2C")
            )
        })
        .collect();
    format!("::{name} {}::{}", properties.join(","), escaped(message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_can_end_a_command_or_start_another() {
        let file = ("file", "a,line=9::b%0A.py".to_owned());
        assert_eq!(
            command("error", &[file], "one\r\n::add-mask::two"),
            "::error file=a%2Cline=9%3A%3Ab%250A.py::one%0D%0A::add-mask::two"
        );
    }
}
