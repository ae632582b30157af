//! Makes a job's diff one commit on a new branch from `HEAD`, or a plan's one for each step. It touches
//! nothing else.

mod drafts;
mod head;
mod message;

use drafts::{Draft, drafts};
use head::Head;

use super::apply::{Applied, Branch, objection_warning, verdict_warning};
use super::choose::choose;
use super::in_tree::is_applied;
use super::tree_writer::open_tree;
use super::{drift, today};
use crate::changes::Stage;
use crate::{Job, JobId, JobStore};
use base::config::Settings;
use base::error::{Code, Result};
use base::workspace::Workspace;
use base::{Change, ChangeSet, Conflict, text};
use sandbox::copy;
use sandbox::git::{Git, NewCommit};

/// A job's changes as they apply to `HEAD`.
struct OnHead {
    changes: ChangeSet,
    /// The files whose uncommitted edits had to come along.
    with_own_edits: Vec<String>,
}

/// Commits the chosen files, or all. This blocks, so it is for the runtime's blocking threads.
pub fn branch(
    jobs: &JobStore,
    settings: &Settings,
    job: &Job,
    chosen: &[String],
    name: &str,
) -> Result<Applied> {
    let id = job.id;
    let diff = today::diff_of(jobs, id)?;
    let tree = open_tree(settings)?;
    let wanted = choose(tree.root(), &diff, chosen, "the job's diff")?;
    let git = Git::of(tree.root())?;
    let head = Head::read(&git)?;
    let full_name = git.new_branch(name)?;
    let rebased = put_on_head(jobs, id, &git, &head, &tree, &wanted)?;
    if rebased.changes.is_empty() {
        return Err(Code::InvalidArgument.error(format!(
            "the commit that git is on has the changes of {id} already, so there is none to make"
        )));
    }
    head.require_room(&rebased.changes)?;

    let differences = differences(jobs, settings, id, &head, &tree, &wanted, &rebased)?;
    let mut warnings = Vec::from_iter(naming(
        "the job rested on uncommitted work, which is now part of the commit",
        &rebased.with_own_edits,
    ));
    let is_as_verified = differences.is_empty();
    warnings.extend(differences);

    let on_head =
        |changes: &ChangeSet| Ok(put_on_head(jobs, id, &git, &head, &tree, changes)?.changes);
    let drafts = drafts(jobs, job, &rebased.changes, &warnings, on_head)?;
    let identities = ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"].map(|who| git.identity(who));
    if identities.contains(&None) {
        warnings.push("git has no user.name or user.email, so glm-crew is named instead".into());
    }
    let [author, committer] = identities.map(|identity| {
        let seconds = base::now() / 1000;
        identity.unwrap_or(format!("glm-crew <glm-crew@localhost> {seconds} +0000"))
    });
    let mut commit = head.id.clone();
    for Draft { message, changes } in &drafts {
        commit = git.commit(&NewCommit {
            parent: &commit,
            author: &author,
            committer: &committer,
            message,
            files: changes
                .iter()
                .map(|it| (&*it.path, it.after.as_ref()))
                .collect(),
        })?;
    }
    let applied = is_applied(jobs, id)?;
    git.create_branch(&full_name, &commit)?;

    let about_verdict = verdict_warning(job);
    let verified = is_as_verified && about_verdict.is_none();
    warnings.extend(about_verdict);
    warnings.extend(objection_warning(job));
    let branch = name.to_owned();
    Ok(Applied {
        job_id: id,
        applied,
        files: rebased.changes.into_iter().map(|each| each.path).collect(),
        verified,
        warnings,
        branch: Some(Branch { branch, commit }),
    })
}

/// A warning for each way in which the commit is not the tree that the job was verified in.
fn differences(
    jobs: &JobStore,
    settings: &Settings,
    id: JobId,
    head: &Head,
    tree: &Workspace,
    wanted: &ChangeSet,
    rebased: &OnHead,
) -> Result<Vec<String>> {
    let diff = jobs.changes(id, Stage::Diff)?;
    let Some(verified) = jobs.verified_tree(id, &diff)? else {
        return Ok(vec![drift::unknown_tree_warning(id)]);
    };
    let mut left_out: Vec<String> = diff.into_iter().map(|change| change.path).collect();
    left_out.retain(|path| !wanted.has(path));
    let sources = copy::source_files(settings)?;
    let mut found = head.compare(&rebased.changes, &verified, tree, &sources)?;
    for paths in [&mut found.uncommitted, &mut found.committed] {
        paths.retain(|path| left_out.binary_search(path).is_err());
    }
    let warnings = [
        naming("not what was verified, since it leaves out", &left_out),
        naming(
            "the job rested on uncommitted work that the branch lacks, so run the tests on it",
            &found.uncommitted,
        ),
        naming(
            "not what was verified, so run the tests on the branch. Different there",
            &found.committed,
        ),
    ];
    Ok(warnings.into_iter().flatten().collect())
}

fn naming(warning: &str, paths: &[String]) -> Option<String> {
    (!paths.is_empty()).then(|| format!("{warning}: {}", text::head(&paths.join(", "), 200)))
}

fn put_on_head(
    jobs: &JobStore,
    id: JobId,
    git: &Git,
    head: &Head,
    tree: &Workspace,
    wanted: &ChangeSet,
) -> Result<OnHead> {
    let paths: Vec<&str> = wanted.paths().collect();
    if let Some(path) = paths.iter().find(|path| head.is_in_submodule(path)) {
        return Err(Code::InvalidArgument.error(format!(
            "`{path}` is in a submodule, which has commits of its own. Choose other `files`, or \
             apply without `branch`"
        )));
    }
    let files = head.files(&paths)?;
    let mut conversions = git.conversions(&paths)?;
    let mut in_gits_form = Vec::new();
    for Change {
        path,
        before,
        after,
    } in wanted
    {
        let conversion = conversions.entry(path.clone()).or_default();
        // Without its filter, a file that git-crypt guards would be committed in the clear.
        if conversion.has_filter && after.is_some() {
            return Err(Code::InvalidArgument.error(format!(
                "git passes `{path}` through a filter, and glm-crew runs none. Choose other \
                 `files`, or apply without `branch` and commit it yourself"
            )));
        }
        let committed = files.get(path).cloned();
        in_gits_form.push(Change {
            path: path.clone(),
            before: conversion.as_stored(before, &committed),
            after: conversion.as_stored(after, &committed),
        });
    }
    let merged = ChangeSet::from(in_gits_form).rebase(|path| Ok(files.get(path).cloned()))?;

    // Lines that do not fit `HEAD` may fit the edits that the job began with.
    let mut changes = merged.changes;
    let mut with_own_edits = Vec::new();
    for Conflict { change, current } in merged.conflicts {
        let path = change.path;
        let now = today::file_in(tree, wanted, &path)?;
        let written = jobs.changes(id, Stage::Applied)?;
        let only = ChangeSet::from_iter(wanted.find(&path).cloned());
        let plan = today::plan(jobs, id, &only, &written, |_| Ok(now.clone()))?;
        let applied = plan.writes.first().map_or(&now, |write| &write.after);
        let conversion = &conversions[&path];
        if conversion.as_stored(&now, &current) != current {
            with_own_edits.push(path.clone());
        }
        changes.insert(Change {
            path,
            after: conversion.as_stored(applied, &current),
            before: current,
        });
    }
    changes.retain(|change| !change.is_empty());
    Ok(OnHead {
        changes,
        with_own_edits,
    })
}
