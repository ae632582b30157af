//! Reads the project's history: its latest commits, and the files that differ between two states.
//!
//! Only plumbing commands are used, which neither write the index nor run a program from the
//! repository's settings to show a diff.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use super::change::Change;
use super::git;
use super::paths::parents;
use crate::config::Settings;
use crate::error::{Code, Error, Result};
use crate::text;
use crate::workspace::globs::protected_in;
use crate::workspace::{Blob, SYMLINK_MODE, is_secret, is_state};

/// Of one commit, as of a job's change.
const MOST_CHANGES: usize = 5000;
/// Of the contents that are read from git at once.
const MOST_BYTES: u64 = 512 << 20;
const ABSENT: u32 = 0;
const SUBMODULE: u32 = 0o160_000;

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

/// A path whose two sides git reports as different.
#[derive(Debug, PartialEq)]
pub(super) struct Difference {
    pub path: String,
    pub old: Side,
    pub new: Side,
}

#[derive(Debug, PartialEq)]
pub(super) struct Side {
    mode: u32,
    object: String,
}

impl Side {
    pub fn is_submodule(&self) -> bool {
        self.mode == SUBMODULE
    }

    pub fn is_file(&self) -> bool {
        self.mode != ABSENT && !self.is_submodule()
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
    match git::read(project, &arguments) {
        Some(listing) => Ok(parse_commits(&listing)),
        None => Err(Code::InvalidArgument.error(format!(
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
pub fn changes_between(settings: &Settings, parent: &str, commit: &str) -> Result<Vec<Change>> {
    let project = settings.root()?;
    let is_copied = copied_paths(settings)?;
    let mut found = differences(project, &["diff-tree", "-r"], &[parent, commit])?;
    found.retain(|difference| is_copied(&difference.path));
    if found.len() > MOST_CHANGES {
        return Err(Code::InvalidArgument.error(format!("it changes over {MOST_CHANGES} files")));
    }
    let old = contents(project, found.iter().map(|difference| &difference.old))?;
    let new = contents(project, found.iter().map(|difference| &difference.new))?;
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
    changes.sort_unstable_by(|left, right| left.path.cmp(&right.path));
    Ok(changes)
}

/// The tracked paths that may not be in the working tree as they are in `commit`, the old side.
pub(super) fn differences_since(project: &Path, commit: &str) -> Result<Vec<Difference>> {
    differences(project, &["diff-index"], &[commit])
}

/// Tells whether a copy may hold a file that git has under a path.
pub(super) fn copied_paths(settings: &Settings) -> Result<impl Fn(&str) -> bool + use<>> {
    let excluded = protected_in(&settings.directory, &settings.delegate.exclude)?;
    Ok(move |path: &str| {
        let is_odd = |part| ["", ".", ".."].contains(&part) || is_state(part);
        let is_excluded = parents(path)
            .chain([path])
            .any(|part| excluded.is_match(part));
        !path.split('/').any(is_odd) && !is_excluded && !is_secret(Path::new(path))
    })
}

fn differences(project: &Path, command: &[&str], commits: &[&str]) -> Result<Vec<Difference>> {
    let options = ["--raw", "-z", "--no-renames", "--no-abbrev", "--relative"];
    let arguments = [command, &options, commits, &["--"]].concat();
    let listing = git::read(project, &arguments).ok_or_else(unreadable)?;
    parse_differences(&listing).ok_or_else(unreadable)
}

/// Each entry is `:MODE MODE OBJECT OBJECT STATUS` and a path, with a zero byte after both.
fn parse_differences(listing: &str) -> Option<Vec<Difference>> {
    let fields: Vec<&str> = listing.split_terminator('\0').collect();
    let mut differences = Vec::new();
    for [header, path] in fields.as_chunks().0 {
        let words: Vec<&str> = header.strip_prefix(':')?.split(' ').collect();
        let side = |index: usize| {
            Some(Side {
                mode: u32::from_str_radix(words.get(index)?, 8).ok()?,
                object: (*words.get(index + 2)?).to_owned(),
            })
        };
        differences.push(Difference {
            path: (*path).to_owned(),
            old: side(0)?,
            new: side(1)?,
        });
    }
    Some(differences)
}

/// The file on each of the sides, in their order.
pub(super) fn contents<'a>(
    project: &Path,
    sides: impl Iterator<Item = &'a Side> + Clone,
) -> Result<Vec<Option<Blob>>> {
    let mut objects = String::new();
    for side in sides.clone().filter(|side| side.is_file()) {
        objects += &format!("{}\n", side.object);
    }
    let output = tempfile::NamedTempFile::new()?;
    git::write_objects(project, objects, output.path()).ok_or_else(unreadable)?;
    if output.as_file().metadata()?.len() > MOST_BYTES {
        let limit = MOST_BYTES >> 20;
        return Err(Code::InvalidArgument.error(format!(
            "the files to take from git are over the limit of {limit} MiB. Add those that tests \
             do not need to `[delegate] exclude`"
        )));
    }
    let mut reader = BufReader::new(File::open(output.path())?);
    let mut blobs = Vec::new();
    for side in sides {
        if side.is_file() {
            blobs.push(Some(next_blob(&mut reader, side.mode)?));
        } else {
            blobs.push(None);
        }
    }
    Ok(blobs)
}

/// Each object is a line that ends in its size, then its bytes and a newline.
fn next_blob(reader: &mut BufReader<File>, git_mode: u32) -> Result<Blob> {
    let mut header = String::new();
    reader.read_line(&mut header)?;
    let size = header.split_whitespace().nth(2);
    let size: usize = size
        .and_then(|size| size.parse().ok())
        .ok_or_else(unreadable)?;
    let mut bytes = vec![0; size + 1];
    reader.read_exact(&mut bytes)?;
    bytes.pop();
    let mode = match git_mode {
        SYMLINK_MODE => SYMLINK_MODE,
        mode if mode & 0o100 != 0 => 0o755,
        _ => 0o644,
    };
    Ok(Blob { bytes, mode })
}

fn unreadable() -> Error {
    Code::NotFound
        .error("git cannot read the commit's files. A partial clone has to fetch them first")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_message_and_path_come_through(message in "(?s)a[^\0]{0,40}z", path in "[^\0]{1,20}") {
            let commits = parse_commits(&format!("commit 1a\n\x002b 3c\0{message}\n\0\n").repeat(2));
            let expected = Commit {
                hash: "1a".into(),
                parents: vec!["2b".into(), "3c".into()],
                message,
            };
            prop_assert_eq!(commits, [expected.clone(), expected]);

            let listing = format!(":000000 100755 00 4d A\0{path}\0").repeat(2);
            let found = parse_differences(&listing).unwrap();
            prop_assert_eq!(found.len(), 2);
            prop_assert_eq!(&found[1].path, &path);
            prop_assert!(!found[1].old.is_file() && found[1].new.is_file());
        }
    }
}
