//! What git's index says of the project. Without git it says nothing.

use std::path::Path;
use std::thread;

use crate::sandbox::{self, Command};

/// The files in the index, sorted.
pub fn tracked_files(project: &Path) -> Vec<String> {
    let listing = list_files(project, "--recurse-submodules").unwrap_or_default();
    let mut files: Vec<String> = listing.split_terminator('\0').map(String::from).collect();
    files.sort_unstable();
    files
}

fn list_files(project: &Path, option: &str) -> Option<String> {
    let git = sandbox::trusted_program("git", project)?;
    let git = git.to_string_lossy();
    let command = Command {
        cwd: project.to_owned(),
        env: vec![("GIT_NO_LAZY_FETCH".into(), "1".into())],
        output_limit: 256 << 20,
        ..Command::new([&git, "-c", "core.fsmonitor=false", "ls-files", "-z", option])
    };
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
