//! Reads the project's history: its latest commits, and the files that differ between two states.

use std::path::Path;

use super::paths::parents;
use crate::git::{Difference, Git, Side};
use base::config::Settings;
use base::error::{Code, Result};
use base::text;
use base::workspace::globs::protected_in;
use base::workspace::{Blob, is_secret, is_state};
use base::{Change, ChangeSet};

/// Of one commit, as of a job's change.
pub const MOST_CHANGES: usize = 5000;

#[derive(Clone, Debug, PartialEq)]
pub struct Commit {
    pub hash: String,
    pub parents: Vec<String>,
    pub message: String,
}

impl Commit {
    /// The start of the message's first line, fit to show.
    pub fn subject(&self) -> String {
        let line = self.message.lines().next().unwrap_or_default();
        text::head(&line.replace(char::is_control, " "), 72)
    }

    pub fn title(&self) -> String {
        format!("{:.7} {}", self.hash, self.subject())
    }
}

/// The commits that touch the project's folder, from `HEAD` back.
pub fn latest_commits(project: &Path, most: usize) -> Result<Vec<Commit>> {
    let count = format!("--max-count={most}");
    let format = "--format=%x00%P%x00%B%x00";
    let arguments = [
        "rev-list",
        &count,
        format,
        "--encoding=UTF-8",
        "HEAD",
        "--",
        ".",
    ];
    match Git::of(project)?.text(&arguments) {
        Ok(listing) => Ok(parse_commits(&listing)),
        Err(_) => Err(Code::InvalidArgument.error(format!(
            "git shows no history in {}. Run this in a git repository that has commits",
            project.display()
        ))),
    }
}

fn parse_commits(listing: &str) -> Vec<Commit> {
    let fields: Vec<&str> = listing.split('\0').collect();
    let mut commits = Vec::new();
    for [header, parents, message] in fields.as_chunks().0 {
        commits.push(Commit {
            hash: header.trim().trim_start_matches("commit ").to_owned(),
            parents: parents.split_whitespace().map(String::from).collect(),
            message: message.trim().to_owned(),
        });
    }
    commits
}

/// What `commit` changes in `parent`, sorted by path, less the files that no copy would hold.
pub fn changes_between(settings: &Settings, parent: &str, commit: &str) -> Result<ChangeSet> {
    let git = Git::of(settings.root()?)?;
    let is_copied = copied_paths(settings)?;
    let mut found = git.differences(&[parent, commit])?;
    found.retain(|difference| is_copied(&difference.path));
    if found.len() > MOST_CHANGES {
        return Err(Code::InvalidArgument.error(format!("it changes over {MOST_CHANGES} files")));
    }
    stored_changes(&git, found)
}

/// The `found` differences between two states that git has, with their contents.
pub fn stored_changes(git: &Git, found: Vec<Difference>) -> Result<ChangeSet> {
    let old = stored_contents(git, found.iter().map(|difference| &difference.old))?;
    let new = stored_contents(git, found.iter().map(|difference| &difference.new))?;
    let mut changes = Vec::new();
    for ((difference, before), after) in found.into_iter().zip(old).zip(new) {
        if before != after {
            changes.push(Change {
                path: difference.path,
                before,
                after,
            });
        }
    }
    Ok(changes.into())
}

/// Tells whether a copy may hold a file that git has under a path.
pub fn copied_paths(settings: &Settings) -> Result<impl Fn(&str) -> bool + use<>> {
    let excluded = protected_in(&settings.directory, &settings.delegate.exclude)?;
    let project = settings.directory.clone();
    let env_file = settings.env_file();
    Ok(move |path: &str| {
        if env_file == Some(project.join(path)) {
            return false;
        }
        let is_odd = |part| ["", ".", ".."].contains(&part) || is_state(part);
        let is_excluded = parents(path)
            .chain([path])
            .any(|part| excluded.is_match(part));
        !path.split('/').any(is_odd) && !is_excluded && !is_secret(Path::new(path))
    })
}

/// The file on each of the sides, in their order. All must be there.
pub fn stored_contents<'a>(
    git: &Git,
    sides: impl Iterator<Item = &'a Side>,
) -> Result<Vec<Option<Blob>>> {
    let sides: Vec<&Side> = sides.collect();
    let blobs = git.contents(&sides, u64::MAX)?;
    let mut pairs = sides.iter().zip(&blobs);
    if pairs.any(|(side, blob)| side.is_file() && blob.is_none()) {
        return Err(Code::NotFound
            .error("git cannot read the commit's files. A partial clone has to fetch them first"));
    }
    Ok(blobs)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(base::testing::seeded())]

        #[test]
        fn any_message_comes_through(message in "(?s)a[^\0]{0,40}z") {
            let commits = parse_commits(&format!("commit 1a\n\x002b 3c\0{message}\n\0\n").repeat(2));
            let expected = Commit {
                hash: "1a".into(),
                parents: vec!["2b".into(), "3c".into()],
                message,
            };
            prop_assert_eq!(commits, [expected.clone(), expected]);
        }
    }
}
