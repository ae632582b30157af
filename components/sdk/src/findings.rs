//! The findings of a review as data, and the forms in which they are handed on.

use serde_json::{Value, json};

use crate::text::{clip, fenced};
use crate::{Task, source};

const TEXT_BYTES: usize = 4_000;
const LIST_BYTES: usize = 6_000;

#[derive(Clone, Debug, PartialEq)]
pub struct ReviewFinding {
    /// A path and a line. There is none if the reviewer only spoke of the fault, or named a place
    /// that does not exist.
    pub place: Option<(String, u32)>,
    pub severity: Severity,
    pub text: String,
    /// It does not outlast the job, but `text` has the test too.
    pub proof: Option<Proof>,
}

/// A file of tests that the reviewer has tried.
#[derive(Clone, Debug, PartialEq)]
pub struct Proof {
    pub path: String,
    pub content: String,
    /// Whether one of them passes without the change and fails with it.
    pub is_regression: bool,
}

impl Proof {
    pub fn describe(&self) -> String {
        let content = fenced(&clip(&self.content, TEXT_BYTES / 2));
        let claim = match self.is_regression {
            true => "this passes without the change and fails with it",
            false => "the reviewer tried this",
        };
        format!("In {}, {claim}:\n{content}", self.path)
    }

    /// If it cannot be run, nothing has shown the fault to be mended.
    pub fn still_holds(&self) -> bool {
        source::try_test(&self.path, &self.content)
            .map_or(true, |trial| !trial.regressions.is_empty())
    }
}

/// From the gravest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    High,
    Medium,
    Low,
}

impl Severity {
    /// An unknown word counts as `medium`, so that it cannot make a finding harmless.
    pub fn named(word: &str) -> Self {
        match word.trim().to_lowercase().as_str() {
            "high" | "critical" | "blocker" => Self::High,
            "low" | "minor" | "nit" => Self::Low,
            _ => Self::Medium,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::High => "high",
            Self::Medium => "medium",
            Self::Low => "low",
        }
    }
}

impl ReviewFinding {
    /// Words that may hold an objection, taken as they are. `None` if they are blank.
    pub fn without_place(text: &str) -> Option<Self> {
        let text = text.trim();
        (!text.is_empty()).then(|| Self {
            place: None,
            severity: Severity::Medium,
            text: clip(text, TEXT_BYTES),
            proof: None,
        })
    }

    pub fn is_serious(&self) -> bool {
        self.severity != Severity::Low
    }

    fn from_json(value: &Value) -> Option<Self> {
        let path = value["path"].as_str().map(String::from);
        let line = value["line"].as_u64().and_then(|line| line.try_into().ok());
        Some(Self {
            place: path.zip(line),
            severity: Severity::named(value["severity"].as_str()?),
            text: value["text"].as_str()?.into(),
            proof: None,
        })
    }

    fn to_json(&self) -> Value {
        let mut value = json!({"severity": self.severity.word(), "text": self.text});
        if let Some((path, line)) = &self.place {
            value["path"] = path.as_str().into();
            value["line"] = (*line).into();
        }
        value
    }
}

/// Adds a finding, unless it is there already. One that is made again with a place gains the place.
pub fn add(findings: &mut Vec<ReviewFinding>, new: ReviewFinding) {
    let is_same = |known: &&mut ReviewFinding| {
        let places_fit = known.place == new.place || known.place.is_none() || new.place.is_none();
        known.text == new.text && places_fit
    };
    let Some(known) = findings.iter_mut().find(is_same) else {
        return findings.push(new);
    };
    if new.place.is_some() {
        *known = new;
    }
}

/// A numbered list for a model or a person, the gravest first. It is empty if there are none.
pub fn list(findings: &[ReviewFinding]) -> String {
    let mut sorted: Vec<_> = findings.iter().collect();
    sorted.sort_by_key(|finding| finding.severity);
    let mut lines = Vec::new();
    for (finding, number) in sorted.into_iter().zip(1..) {
        let place = match &finding.place {
            Some((path, line)) => format!("{path}:{line}: "),
            None => String::new(),
        };
        let severity = finding.severity.word();
        lines.push(format!("{number}. [{severity}] {place}{}", finding.text));
    }
    lines.join("\n")
}

/// The extras `open-findings` and `findings` of an outcome, unless nothing is open.
pub fn extras(open: &[ReviewFinding]) -> Vec<(String, String)> {
    if open.is_empty() {
        return Vec::new();
    }
    let data: Value = open.iter().map(ReviewFinding::to_json).collect();
    vec![
        ("open-findings".into(), data.to_string()),
        ("findings".into(), clip(&list(open), LIST_BYTES)),
    ]
}

/// What the job before this one left open. Its role may have given only the text.
pub fn left_open(task: &Task) -> Vec<ReviewFinding> {
    if let Some(findings) = task.extra("earlier-open-findings").and_then(parse) {
        return findings;
    }
    let text = task.extra("earlier-findings").unwrap_or("");
    Vec::from_iter(ReviewFinding::without_place(text))
}

fn parse(json: &str) -> Option<Vec<ReviewFinding>> {
    let list: Value = serde_json::from_slice(json.as_bytes()).ok()?;
    let items = list.as_array()?.iter();
    items.map(ReviewFinding::from_json).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn finding(line: Option<u32>, severity: &str, text: &str) -> ReviewFinding {
        ReviewFinding {
            place: line.map(|line| ("a.py".into(), line)),
            severity: Severity::named(severity),
            text: text.into(),
            proof: None,
        }
    }

    #[test]
    fn a_finding_is_listed_once_for_each_place_and_the_gravest_first() {
        let mut findings = Vec::new();
        for new in [
            finding(None, "urgent", "Slow."),
            finding(None, "high", "Wrong."),
            finding(Some(2), "Critical", "Wrong."),
            finding(None, "low", "Wrong."),
            finding(Some(7), "nit", "Wrong."),
            finding(Some(7), "low", "Wrong."),
        ] {
            add(&mut findings, new);
        }
        let expected = "1. [high] a.py:2: Wrong.\n2. [medium] Slow.\n3. [low] a.py:7: Wrong.";
        assert_eq!(list(&findings), expected);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn findings_come_back_from_their_extra_as_they_were(
            line in any::<Option<u32>>(),
            severity in "high|medium|low",
            text in "(\\PC|\n|\"){0,20}",
        ) {
            let open = vec![finding(line, &severity, &text)];
            prop_assert_eq!(parse(&extras(&open)[0].1), Some(open));
        }
    }
}
