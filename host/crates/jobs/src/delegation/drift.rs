//! Whether the user's tree is the one that a job verified.

use std::collections::HashSet;

use crate::{Job, JobId, JobStore};
use base::config::Settings;
use base::error::Result;
use base::workspace::Workspace;
use base::{Change, ChangeSet, text};
use sandbox::copy::{self, Drift, Manifest};

/// Whether `writes` would turn the user's tree into the `verified` one.
pub fn leads_to(
    settings: &Settings,
    tree: &Workspace,
    writes: &ChangeSet,
    verified: Manifest,
) -> Result<bool> {
    let mut writes: Vec<&Change> = writes.iter().collect();
    writes.retain(|write| !write.is_empty());
    let is_as_verified = |write: &&Change| verified.has(&write.path, write.after.as_ref());
    if !writes.iter().all(is_as_verified) {
        return Ok(false);
    }
    let taken_back: Vec<Change> = writes.into_iter().map(Change::reversed).collect();
    let sources = copy::source_files(settings)?;
    Ok(verified.with(&taken_back).drift(tree.root(), &sources) == Drift::default())
}

/// A warning that says how the tree differs from the one that the job was last verified in.
pub fn warning(
    jobs: &JobStore,
    settings: &Settings,
    tree: &Workspace,
    job: &Job,
    diff: &ChangeSet,
) -> Result<Option<String>> {
    let Some(verified) = jobs.verified_tree(job.id, diff)? else {
        return Ok(Some(unknown_tree_warning(job.id)));
    };
    let mut drift = verified.drift(tree.root(), &copy::source_files(settings)?);
    if drift == Drift::default() {
        return Ok(None);
    }
    let mut warning =
        "the result is no longer what was verified, so run the tests again".to_owned();
    let mut left_out = Vec::new();
    for change in diff {
        if tree
            .inspect(&change.path)
            .is_ok_and(|now| now == change.before && now != change.after)
        {
            left_out.push(change.path.as_str());
        }
    }
    if left_out.is_empty() {
        warning += &format!(", or verify {}", job.id);
    } else {
        // A verification is of the whole diff, and says nothing of a part.
        warning += &format!(". Left out: {}", text::head(&left_out.join(", "), 200));
        let left_out: HashSet<&str> = left_out.into_iter().collect();
        drift
            .changed
            .retain(|path| !left_out.contains(path.as_str()));
        drift.gone.retain(|path| !left_out.contains(path.as_str()));
    }
    if !drift.changed.is_empty() {
        warning += &format!(
            ". Different now: {}",
            text::head(&drift.changed.join(", "), 200)
        );
    }
    if !drift.gone.is_empty() {
        warning += &format!(
            ". These files are gone: {}",
            text::head(&drift.gone.join(", "), 200)
        );
    }
    Ok(Some(warning))
}

pub fn unknown_tree_warning(id: JobId) -> String {
    format!(
        "there is no record of the tree that was verified, so run the tests again, or verify {id}"
    )
}
