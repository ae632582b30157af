//! What a follow-up takes over from the jobs that it continues.

use super::in_tree::InTree;
use super::{conflicts, merge};
use crate::changes::Stage;
use crate::spec::Work;
use crate::{Job, JobId, JobStore};
use base::Change;
use base::diff::{self, Presence};
use base::error::Result;
use evidence::Verdict;
use roles::{Note, Task};

/// The jobs that `id` continues, the latest first, as far as they are still stored.
pub(super) fn earlier_jobs(jobs: &JobStore, id: JobId) -> impl Iterator<Item = Job> {
    std::iter::successors(continued_by(jobs, id), |job| continued_by(jobs, job.id))
}

fn continued_by(jobs: &JobStore, id: JobId) -> Option<Job> {
    let Work::Edit(edit) = jobs.spec(id).ok()?.work else {
        return None;
    };
    jobs.load(edit.continues?).ok()
}

/// The changes that a job begins with. Attempts share a snapshot, so they all begin as the first did,
/// whatever has been applied since.
pub fn starting_point(jobs: &JobStore, id: JobId) -> Result<Vec<Change>> {
    for attempt in jobs.attempts(id.owner())? {
        if jobs.load(attempt.id)?.snapshot_at.is_some() {
            return jobs.changes(attempt.id, Stage::Inherited);
        }
    }
    unapplied(jobs, id)
}

/// What the jobs that `id` continues have changed and the user's tree does not have.
pub fn unapplied(jobs: &JobStore, id: JobId) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for (_, missing) in unapplied_by_job(jobs, earlier_jobs(jobs, id))? {
        changes = merge::stack(missing, changes);
    }
    Ok(changes)
}

/// The same for each job of a `chain` that has any, the latest first.
pub(super) fn unapplied_by_job(
    jobs: &JobStore,
    chain: impl Iterator<Item = Job>,
) -> Result<Vec<(JobId, Vec<Change>)>> {
    let mut in_tree = InTree::new(jobs, jobs.project_folder());
    let mut found = Vec::new();
    let mut later_jobs = Vec::new();
    // A job that never got its copy took nothing over.
    for earlier in chain.filter(|job| job.snapshot_at.is_some()) {
        // The latest diff has the work of the older jobs, except what was applied when it began.
        // Git may have taken that out since.
        if later_jobs.is_empty() || jobs.was_applied(earlier.id)? {
            let standing = in_tree.standing(earlier.id)?;
            let mut missing = jobs.changes(earlier.id, Stage::Diff)?;
            missing.retain(|change| !standing.is_delivered(&change.path));
            for later in &later_jobs {
                let inherited = jobs.changes(*later, Stage::Inherited)?;
                missing.retain(|change| !is_among(change, &inherited));
            }
            found.push((earlier.id, missing));
            if standing.is_applied() {
                break;
            }
        }
        later_jobs.push(earlier.id);
    }
    Ok(found)
}

/// Whether a job got `change` with what it `inherited`, and not with its snapshot.
fn is_among(change: &Change, inherited: &[Change]) -> bool {
    Change::find(inherited, &change.path)
        .is_some_and(|taken_over| diff::presence(change, &taken_over.before) < Presence::Edited)
}

/// The changes of the jobs that `id` continues which are in the tree, the oldest job's first.
pub fn applied_earlier(jobs: &JobStore, id: JobId, in_tree: &mut InTree) -> Result<Vec<Change>> {
    let mut applied = Vec::new();
    for earlier in earlier_jobs(jobs, id) {
        let standing = in_tree.standing(earlier.id)?;
        if standing.is_applied() {
            let mut diff = jobs.changes(earlier.id, Stage::Diff)?;
            diff.retain(|change| standing.presence(&change.path) >= Presence::Edited);
            applied.extend(diff);
        }
    }
    applied.reverse();
    Ok(applied)
}

/// The conflicts that a job has to resolve, as they were handed to it.
pub fn conflicts(jobs: &JobStore, id: JobId) -> Result<Vec<Change>> {
    conflicts_with(jobs, id, &jobs.changes(id, Stage::Inherited)?)
}

/// Like [`conflicts`], for a job that has `inherited` this. An earlier follow-up may have removed
/// only some of its markers, so its conflicts count too.
pub fn conflicts_with(jobs: &JobStore, id: JobId, inherited: &[Change]) -> Result<Vec<Change>> {
    let mut found = conflicts::among(inherited);
    let has_failed = |job: &Job| job.verdict != Some(Verdict::Passed);
    for earlier in earlier_jobs(jobs, id).take_while(has_failed) {
        for conflict in conflicts::among(&jobs.changes(earlier.id, Stage::Inherited)?) {
            let is_known = found.iter().any(|known| known.path == conflict.path);
            if !is_known && Change::find(inherited, &conflict.path).is_some() {
                found.push(conflict);
            }
        }
    }
    Ok(found)
}

/// The jobs whose work is in the diff of `id` besides its own, the latest first.
pub fn inherited_jobs(jobs: &JobStore, id: JobId) -> Result<Vec<Job>> {
    let mut inherited = Vec::new();
    let mut later = id;
    for earlier in earlier_jobs(jobs, id).filter(|job| job.snapshot_at.is_some()) {
        // A job that changed nothing has left its whole task to the next.
        let was_applied = jobs.changes(later, Stage::Inherited)?.is_empty()
            && !jobs.file_totals(earlier.id)?.is_empty();
        if was_applied {
            break;
        }
        later = earlier.id;
        inherited.push(earlier);
    }
    Ok(inherited)
}

/// The tasks of those jobs, and of any before them that have been deleted, the oldest first.
pub fn inherited_tasks(jobs: &JobStore, id: JobId) -> Result<Vec<String>> {
    let inherited = inherited_jobs(jobs, id)?;
    let oldest = inherited.last().map_or(id, |job| job.id);
    let mut tasks = match jobs.spec(oldest)?.work {
        Work::Edit(edit) => edit.earlier_tasks,
        _ => Vec::new(),
    };
    for job in inherited.iter().rev() {
        tasks.push(task_with_notes(jobs, job.id)?);
    }
    Ok(tasks)
}

/// Lets the follow-ups of a job that is about to be deleted remember which tasks their diffs hold.
pub fn hand_down_tasks(jobs: &JobStore, id: JobId) -> Result<()> {
    for later in jobs.follow_ups(id)? {
        jobs.save_earlier_tasks(later, &inherited_tasks(jobs, later)?)?;
    }
    Ok(())
}

/// A job's task, as its messages and answers have changed it.
pub fn task_with_notes(jobs: &JobStore, id: JobId) -> Result<String> {
    Ok(jobs.spec(id)?.task + &added_later(&jobs.notes(id, 0)?))
}

/// Notes, as paragraphs that follow a task.
pub fn added_later(notes: &[Note]) -> String {
    let mut text = String::new();
    for note in notes {
        text += "\n\n";
        if let Some(question) = &note.question {
            text += &format!("Asked: {question}\n");
        }
        text += &format!("Added later: {}", note.text);
    }
    text
}

/// Gives the task its role's conversation, or else an account of the job before. Returns the jobs
/// since then, which stopped too early to hand back either, the latest first.
pub fn recall(jobs: &JobStore, job: &Job, task: &mut Task) -> Result<Vec<JobId>> {
    let conflicts = conflicts::describe(&jobs.changes(job.id, Stage::Inherited)?);
    if !conflicts.is_empty() {
        task.extras.push(("conflicts".into(), conflicts));
    }
    let mut lost = Vec::new();
    for earlier in earlier_jobs(jobs, job.id) {
        let Some(outcome) = jobs.outcome(earlier.id)? else {
            lost.push(earlier.id);
            continue;
        };
        for name in ["review", "findings", "stopped"] {
            if let Some(value) = outcome.extra(name) {
                task.extras.push((format!("earlier-{name}"), value.into()));
            }
        }
        if earlier.kind == job.kind && earlier.doer == job.doer {
            task.state = outcome.state;
        }
        if task.state.is_none() && lost.is_empty() {
            task.extras
                .push(("earlier-task".into(), task_with_notes(jobs, earlier.id)?));
            task.extras.push(("earlier-summary".into(), outcome.text));
        }
        break;
    }
    Ok(lost)
}
