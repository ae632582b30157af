//! Divides a plan's diff into one commit for each step, in the order in which they landed.

use super::Draft;
use super::message::message;
use crate::changes::Stage;
use crate::delegation::follow_up;
use crate::{Job, JobStore};
use base::error::Result;
use base::{ChangeSet, text};

/// `whole` is what the commits have to come to, and `on_head` gives changes as they apply to `HEAD`.
/// The last commit has the `caveats`. A job that is no plan has none of these commits.
pub fn commits(
    jobs: &JobStore,
    plan: &Job,
    whole: &ChangeSet,
    caveats: &[String],
    on_head: impl Fn(&ChangeSet) -> Result<ChangeSet>,
) -> Result<Vec<Draft>> {
    let mut steps = jobs.steps(plan.id)?;
    steps.retain(|step| step.has_landed());
    steps.sort_by_key(|step| step.landing);
    let mut drafts = Vec::new();
    let (mut so_far, mut committed) = (ChangeSet::default(), ChangeSet::default());
    let mut tasks = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        let landed = jobs.changes(step.job, Stage::Landed)?;
        so_far = so_far.overlay(&landed).changes;
        tasks.push(follow_up::task_with_notes(jobs, step.job)?);
        let is_last = index + 1 == steps.len();
        let mut touched = so_far.clone();
        // A file that the whole leaves out is in no commit.
        touched.retain(|change| landed.has(&change.path) && whole.has(&change.path));
        let target = match on_head(&touched) {
            _ if is_last => whole.clone(),
            Ok(touched) => committed.with(&touched),
            // What does not fit `HEAD` by itself goes into a later commit.
            Err(_) => continue,
        };
        let mut changes = target.clone();
        changes.retain(|change| {
            committed
                .find(&change.path)
                .is_none_or(|it| it.after != change.after)
        });
        let tasks = std::mem::take(&mut tasks);
        if !changes.is_empty() {
            let mut notes = vec![format!(
                "step `{}` of {}: {}",
                step.name,
                plan.id,
                text::one_line(&plan.subject)
            )];
            if is_last {
                notes.extend(
                    plan.evidence
                        .iter()
                        .map(|it| format!("the whole is {}", it.outline())),
                );
                notes.extend_from_slice(caveats);
            }
            drafts.push(Draft {
                message: message(&jobs.load(step.job)?, &tasks, &notes),
                changes,
            });
        }
        committed = target;
    }
    Ok(drafts)
}
