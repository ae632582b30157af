//! What a role says of its own work, in one shape for every version of the WIT.

use serde::Deserialize;

use crate::bindings::Outcome;
use crate::findings::{SEVERITIES, rank, severity_named};
use base::text;
use base::workspace::normalize;

const MOST_FINDINGS: usize = 50;
const LONGEST_TEXT: usize = 8000;
/// Of a finding that has none, or an unknown one.
const USUAL_SEVERITY: &str = SEVERITIES[1];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SelfReport {
    /// Why the role, or a member of its team, gave up.
    pub stopped: Option<String>,
    /// Whether that was for want of something that no model could bring.
    pub is_blocked: bool,
    pub review: ReviewResult,
    /// The gravest first. There are some if the review is `Open`, and may be if it is `Failed`.
    pub findings: Vec<OpenFinding>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ReviewResult {
    Approved,
    Open,
    /// A review was due, and could not be had, covered only part of the change or had no verdict.
    Failed,
    #[default]
    None,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OpenFinding {
    /// A path within the project, and a line that counts from 1 in the file as its reviewer saw it.
    pub place: Option<(String, u32)>,
    /// One of [`SEVERITIES`].
    pub severity: &'static str,
    pub text: String,
}

/// An item of the extra `open-findings`.
#[derive(Deserialize)]
struct Listed {
    path: Option<String>,
    line: Option<u32>,
    #[serde(default)]
    severity: String,
    text: String,
}

impl Outcome {
    /// Whatever is malformed or at odds with the rest is read in the way that is worse for the work.
    pub fn self_report(&self) -> SelfReport {
        let said = |name| self.extra(name).unwrap_or("").trim();
        let mut findings = open_findings(said("open-findings"), said("findings"));
        if said("review") == "open" && findings.is_empty() {
            findings.push(without_place("The role did not say what is open."));
        }
        let review = match said("review") {
            "failed" => ReviewResult::Failed,
            _ if !findings.is_empty() => ReviewResult::Open,
            "approved" => ReviewResult::Approved,
            _ => ReviewResult::None,
        };
        let stopped = said("stopped");
        SelfReport {
            stopped: (!stopped.is_empty()).then(|| text::head(stopped, LONGEST_TEXT)),
            is_blocked: !stopped.is_empty() && said("blocked") == "true",
            review,
            findings,
        }
    }
}

/// Roles before WIT 1.2.0 give only `prose`, which is not searched for places.
fn open_findings(json: &str, prose: &str) -> Vec<OpenFinding> {
    let listed = match serde_json::from_str::<Vec<Listed>>(json) {
        Ok(listed) if !listed.is_empty() => listed,
        _ if !prose.is_empty() => return vec![without_place(prose)],
        Err(_) if !json.is_empty() => return vec![without_place(json)],
        _ => return Vec::new(),
    };
    let mut findings = Vec::new();
    for item in listed {
        let path = item.path.and_then(|path| normalize(&path).ok());
        let place = path.zip(item.line);
        findings.push(OpenFinding {
            place: place.filter(|(path, line)| !path.is_empty() && *line > 0),
            severity: severity_named(&item.severity).unwrap_or(USUAL_SEVERITY),
            text: text::head(item.text.trim(), LONGEST_TEXT),
        });
    }
    findings.sort_by_key(|finding| rank(finding.severity));
    findings.truncate(MOST_FINDINGS);
    findings
}

fn without_place(words: &str) -> OpenFinding {
    OpenFinding {
        place: None,
        severity: USUAL_SEVERITY,
        text: text::head(words, LONGEST_TEXT),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn report(extras: &[(&str, &str)]) -> SelfReport {
        let mut outcome = Outcome::new(String::new());
        for (name, value) in extras {
            outcome.extras.push((name.to_string(), value.to_string()));
        }
        outcome.self_report()
    }

    #[test]
    fn findings_keep_places_within_the_project_and_the_gravest_come_first() {
        let listed = json!([
            {"path": "../a.py", "line": 1, "severity": "odd", "text": "Outside."},
            {"path": "a.py", "line": 0, "severity": "low", "text": "No line."},
            {"path": "./src/a.py", "line": 7, "severity": "Critical", "text": "Wrong."},
        ]);
        let extras = [("open-findings", &*listed.to_string()), ("findings", "x")];
        let found: Vec<_> = (report(&extras).findings.into_iter())
            .map(|finding| (finding.place, finding.severity, finding.text))
            .collect();
        let expected = [
            (Some(("src/a.py".into(), 7)), "high", "Wrong.".into()),
            (None, "medium", "Outside.".into()),
            (None, "low", "No line.".into()),
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn the_prose_of_an_older_role_is_one_finding_without_a_place() {
        let prose = "1. [high] a.py:2 is wrong.\n2. So is b.py:3.";
        let expected = SelfReport {
            is_blocked: false,
            stopped: Some("No database.".into()),
            review: ReviewResult::Open,
            findings: vec![without_place(prose)],
        };
        let extras = [("findings", prose), ("stopped", " No database.\n")];
        assert_eq!(report(&extras), expected);
    }

    #[test]
    fn the_result_of_the_review_agrees_with_its_findings() {
        let many = json!(vec![json!({"text": "x"}); 60]).to_string();
        for (review, listed, result, count) in [
            ("approved", "[]", ReviewResult::Approved, 0),
            ("approved", many.as_str(), ReviewResult::Open, 50),
            ("open", "", ReviewResult::Open, 1),
            ("failed", "", ReviewResult::Failed, 0),
            ("failed", r#"[{"text": "x"}]"#, ReviewResult::Failed, 1),
            ("excellent", "", ReviewResult::None, 0),
        ] {
            let found = report(&[("review", review), ("open-findings", listed)]);
            assert_eq!((found.review, found.findings.len()), (result, count));
        }
    }

    proptest! {
        #![proptest_config(base::testing::seeded())]

        #[test]
        fn a_damaged_list_is_never_an_approval(cut in 1..40usize, rest in "[\\]\\[{}\",a ]{0,4}") {
            let whole = r#"[{"path":"a.py","line":2,"severity":"high","text":"Wrong."}]"#;
            let damaged = format!("{}{rest}", &whole[..whole.len() - cut]);
            let found = report(&[("review", "approved"), ("open-findings", &damaged)]);
            prop_assert_eq!(found.review, ReviewResult::Open);
        }
    }
}
