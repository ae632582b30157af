//! A check as a comment on a pull request. All that comes from the change, a test or a model stands
//! in code blocks, where it can neither link, nor load a picture, nor mention anybody.

use super::report::{Diagnostic, Report};
use crate::cli::terminal::without_controls;
use base::text;

/// GitHub takes comments of up to 65,536 characters.
const LONGEST: usize = 55_000;

pub fn comment(report: &Report) -> String {
    let mut page = format!("## glm-crew: {}, {}\n\n", report.grade, report.meaning());
    let mut summary = vec![report.subject.clone(), report.figures.clone()];
    summary.extend(report.notes.iter().map(|note| format!("Note: {note}")));
    page += &block("text", &text::head(&summary.join("\n"), 5000));
    let all: Vec<&Diagnostic> = report.diagnostics.iter().chain(&report.unproven).collect();
    for (index, diagnostic) in all.iter().enumerate() {
        let section = section(report, diagnostic);
        if page.len() + section.len() > LONGEST {
            page += &format!("\nThere are {} more.\n", all.len() - index);
            break;
        }
        page += &section;
    }
    without_controls(&page)
}

fn section(report: &Report, diagnostic: &Diagnostic) -> String {
    let mut section = format!("\n### {}", span(&diagnostic.code));
    let location = diagnostic
        .location()
        .map(|at| format!("{}{at}", report.folder));
    if let Some(place) = diagnostic.test.clone().or(location) {
        section += &format!(" at {}", span(&place));
    }
    section += "\n\n";
    let mut words = vec![diagnostic.message.as_str(), diagnostic.detail.trim()];
    words.extend(diagnostic.help.as_deref());
    words.retain(|part| !part.is_empty());
    section += &block("text", &words.join("\n"));
    let lines = diagnostic.excerpt.lines.iter();
    let lines: Vec<String> = lines
        .map(|line| format!("{}{}", line.sign, line.text))
        .collect();
    if !lines.is_empty() {
        section += &format!("\n{}", block("diff", &lines.join("\n")));
    }
    section
}

fn block(language: &str, content: &str) -> String {
    let fence = fence_for(content, 3);
    format!("{fence}{language}\n{content}\n{fence}\n")
}

fn span(content: &str) -> String {
    let fence = fence_for(content, 1);
    let padding = if content.contains('`') { " " } else { "" };
    format!(
        "{fence}{padding}{}{padding}{fence}",
        text::one_line(content)
    )
}

/// More backticks than any run of them in `content`.
fn fence_for(content: &str, least: usize) -> String {
    let longest = content.split(|letter| letter != '`').map(str::len).max();
    "`".repeat(least.max(longest.unwrap_or(0) + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_gets_out_of_its_code() {
        assert_eq!(block("text", "```\n@all"), "````text\n```\n@all\n````\n");
        assert_eq!(span("`a`\n![b](c)"), "`` `a` ![b](c) ``");
    }
}
