//! Puts a job's diff into the user's tree and takes it out again, wholly or not at all.

use serde::Serialize;

use super::choose::choose;
use super::in_tree::{InTree, is_applied};
use super::tree_writer::{TreeWriter, finish_interrupted_applies, open_tree};
use super::write_plan::{dropped, plan_apply, plan_undo};
use super::{drift, follow_up};
use crate::config::Settings;
use crate::copy::{self, Change};
use crate::error::{Code, Error, Result};
use crate::jobs::assessment::Assessment;
use crate::jobs::changes::Stage;
use crate::jobs::{Job, JobId, JobStore, Verdict};
use crate::text;
use crate::workspace::{Blob, Workspace};

#[derive(Serialize)]
pub struct Applied {
    pub job_id: JobId,
    /// Whether any of the job's diff is in the tree now.
    pub applied: bool,
    pub files: Vec<String>,
    /// Whether the tree now is the one that passed.
    pub verified: bool,
    pub warnings: Vec<String>,
}

/// Applies the chosen files, or all. What is in the tree already stays as it is.
pub fn apply(
    jobs: &JobStore,
    settings: &Settings,
    job: &Job,
    chosen: &[String],
) -> Result<Applied> {
    let id = job.id;
    let diff = jobs.changes(id, Stage::Diff)?;
    if diff.is_empty() {
        return Err(Code::InvalidArgument.error(format!("{id} has no diff to apply")));
    }
    finish_interrupted_applies(jobs, settings)?;
    let tree = open_tree(settings)?;
    let mut wanted = choose(tree.root(), &diff, chosen, "the job's diff")?;
    let mut files = paths(&wanted);
    let sparse = copy::sparse_warning(tree.root(), &wanted);
    if chosen.is_empty() {
        wanted.extend(dropped(jobs.changes(id, Stage::Inherited)?, &diff));
    }

    let writer = TreeWriter {
        jobs,
        tree: &tree,
        id,
        stage: Stage::Applying,
    };
    let plan = writer.write(|written| {
        let mut in_tree = InTree::new(jobs, tree.root());
        let standing = in_tree.standing(id)?;
        let earlier = follow_up::applied_earlier(jobs, id, &mut in_tree)?;
        let mut pending = wanted.clone();
        pending.retain(|change| !standing.is_through_follow_up(&change.path));
        plan_apply(&pending, written, &earlier, |path| {
            current(&tree, &diff, path)
        })
    })?;
    for write in &plan.writes {
        if Change::find(&diff, &write.path).is_none() {
            files.push(write.path.clone());
        }
    }

    // The files are written, so nothing may fail the call now.
    let mut warnings = Vec::new();
    match drift::warning(jobs, settings, &tree, job, &diff) {
        Ok(None) => {}
        Ok(Some(warning)) => warnings.push(warning),
        Err(error) => {
            warnings.push(format!(
                "cannot tell whether the result is what was verified: {error}"
            ));
        }
    }
    if let Some(verdict) = job.verdict
        && verdict != Verdict::Passed
    {
        warnings.push(format!("the job's verdict is {verdict}"));
    }
    let verified = warnings.is_empty();
    let evidence = job.evidence.as_ref();
    if let Some(objection) = evidence.and_then(Assessment::objection_to_applying) {
        warnings.push(format!("applied although {objection}"));
    }
    if !plan.edited.is_empty() {
        warnings.push(format!(
            "not written again, since the job's lines have changed after it was applied: {}",
            text::head(&plan.edited.join(", "), 200)
        ));
    }
    if let Some(warning) = sparse {
        warnings.push(warning);
    }
    Ok(Applied {
        job_id: id,
        applied: true,
        files,
        verified,
        warnings,
    })
}

/// Takes the chosen applied files out again, or all, keeping later edits to other lines.
pub fn undo(jobs: &JobStore, settings: &Settings, job: &Job, chosen: &[String]) -> Result<Applied> {
    let id = job.id;
    finish_interrupted_applies(jobs, settings)?;
    let tree = open_tree(settings)?;
    let diff = jobs.changes(id, Stage::Diff)?;
    let writer = TreeWriter {
        jobs,
        tree: &tree,
        id,
        stage: Stage::Undoing,
    };
    let plan = writer.write(|written| {
        let standing = InTree::new(jobs, tree.root()).standing(id)?;
        let applied = match standing.follow_up() {
            Some(later) if !standing.has_own_writes() => {
                return Err(Code::InvalidArgument.error(format!(
                    "{id} is not applied by itself but as part of {later}. Undo that job"
                )));
            }
            _ if !written.is_empty() => written,
            _ if standing.is_whole() => return Err(not_written(id)),
            _ => return Err(not_applied(id)),
        };
        let chosen = choose(tree.root(), applied, chosen, "what is applied")?;
        let mut plan = plan_undo(&diff, chosen, |path| current(&tree, &diff, path))?;
        if plan.writes.is_empty() {
            return Err(not_applied(id));
        }
        plan.writes.retain(|write| !write.is_empty());
        if plan.writes.is_empty() {
            return Err(not_written(id));
        }
        Ok(plan)
    })?;
    let mut warnings = Vec::new();
    if !plan.edited.is_empty() {
        warnings.push(format!(
            "left alone, since they have changed and the job's lines seem gone already: {}",
            text::head(&plan.edited.join(", "), 200)
        ));
    }
    Ok(Applied {
        job_id: id,
        applied: is_applied(jobs, id)?,
        files: paths(&plan.writes),
        verified: false,
        warnings,
    })
}

/// The file at `path` now. One that is reached through a symlink which `diff` trades for a folder
/// is some other file.
fn current(tree: &Workspace, diff: &[Change], path: &str) -> Result<Option<Blob>> {
    for (end, _) in path.match_indices('/') {
        let above = &path[..end];
        if Change::find(diff, above).is_some() && tree.inspect(above)?.is_some() {
            return Ok(None);
        }
    }
    tree.inspect(path)
}

fn not_applied(id: JobId) -> Error {
    Code::InvalidArgument.error(format!("{id} is not applied, so there is nothing to undo"))
}

/// The lines may be the user's own, or another job's.
fn not_written(id: JobId) -> Error {
    Code::InvalidArgument.error(format!(
        "the project has the lines of {id}, but no apply of them is on record, so there is nothing \
         to undo. `glm-crew job diff {id} | git apply -R` takes them out"
    ))
}

fn paths(changes: &[Change]) -> Vec<String> {
    changes.iter().map(|change| change.path.clone()).collect()
}
