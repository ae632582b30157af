//! Puts a job's diff into the user's tree and takes it out again, wholly or not at all.
//!
//! What is about to be written is stored first, so a process that dies halfway leaves enough for the next to finish.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use serde::Serialize;

use super::{follow_up, merge};
use crate::config::Settings;
use crate::copy::{self, Blob, Change};
use crate::error::{Code, Context, Result};
use crate::jobs::changes::{self, Stage};
use crate::jobs::{Job, JobId, JobStore, Verdict};
use crate::text;
use crate::workspace::Workspace;
use crate::workspace::globs::{self as patterns, globs};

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

/// Applies the chosen files, or all. Those that are applied already stay as they are.
pub fn apply(
    jobs: &JobStore,
    settings: &Settings,
    job: &Job,
    chosen: &[String],
) -> Result<Applied> {
    let diff = jobs.changes(job.id, Stage::Diff)?;
    if diff.is_empty() {
        return Err(Code::InvalidArgument.error(format!("{} has no diff to apply", job.id)));
    }
    with_tree(jobs, settings, |tree| {
        let mut pending = choose(tree, diff.clone(), chosen, "the job's diff")?;
        let (mut files, dropped) = (paths(&pending), follow_up::dropped(jobs, job.id, &diff)?);
        pending.extend(dropped.iter().filter(|_| chosen.is_empty()).cloned());
        let done = jobs.changes(job.id, Stage::Applied)?;
        pending.retain(|change| changes::at(&done, &change.path).is_none());
        follow_up::start_from_applied(jobs, job.id, &mut pending)?;
        files.extend(
            paths(&pending)
                .into_iter()
                .filter(|path| changes::at(&dropped, path).is_some()),
        );
        write(
            jobs,
            tree,
            job.id,
            Stage::Applying,
            &merge::carry_over(pending, |path| current(tree, path))?,
        )?;

        let mut own = [diff, dropped].concat();
        own.sort_by(|one, other| one.path.cmp(&other.path));
        // The files are written, so nothing may fail the call now.
        let drifted = drift(settings, tree, job, &own);
        let unknown = |error| {
            Some(format!(
                "cannot tell whether the result is what was verified: {error}"
            ))
        };
        let mut warnings = Vec::from_iter(drifted.unwrap_or_else(unknown));
        if let Some(verdict) = job.verdict.filter(|verdict| *verdict != Verdict::Passed) {
            warnings.push(format!("the job's verdict is {verdict}"));
        }
        Ok(Applied {
            job_id: job.id,
            applied: true,
            files,
            verified: warnings.is_empty(),
            warnings,
        })
    })
}

/// Takes the chosen applied files out again, or all, keeping later edits to other lines.
pub fn undo(jobs: &JobStore, settings: &Settings, job: &Job, chosen: &[String]) -> Result<Applied> {
    with_tree(jobs, settings, |tree| {
        let done = jobs.changes(job.id, Stage::Applied)?;
        if done.is_empty() {
            return Err(Code::InvalidArgument.error(format!(
                "{} is not applied, so there is nothing to undo",
                job.id
            )));
        }
        let reversed = choose(tree, done, chosen, "what is applied")?
            .into_iter()
            .map(reverse)
            .collect();
        let writes = merge::carry_over(reversed, |path| current(tree, path))?;
        write(jobs, tree, job.id, Stage::Undoing, &writes)?;
        let applied = jobs.was_applied(job.id)?;
        Ok(Applied {
            job_id: job.id,
            applied,
            files: paths(&writes),
            verified: false,
            warnings: Vec::new(),
        })
    })
}

pub fn finish_interrupted_applies(jobs: &JobStore, settings: &Settings) -> Result<()> {
    if jobs.jobs_being_written()?.is_empty() {
        Ok(())
    } else {
        with_tree(jobs, settings, |_| Ok(()))
    }
}

/// Runs `work` as the tree's only writer, after finishing what a dead one began. A file that someone has changed since
/// is left alone.
fn with_tree<T>(
    jobs: &JobStore,
    settings: &Settings,
    work: impl FnOnce(&Workspace) -> Result<T>,
) -> Result<T> {
    Workspace::project(settings)?
        .admitting_generated()
        .exclusively(|tree| {
            for id in jobs.jobs_being_written()? {
                for stage in [Stage::Applying, Stage::Undoing] {
                    let mut writes = Vec::new();
                    for change in jobs.changes(id, stage)? {
                        let now = current(tree, &change.path)?;
                        writes.extend(
                            (now == change.before || now == change.after).then_some(change),
                        );
                    }
                    carry_out(jobs, tree, id, stage, &writes)?;
                }
            }
            work(tree)
        })
}

fn write(
    jobs: &JobStore,
    tree: &Workspace,
    id: JobId,
    stage: Stage,
    writes: &[Change],
) -> Result<()> {
    jobs.begin_writes(id, stage, writes)?;
    carry_out(jobs, tree, id, stage, writes)
}

/// Writes the files, or on a failure puts back those already written, and then closes the stage.
fn carry_out(
    jobs: &JobStore,
    tree: &Workspace,
    id: JobId,
    stage: Stage,
    writes: &[Change],
) -> Result<()> {
    let outcome = set_all(tree, writes.iter().cloned());
    if outcome.is_err() {
        set_all(tree, writes.iter().cloned().map(reverse)).context(
            "only some files are written; the next glm_apply, or a server's start, writes the rest",
        )?;
    }
    jobs.end_writes(id, stage, if outcome.is_ok() { writes } else { &[] })?;
    outcome.context("nothing was changed, because a write failed")
}

/// Removals go first, so that a file and a folder can change places.
fn set_all(tree: &Workspace, writes: impl Iterator<Item = Change>) -> Result<()> {
    let mut writes: Vec<Change> = writes.collect();
    writes.sort_by_key(|change| change.after.is_some());
    for Change { path, after, .. } in writes {
        if current(tree, &path)? != after {
            tree.replace(
                &path,
                after
                    .as_ref()
                    .map(|blob| (blob.bytes.as_slice(), blob.mode)),
            )?;
            if after.is_none() {
                tree.remove_empty_parents(&path);
            }
        }
    }
    Ok(())
}

/// A folder reads as no file: it may be about to make way for one, and if not, the write fails and is rolled back.
fn current(tree: &Workspace, path: &str) -> Result<Option<Blob>> {
    match tree.inspect(path) {
        Err(_)
            if tree
                .resolve(path)
                .and_then(|found| tree.is_folder(&found))
                .unwrap_or(false) =>
        {
            Ok(None)
        }
        found => Ok(found?.map(|(bytes, mode)| Blob { bytes, mode })),
    }
}

fn reverse(
    Change {
        path,
        before,
        after,
    }: Change,
) -> Change {
    Change {
        path,
        before: after,
        after: before,
    }
}

fn paths(changes: &[Change]) -> Vec<String> {
    changes.iter().map(|change| change.path.clone()).collect()
}

/// The changes to the chosen files, folders or globs, each of which must have one.
fn choose(
    tree: &Workspace,
    mut changes: Vec<Change>,
    chosen: &[String],
    among: &str,
) -> Result<Vec<Change>> {
    let anchored = |name: &String| {
        format!(
            "/{}",
            patterns::below(tree.root(), name).trim_start_matches("./")
        )
    };
    let patterns: Vec<String> = chosen.iter().map(anchored).collect();
    for (name, pattern) in chosen.iter().zip(&patterns) {
        let glob = globs(&[pattern])?;
        if !changes.iter().any(|change| glob.is_match(&change.path)) {
            let choices = text::suggest(name, changes.iter().map(|change| change.path.as_str()));
            return Err(Code::InvalidArgument.error(format!(
                "`{}` is not in {among}. {choices}",
                text::head(name, 200)
            )));
        }
    }
    let any = globs(&patterns)?;
    changes.retain(|change| chosen.is_empty() || any.is_match(&change.path));
    Ok(changes)
}

/// How the tree differs from the one that was verified, if it does. `own` are the files that the job has a say in.
fn drift(
    settings: &Settings,
    tree: &Workspace,
    job: &Job,
    own: &[Change],
) -> Result<Option<String>> {
    let mut differing = Vec::new();
    for change in own {
        differing
            .extend((current(tree, &change.path)? != change.after).then(|| change.path.clone()));
    }
    let files = copy::source_files(settings)?;
    // Unlike the modification time, the change time moves when a file is renamed.
    let is_newer = |path: &&String| {
        let changed_at = |file: Metadata| file.ctime() * 1000 + file.ctime_nsec() / 1_000_000;
        changes::at(own, path).is_none()
            && tree
                .root()
                .join(path)
                .symlink_metadata()
                .ok()
                .map(changed_at)
                > job.snapshot_at
    };
    differing.extend(files.iter().filter(is_newer).cloned());
    let growth: i64 = own
        .iter()
        .map(|change| i64::from(change.after.is_some()) - i64::from(change.before.is_some()))
        .sum();
    if differing.is_empty() && (files.len() as i64) < job.snapshot_files.unwrap_or(0) + growth {
        differing.push("some files are gone".into());
    }
    let named = text::head(&differing.join(", "), 200);
    Ok((!differing.is_empty())
        .then(|| format!("the result is no longer what was verified, so run the tests again. Different now: {named}")))
}
