//! What a follow-up takes over from the jobs that it continues.

use super::merge;
use crate::copy::Change;
use crate::error::Result;
use crate::jobs::changes::{self, Stage};
use crate::jobs::spec::Work;
use crate::jobs::{Job, JobId, JobStore};
use crate::roles::Task;

/// The jobs that `id` continues, the latest first, as far as they are still stored.
fn earlier_jobs(jobs: &JobStore, id: JobId) -> impl Iterator<Item = Job> {
    let continued = |id: JobId| match jobs.spec(id).ok()?.work {
        Work::Edit(edit) => jobs.load(edit.continues?).ok(),
        _ => None,
    };
    std::iter::successors(continued(id), move |job| continued(job.id))
}

/// What those jobs have changed and the user's tree does not have yet. One that never got its copy took nothing over.
pub fn unapplied(jobs: &JobStore, id: JobId) -> Result<Vec<Change>> {
    let Some(earlier) = earlier_jobs(jobs, id).find(|job| job.snapshot_at.is_some()) else {
        return Ok(Vec::new());
    };
    let applied = jobs.changes(earlier.id, Stage::Applied)?;
    let mut diff = jobs.changes(earlier.id, Stage::Diff)?;
    diff.retain(|change| changes::at(&applied, &change.path).is_none());
    Ok(diff)
}

/// Gives the task its role's conversation, or else an account of the job before. Returns a warning if some is lost.
pub fn recall(jobs: &JobStore, job: &Job, task: &mut Task) -> Result<Option<String>> {
    let mut lost = None;
    for earlier in earlier_jobs(jobs, job.id) {
        let Some(outcome) = jobs.outcome(earlier.id)? else {
            lost.get_or_insert(earlier.id);
            continue;
        };
        task.state = outcome
            .state
            .filter(|_| earlier.kind == job.kind && earlier.doer == job.doer);
        if task.state.is_none() && lost.is_none() {
            task.extras
                .push(("earlier-task".into(), jobs.spec(earlier.id)?.task));
            task.extras.push(("earlier-summary".into(), outcome.text));
        }
        break;
    }
    let Some(lost) = lost else { return Ok(None) };
    task.extras
        .push(("earlier-task".into(), jobs.spec(lost)?.task));
    Ok(Some(format!(
        "{lost} stopped early, so its changes were taken over but not its conversation"
    )))
}

/// The changes that take back what the job inherited and then dropped. They do nothing unless that has been applied.
pub fn dropped(jobs: &JobStore, id: JobId, diff: &[Change]) -> Result<Vec<Change>> {
    let inherited = jobs.changes(id, Stage::Inherited)?.into_iter();
    let dropped = inherited.filter(|change| changes::at(diff, &change.path).is_none());
    Ok(dropped
        .map(|change| Change {
            after: change.before.clone(),
            ..change
        })
        .collect())
}

/// A follow-up's diff includes the work of the jobs it continues. Where one of those was applied since, only the step
/// from there is left to merge.
pub fn start_from_applied(jobs: &JobStore, id: JobId, pending: &mut Vec<Change>) -> Result<()> {
    let originals: Vec<_> = pending.iter().map(|change| change.before.clone()).collect();
    for earlier in earlier_jobs(jobs, id).collect::<Vec<_>>().into_iter().rev() {
        let diff = jobs.changes(earlier.id, Stage::Diff)?;
        let applied = jobs.changes(earlier.id, Stage::Applied)?;
        for (change, original) in pending.iter_mut().zip(&originals) {
            let theirs = changes::at(&applied, &change.path).and(changes::at(&diff, &change.path));
            if let Some(base) =
                theirs.and_then(|theirs| merge::three_way(&theirs.before, original, &theirs.after))
            {
                change.before = base;
            }
        }
    }
    let mut originals = originals.into_iter();
    pending.retain(|change| {
        originals
            .next()
            .is_some_and(|original| original != change.after)
            || change.before != change.after
    });
    Ok(())
}
