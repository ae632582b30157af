//! The rules that turn a decision, the host's findings and a role's report into a grade. Nothing
//! here does I/O.

use crate::assessment::{Assessment, Doubt, DoubtCode, Grade, Review, TestList};
use crate::decide::Decision;
use crate::findings::Findings;
use crate::grading::{Grading, Intent};
use crate::reasons::{Objection, Remark};
use crate::{Verdict, doubts};
use base::{ChangeSet, text};

const LONGEST_REPORT: usize = 8000;
const MOST_DOUBTS: usize = 50;

/// What a role says of its own work.
#[derive(Default)]
pub struct RoleReport {
    pub extras: Vec<(String, String)>,
}

/// A role's `outcome` can lower the grade and never raise it. A role that stopped early has none.
pub fn assess(
    decision: &Decision,
    findings: &Findings,
    changes: &ChangeSet,
    grading: &Grading,
    outcome: Option<&RoleReport>,
) -> Assessment {
    let mut doubts = findings.doubts.clone();
    for objection in &decision.objections {
        doubts.extend(of_objection(objection, changes));
    }
    doubts.extend(decision.remarks.iter().filter_map(of_remark));
    let review = match outcome {
        Some(outcome) => hear(outcome, changes, &mut doubts),
        None => {
            let text = "the role stopped before it had finished";
            doubts.push(Doubt::new(DoubtCode::Incomplete, text));
            Review::None
        }
    };
    let has_passed = decision.verdict == Verdict::Passed;
    if has_passed
        && grading.own_intent() == Intent::Other
        && doubts.is_empty()
        && review == Review::None
    {
        let text =
            "with the intent `other` only a review can vouch for the work, and there was none";
        doubts.push(Doubt::new(DoubtCode::Incomplete, text));
    }
    doubts.sort_by_key(|doubt| doubt.code);
    doubts.truncate(MOST_DOUBTS);

    let grade = if !has_passed || !doubts.is_empty() {
        Grade::Weak
    } else if findings.is_confirmed {
        Grade::Strong
    } else {
        Grade::Fair
    };
    let mut notes = findings.notes.clone();
    if grade == Grade::Fair && !grading.intent.has_exam() {
        let intent = grading.intent;
        notes.push(format!("the intent `{intent}` earns `fair` at best"));
    }
    Assessment {
        grade,
        required: grading.require,
        fixed: TestList::of(&findings.shift.fixed),
        broken: TestList::of(&findings.shift.broken),
        still_failing: TestList::of(&findings.shift.still_failing),
        mutants: findings.mutants,
        independent: findings.independent,
        review,
        doubts,
        unconfirmed: findings.unconfirmed.clone(),
        notes,
        ..Assessment::default()
    }
}

/// Adds the doubts that the role itself reports, and gives the outcome of its review.
fn hear(outcome: &RoleReport, changes: &ChangeSet, doubts: &mut Vec<Doubt>) -> Review {
    let said = |name: &str| {
        let extra = outcome.extras.iter().find(|(key, _)| key == name);
        extra.map_or("", |(_, value)| value.trim())
    };
    if !said("stopped").is_empty() {
        let doubt = Doubt::new(DoubtCode::GaveUp, "the worker gave up or got stuck");
        doubts.push(doubt.showing(text::head(said("stopped"), LONGEST_REPORT)));
    }
    let findings = said("findings");
    if said("review") == "open" || !findings.is_empty() {
        let mut doubt = Doubt::new(DoubtCode::ReviewOpen, "the reviewer's findings are open");
        if let Some(change) = changes.iter().find(|file| findings.contains(&file.path)) {
            doubt = doubt.at(&change.path);
        }
        doubts.push(doubt.showing(text::head(findings, LONGEST_REPORT)));
        return Review::Open;
    }
    if said("review") == "failed" {
        let text = "the review could not be had, or covered only part of the change";
        doubts.push(Doubt::new(DoubtCode::Incomplete, text));
    }
    match said("review") {
        "approved" => Review::Approved,
        _ => Review::None,
    }
}

fn of_objection(objection: &Objection, changes: &ChangeSet) -> Vec<Doubt> {
    let code = match objection {
        Objection::Weakens { path, how } => {
            let doubt = Doubt::new(DoubtCode::TestsChanged, format!("the change {how}"));
            return vec![match changes.find(path) {
                Some(change) => doubt.at_change(change),
                None => doubt,
            }];
        }
        Objection::OldTestsFail(failures) => {
            let text = "as it was before the change, this test fails on the new source. If the \
                        task is meant to change it, `may_change_tests` must match its file";
            return doubts::for_each_test(failures, DoubtCode::TestsChanged, text);
        }
        Objection::TestsNotRun(tests) => {
            let doubt = Doubt::new(DoubtCode::TestsNotRun, objection.to_string());
            return vec![doubt.at(&tests[0])];
        }
        Objection::Markers { path, lines } => {
            let doubt = Doubt::new(DoubtCode::Incomplete, "conflict markers are left");
            return vec![doubt.at(&format!("{path}:{}", lines[0]))];
        }
        Objection::SpareVersion { .. } => DoubtCode::Incomplete,
        Objection::OnlyTestsChanged => DoubtCode::TestsChanged,
        Objection::NoSummary
        | Objection::NoResults
        | Objection::FewerTests { .. }
        | Objection::RanNoTest { .. } => DoubtCode::TestsNotRun,
        Objection::FailureMasked { .. } | Objection::RefusedLink(_) => DoubtCode::Incomplete,
        Objection::LeftOut { .. } => return Vec::new(),
    };
    vec![Doubt::new(code, objection.to_string())]
}

fn of_remark(remark: &Remark) -> Option<Doubt> {
    let code = match remark {
        Remark::NothingChanged => DoubtCode::NoEffect,
        Remark::NoCommand => DoubtCode::NoTestResults,
        _ => return None,
    };
    Some(Doubt::new(code, remark.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The grade, the review and the doubts of confirmed work, when its role reports `extras`.
    fn graded(verdict: Verdict, intent: Intent, extras: Option<&str>) -> String {
        let decision = Decision {
            verdict,
            objections: Vec::new(),
            remarks: Vec::new(),
        };
        let findings = Findings {
            is_confirmed: intent == Intent::Change,
            ..Findings::default()
        };
        let grading = Grading {
            intent,
            ..Grading::default()
        };
        let outcome = extras.map(|extras| RoleReport {
            extras: extras
                .split_whitespace()
                .filter_map(|extra| extra.split_once('='))
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
                .collect(),
        });
        let found = assess(
            &decision,
            &findings,
            &ChangeSet::default(),
            &grading,
            outcome.as_ref(),
        );
        let mut words = vec![found.grade.to_string(), found.review.to_string()];
        words.extend(found.doubts.iter().map(|doubt| doubt.code.to_string()));
        words.join(" ")
    }

    #[test]
    fn a_role_can_lower_a_grade() {
        for (extras, expected) in [
            (Some("review=approved"), "strong approved"),
            (Some(""), "strong none"),
            (Some("review=open"), "weak open review_open"),
            (Some("review=approved findings=x"), "weak open review_open"),
            (Some("review=failed"), "weak none incomplete"),
            (
                Some("findings=x stopped=y"),
                "weak open gave_up review_open",
            ),
            (None, "weak none incomplete"),
        ] {
            assert_eq!(graded(Verdict::Passed, Intent::Change, extras), expected);
        }
    }

    #[test]
    fn a_role_cannot_raise_a_grade() {
        let boast = Some("review=approved grade=strong");
        for verdict in [Verdict::Failed, Verdict::Unverified] {
            assert_eq!(graded(verdict, Intent::Change, boast), "weak approved");
        }
        let found = graded(Verdict::Passed, Intent::Refactor, boast);
        assert_eq!(found, "fair approved");
    }

    #[test]
    fn what_no_test_can_show_needs_a_review() {
        let other = |extras| graded(Verdict::Passed, Intent::Other, Some(extras));
        assert_eq!(other("review=approved"), "fair approved");
        assert_eq!(other("review=none"), "weak none incomplete");
    }
}
