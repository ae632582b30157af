//! The commit that a branch starts from, and how it differs from a tree that was verified.

use std::collections::{BTreeMap, HashMap};

use base::error::{Code, Result};
use base::workspace::{Blob, SYMLINK_MODE, Workspace};
use base::{Change, ChangeSet};
use sandbox::copy::Manifest;
use sandbox::git::{Git, Side};

/// So many files of a commit are in memory at a time.
const AT_ONCE: usize = 500;

pub struct Head<'a> {
    git: &'a Git,
    pub id: String,
    entries: BTreeMap<String, Side>,
}

/// The files in which a commit is not the tree that was verified.
#[derive(Default)]
pub struct Differences {
    /// The project has another version than `HEAD`.
    pub uncommitted: Vec<String>,
    /// The project has moved on, and `HEAD` with it.
    pub committed: Vec<String>,
}

impl<'a> Head<'a> {
    pub fn read(git: &'a Git) -> Result<Self> {
        let id = git.head()?;
        let entries = git.entries(&id)?;
        if entries.is_empty() && !git.prefix()?.is_empty() {
            return Err(Code::InvalidArgument.error(
                "no file of this project is in the commit that git is on. Commit the project, or \
                 apply without `branch`",
            ));
        }
        Ok(Self { git, id, entries })
    }

    /// Those of the files that the commit has.
    pub fn files(&self, paths: &[&str]) -> Result<HashMap<String, Blob>> {
        let (mut names, mut entries) = (Vec::new(), Vec::new());
        for path in paths {
            if let Some(entry) = self.entries.get(*path) {
                names.push((*path).to_owned());
                entries.push(entry);
            }
        }
        let files = names
            .into_iter()
            .zip(self.git.contents(&entries, u64::MAX)?);
        Ok(files
            .filter_map(|(path, blob)| Some((path, blob?)))
            .collect())
    }

    /// Refuses `changes` that would take the place of more than the files that they name.
    pub fn require_room(&self, changes: &ChangeSet) -> Result<()> {
        for Change { path, after, .. } in changes {
            let below = format!("{path}/");
            let inside = self.entries.range(below.clone()..).map(|(path, _)| &**path);
            let inside = inside.take_while(|path| path.starts_with(&below));
            let mut others = self.above(path).into_iter().chain(inside);
            let stays = |other: &&str| {
                changes
                    .find(other)
                    .is_none_or(|change| change.after.is_some())
            };
            if let Some(other) = others.find(stays)
                && after.is_some()
            {
                return Err(Code::Conflict.error(format!(
                    "`{other}` is committed, and stands in the way of `{path}`. Commit your own \
                     changes there first, or apply without `branch`"
                )));
            }
        }
        Ok(())
    }

    pub fn is_in_submodule(&self, path: &str) -> bool {
        let above = self.above(path);
        above.is_some_and(|above| self.entries[above].is_submodule())
    }

    /// The file or submodule that is where `path` needs a folder.
    fn above<'p>(&self, path: &'p str) -> Option<&'p str> {
        let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        folders.find(|folder| self.entries.contains_key(*folder))
    }

    /// Compares this commit plus `changes` with the tree that was `verified`. `sources` are the
    /// project's files now. What a filter or a submodule stands for cannot be compared.
    pub fn compare(
        &self,
        changes: &ChangeSet,
        verified: &Manifest,
        tree: &Workspace,
        sources: &[String],
    ) -> Result<Differences> {
        let mut paths: Vec<&str> = verified.paths().collect();
        paths.extend(sources.iter().map(String::as_str));
        // A file that is on the disk and no source, such as a secret, was never part of a copy.
        let committed = self.entries.keys().map(String::as_str);
        paths.extend(committed.filter(|path| tree.root().join(path).symlink_metadata().is_err()));
        paths.sort_unstable();
        paths.dedup();
        paths.retain(|path| !self.is_in_submodule(path));

        let mut differences = Differences::default();
        for some in paths.chunks(AT_ONCE) {
            let files = self.files(some)?;
            let conversions = self.git.conversions(some)?;
            for &path in some {
                let committed = files.get(path);
                let on_branch = match changes.find(path) {
                    Some(change) => change.after.as_ref(),
                    None => committed,
                };
                let has_filter = conversions.get(path).is_some_and(|how| how.has_filter);
                if is_checked_out(on_branch, |file| verified.has(path, file))
                    || (has_filter && committed.is_some())
                {
                    continue;
                }
                let now = tree.inspect(path).unwrap_or_default();
                if is_checked_out(committed, |file| file == now.as_ref()) {
                    differences.committed.push(path.to_owned());
                } else {
                    differences.uncommitted.push(path.to_owned());
                }
            }
        }
        Ok(differences)
    }
}

/// Whether `is_it` holds for some form that git may give a committed file on the disk: with CRLF,
/// or on a file system where everything is executable.
fn is_checked_out(committed: Option<&Blob>, is_it: impl Fn(Option<&Blob>) -> bool) -> bool {
    if is_it(committed) {
        return true;
    }
    let Some(blob) = committed.filter(|blob| blob.mode != SYMLINK_MODE) else {
        return false;
    };
    let lines: Vec<&[u8]> = blob.bytes.split(|byte| *byte == b'\n').collect();
    for bytes in [blob.bytes.clone(), lines.join(&b"\r\n"[..]).into()] {
        for mode in [blob.mode, 0o755] {
            let bytes = bytes.clone();
            if is_it(Some(&Blob::new(bytes, mode))) {
                return true;
            }
        }
    }
    false
}
