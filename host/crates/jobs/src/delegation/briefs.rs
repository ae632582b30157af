//! What the grader is told of a job: the terms of its work, and what its role has said.

use super::failed_exams;
use crate::{JobId, JobStore};
use base::config::Settings;
use evidence::grading::Grading;
use evidence::{Brief, Experiment, Place, ReviewFinding, Reviewed, Step, Testimony};
use roles::{Outcome, Reply, ReviewResult, Trial};

/// For the work of `owner`. The job `shown` gets the lines of progress.
pub fn brief(
    jobs: &JobStore,
    settings: &Settings,
    grading: Grading,
    owner: JobId,
    shown: JobId,
) -> Brief {
    let mut brief = Brief::new(&settings.directory, &settings.delegate, grading);
    brief.failed_exams = failed_exams::of(jobs, owner);
    let jobs = jobs.clone();
    brief.progress =
        Box::new(move |step: Step| jobs.set_stage(shown, step.name, &step.to_string()));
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
    let report = outcome.self_report();
    let findings = report.findings.into_iter().map(|finding| {
        let place = finding
            .place
            .map(|(path, line)| Place::lines(&path, &(line as usize..=line as usize)));
        ReviewFinding {
            place,
            text: finding.text,
        }
    });
    Testimony {
        gave_up: report.stopped,
        review: match report.review {
            ReviewResult::Approved => Reviewed::Approved,
            ReviewResult::Open | ReviewResult::None => Reviewed::NotApproved,
            ReviewResult::Failed => Reviewed::InPart,
        },
        findings: findings.collect(),
        ..Testimony::default()
    }
}

pub fn as_trial(
    Experiment {
        regressions,
        report,
    }: Experiment,
) -> Reply {
    Reply::Trial(Trial {
        regressions,
        report,
    })
}
