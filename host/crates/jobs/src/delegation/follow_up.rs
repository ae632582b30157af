//! What a job takes over from those that it continues or comes after.

use std::collections::HashSet;

use tokio::task::block_in_place;

use super::conflicts;
use super::in_tree::InTree;
use super::inheritance::Inheritance;
use super::lineage::{continued_jobs, earlier_jobs, predecessors};
use crate::changes::Stage;
use crate::link::LinkKind;
use crate::spec::Work;
use crate::{Job, JobId, JobStore, plans};
use base::diff::Presence;
use base::error::Result;
use base::{Change, ChangeSet};
use evidence::Ruling;
use evidence::Verdict;
use roles::{Note, Task};

/// The changes that a job begins with, as it is about to take its snapshot. This records its base.
/// Attempts share a snapshot, so they all begin as the first did, whatever has been applied since.
pub fn starting_point(jobs: &JobStore, id: JobId) -> Result<ChangeSet> {
    for attempt in jobs.attempts(id.owner())? {
        if jobs.load(attempt.id)?.snapshot_at.is_some() {
            return jobs.changes(attempt.id, Stage::Inherited);
        }
    }
    let inheritance = match jobs.load(id)?.plan {
        Some(_) => Inheritance::of_step(jobs, &predecessors(jobs, id))?,
        None => Inheritance::of(jobs, &predecessors(jobs, id))?,
    };
    if !inheritance.files.is_empty() {
        jobs.save_base(id, &inheritance.files)?;
    }
    block_in_place(|| inheritance.changes())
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
pub fn conflicts(jobs: &JobStore, id: JobId) -> Result<ChangeSet> {
    conflicts_with(jobs, id, &jobs.changes(id, Stage::Inherited)?)
}

/// Like [`conflicts`], for a job that has `inherited` this. An earlier follow-up may have removed
/// only some of its markers, so its conflicts count too.
pub fn conflicts_with(jobs: &JobStore, id: JobId, inherited: &ChangeSet) -> Result<ChangeSet> {
    let mut found = conflicts::among(inherited);
    let has_failed = |job: &Job| job.verdict != Some(Verdict::Passed);
    for earlier in continued_jobs(jobs, id).take_while(has_failed) {
        for conflict in conflicts::among(&jobs.changes(earlier.id, Stage::Inherited)?) {
            if !found.has(&conflict.path) && inherited.has(&conflict.path) {
                found.insert(conflict);
            }
        }
    }
    Ok(found)
}

/// The jobs whose work is in the diff of `id` besides its own, the latest first.
pub fn inherited_jobs(jobs: &JobStore, id: JobId) -> Result<Vec<Job>> {
    let mut inherited = Vec::new();
    let mut taken_over = taken_over_by(jobs, id)?;
    let mut within_reach = predecessors(jobs, id);
    for earlier in earlier_jobs(jobs, id) {
        if !within_reach.contains(&earlier.id) {
            continue;
        }
        // A job that changed nothing has left its whole task to the next.
        if !taken_over.contains(&earlier.id) && !jobs.file_totals(earlier.id)?.is_empty() {
            continue;
        }
        within_reach.extend(predecessors(jobs, earlier.id));
        if earlier.snapshot_at.is_some() {
            taken_over.extend(taken_over_by(jobs, earlier.id)?);
            inherited.push(earlier);
        }
    }
    Ok(inherited)
}

/// The plan that `id` is, or else the latest whose work is in its diff.
pub fn plan_within(jobs: &JobStore, id: JobId) -> Result<Option<JobId>> {
    let earlier = inherited_jobs(jobs, id)?.into_iter().map(|job| job.id);
    for id in std::iter::once(id).chain(earlier) {
        if jobs.step_count(id)? > 0 {
            return Ok(Some(id));
        }
    }
    Ok(None)
}

/// The jobs of which `id` took any change into its own diff.
fn taken_over_by(jobs: &JobStore, id: JobId) -> Result<HashSet<JobId>> {
    let files = jobs.base_of(id)?.into_iter();
    let taken_over = files.filter(|file| file.is_taken_over);
    Ok(taken_over.map(|file| file.earlier).collect())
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

/// The tasks and messages behind a job's diff, the oldest first, without what a worker has asked.
pub fn callers_words(jobs: &JobStore, id: JobId) -> Result<Vec<String>> {
    let mut chain: Vec<JobId> = inherited_jobs(jobs, id)?
        .iter()
        .rev()
        .map(|job| job.id)
        .collect();
    chain.push(id);
    let mut words = match jobs.spec(chain[0])?.work {
        Work::Edit(edit) => edit.earlier_tasks,
        _ => Vec::new(),
    };
    for id in chain {
        if let Some(of_plan) = plans::words::of_caller(jobs, &jobs.load(id)?)? {
            words.extend(of_plan);
            continue;
        }
        words.push(jobs.spec(id)?.task);
        words.extend(jobs.notes(id, 0)?.into_iter().map(|note| note.text));
    }
    Ok(words)
}

/// What the judge has cleared in the earlier work that a job's diff is graded with.
pub fn inherited_rulings(jobs: &JobStore, id: JobId) -> Result<Vec<Ruling>> {
    let mut earlier = inherited_jobs(jobs, id)?;
    if let Some(check) = jobs.linked(id, LinkKind::Mends)? {
        earlier.push(jobs.load(check)?);
    }
    let mut rulings = Vec::new();
    for ruling in earlier
        .into_iter()
        .filter_map(|job| job.evidence)
        .flat_map(|it| it.rulings)
    {
        if !rulings.contains(&ruling) {
            rulings.push(ruling);
        }
    }
    Ok(rulings)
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
    for earlier in continued_jobs(jobs, job.id) {
        let Some(outcome) = jobs.outcome(earlier.id)? else {
            lost.push(earlier.id);
            continue;
        };
        for name in ["review", "open-findings", "findings", "stopped"] {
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
