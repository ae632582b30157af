//! A job's diff as it applies to the project today, for a copy or a commit and not the user's tree.

use super::follow_up;
use super::in_tree::InTree;
use super::tree_writer::open_tree;
use super::write_plan::{WritePlan, dropped, plan_apply};
use crate::changes::Stage;
use crate::{JobId, JobStore};
use base::Change;
use base::config::Settings;
use base::error::{Code, Result};
use base::workspace::{Blob, Workspace};

/// The diff of a job that is to land, which must have one.
pub fn diff_of(jobs: &JobStore, id: JobId) -> Result<Vec<Change>> {
    let diff = jobs.changes(id, Stage::Diff)?;
    if diff.is_empty() {
        return Err(Code::InvalidArgument.error(format!("{id} has no diff to apply")));
    }
    Ok(diff)
}

/// Plans to put the `wanted` changes of a job into the project, whose files `current` reads.
/// `written` is what applies of the job have done before.
pub fn plan(
    jobs: &JobStore,
    id: JobId,
    wanted: &[Change],
    written: &[Change],
    current: impl Fn(&str) -> Result<Option<Blob>>,
) -> Result<WritePlan> {
    let mut in_tree = InTree::new(jobs, jobs.project_folder());
    let standing = in_tree.standing(id)?;
    let earlier = follow_up::applied_earlier(jobs, id, &mut in_tree)?;
    let mut pending = wanted.to_vec();
    pending.retain(|change| !standing.is_through_follow_up(&change.path));
    plan_apply(&pending, written, &earlier, current).map_err(|mut error| {
        if error.code == Code::Conflict {
            error.message += &format!(
                ". To keep both, delegate with `continue_job` {id}: that job gets the conflict and \
                 resolves it"
            );
        }
        error
    })
}

/// What an apply of the whole job would make of each file, sorted by path. The change to a file
/// that has the job's lines already is empty.
pub fn merged(
    jobs: &JobStore,
    id: JobId,
    current: impl Fn(&str) -> Result<Option<Blob>>,
) -> Result<Vec<Change>> {
    let diff = diff_of(jobs, id)?;
    let wanted = [
        diff.clone(),
        dropped(jobs.changes(id, Stage::Inherited)?, &diff),
    ]
    .concat();
    let written = jobs.changes(id, Stage::Applied)?;
    let by_path = |one: &Change, other: &Change| one.path.cmp(&other.path);
    let mut changes = plan(jobs, id, &wanted, &written, &current)?.writes;
    changes.sort_by(by_path);
    let mut untouched = diff;
    untouched.retain(|change| Change::find(&changes, &change.path).is_none());
    for Change { path, .. } in untouched {
        let now = current(&path)?;
        changes.push(Change {
            path,
            before: now.clone(),
            after: now,
        });
    }
    changes.sort_by(by_path);
    Ok(changes)
}

/// Fails with `CONFLICT` where an apply would.
pub fn require_merge(jobs: &JobStore, settings: &Settings, id: JobId) -> Result<()> {
    let diff = diff_of(jobs, id)?;
    let tree = open_tree(settings)?;
    merged(jobs, id, |path| file_in(&tree, &diff, path)).map(drop)
}

/// The file at `path` now. One that is reached through a symlink which `diff` trades for a folder
/// is some other file.
pub fn file_in(tree: &Workspace, diff: &[Change], path: &str) -> Result<Option<Blob>> {
    for (end, _) in path.match_indices('/') {
        let above = &path[..end];
        if Change::find(diff, above).is_some() && tree.inspect(above)?.is_some() {
            return Ok(None);
        }
    }
    tree.inspect(path)
}
