//! Verifies a job's diff on the project as it is now. No model takes part.

use std::sync::Arc;

use futures::future::{self, BoxFuture};
use tokio::task::{block_in_place, spawn_blocking};

use super::commands::Commands;
use super::in_tree::is_applied;
use super::{copies, failed_exams, follow_up, today};
use crate::changes::Stage;
use crate::spec::{Delegation, Work};
use crate::{Ending, Job, JobId, JobStore};
use base::ChangeSet;
use base::config::Settings;
use base::error::{Code, Result};
use base::workspace::globs::protected_in;
use evidence::assessment::{Assessment, Doubt, DoubtCode, Earned, Grade};
use evidence::{Assignment, Exam, Examiner, Verdict, Verifier, VerifySummary};
use sandbox::copy::{Manifest, PrivateCopy};

/// How an ended `job` fares today, and the tree in which it did. `id` is the job that does this
/// work.
pub async fn verify_again(
    jobs: &JobStore,
    settings: &Arc<Settings>,
    id: JobId,
    job: &Job,
) -> Result<(Ending, Manifest)> {
    verify(jobs, settings, id, job.id, &job.findings()).await
}

/// The same for a job that is about to apply its diff, and would otherwise have this `ending`.
pub async fn verify_merge(
    jobs: &JobStore,
    settings: &Arc<Settings>,
    id: JobId,
    ending: &Ending,
) -> Result<(Ending, Manifest)> {
    verify(jobs, settings, id, id, ending).await
}

/// The job `id` verifies the diff of `job`, about which `so_far` has been found.
async fn verify(
    jobs: &JobStore,
    settings: &Arc<Settings>,
    id: JobId,
    job: JobId,
    so_far: &Ending,
) -> Result<(Ending, Manifest)> {
    let edit = edit_for_today(jobs, settings, job)?;
    jobs.set_progress(id, "Copying the project as it is now");
    let (own_jobs, own_settings) = (jobs.clone(), settings.clone());
    let hidden = edit.grading.hidden.clone();
    let (copy, changes) =
        spawn_blocking(move || prepare(&own_jobs, &own_settings, id, job, &hidden)).await??;
    let tree = block_in_place(|| copy.manifest())?.with(&changes);
    copy.prepare(settings).await?;

    jobs.set_progress(id, "Running the checks once before the change");
    let own_jobs = jobs.clone();
    let report = Box::new(move |line: &str| own_jobs.set_progress(id, line));
    let assignment = Assignment {
        verify: edit.verify.as_deref(),
        checks: &edit.checks,
        grading: &edit.grading,
        task: "",
        attached: &[],
    };
    let mut verifier = Verifier::with_baseline(
        settings,
        &copy,
        assignment,
        changes.clone(),
        failed_exams::of(jobs, job),
        report,
    )
    .await?;
    verifier.require_resolved(follow_up::conflicts(jobs, job)?);
    // A good grade stands unless something now speaks against it. A weak one is earned anew, which
    // takes a tree without the change to compare with. A job that verifies its own merge has only
    // just been graded.
    let earned = earned_before(so_far);
    let is_applied = is_applied(jobs, job)?;
    let is_graded_anew = earned.evidence.grade == Grade::Weak && !is_applied && id != job;
    if !is_graded_anew {
        verifier.ask_only_the_exam();
    }
    jobs.set_progress(id, "Verifying");
    let exam = KeptExam::of(jobs, job)?;
    let examiner = exam.as_ref().map(|exam| exam as &dyn Examiner);
    let judgement = verifier.judge(changes.clone(), examiner).await?;

    let mut ending = Ending {
        verdict: Some(judgement.verdict()),
        verify: Some(VerifySummary {
            attempts: so_far.verify.as_ref().map_or(0, |verify| verify.attempts),
            ..judgement.summary()
        }),
        warnings: judgement.warnings(),
        ..Ending::default()
    };
    if is_applied && ending.verdict == Some(Verdict::Passed) && has_bent_tests(&earned) {
        ending.verdict = Some(Verdict::Unverified);
        let warning =
            "the tests pass, but as the job has changed them. Undo it to try the old ones";
        ending.warnings.push(warning.to_owned());
    }
    let grading = &edit.grading;
    let stored = jobs.outcome(job)?;
    let outcome = so_far.outcome.as_ref().or(stored.as_ref());
    let now = block_in_place(|| {
        judgement.assess(
            &changes,
            grading,
            outcome
                .map(|outcome| evidence::RoleReport {
                    extras: outcome.extras.clone(),
                })
                .as_ref(),
        )
    });
    let mut found = match is_graded_anew {
        true => regraded(&earned.evidence, now),
        false => confirmed(earned.evidence.clone(), now, is_applied),
    };
    let is_new_grade = is_graded_anew && ending.verdict != Some(Verdict::Failed);
    let is_lowered = (found.grade, &found.doubts)
        != (earned.evidence.grade, &earned.evidence.doubts)
        || ending.verdict != earned.verdict;
    if is_lowered && !is_new_grade {
        found.earned = Some(Box::new(earned));
    }
    ending.evidence = Some(found);
    Ok((ending, tree))
}

/// What the work had before any verification lowered it.
fn earned_before(so_far: &Ending) -> Earned {
    let evidence = so_far.evidence.clone().unwrap_or_default();
    let mut earned = match evidence.earned {
        Some(earned) => *earned,
        None => Earned {
            verdict: so_far.verdict,
            evidence,
        },
    };
    earned.evidence.withheld = None;
    earned
}

/// The job's commands and terms, with what the user has put into the settings since.
fn edit_for_today(jobs: &JobStore, settings: &Settings, id: JobId) -> Result<Delegation> {
    let Work::Edit(mut edit) = jobs.spec(id)?.work else {
        return Err(Code::InvalidArgument.error(format!("{id} has no diff to verify")));
    };
    if edit.verify.is_none() && edit.checks.is_empty() {
        let Commands { verify, checks } = Commands::of(settings, None);
        (edit.verify, edit.checks) = (verify, checks);
    } else if !settings.delegate.checks.is_empty() {
        edit.checks.clone_from(&settings.delegate.checks);
    }
    let grading = &mut edit.grading;
    let delegate = &settings.delegate;
    grading.known_failures.clone_from(&delegate.known_failures);
    grading.report.clone_from(&delegate.report);
    grading.seconds = delegate.evidence_seconds;
    Ok(*edit)
}

fn prepare(
    jobs: &JobStore,
    settings: &Settings,
    id: JobId,
    job: JobId,
    hidden: &[String],
) -> Result<(Arc<PrivateCopy>, ChangeSet)> {
    let mut copy = match id == job {
        true => copies::create_for_merge(settings, id)?,
        false => copies::create(settings, id, None)?,
    };
    let changes = today::merged(jobs, job, |path| copy.original(path))?;
    let hidden = protected_in(copy.tree(), hidden)?;
    copy.hide(|path| hidden.is_match(path) && changes.find(path).is_none());
    Ok((Arc::new(copy), changes))
}

/// Once a job is applied, the tests that it replaced are no longer there to object.
fn has_bent_tests(earned: &Earned) -> bool {
    let found = &earned.evidence;
    earned.verdict != Some(Verdict::Passed)
        && (found.has(DoubtCode::TestsChanged) || found.has(DoubtCode::TestsNotRun))
}

/// A test that was seen to pass by luck is not cleared by more luck.
fn regraded(earlier: &Assessment, mut now: Assessment) -> Assessment {
    let doubts = earlier.doubts.iter();
    add_doubts(&mut now, doubts.filter(|old| old.code == DoubtCode::Flaky));
    now
}

/// The `earlier` evidence, lowered by what only the commands and the exam have shown `now`.
fn confirmed(earlier: Assessment, now: Assessment, is_applied: bool) -> Assessment {
    let mut found = Assessment {
        broken: now.broken,
        still_failing: now.still_failing,
        ..earlier
    };
    // The exam tells nothing by passing where the snapshot has the change too.
    if !is_applied || now.independent.ran > 0 {
        if found.grade == Grade::Strong && now.independent.passed == 0 {
            found.grade = Grade::Fair;
            found.unconfirmed = now.unconfirmed;
        }
        found.independent = now.independent;
    }
    if found.grade == Grade::Weak && found.doubts.is_empty() && now.grade != Grade::Weak {
        found.doubts.push(Doubt {
            code: DoubtCode::Incomplete,
            at: None,
            text: "the change is applied, so nothing shows which tests need it".to_owned(),
            detail: String::new(),
        });
    }
    if now.grade == Grade::Weak {
        found.grade = Grade::Weak;
    }
    add_doubts(&mut found, now.doubts.iter());
    found
}

fn add_doubts<'a>(found: &mut Assessment, doubts: impl Iterator<Item = &'a Doubt>) {
    for doubt in doubts {
        if !doubt.is_among(&found.doubts) {
            found.doubts.push(doubt.clone());
        }
        found.grade = Grade::Weak;
    }
    found.doubts.sort_by_key(|doubt| doubt.code);
}

/// The exam that was written for a job, which nobody is there to mend.
struct KeptExam {
    task: String,
    changes: ChangeSet,
}

impl KeptExam {
    fn of(jobs: &JobStore, id: JobId) -> Result<Option<Self>> {
        let changes = jobs.changes(id, Stage::Exam)?;
        let task = follow_up::task_with_notes(jobs, id)?;
        Ok((!changes.is_empty()).then_some(Self { task, changes }))
    }

    fn exam(&self) -> BoxFuture<'_, Result<Exam>> {
        Box::pin(future::ok(Exam {
            changes: self.changes.clone(),
            problem: None,
            failure: None,
        }))
    }
}

impl Examiner for KeptExam {
    fn task(&self) -> Result<String> {
        Ok(self.task.clone())
    }

    fn write(&self, _signatures: String) -> BoxFuture<'_, Result<Exam>> {
        self.exam()
    }

    fn mend(&self, _problem: String) -> BoxFuture<'_, Result<Exam>> {
        self.exam()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use evidence::assessment::Independent;

    fn assessed(grade: Grade, passed: usize, doubts: &[DoubtCode]) -> Assessment {
        let doubt = |code: &DoubtCode| Doubt {
            code: *code,
            at: None,
            text: String::new(),
            detail: String::new(),
        };
        Assessment {
            grade,
            independent: Independent {
                passed,
                ran: passed,
            },
            doubts: doubts.iter().map(doubt).collect(),
            ..Assessment::default()
        }
    }

    #[test]
    fn a_grade_stands_unless_something_now_speaks_against_it() {
        use Grade::{Fair, Strong, Weak};
        let failed = [DoubtCode::IndependentFailed];
        for (earlier, now, is_applied, expected, doubts) in [
            (Strong, assessed(Fair, 2, &[]), false, Strong, 0),
            (Strong, assessed(Fair, 0, &[]), false, Fair, 0),
            (Strong, assessed(Fair, 0, &[]), true, Strong, 0),
            (Strong, assessed(Weak, 1, &failed), false, Weak, 1),
            (Fair, assessed(Strong, 2, &[]), false, Fair, 0),
            (Fair, assessed(Weak, 0, &[]), true, Weak, 0),
            (Weak, assessed(Fair, 0, &[]), true, Weak, 1),
        ] {
            let found = confirmed(assessed(earlier, 2, &[]), now, is_applied);
            assert_eq!((found.grade, found.doubts.len()), (expected, doubts));
        }
    }

    #[test]
    fn of_earlier_doubts_only_luck_outlasts_a_new_grade() {
        let earlier = assessed(Grade::Weak, 0, &[DoubtCode::NoEffect, DoubtCode::Flaky]);
        let found = regraded(&earlier, assessed(Grade::Fair, 0, &[]));
        assert_eq!(found, assessed(Grade::Weak, 0, &[DoubtCode::Flaky]));
    }
}
