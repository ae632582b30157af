//! A job's diff as it applies to the project today, for a copy or a commit and not the user's tree.

use super::follow_up;
use super::in_tree::InTree;
use super::tree_writer::open_tree;
use super::write_plan::{WritePlan, dropped, plan_apply};
use crate::changes::Stage;
use crate::{JobId, JobStore};
use base::config::Settings;
use base::error::{Code, Result};
use base::workspace::{Blob, Workspace};
use base::{Change, ChangeSet};

/// The diff of a job that is to land, which must have one.
pub fn diff_of(jobs: &JobStore, id: JobId) -> Result<ChangeSet> {
    jobs.load(id)?.require_own_diff()?;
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
    wanted: &ChangeSet,
    written: &ChangeSet,
    current: impl Fn(&str) -> Result<Option<Blob>>,
) -> Result<WritePlan> {
    let mut in_tree = InTree::new(jobs, jobs.project_folder());
    let standing = in_tree.standing(id)?;
    let earlier = follow_up::applied_earlier(jobs, id, &mut in_tree)?;
    let mut pending = wanted.clone();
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

/// The whole `diff` of a job, and the changes that take back what it inherited and then dropped.
pub fn with_dropped(jobs: &JobStore, id: JobId, diff: &ChangeSet) -> Result<ChangeSet> {
    Ok(diff.with(&dropped(&jobs.changes(id, Stage::Inherited)?, diff)))
}

/// What an apply of the whole job would make of each file. The change to a file that has the job's
/// lines already is empty.
pub fn merged(
    jobs: &JobStore,
    id: JobId,
    current: impl Fn(&str) -> Result<Option<Blob>>,
) -> Result<ChangeSet> {
    let diff = diff_of(jobs, id)?;
    let wanted = with_dropped(jobs, id, &diff)?;
    let written = jobs.changes(id, Stage::Applied)?;
    let writes = plan(jobs, id, &wanted, &written, &current)?.writes;
    let mut untouched = Vec::new();
    for path in diff.paths().filter(|path| !writes.has(path)) {
        let now = current(path)?;
        untouched.push(Change {
            path: path.to_owned(),
            before: now.clone(),
            after: now,
        });
    }
    Ok(writes.with(&untouched))
}

/// Fails with `CONFLICT` where an apply would.
pub fn require_merge(jobs: &JobStore, settings: &Settings, id: JobId) -> Result<()> {
    let diff = diff_of(jobs, id)?;
    let tree = open_tree(settings)?;
    merged(jobs, id, |path| file_in(&tree, &diff, path)).map(drop)
}

/// The file at `path` now. One that is reached through a symlink which `diff` trades for a folder
/// is some other file.
pub fn file_in(tree: &Workspace, diff: &ChangeSet, path: &str) -> Result<Option<Blob>> {
    for (end, _) in path.match_indices('/') {
        let above = &path[..end];
        if diff.has(above) && tree.inspect(above)?.is_some() {
            return Ok(None);
        }
    }
    tree.inspect(path)
}
