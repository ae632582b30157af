//! What the roles of a plan are told of it.

use std::collections::HashSet;

use super::step::{Origin, Step};
use crate::delegation::follow_up::added_later;
use crate::{Job, JobId, JobStore};
use base::error::Result;
use base::text;

const LONGEST_GOAL: usize = 30_000;
/// For the tasks of all steps together, or their summaries.
const ROOM_FOR_STEPS: usize = 60_000;

/// What a step's worker hears beside its own task.
pub fn context(jobs: &JobStore, goal: &str, step: &Step, steps: &[Step]) -> Result<String> {
    let mut context = format!(
        "That task is one step of a plan, and all that is asked of you. Others do the remaining \
         steps, so leave what belongs to them. For your orientation, the goal of the whole is:\n\n{}",
        text::ends(goal, LONGEST_GOAL)
    );
    if !step.after.is_empty() {
        context += "\n\nYour step builds on these, whose work is in your copy:";
    }
    for earlier in steps.iter().filter(|it| step.after.contains(&it.name)) {
        let files = jobs.file_totals(earlier.job)?;
        let paths: Vec<&str> = files.iter().map(|file| file.path.as_str()).collect();
        let account = format!(
            "{}\nIt changed {}.\n{}",
            earlier.subject,
            text::head(&paths.join(", "), 400),
            account_of(jobs, earlier)?
        );
        let account = text::head(account.trim(), ROOM_FOR_STEPS / step.after.len());
        context += &format!("\n\n`{}`: {account}", earlier.name);
    }
    Ok(context)
}

/// What the step's worker said of its work. Later jobs of the step speak only of what sent it back.
pub fn account_of(jobs: &JobStore, step: &Step) -> Result<String> {
    let mut account = String::new();
    let mut next = Some(step.job);
    while let Some(id) = next {
        if let Some(outcome) = jobs.outcome(id)?
            && outcome.self_report().stopped.is_none()
        {
            account = outcome.text;
        }
        next = jobs.spec(id)?.continues();
    }
    Ok(account)
}

/// A step's task, with what that step alone was told later.
pub fn task_of_step(jobs: &JobStore, plan: JobId, step: &Step) -> Result<String> {
    let mut notes = jobs.notes(step.job, 0)?;
    if !notes.is_empty() {
        let of_plan = jobs.notes(plan, 0)?;
        notes.retain(|note| of_plan.iter().all(|other| other.id != note.id));
    }
    Ok(jobs.spec(step.job)?.task + &added_later(&notes))
}

/// What the whole is held to. While a step is missing, that cannot be the goal.
pub fn task_of_whole(jobs: &JobStore, plan: JobId) -> Result<String> {
    let mut steps = jobs.steps(plan)?;
    steps.retain(|step| step.origin != Origin::Mend);
    let mut task = match steps.iter().all(Step::has_landed) {
        true => format!(
            "{}\n\nThe work was divided into the steps below. Each has been checked alone, so what \
             matters most is that they work together, with no stand-in for one another.",
            text::ends(&jobs.spec(plan)?.task, LONGEST_GOAL)
        ),
        false => "These steps were done one by one, and have to work together.".to_owned(),
    };
    steps.retain(Step::has_landed);
    // A lead repeats the interfaces in every step.
    let mut seen = HashSet::new();
    for step in &steps {
        let own = task_of_step(jobs, plan, step)?;
        let paragraphs: Vec<&str> = own.split("\n\n").filter(|it| !seen.contains(*it)).collect();
        let new = text::ends(&paragraphs.join("\n\n"), ROOM_FOR_STEPS / steps.len());
        seen.extend(
            paragraphs
                .into_iter()
                .filter(|it| it.len() > 60)
                .map(String::from),
        );
        task += &format!("\n\nStep `{}`: {new}", step.name);
    }
    Ok(task)
}

/// What the caller has said that bears on a plan or on a step. Any other job has `None`.
pub fn of_caller(jobs: &JobStore, job: &Job) -> Result<Option<Vec<String>>> {
    let plan = job.plan.unwrap_or(job.id.owner());
    let mut steps = jobs.steps(plan)?;
    if steps.is_empty() {
        return Ok(None);
    }
    match jobs.step_of(job.id)? {
        Some(own) if own.origin != Origin::Mend => steps = vec![own],
        Some(own) => steps.retain(|step| step.has_landed() || step.job == own.job),
        None => steps.retain(Step::has_landed),
    }
    let mut words = vec![jobs.spec(plan)?.task];
    let mut notes = jobs.notes(plan, 0)?;
    for step in steps {
        if step.origin == Origin::Caller {
            words.push(jobs.spec(step.job)?.task);
        }
        notes.extend(jobs.notes(step.job, 0)?);
    }
    notes.sort_by_key(|note| note.id);
    notes.dedup_by_key(|note| note.id);
    words.extend(notes.into_iter().map(|note| note.text));
    Ok(Some(words))
}
