//! What the grader is told of a job: the terms of its work, and what its role has said.

use super::failed_exams;
use crate::spec::Delegation;
use crate::{JobId, JobStore};
use base::config::Settings;
use evidence::{Brief, OpenFinding, ReviewResult, Testimony};
use roles::Outcome;

/// For the work of `owner`. The job `shown` gets the lines of progress.
pub fn brief(
    jobs: &JobStore,
    settings: &Settings,
    delegation: &Delegation,
    owner: JobId,
    shown: JobId,
) -> Brief {
    let grading = delegation.grading.clone();
    let mut brief = Brief::new(&settings.directory, &settings.delegate, grading)
        .with_commands(delegation.verify.clone(), delegation.checks.clone());
    brief.failed_exams = failed_exams::of(jobs, owner);
    let jobs = jobs.clone();
    brief.progress = Box::new(move |line| jobs.set_progress(shown, line));
    brief
}

/// A role that stopped early has no `outcome`.
pub fn testimony(outcome: Option<&Outcome>) -> Testimony {
    let Some(outcome) = outcome else {
        return Testimony {
            is_unfinished: true,
            ..Testimony::default()
        };
    };
    let said = |name| {
        outcome
            .extra(name)
            .map(str::trim)
            .filter(|it| !it.is_empty())
    };
    let finding = said("findings").map(|text| OpenFinding {
        text: text.to_owned(),
        ..OpenFinding::default()
    });
    Testimony {
        gave_up: said("stopped").map(String::from),
        review: match said("review") {
            Some("approved") => ReviewResult::Approved,
            Some("open") => ReviewResult::Open,
            Some("failed") => ReviewResult::Incomplete,
            _ => ReviewResult::NotAsked,
        },
        findings: Vec::from_iter(finding),
        ..Testimony::default()
    }
}
