//! Whether a follow-up that resolved conflicts has kept the user's side of each.

use std::collections::HashMap;

use super::tree_writer::open_tree;
use super::{conflicts, follow_up, survival, today};
use crate::changes::Stage;
use crate::{Ending, JobId, JobStore};
use base::ChangeSet;
use base::config::Settings;
use base::diff::{self, Clash, Resolved};
use base::error::Result;
use base::workspace::Blob;

/// Where an apply of the job would lose the user's side of a conflict, this adds a doubt to its
/// `ending` and gives a warning.
pub fn object(
    jobs: &JobStore,
    settings: &Settings,
    id: JobId,
    ending: &mut Ending,
) -> Result<Option<String>> {
    let dropped = dropped_edits(jobs, settings, id)?;
    if dropped.is_empty() {
        return Ok(None);
    }
    if let Some(evidence) = &mut ending.evidence {
        evidence.add_dropped_edits(&dropped);
    }
    let whose = if jobs.load(id)?.plan.is_some() {
        "another step's"
    } else {
        "your own"
    };
    Ok(Some(format!(
        "the resolved conflict drops {whose} edit to {}, or a part of it. Read the diff, and follow up if \
         that edit is to stay",
        base::text::head(&dropped.join(", "), 200)
    )))
}

/// The files in which an apply of the job would lose an edit that was in conflict. The
/// conflicts of the jobs whose work it has taken over count too.
fn dropped_edits(jobs: &JobStore, settings: &Settings, id: JobId) -> Result<Vec<String>> {
    let mut chain = vec![id];
    for job in follow_up::inherited_jobs(jobs, id)? {
        chain.push(job.id);
    }
    let mut handed_over = Vec::new();
    for pair in chain.windows(2) {
        let marked = conflicts::among(&jobs.changes(pair[0], Stage::Inherited)?);
        if !marked.is_empty() {
            handed_over.push((marked, jobs.changes(pair[1], Stage::Diff)?));
        }
    }
    let diff = match handed_over.is_empty() {
        true => ChangeSet::default(),
        false => jobs.changes(id, Stage::Diff)?,
    };
    if diff.is_empty() {
        return Ok(Vec::new());
    }

    // The other side of a step's conflict is in its floor, which its diff starts from.
    let mut writes = diff.clone();
    if jobs.load(id)?.plan.is_none() {
        let tree = open_tree(settings)?;
        writes = today::merged(jobs, id, |path| today::file_in(&tree, &diff, path))?;
    }
    writes.retain(|write| !write.is_empty());
    let mut dropped = Vec::new();
    for (marked, earlier_diff) in &handed_over {
        dropped.extend(dropped_in(marked, earlier_diff, &writes));
    }
    dropped.sort();
    dropped.dedup();
    Ok(dropped)
}

/// `marked` are the conflicts between the project and the `earlier_diff`, and `writes` is what the
/// follow-up does to the project.
fn dropped_in(marked: &ChangeSet, earlier_diff: &ChangeSet, writes: &ChangeSet) -> Vec<String> {
    let line_balance = line_balance(writes);
    let is_line_kept = |line: &str| line_balance.get(line).is_none_or(|balance| *balance >= 0);
    let mut dropped = Vec::new();
    for conflict in marked {
        // Nothing shows what a third version of a binary file has of the user's.
        if let Some(path) = conflicts::noted_file(conflict) {
            if writes.has(path) {
                dropped.push(path.to_owned());
            }
            continue;
        }
        let path = &conflict.path;
        let (Some(write), Some(with_markers)) = (writes.find(path), &conflict.after) else {
            continue;
        };
        let survives = |sides: &Resolved| survival::survives(path, sides, is_line_kept);
        let is_kept = match diff::clash(&with_markers.bytes) {
            None => true,
            Some(Clash::ProjectDeleted) => write.before.is_some(),
            Some(Clash::JobDeleted) => {
                let base = earlier_diff.find(path).map(|change| text(&change.before));
                survives(&Resolved {
                    base: base.unwrap_or_default(),
                    project: text(&conflict.before),
                    job: String::new(),
                    result: text(&write.after),
                })
            }
            Some(Clash::BothChanged | Clash::BothAdded) => {
                let result = write.after.as_ref().map_or(&[][..], |blob| &blob.bytes);
                let resolved = diff::resolved(&with_markers.bytes, result);
                resolved.iter().all(survives)
            }
        };
        if !is_kept {
            dropped.push(path.clone());
        }
    }
    dropped
}

/// How much more often each line is in the written files afterwards. A line may move to another
/// place or file, and be indented anew.
fn line_balance(writes: &ChangeSet) -> HashMap<String, isize> {
    let mut balance = HashMap::new();
    for write in writes {
        for (side, step) in [(&write.before, -1), (&write.after, 1)] {
            for line in text(side).lines() {
                *balance.entry(line.trim().to_owned()).or_default() += step;
            }
        }
    }
    balance
}

fn text(side: &Option<Blob>) -> String {
    let bytes = side.as_ref().map_or(&[][..], |blob| &blob.bytes);
    let text = String::from_utf8_lossy(bytes);
    text.trim_start_matches('\u{feff}').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use base::Change;

    /// Whether the user's edit to a file is lost. Each word is a line, and `-` is no file.
    fn is_dropped([base, project, job, result]: [&str; 4], more: &[Change]) -> bool {
        let earlier = ChangeSet::from([Change::of("f", base, job)]);
        let now = |path: &str| Ok(Blob::lines(if path == "f" { project } else { "-" }));
        let marked = conflicts::among(&conflicts::mark(earlier.rebase(now).unwrap(), now).unwrap());
        assert!(!marked.is_empty(), "{project} and {job} merge");
        let mut writes = ChangeSet::from([Change::of("f", project, result)]).with(more);
        writes.retain(|write| !write.is_empty());
        !dropped_in(&marked, &earlier, &writes).is_empty()
    }

    #[test]
    fn each_conflict_must_keep_something_of_the_users_side() {
        // Each row has the base, the project, the job and the result.
        for (versions, expected) in [
            (["a b", "mine b", "job b", "job b"], true),
            (["a b", "mine b", "job b", "a b"], true),
            (["a b", "mine b", "job b", "third b"], true),
            (["a b", "mine b", "job b", "-"], true),
            (["a b", "mine b", "job b", "job mine b"], false),
            (["a b", "mine b", "job b", "mine b"], false),
            (
                ["a b c", "a b c mine", "a b c job", "mine a b c job"],
                false,
            ),
            (["a b c", "one b two", "x b y", "one x b y"], true),
            (["a b c", "one b one", "x b y", "x b one y"], true),
            (["a b c", "one b two", "x b y", "one x b two y"], false),
            (["a b c", "a c", "a b job", "a b job"], true),
            (["a b c", "a c", "a b job", "a job"], false),
            (["-", "top mine", "top job", "top job"], true),
            (["-", "top mine", "top job", "top mine job"], false),
            (["a", "-", "a job", "a job"], true),
            (["a", "-", "a job", "-"], false),
            (["a", "a mine", "-", "-"], true),
            (["a", "a mine", "-", "a"], true),
            (["a", "a mine", "-", "mine"], false),
            (["\0", "\0 mine", "\0 job", "\0 job"], true),
            (["\0", "\0 mine", "-", "-"], true),
            (["\0", "-", "\0 job", "\0 job"], true),
            (["\0", "\0 mine", "\0 job", "\0 mine"], false),
        ] {
            assert_eq!(is_dropped(versions, &[]), expected, "{versions:?}");
        }
    }

    #[test]
    fn an_edit_may_follow_its_code_to_another_file() {
        for (moved, expected) in [("a mine", false), ("a", true)] {
            let more = [Change::of("g", "-", moved)];
            assert_eq!(is_dropped(["a", "a mine", "-", "-"], &more), expected);
        }
    }
}
