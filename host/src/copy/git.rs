//! What git says of the project, and the one thing that it does for the copy. Without git there is
//! neither.

use std::collections::HashSet;
use std::path::Path;
use std::thread;
use std::time::Duration;

use super::change::Change;
use crate::sandbox::{self, Command};
use crate::text;

/// The files in the index, sorted.
pub fn tracked_files(project: &Path) -> Vec<String> {
    let listing = list_files(project, "--recurse-submodules").unwrap_or_default();
    let mut files: Vec<String> = listing.split_terminator('\0').map(String::from).collect();
    files.sort_unstable();
    files
}

/// A warning if `changes` create files that git tracks but has left out of a sparse checkout.
pub fn sparse_warning(project: &Path, changes: &[Change]) -> Option<String> {
    let mut created: Vec<&str> = changes
        .iter()
        .filter(|change| change.before.is_none() && change.after.is_some())
        .map(|change| change.path.as_str())
        .collect();
    if created.is_empty() {
        return None;
    }
    let listing = list_files(project, "-t")?;
    let skipped: HashSet<&str> = listing
        .split_terminator('\0')
        .filter_map(|entry| entry.strip_prefix("S "))
        .collect();
    created.retain(|path| skipped.contains(path));
    if created.is_empty() {
        return None;
    }
    Some(format!(
        "replaces files that git tracks outside this sparse checkout, unseen by the job: {}. \
         Compare them with `git diff` before you commit",
        text::head(&created.join(", "), 200)
    ))
}

pub fn nearest_tag(project: &Path, commit: &str) -> Option<String> {
    let tag = read(project, &["describe", "--tags", "--abbrev=0", commit])?;
    Some(tag.trim().to_owned())
}

/// Fills the new git folder from the file `stream` in it, which has the format of `git fast-import`.
pub fn import(project: &Path, folder: &Path) -> Option<()> {
    let git = sandbox::trusted_program("git", project)?;
    // Inherited variables and settings could send git to another repository, or run hooks.
    let script = r#"git() { /usr/bin/env -i GIT_DIR=. GIT_CONFIG_NOSYSTEM=1 "$0" "$@"; }
        git -c core.compression=0 -c fastimport.unpackLimit=0 fast-import --quiet --depth=0 <stream &&
        git read-tree HEAD"#;
    let command = Command {
        cwd: folder.to_owned(),
        timeout: Duration::from_secs(600),
        ..Command::new(["/bin/sh", "-c", script, &git.to_string_lossy()])
    };
    output_of(command).map(drop)
}

/// Writes the `objects`, named one on each line, to a file in the format of `git cat-file --batch`.
pub fn write_objects(project: &Path, objects: String, file: &Path) -> Option<()> {
    let git = sandbox::trusted_program("git", project)?;
    // A command's output is read as text, and these may hold any bytes.
    let script = r#"exec "$0" -c core.fsmonitor=false cat-file --batch >"$1""#;
    let command = Command {
        cwd: project.to_owned(),
        env: vec![("GIT_NO_LAZY_FETCH".into(), "1".into())],
        stdin: objects.into_bytes(),
        timeout: Duration::from_secs(600),
        ..Command::new(["/bin/sh", "-c", script, git.to_str()?, file.to_str()?])
    };
    output_of(command).map(drop)
}

fn list_files(project: &Path, option: &str) -> Option<String> {
    read(project, &["ls-files", "-z", option])
}

pub fn read(project: &Path, arguments: &[&str]) -> Option<String> {
    let git = sandbox::trusted_program("git", project)?;
    let git = git.to_string_lossy();
    output_of(Command {
        cwd: project.to_owned(),
        env: vec![("GIT_NO_LAZY_FETCH".into(), "1".into())],
        output_limit: 256 << 20,
        ..Command::new([&[&git, "-c", "core.fsmonitor=false"], arguments].concat())
    })
}

fn output_of(command: Command) -> Option<String> {
    // A thread and runtime of its own let this be called from any thread, inside a runtime or not.
    let running = thread::spawn(|| {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .ok()?;
        runtime.block_on(sandbox::run_unconfined(command)).ok()
    });
    let finished = running.join().ok()??;
    if !finished.succeeded() {
        return None;
    }
    Some(finished.stdout)
}
