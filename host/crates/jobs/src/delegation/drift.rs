//! Whether the user's tree is the one that a job verified.

use std::collections::HashSet;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use crate::{Job, JobStore};
use base::config::Settings;
use base::error::Result;
use base::workspace::Workspace;
use base::{Change, text};
use sandbox::copy::{self, Drift, Manifest};

/// Whether `writes` would turn the user's tree into the `verified` one.
pub fn leads_to(
    settings: &Settings,
    tree: &Workspace,
    writes: &[Change],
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
    diff: &[Change],
) -> Result<Option<String>> {
    let sources = copy::source_files(settings)?;
    let mut drift = match jobs.verified_tree(job.id, diff)? {
        Some(manifest) => manifest.drift(tree.root(), &sources),
        None => by_times(tree, job, diff, &sources)?,
    };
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

/// A job from a store of format 1 has only the time of its snapshot and a count of its files.
fn by_times(tree: &Workspace, job: &Job, diff: &[Change], sources: &[String]) -> Result<Drift> {
    let mut drift = Drift::default();
    let mut expected_count = job.snapshot_files.unwrap_or(0);
    for change in diff {
        if tree.inspect(&change.path)? != change.after {
            drift.changed.push(change.path.clone());
        }
        expected_count += i64::from(change.after.is_some()) - i64::from(change.before.is_some());
    }
    for path in sources {
        if Change::find(diff, path).is_none()
            && let Ok(metadata) = tree.root().join(path).symlink_metadata()
            && Some(changed_at(&metadata)) > job.snapshot_at
        {
            drift.changed.push(path.clone());
        }
    }
    let missing = expected_count - sources.len() as i64;
    if missing > 0 {
        drift.gone.push(format!("at least {missing}"));
    }
    Ok(drift)
}

/// Unlike the modification time, the change time moves when a file is renamed.
fn changed_at(metadata: &Metadata) -> i64 {
    metadata.ctime() * 1000 + metadata.ctime_nsec() / 1_000_000
}
