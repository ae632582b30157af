//! What a worker is told of earlier work that fell short: the attempt on the rung below, or a checked
//! change. It has nothing of an independent test but its name.

use crate::{Ending, JobId, JobStore};
use base::error::Result;
use base::text;
use evidence::Place;
use evidence::Verdict;
use evidence::assessment::{Assessment, Doubt, DoubtCode};
use evidence::grading::Grading;
use evidence::name_for_worker;

const MOST_DOUBTS: usize = 20;

/// For a job that mends the change of this `check`.
pub fn of_check(jobs: &JobStore, check: JobId) -> Result<String> {
    let spec = jobs.spec(check)?;
    let Some(graders) = spec.work.graders() else {
        return Ok(String::new());
    };
    let mut facts = facts(jobs, check, &graders.grading)?;
    if let Some(task) = &graders.task {
        facts.insert(0, format!("It was meant to do this: {task}"));
    }
    Ok(format!(
        "Your copy has a change that was checked, and your work is graded together with it. Build on \
         it, and do not make it again.\n- {}",
        facts.join("\n- ")
    ))
}

pub fn of_attempt(jobs: &JobStore, attempt: JobId, grading: &Grading) -> Result<String> {
    Ok(format!(
        "An earlier attempt at this task fell short. None of its work is in your copy.\n- {}",
        facts(jobs, attempt, grading)?.join("\n- ")
    ))
}

/// What was `found` of the work of `id`, as a list.
pub fn of_findings(
    jobs: &JobStore,
    id: JobId,
    found: &Ending,
    grading: &Grading,
) -> Result<String> {
    let faults = faults(jobs, id, found, grading)?;
    Ok(faults.iter().map(|fault| format!("\n- {fault}")).collect())
}

fn facts(jobs: &JobStore, id: JobId, grading: &Grading) -> Result<Vec<String>> {
    let files = jobs.own_paths(id)?;
    let mut facts = Vec::new();
    if files.is_empty() {
        facts.push("It changed nothing.".to_owned());
    } else {
        let paths = listed(files.iter().cloned());
        facts.push(format!("It changed {paths}."));
    }
    facts.extend(faults(jobs, id, &jobs.load(id)?.findings(), grading)?);
    Ok(facts)
}

fn faults(jobs: &JobStore, id: JobId, found: &Ending, grading: &Grading) -> Result<Vec<String>> {
    let signatures = &jobs.latest_exam_round(id)?.unwrap_or_default().signatures;
    let mut facts = Vec::new();
    if let Some(evidence) = &found.evidence {
        facts.extend(of_evidence(evidence));
        if evidence.has_failing_test() && !signatures.is_empty() {
            facts.push(format!(
                "Your work has to pass those tests too. They may call these, so keep their form:\n{}",
                text::head(signatures, 2000)
            ));
        }
    }
    if found.verdict == Some(Verdict::Failed) {
        facts.push(match &found.verify {
            // Any line of the output could quote a hidden test.
            Some(verify) if grading.hidden.is_empty() => format!(
                "The verification failed, and its output ended:\n{}",
                text::tail(&verify.tail, 800)
            ),
            _ => "The verification failed.".to_owned(),
        });
    }
    Ok(facts)
}

fn of_evidence(evidence: &Assessment) -> Vec<String> {
    let mut facts = Vec::new();
    for (label, tests) in [
        ("It broke", &evidence.broken),
        ("It left failing", &evidence.still_failing),
    ] {
        if tests.count > 0 {
            let names = listed(tests.first.iter().map(name_for_worker));
            facts.push(format!("{label}: {names}"));
        }
    }
    // An exam is held only if no test of the project is broken, and those are listed already.
    let is_listed =
        |doubt: &Doubt| doubt.code == DoubtCode::Regression && evidence.broken.count > 0;
    let doubts = evidence.doubts.iter().filter(|doubt| !is_listed(doubt));
    let doubts = doubts.filter_map(of_doubt);
    facts.extend(doubts.take(MOST_DOUBTS).map(|line| text::head(&line, 1000)));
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
