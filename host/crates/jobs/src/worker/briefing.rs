//! What a later rung is told of the attempt that fell short. It is no more than that attempt's worker
//! could hear, so it has nothing of an independent test but its name.

use crate::Job;
use base::text;
use evidence::Place;
use evidence::Verdict;
use evidence::assessment::{Assessment, Doubt, DoubtCode};
use evidence::grading::Grading;
use evidence::name_for_worker;

const MOST_DOUBTS: usize = 5;

/// `signatures` are those that its exam was written for.
pub fn briefing(attempt: &Job, files: &[String], grading: &Grading, signatures: &str) -> String {
    let mut facts = Vec::new();
    if files.is_empty() {
        facts.push("It changed nothing.".to_owned());
    } else {
        let paths = listed(files.iter().cloned());
        facts.push(format!("It changed {paths}."));
    }
    if let Some(evidence) = &attempt.evidence {
        facts.extend(of_evidence(evidence));
        if evidence.has_failing_test() && !signatures.is_empty() {
            facts.push(format!(
                "Your work has to pass those tests too. They may call these, so keep their form:\n{}",
                text::head(signatures, 2000)
            ));
        }
    }
    if attempt.verdict == Some(Verdict::Failed) {
        facts.push(match &attempt.verify {
            // Any line of the output could quote a hidden test.
            Some(verify) if grading.hidden.is_empty() => format!(
                "The verification failed, and its output ended:\n{}",
                text::tail(&verify.tail, 800)
            ),
            _ => "The verification failed.".to_owned(),
        });
    }
    format!(
        "An earlier attempt at this task fell short. None of its work is in your copy.\n- {}",
        facts.join("\n- ")
    )
}

fn of_evidence(evidence: &Assessment) -> Vec<String> {
    let mut facts = Vec::new();
    for (label, tests) in [
        ("It broke", &evidence.broken),
        ("It left failing", &evidence.still_failing),
    ] {
        if tests.count > 0 {
            let names = listed(tests.first.iter().map(|id| name_for_worker(id)));
            facts.push(format!("{label}: {names}"));
        }
    }
    // An exam is held only if no test of the project is broken, and those are listed already.
    let is_listed =
        |doubt: &Doubt| doubt.code == DoubtCode::Regression && evidence.broken.count > 0;
    let doubts = evidence.doubts.iter().filter(|doubt| !is_listed(doubt));
    let doubts = doubts.filter_map(of_doubt);
    facts.extend(doubts.take(MOST_DOUBTS).map(|line| text::head(&line, 400)));
    facts
}

fn of_doubt(doubt: &Doubt) -> Option<String> {
    Some(match (doubt.code, &doubt.at) {
        (DoubtCode::NoTestResults | DoubtCode::Incomplete, _) => return None,
        (DoubtCode::IndependentFailed, Some(Place::Test { id, .. })) => format!(
            "It failed {}, which was written from the task and is not in your copy.",
            name_for_worker(id)
        ),
        (DoubtCode::Regression, Some(Place::Test { id, .. })) => {
            format!("It broke {}, which passed before.", name_for_worker(id))
        }
        (DoubtCode::GaveUp, _) => format!("{}: {}", doubt.text, text::one_line(&doubt.detail)),
        (DoubtCode::ReviewOpen, None) => format!("The reviewer found: {}", doubt.text),
        (DoubtCode::ReviewOpen, Some(at)) => format!("The reviewer found at {at}: {}", doubt.text),
        (_, Some(at)) => format!("{at}: {}", doubt.text),
        (_, None) => doubt.text.clone(),
    })
}

fn listed(names: impl Iterator<Item = String>) -> String {
    text::head(&names.collect::<Vec<_>>().join(", "), 400)
}
