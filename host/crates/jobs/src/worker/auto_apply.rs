//! What `apply` in a call does once the work has ended. Nobody is looking, so only work that is
//! good enough lands, and only as a tree that has passed.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::{block_in_place, spawn_blocking};

use crate::app::App;
use crate::changes::Stage;
use crate::delegation::{self, InTree, copies, resolution};
use crate::spec::{Delegation, Work};
use crate::{Ending, Job, JobId, JobStore, Warning, Withheld};
use base::config::Settings;
use base::error::{Code, Result};
use base::{Lock, text};
use evidence::Verdict;
use evidence::assessment::{Assessment, Grade};
use evidence::grading::Grading;
use sandbox::copy;

/// How often a merge is verified before the project counts as one that keeps changing.
const MOST_VERIFICATIONS: usize = 3;
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Applies the job's diff if its call asked for that and nothing speaks against it. Whatever does
/// goes into the `ending`. A worker that takes over from a dead one may call this again.
pub async fn settle(app: &App, id: JobId, edit: &Delegation, ending: &mut Ending) {
    if ending.question.is_some() {
        return;
    }
    let withheld = match apply_unless_withheld(app, id, edit, ending).await {
        Ok(None) => return,
        Ok(Some(why)) => why,
        Err(error) if !edit.apply => return tracing::warn!("{error}"),
        Err(error) if error.code == Code::Conflict => {
            Withheld::Conflict(format!("not applied: {error}"))
        }
        Err(error) => Withheld::Other(format!("not applied: {error}")),
    };
    ending.withhold(withheld);
}

/// Why a job that has ended is not in the project, if its call asked for that.
pub fn why_not_applied(jobs: &JobStore, job: &Job, is_applied: bool) -> Result<Option<Withheld>> {
    if is_applied || !job.state.is_over() {
        return Ok(None);
    }
    if !matches!(jobs.spec(job.id)?.work, Work::Edit(edit) if edit.apply) {
        return Ok(None);
    }
    if let Some(why) = job.withheld() {
        return Ok(Some(why.clone()));
    }
    Ok(Some(match &job.error {
        Some(error) => Withheld::Other(format!("not applied, since it stopped early: {error}")),
        None if job.verdict != Some(Verdict::Passed) => Withheld::DidNotPass,
        None => Withheld::NoLongerApplied,
    }))
}

/// Says why the diff stays out of the project.
async fn apply_unless_withheld(
    app: &App,
    id: JobId,
    edit: &Delegation,
    ending: &mut Ending,
) -> Result<Option<Withheld>> {
    let jobs = &app.jobs;
    if !edit.apply && jobs.predecessors(id)?.is_empty() {
        return Ok(None);
    }
    let settings = app.settings()?;
    if edit.apply && is_written(jobs, &settings, id)? {
        return Ok(None);
    }
    // Whoever applies the job by hand should know of this too.
    if let Some(warning) = block_in_place(|| resolution::object(jobs, &settings, id, ending))? {
        return Ok(Some(Withheld::Other(match edit.apply {
            true => format!("not applied, since {warning}"),
            false => warning,
        })));
    }
    if !edit.apply {
        return Ok(None);
    }
    if let Some(reason) = reason_to_withhold(edit, ending) {
        return Ok(Some(reason));
    }
    let diff = jobs.changes(id, Stage::Diff)?;
    if block_in_place(|| copy::sparse_warning(&settings.directory, &diff)).is_some() {
        let reason = "not applied, since it would replace files outside the sparse checkout";
        return Ok(Some(Withheld::Other(reason.to_owned())));
    }

    let _turn = take_turn(jobs, &settings, id).await?;
    let mut verifications = 0;
    while !apply_if_verified(jobs, &settings, id, ending, verifications > 0).await? {
        if verifications == MOST_VERIFICATIONS {
            return Ok(Some(Withheld::KeepsChanging));
        }
        verifications += 1;
        verify_merge(jobs, &settings, id, ending).await?;
        if reason_to_withhold(edit, ending).is_some() {
            return Ok(Some(Withheld::Outdated));
        }
    }
    Ok(None)
}

/// Whether a worker wrote the diff, and died before it could end the job.
fn is_written(jobs: &JobStore, settings: &Settings, id: JobId) -> Result<bool> {
    block_in_place(|| delegation::finish_interrupted_applies(jobs, settings))?;
    let standing = InTree::new(jobs, jobs.project_folder()).standing(id)?;
    Ok(standing.has_own_writes())
}

fn reason_to_withhold(edit: &Delegation, ending: &Ending) -> Option<Withheld> {
    if ending.error.is_some() && edit.plan.is_some() {
        return Some(Withheld::Other(
            "not applied, since the plan is not finished".into(),
        ));
    }
    if ending.error.is_some() || ending.verdict != Some(Verdict::Passed) {
        return Some(Withheld::DidNotPass);
    }
    let mut warnings = ending.warnings.iter();
    if warnings.any(|warning| matches!(warning, Warning::Sensitive(_))) {
        return Some(Withheld::Sensitive);
    }
    let shortfall = shortfall(&edit.grading, ending.evidence.as_ref()?)?;
    Some(Withheld::Other(format!("not applied, since {shortfall}")))
}

/// Why the grade is not one that is applied unread.
fn shortfall(grading: &Grading, evidence: &Assessment) -> Option<String> {
    let needed = grading.grade_to_apply();
    if evidence.grade() >= needed {
        return None;
    }
    if let Some(objection) = evidence.objection_to_applying() {
        return Some(objection.to_owned());
    }
    let advice = match evidence.grade() {
        Grade::Weak => "Read the doubts",
        Grade::Fair | Grade::Strong => "Read the diff, then apply it",
    };
    Some(format!(
        "the grade is {}, and without `require` it must be {needed}. {advice}",
        evidence.grade()
    ))
}

/// Jobs that end together land one after another. Side by side, each would outdate the merge that
/// the others are verifying.
async fn take_turn(jobs: &JobStore, settings: &Settings, id: JobId) -> Result<Lock> {
    let project = text::sha256(settings.directory.as_os_str().as_encoded_bytes());
    let name = format!("landing-{project}");
    if let Some(turn) = Lock::try_take(&settings.home, &name)? {
        return Ok(turn);
    }
    jobs.set_progress(id, "Waiting for another job to be applied");
    loop {
        tokio::time::sleep(POLL_INTERVAL).await;
        if let Some(turn) = Lock::try_take(&settings.home, &name)? {
            return Ok(turn);
        }
    }
}

/// False, with nothing written, if the result would not be the tree that the job last passed in.
async fn apply_if_verified(
    jobs: &JobStore,
    settings: &Arc<Settings>,
    id: JobId,
    ending: &Ending,
    is_merged: bool,
) -> Result<bool> {
    // The outcome of a job with attempts is stored already, and not in its ending.
    let heard = match &ending.outcome {
        Some(outcome) => outcome.heard(),
        None => jobs.outcome(id)?.map_or(0, |outcome| outcome.heard()),
    };
    let (jobs, settings) = (jobs.clone(), settings.clone());
    spawn_blocking(move || {
        if !copies::has_current_support(&settings, id, is_merged)? {
            return Ok(false);
        }
        delegation::apply_if_verified(&jobs, &settings, id, || {
            if jobs.find(id)?.is_finished() {
                return Err(Code::Cancelled.error("the job was cancelled"));
            }
            if !jobs.notes(id, heard)?.is_empty() {
                return Err(Code::Interrupted.error("your message came too late for the worker"));
            }
            Ok(())
        })
    })
    .await?
}

/// Gives the `ending` the verdict and the grade that the diff has on the project as it is now.
async fn verify_merge(
    jobs: &JobStore,
    settings: &Arc<Settings>,
    id: JobId,
    ending: &mut Ending,
) -> Result<()> {
    let (merged, tree) = delegation::verify_merge(jobs, settings, id, ending).await?;
    jobs.save_verified_tree(id, &tree)?;
    let grade = |ending: &Ending| ending.evidence.as_ref().map(Assessment::grade);
    let mut warnings = merged.warnings.clone();
    if grade(&merged) != grade(ending) {
        warnings.extend(merged.evidence.as_ref().and_then(Warning::of_grade));
    }
    warnings.retain(|warning| !ending.warnings.contains(warning));
    ending.warnings.extend(warnings);
    ending.verdict = merged.verdict;
    ending.verify = merged.verify;
    ending.evidence = merged.evidence;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use base::config::Requirement;
    use evidence::grading::Intent;

    #[test]
    fn without_require_only_the_best_grade_of_its_kind_is_applied() {
        use Grade::{Fair, Strong, Weak};
        for (intent, is_exam_off, require, lowest) in [
            (Intent::Change, false, None, Strong),
            (Intent::Refactor, false, None, Strong),
            (Intent::Tests, false, None, Fair),
            (Intent::Other, false, None, Fair),
            (Intent::Change, true, None, Fair),
            (Intent::Change, true, Some(Requirement::Strong), Strong),
            (Intent::Change, false, Some(Requirement::Fair), Fair),
            (Intent::Change, false, Some(Requirement::Weak), Weak),
        ] {
            let grading = Grading {
                intent,
                is_exam_off,
                require,
                ..Grading::default()
            };
            for grade in [Weak, Fair, Strong] {
                let mut evidence = Assessment::default().with_grade(grade);
                evidence.required = require;
                let is_applied = shortfall(&grading, &evidence).is_none();
                assert_eq!(is_applied, grade >= lowest, "{grade} {grading:?}");
            }
        }
    }
}
