//! Reads the change that a comparison stands for, as a job's diff would have it.

use std::collections::HashSet;

use globset::GlobSet;

use crate::comparison::{Comparison, Target};
use base::config::Settings;
use base::error::{Code, Result};
use base::workspace::{Blob, Workspace};
use base::{Change, ChangeSet, text};
use languages::ecosystems::{Purpose, purpose};
use sandbox::copy::{self, MOST_CHANGES, Rewind};
use sandbox::git::{Difference, Git};

/// Of the files that are read from the working tree, together.
const MOST_BYTES: usize = 256 << 20;

#[derive(Default)]
pub struct CheckedChange {
    pub changes: ChangeSet,
    /// What turns the project into the state that the change starts from.
    pub rewind: Rewind,
    /// The changed files that no copy may hold, or that cannot be read.
    pub unchecked: Vec<String>,
    /// The hidden tests that commits of the change have edited or removed.
    pub restored_hidden: Vec<String>,
}

impl CheckedChange {
    /// This blocks. The `hidden` tests are no part of the change. They stay as the project has them,
    /// unless commits of the change have a hand in that.
    pub fn read(settings: &Settings, comparison: &Comparison, hidden: &GlobSet) -> Result<Self> {
        let git = Git::of(settings.root()?)?.without_filters();
        if !matches!(comparison.target, Target::Commit(_)) {
            refuse_unmerged(&git)?;
        }
        let reader = Reader {
            git: &git,
            tree: Workspace::scratch(settings.root()?)?.admitting_generated(),
            is_copied: &copy::copied_paths(settings)?,
            hidden,
        };
        let (on_disk, unchecked_on_disk) = reader.on_disk(&comparison.base)?;
        let untracked = reader.untracked(settings)?;
        let mut rewind = Rewind::default();
        rewind
            .files
            .extend(untracked.iter().map(|path| (path.clone(), None)));
        let bent = reader.bent_hidden_tests(comparison)?;
        for change in on_disk.iter().chain(&bent) {
            rewind
                .files
                .insert(change.path.clone(), change.before.clone());
        }
        if !comparison.starts_in_own_history(&git) {
            rewind.foreign_commit = Some(comparison.base.clone());
        }

        let (mut changes, unchecked) = match comparison.target {
            Target::WorkingTree => (
                reader.with_new_files(on_disk, untracked)?,
                unchecked_on_disk,
            ),
            Target::Index | Target::Commit(_) => reader.stored(&comparison.sides())?,
        };
        changes.retain(|change| !change.is_empty());
        refuse_markers(&changes)?;
        Ok(Self {
            changes,
            rewind,
            unchecked,
            restored_hidden: bent.paths().map(String::from).collect(),
        })
    }
}

struct Reader<'a> {
    git: &'a Git,
    tree: Workspace,
    is_copied: &'a dyn Fn(&str) -> bool,
    hidden: &'a GlobSet,
}

impl Reader<'_> {
    /// The differences between `states` that a copy can hold, and the paths of the others.
    fn differences(&self, states: &[&str]) -> Result<(Vec<Difference>, Vec<Difference>)> {
        let mut found = self.git.differences(states)?;
        found.retain(|difference| !self.hidden.is_match(&difference.path));
        require_few(found.len())?;
        let paths: Vec<&str> = found.iter().map(|it| it.path.as_str()).collect();
        let conversions = self.git.conversions(&paths)?;
        // Git has a pointer or a cipher for a file with a filter, which no test could use.
        Ok(found.into_iter().partition(|it| {
            let has_filter = conversions.get(&it.path).is_some_and(|way| way.has_filter);
            let is_submodule = it.old.is_submodule() || it.new.is_submodule();
            (self.is_copied)(&it.path) && !has_filter && !is_submodule
        }))
    }

    fn bent_hidden_tests(&self, comparison: &Comparison) -> Result<ChangeSet> {
        let Some(checked_out) = comparison.last_checked_out(self.git) else {
            return Ok(ChangeSet::default());
        };
        let mut found = self.git.differences(&[&comparison.base, &checked_out])?;
        found.retain(|it| {
            self.hidden.is_match(&it.path) && it.old.is_file() && (self.is_copied)(&it.path)
        });
        copy::stored_changes(self.git, found)
    }

    /// Between two states that git has.
    fn stored(&self, states: &[&str]) -> Result<(ChangeSet, Vec<String>)> {
        let (found, others) = self.differences(states)?;
        let unchecked = others.into_iter().map(|it| it.path).collect();
        Ok((copy::stored_changes(self.git, found)?, unchecked))
    }

    /// From `base` to the files on disk that git tracks.
    fn on_disk(&self, base: &str) -> Result<(ChangeSet, Vec<String>)> {
        let (found, others) = self.differences(&[base])?;
        let mut unchecked: Vec<String> = others.into_iter().map(|it| it.path).collect();
        let paths: Vec<&str> = found.iter().map(|it| it.path.as_str()).collect();
        let conversions = self.git.conversions(&paths)?;
        let old = copy::stored_contents(self.git, found.iter().map(|it| &it.old))?;
        let mut changes = Vec::new();
        for (Difference { path, new, .. }, before) in found.into_iter().zip(old) {
            let file = match new.is_file() {
                true => self.tree.inspect(&path),
                false => Ok(None),
            };
            let after = match (file, conversions.get(&path)) {
                (Ok(file), Some(conversion)) => conversion.as_stored(&file, &before),
                (Ok(file), None) => file,
                (Err(_), _) => {
                    unchecked.push(path);
                    continue;
                }
            };
            // Git also lists a file that was only touched.
            if before != after {
                changes.push(Change {
                    path,
                    before,
                    after,
                });
            }
        }
        Ok((changes.into(), unchecked))
    }

    /// The new files that a job's copy would hold. That leaves out secrets, packages and caches.
    fn untracked(&self, settings: &Settings) -> Result<Vec<String>> {
        let mut paths: Vec<String> = self
            .git
            .untracked()?
            .into_iter()
            .map(|it| it.path)
            .collect();
        if !paths.is_empty() {
            let sources: HashSet<String> = copy::source_files(settings)?.into_iter().collect();
            paths.retain(|path| sources.contains(path) && !self.hidden.is_match(path));
        }
        Ok(paths)
    }

    fn with_new_files(&self, tracked: ChangeSet, untracked: Vec<String>) -> Result<ChangeSet> {
        require_few(tracked.len() + untracked.len())?;
        let mut added = Vec::new();
        let mut bytes = 0;
        for path in untracked {
            let after = self.tree.inspect(&path).map_err(|error| {
                error.during(format!(
                    "cannot read the new file {path}. Have git ignore it"
                ))
            })?;
            bytes += after.as_ref().map_or(0, |blob| blob.bytes.len());
            if bytes > MOST_BYTES {
                return Err(Code::InvalidArgument.error(format!(
                    "the new files, such as {path}, are over the limit of {} MiB together. Have \
                     git ignore those that are no part of the change",
                    MOST_BYTES >> 20
                )));
            }
            // `git rm --cached` leaves a file that is both deleted and untracked.
            let before = tracked.find(&path).and_then(|change| change.before.clone());
            added.push(Change {
                path,
                before,
                after,
            });
        }
        Ok(tracked.with(&added))
    }
}

fn require_few(files: usize) -> Result<()> {
    if files <= MOST_CHANGES {
        return Ok(());
    }
    Err(Code::InvalidArgument.error(format!(
        "over {MOST_CHANGES} files differ from the commit that the change starts from. Check out \
         a nearer commit, or have git ignore files that are no part of the change"
    )))
}

fn refuse_unmerged(git: &Git) -> Result<()> {
    let mut paths = git.unmerged()?;
    paths.dedup();
    if paths.is_empty() {
        return Ok(());
    }
    Err(Code::Conflict.error(format!(
        "git has unresolved conflicts in {}. Resolve them and `git add` the files, then check again",
        text::head(&paths.join(", "), 300)
    )))
}

/// A test may hold markers as its data, and fails by itself if it should not.
fn refuse_markers(changes: &ChangeSet) -> Result<()> {
    for change in changes {
        if let Some(line) = first_marker(&change.after)
            && first_marker(&change.before).is_none()
            && purpose(change) != Purpose::Tests
        {
            return Err(Code::Conflict.error(format!(
                "{}:{line} has the markers of an unresolved conflict. Resolve it and check again. \
                 If the file is meant to have them, list it in `[delegate] exclude`",
                text::one_line(&change.path)
            )));
        }
    }
    Ok(())
}

/// The line on which a whole conflict begins, counted from 1.
fn first_marker(file: &Option<Blob>) -> Option<usize> {
    let mut lines = file.as_ref()?.bytes.split(|byte| *byte == b'\n');
    let start = lines.position(|line| line.starts_with(b"<<<<<<< "))?;
    lines.find(|line| line.trim_ascii_end() == b"=======")?;
    lines.find(|line| line.starts_with(b">>>>>>> "))?;
    Some(start + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_conflict_counts() {
        for (text, expected) in [
            ("a\n<<<<<<< HEAD\nb\n=======\nc\n>>>>>>> topic\n", Some(2)),
            ("<<<<<<< HEAD\r\n=======\r\n>>>>>>> topic\r\n", Some(1)),
            ("Title\n=======\n>>>>>>> quoted\n<<<<<<< arrows\n", None),
            ("  <<<<<<< HEAD\n  =======\n  >>>>>>> topic\n", None),
        ] {
            assert_eq!(
                first_marker(&Some(Blob::new(text, 0o644))),
                expected,
                "{text}"
            );
        }
    }
}
