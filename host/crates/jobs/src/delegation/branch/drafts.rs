//! Divides a diff into commits: one for each step of a plan, and one for all other work.

use super::message::message;
use crate::changes::Stage;
use crate::delegation::follow_up;
use crate::plans::{Step, words};
use crate::{Job, JobId, JobStore};
use base::error::Result;
use base::{ChangeSet, text};

/// A commit that is yet to be made.
pub struct Draft {
    pub message: String,
    pub changes: ChangeSet,
}

/// `whole` is what the commits have to come to, and `on_head` gives changes as they apply to `HEAD`.
/// The last commit has the `caveats`.
pub fn drafts(
    jobs: &JobStore,
    job: &Job,
    whole: &ChangeSet,
    caveats: &[String],
    on_head: impl Fn(&ChangeSet) -> Result<ChangeSet>,
) -> Result<Vec<Draft>> {
    let mut drafts = Vec::new();
    let mut committed = ChangeSet::default();
    let mut add = |target: ChangeSet, committed: &mut ChangeSet, message: String| {
        let mut changes = target.clone();
        changes.retain(|new| {
            committed
                .find(&new.path)
                .is_none_or(|it| it.after != new.after)
        });
        *committed = target;
        if !changes.is_empty() {
            drafts.push(Draft { message, changes });
        }
    };
    // The tasks whose work is in no commit yet.
    let mut tasks = Vec::new();
    let plan = follow_up::plan_within(jobs, job.id)?;
    if let Some(plan) = plan {
        let steps = landed_steps(jobs, plan)?;
        let goal = jobs.spec(plan)?.task;
        let goal = text::head(goal.trim().lines().next().unwrap_or_default(), 120);
        let mut so_far = ChangeSet::default();
        for (index, step) in steps.iter().enumerate() {
            let landed = jobs.changes(step.job, Stage::Landed)?;
            so_far = so_far.overlay(&landed).changes;
            tasks.push(words::task_of_step(jobs, plan, step)?);
            let mut notes = vec![format!("step `{}` of {plan}: {goal}", step.name)];
            let target = if plan == job.id && index + 1 == steps.len() {
                notes.extend(
                    job.evidence
                        .iter()
                        .map(|it| format!("the whole is {}", it.outline())),
                );
                notes.extend_from_slice(caveats);
                whole.clone()
            } else {
                let mut touched = so_far.clone();
                touched.retain(|change| landed.has(&change.path) && whole.has(&change.path));
                // What does not fit `HEAD` by itself goes into a later commit.
                let Ok(touched) = on_head(&touched) else {
                    continue;
                };
                committed.with(&touched)
            };
            let message = message(&jobs.load(step.job)?, &std::mem::take(&mut tasks), &notes);
            add(target, &mut committed, message);
        }
    }
    if plan != Some(job.id) {
        let of_plan = plan
            .map(|id| follow_up::task_with_notes(jobs, id))
            .transpose()?;
        let inherited = follow_up::inherited_tasks(jobs, job.id)?.into_iter();
        tasks.extend(inherited.filter(|task| Some(task) != of_plan.as_ref()));
        tasks.push(follow_up::task_with_notes(jobs, job.id)?);
        add(whole.clone(), &mut committed, message(job, &tasks, caveats));
    }
    Ok(drafts)
}

fn landed_steps(jobs: &JobStore, plan: JobId) -> Result<Vec<Step>> {
    let mut steps = jobs.steps(plan)?;
    steps.retain(Step::has_landed);
    steps.sort_by_key(|step| step.landing);
    Ok(steps)
}
