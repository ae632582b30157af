//! The findings of a review, each at a place that exists.

use std::collections::HashMap;

use crate::bindings::Finding;
use base::error::{Code, Error, Result};
use base::text;
use base::workspace::View;

/// From the gravest.
pub const SEVERITIES: [&str; 3] = ["high", "medium", "low"];
const MOST_FINDINGS: usize = 500;
const LONGEST_TEXT: usize = 1200;

#[derive(Default)]
pub struct Findings {
    /// The number of lines of each file that the change deletes.
    pub(super) deleted: HashMap<String, usize>,
    accepted: Vec<Finding>,
    /// The last finding of high severity that was refused, until another is accepted.
    dropped: Option<Finding>,
}

impl Findings {
    pub fn new(deleted: HashMap<String, usize>) -> Self {
        Self {
            deleted,
            ..Self::default()
        }
    }

    /// Keeps a finding, or says what the model must correct.
    pub fn add(&mut self, view: &View, finding: &Finding) -> Result<()> {
        let kept = self.keep(view, finding);
        if finding.severity.trim().eq_ignore_ascii_case(SEVERITIES[0]) {
            self.dropped = kept.is_err().then(|| finding.clone());
        }
        kept
    }

    pub fn warnings(&self) -> Vec<String> {
        let warning = |finding: &Finding| {
            let text = text::head(&text::one_line(&finding.text), 200);
            format!(
                "a finding of high severity was dropped, since its place does not exist: {text}"
            )
        };
        self.dropped.iter().map(warning).collect()
    }

    fn keep(&mut self, view: &View, finding: &Finding) -> Result<()> {
        let new = self.check(view, finding)?;
        if self.accepted.len() >= MOST_FINDINGS {
            return Err(refuse(format!(
                "a review has at most {MOST_FINDINGS} findings"
            )));
        }
        self.accepted.retain(|known| {
            (&known.path, known.line, &known.text) != (&new.path, new.line, &new.text)
        });
        self.accepted.push(new);
        Ok(())
    }

    /// The finding as it would be kept, or what the model must correct.
    pub fn check(&self, view: &View, finding: &Finding) -> Result<Finding> {
        let Some(severity) = severity_named(&finding.severity) else {
            return Err(refuse("`severity` is high, medium or low".into()));
        };
        if finding.text.trim().is_empty() {
            return Err(refuse("`text` is blank".into()));
        }
        let path = view.resolve(&finding.path)?.to_string_lossy().into_owned();
        let line_count = match self.deleted.get(&path) {
            Some(count) => *count,
            None => match view.read_text(&path) {
                Ok(content) => content.lines().count(),
                Err(error) => {
                    let why = format!("{}. Name a file as the diff does", error.message);
                    return Err(refuse(why));
                }
            },
        };
        // A file that the change empties still has a first line to point at.
        let last_line = line_count.max(1);
        if !(1..=last_line).contains(&(finding.line as usize)) {
            return Err(refuse(format!("{path} has lines 1 to {last_line}")));
        }
        Ok(Finding {
            path,
            line: finding.line,
            severity: severity.into(),
            text: text::head(finding.text.trim(), LONGEST_TEXT),
        })
    }

    /// The gravest come first, and then they go by place.
    pub fn sorted(&self) -> Vec<Finding> {
        let mut findings = self.accepted.clone();
        findings.sort_by_cached_key(|finding| {
            (rank(&finding.severity), finding.path.clone(), finding.line)
        });
        findings
    }
}

/// The one of [`SEVERITIES`] that a model means by `word`.
pub(super) fn severity_named(word: &str) -> Option<&'static str> {
    match word.trim().to_lowercase().as_str() {
        "high" | "critical" | "blocker" => Some(SEVERITIES[0]),
        "medium" | "moderate" => Some(SEVERITIES[1]),
        "low" | "minor" | "nit" => Some(SEVERITIES[2]),
        _ => None,
    }
}

/// Lower for a graver severity.
pub(super) fn rank(severity: &str) -> Option<usize> {
    SEVERITIES.iter().position(|known| *known == severity)
}

fn refuse(why: String) -> Error {
    Code::InvalidArgument.error(format!("Not recorded: {why}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_places_that_exist_are_kept_each_once_and_the_gravest_first() {
        let view = View::in_memory([("a.py", "one\ntwo\n"), ("empty.py", "")]);
        let mut findings = Findings::new([("gone.py".into(), 3)].into());
        for (path, line, severity, is_kept) in [
            ("./a.py", 2, "low", true),
            ("a.py", 2, "Medium", true),
            ("gone.py", 3, "critical", true),
            ("empty.py", 1, "low", true),
            ("a.py", 3, "high", false),
            ("a.py", 0, "high", false),
            ("gone.py", 4, "high", false),
            ("nowhere.py", 1, "high", false),
            ("a.py", 1, "urgent", false),
        ] {
            let finding = Finding {
                path: path.into(),
                line,
                severity: severity.into(),
                text: "Wrong.".into(),
            };
            assert_eq!(
                findings.add(&view, &finding).is_ok(),
                is_kept,
                "{finding:?}"
            );
        }
        let show = |found: Finding| format!("{}:{} {}", found.path, found.line, found.severity);
        let kept: Vec<_> = findings.sorted().into_iter().map(show).collect();
        assert_eq!(kept, ["gone.py:3 high", "a.py:2 medium", "empty.py:1 low"]);
        assert_eq!(findings.warnings().len(), 1);
    }
}
