//! Makes a job's diff one commit on a new branch from `HEAD`, and touches nothing else.

mod head;
mod message;

use head::Head;
use message::message;

use super::apply::{Applied, Branch, objection_warning, verdict_warning};
use super::choose::choose;
use super::in_tree::is_applied;
use super::tree_writer::open_tree;
use super::{follow_up, today};
use crate::changes::Stage;
use crate::{Job, JobId, JobStore};
use base::config::Settings;
use base::error::{Code, Result};
use base::workspace::{Blob, Workspace};
use base::{Change, diff, text};
use sandbox::copy;
use sandbox::git::{Git, NewCommit};

/// A job's changes as they apply to `HEAD`.
#[derive(Default)]
struct Rebased {
    changes: Vec<Change>,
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
    let rebased = rebase(jobs, id, &git, &head, &tree, &wanted)?;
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

    let mut tasks = follow_up::inherited_tasks(jobs, id)?;
    tasks.push(follow_up::task_with_notes(jobs, id)?);
    let message = message(job, &tasks, &warnings);
    let identities = ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"].map(|who| git.identity(who));
    if identities.contains(&None) {
        warnings.push("git has no user.name or user.email, so glm-crew is named instead".into());
    }
    let [author, committer] = identities.map(|identity| {
        let seconds = base::now() / 1000;
        identity.unwrap_or(format!("glm-crew <glm-crew@localhost> {seconds} +0000"))
    });
    let files = rebased.changes.iter();
    let commit = git.commit(&NewCommit {
        parent: &head.id,
        author: &author,
        committer: &committer,
        message: &message,
        files: files.map(|it| (&*it.path, it.after.as_ref())).collect(),
    })?;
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
    wanted: &[Change],
    rebased: &Rebased,
) -> Result<Vec<String>> {
    let diff = jobs.changes(id, Stage::Diff)?;
    let Some(verified) = jobs.verified_tree(id, &diff)? else {
        let warning = "the job is too old to tell whether this is what was verified";
        return Ok(vec![warning.to_owned()]);
    };
    let mut left_out: Vec<String> = diff.into_iter().map(|change| change.path).collect();
    left_out.retain(|path| Change::find(wanted, path).is_none());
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

fn rebase(
    jobs: &JobStore,
    id: JobId,
    git: &Git,
    head: &Head,
    tree: &Workspace,
    wanted: &[Change],
) -> Result<Rebased> {
    let paths: Vec<&str> = wanted.iter().map(|change| change.path.as_str()).collect();
    if let Some(path) = paths.iter().find(|path| head.is_in_submodule(path)) {
        return Err(Code::InvalidArgument.error(format!(
            "`{path}` is in a submodule, which has commits of its own. Choose other `files`, or \
             apply without `branch`"
        )));
    }
    let mut files = head.files(&paths)?;
    let mut conversions = git.conversions(&paths)?;
    let mut rebased = Rebased::default();
    for change in wanted {
        let path = change.path.clone();
        let before = files.remove(&path);
        let conversion = conversions.remove(&path).unwrap_or_default();
        // Without its filter, a file that git-crypt guards would be committed in the clear.
        if conversion.has_filter && change.after.is_some() {
            return Err(Code::InvalidArgument.error(format!(
                "git passes `{path}` through a filter, and glm-crew runs none. Choose other \
                 `files`, or apply without `branch` and commit it yourself"
            )));
        }
        let stored = |file: &Option<Blob>| conversion.as_stored(file, &before);
        let merged = diff::three_way(&stored(&change.before), &before, &stored(&change.after));
        let after = match merged {
            Some(after) => after,
            // The job's lines do not fit `HEAD`. They may fit the edits that it began with.
            None => {
                let now = today::file_in(tree, wanted, &path)?;
                let written = jobs.changes(id, Stage::Applied)?;
                let only = std::slice::from_ref(change);
                let mut plan = today::plan(jobs, id, only, &written, |_| Ok(now.clone()))?;
                if stored(&now) != before {
                    rebased.with_own_edits.push(path.clone());
                }
                stored(&plan.writes.pop().map_or(now, |write| write.after))
            }
        };
        if before == after {
            continue;
        }
        rebased.changes.push(Change {
            path,
            before,
            after,
        });
    }
    Ok(rebased)
}
