//! Puts a job's diff into the user's tree and takes it out again, wholly or not at all.

use serde::Serialize;

use super::choose::choose;
use super::drift;
use super::in_tree::{InTree, is_applied};
use super::today::{self, file_in};
use super::tree_writer::{TreeWriter, finish_interrupted_applies, open_tree};
use super::write_plan::plan_undo;
use crate::changes::Stage;
use crate::{Job, JobId, JobStore};
use base::config::Settings;
use base::error::{Code, Error, Result};
use base::{ChangeSet, text};
use evidence::Verdict;
use sandbox::copy;

#[derive(Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Applied {
    pub job_id: JobId,
    /// Whether any of the job's diff is in the tree now.
    pub applied: bool,
    pub files: Vec<String>,
    /// Whether the tree now is the one that passed.
    pub verified: bool,
    pub warnings: Vec<String>,
    #[serde(flatten)]
    #[cfg_attr(feature = "typescript", ts(skip))]
    pub branch: Option<Branch>,
}

/// Where a job went that was committed, and not written to the tree.
#[derive(Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Branch {
    pub branch: String,
    pub commit: String,
}

/// Applies the chosen files, or all. What is in the tree already stays as it is.
pub fn apply(
    jobs: &JobStore,
    settings: &Settings,
    job: &Job,
    chosen: &[String],
) -> Result<Applied> {
    let id = job.id;
    let diff = today::diff_of(jobs, id)?;
    finish_interrupted_applies(jobs, settings)?;
    let tree = open_tree(settings)?;
    let mut wanted = choose(tree.root(), &diff, chosen, "the job's diff")?;
    let mut files = paths(&wanted);
    let sparse = copy::sparse_warning(tree.root(), &wanted);
    if chosen.is_empty() {
        wanted = today::with_dropped(jobs, id, &diff)?;
    }

    let writer = TreeWriter {
        jobs,
        tree: &tree,
        id,
        stage: Stage::Applying,
    };
    let plan = writer.write(|written| {
        today::plan(jobs, id, &wanted, written, |path| {
            file_in(&tree, &diff, path)
        })
    })?;
    for write in &plan.writes {
        if !diff.has(&write.path) {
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
    warnings.extend(verdict_warning(job));
    let verified = warnings.is_empty();
    warnings.extend(objection_warning(job));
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
        branch: None,
    })
}

/// Applies the whole diff if the result is the tree that the job was last verified in, and says
/// whether it did. `require_wanted` has the last word before anything is written.
pub fn apply_if_verified(
    jobs: &JobStore,
    settings: &Settings,
    id: JobId,
    require_wanted: impl Fn() -> Result<()>,
) -> Result<bool> {
    let diff = today::diff_of(jobs, id)?;
    finish_interrupted_applies(jobs, settings)?;
    let tree = open_tree(settings)?;
    let wanted = today::with_dropped(jobs, id, &diff)?;
    let writer = TreeWriter {
        jobs,
        tree: &tree,
        id,
        stage: Stage::Applying,
    };
    let current = |path: &str| file_in(&tree, &diff, path);
    let written = writer.write_if(
        |written| today::plan(jobs, id, &wanted, written, current),
        |plan| {
            let is_verified = match jobs.verified_tree(id, &diff)? {
                Some(verified) => drift::leads_to(settings, &tree, &plan.writes, verified)?,
                None => false,
            };
            require_wanted()?;
            Ok(is_verified)
        },
    )?;
    Ok(written.is_some())
}

/// Takes the chosen applied files out again, or all, keeping later edits to other lines.
pub fn undo(jobs: &JobStore, settings: &Settings, job: &Job, chosen: &[String]) -> Result<Applied> {
    let id = job.id;
    job.require_own_diff()?;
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
        let mut plan = plan_undo(&diff, &chosen, |path| file_in(&tree, &diff, path))?;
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
        branch: None,
    })
}

pub(super) fn verdict_warning(job: &Job) -> Option<String> {
    let verdict = job.verdict.filter(|verdict| *verdict != Verdict::Passed)?;
    Some(format!("the job's verdict is {verdict}"))
}

pub(super) fn objection_warning(job: &Job) -> Option<String> {
    let objection = job.evidence.as_ref()?.objection_to_applying()?;
    Some(format!("applied although {objection}"))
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

fn paths(changes: &ChangeSet) -> Vec<String> {
    changes.paths().map(String::from).collect()
}
