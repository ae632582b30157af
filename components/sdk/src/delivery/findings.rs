//! Reads a reviewer's reply as findings with severities. Whatever is not clearly marked `low`
//! counts as more serious, so a reply in an unforeseen form loses nothing.

/// The findings that are not marked `low`, in the reviewer's words. It is empty if all are.
pub fn serious(reply: &str) -> String {
    let findings = split(reply);
    if findings
        .iter()
        .all(|finding| finding.mark != Some(Mark::Low))
    {
        return reply.trim().into();
    }
    let mut serious = String::new();
    for finding in findings {
        if finding.mark != Some(Mark::Low) && !finding.is_title() {
            serious += &finding.text;
        }
    }
    serious.trim().into()
}

/// The lines of a summary in which the author disputes a finding.
pub fn disputes(summary: &str) -> String {
    let mut disputes = String::new();
    for line in summary.lines() {
        if line.replace('*', "").to_lowercase().contains("disputed:") {
            disputes += line;
            disputes.push('\n');
        }
    }
    disputes
}

struct Finding {
    text: String,
    opening: Opening,
    mark: Option<Mark>,
}

/// `high` and `medium` are handled alike. Of two marks on one finding, the greater holds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Mark {
    Low,
    Serious,
}

/// How a line starts.
#[derive(Clone, Copy, PartialEq)]
enum Opening {
    Heading,
    Number,
    Bullet,
    Plain,
}

fn split(reply: &str) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    let mut in_code = false;
    for line in reply.split_inclusive('\n') {
        let is_fence = line.trim_start().starts_with("```");
        let is_content = in_code || is_fence || line.trim().is_empty();
        in_code ^= is_fence;

        let bare = line.replace('*', "").trim().to_lowercase();
        let opening = opening_of(line, &bare);
        let mark = if is_content { None } else { mark_of(&bare) };
        match findings.last_mut() {
            Some(current) if is_content => current.text += line,
            Some(current) if current.is_labelled_by(&bare, mark) => {
                current.mark = mark;
                current.text += line;
            }
            Some(current) if mark.is_none() && current.goes_on_in(line, opening) => {
                current.text += line;
            }
            _ => findings.push(Finding {
                text: line.into(),
                opening,
                mark,
            }),
        }
    }
    findings
}

impl Finding {
    /// Whether the line is one such as `Severity: low` that belongs to this finding.
    fn is_labelled_by(&self, bare_line: &str, mark: Option<Mark>) -> bool {
        let is_label = first_words(bare_line).starts_with("severity:");
        let is_adjacent = self.opening == Opening::Heading || !self.ends_in_a_blank_line();
        is_label && is_adjacent && mark.is_some() && self.mark.is_none()
    }

    /// Whether a line without a mark is a further line of this finding.
    fn goes_on_in(&self, line: &str, opening: Opening) -> bool {
        if line.starts_with("  ") || line.starts_with('\t') {
            return true;
        }
        match opening {
            Opening::Heading | Opening::Number => false,
            Opening::Bullet => matches!(self.opening, Opening::Heading | Opening::Number),
            Opening::Plain => self.opening == Opening::Heading || !self.ends_in_a_blank_line(),
        }
    }

    fn ends_in_a_blank_line(&self) -> bool {
        self.text
            .lines()
            .last()
            .is_some_and(|line| line.trim().is_empty())
    }

    /// Whether this is only a line such as `Findings:` that introduces others.
    fn is_title(&self) -> bool {
        let bare = self.text.replace('*', "");
        let bare = bare.trim();
        if self.mark.is_some() || bare.contains('\n') {
            return false;
        }
        match self.opening {
            Opening::Heading => !bare.contains(|c: char| c.is_ascii_digit()),
            Opening::Plain => bare.is_empty() || bare.ends_with(':'),
            Opening::Number | Opening::Bullet => false,
        }
    }
}

/// `bare_line` is `line` trimmed, in lower case and without Markdown's asterisks.
fn opening_of(line: &str, bare_line: &str) -> Opening {
    let after_digits = bare_line.trim_start_matches(|c: char| c.is_ascii_digit());
    if bare_line.starts_with('#') {
        Opening::Heading
    } else if after_digits.len() < bare_line.len() && after_digits.starts_with(['.', ')']) {
        Opening::Number
    } else if bare_line.starts_with(['-', '•']) || line.trim_start().starts_with("* ") {
        Opening::Bullet
    } else {
        Opening::Plain
    }
}

/// The line without its list marker.
fn first_words(bare_line: &str) -> &str {
    bare_line.trim_start_matches(|c: char| c.is_ascii_digit() || "#.)-•| ".contains(c))
}

fn mark_of(bare_line: &str) -> Option<Mark> {
    for word in ["critical", "high", "medium"] {
        if is_marked(bare_line, word) {
            return Some(Mark::Serious);
        }
    }
    if is_marked(bare_line, "low") {
        return Some(Mark::Low);
    }
    None
}

/// Tells a mark from the same word in prose or code, as in "low stock" or `items[low]`.
fn is_marked(bare_line: &str, word: &str) -> bool {
    let line = first_words(bare_line);
    if let Some(rest) = line.trim_start_matches(['[', '(']).strip_prefix(word) {
        let separators = [":", "]", ")", " :", " -", " –", " —", " |", " severity"];
        if rest.is_empty()
            || separators
                .iter()
                .any(|separator| rest.starts_with(separator))
        {
            return true;
        }
    }
    line.contains(&format!("severity: {word}"))
        || line.contains(&format!(" [{word}]"))
        || line.contains(&format!(" ({word}):"))
        || line.trim_end_matches('.').ends_with(&format!(" ({word})"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn low_marks_are_read_in_many_forms() {
        for reply in [
            "1. [low] A name is vague.",
            "\n1) **LOW**: A name is vague.\r\n   Rename it.\r\n",
            "- (Low) A name is vague.\n* low - So is another.",
            "Low severity: a name is vague,\nand so is another.",
            "Findings:\n\n1. shop.py:3 (low): a name is vague.",
            "**1. A name is vague** [low]\n- Fix: rename it.",
            "1. A name is vague (low).",
            "## Findings\n### 1. A name\n\n**Severity:** Low\n\nIt is vague.",
            "1. [low] Write this:\n```\n1. high: 3\n\nx\n```",
        ] {
            assert_eq!(serious(reply), "", "{reply}");
        }
    }

    #[test]
    fn anything_else_is_serious() {
        for reply in [
            "It has no test.",
            "Findings:",
            "1. Low stock is not reported.",
            "1. low-level errors leak.",
            "1. `items[low]` is read past the end, as is f(low).",
            "1. low.py:3 divides by zero.",
            "1. [high] The bound is wrong [low]",
            "1. [medium] It is slow.\n2. [High] It is wrong.",
        ] {
            assert_eq!(serious(reply), reply);
        }
    }

    #[test]
    fn only_the_low_findings_are_left_out() {
        for (reply, expected) in [
            (
                "1. [high] A.\n   B.\n2. [low] C.\n3. D.",
                "1. [high] A.\n   B.\n3. D.",
            ),
            (
                "[low] A.\n\nThe query is injectable.",
                "The query is injectable.",
            ),
            ("It crashes.\n1. [low] A.", "It crashes."),
            ("- low: A.\n- B.", "- B."),
            ("1. [low] A.\n   - high: B.", "- high: B."),
            ("### 1. It crashes\n### 2. [low] A", "### 1. It crashes"),
        ] {
            assert_eq!(serious(reply), expected);
        }
    }

    #[test]
    fn only_marked_lines_are_disputes() {
        let summary = "Fixed the sum.\n- **Disputed**: 50 is in the task.";
        assert_eq!(disputes(summary), "- **Disputed**: 50 is in the task.\n");
        assert_eq!(disputes("I disagree."), "");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_numbered_finding_that_is_not_low_survives_any_neighbours(
            before in "((1\\. |- |## |  )?(\\[low\\] |severity: low)?[a-zé:* ]{0,9}\n){0,4}",
            mark in "(\\[high\\] |Medium: )?",
            after in "((3\\. |- )\\[low\\] [a-zé ]{0,9}\n){0,4}",
        ) {
            let reply = format!("{before}2. {mark}It crashes.\n{after}");
            prop_assert!(serious(&reply).contains("It crashes."));
        }
    }
}
