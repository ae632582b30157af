//! Finds the files of tests that a run has written anew, such as snapshots that it was told to update.

use std::fs;
use std::time::{Duration, SystemTime};

use base::ChangeSet;
use languages::ecosystems::{FileKind, classify};
use sandbox::copy::PrivateCopy;

/// File systems keep coarser times than the clock does.
const SLACK: Duration = Duration::from_secs(2);

/// The run began at `start`, on the snapshot with these `changes`.
pub fn since(start: SystemTime, copy: &PrivateCopy, changes: &ChangeSet) -> Vec<String> {
    let is_rewritten = |path: &String| -> Option<bool> {
        let file = copy.tree().join(path);
        let metadata = fs::symlink_metadata(&file).ok()?;
        if !metadata.is_file()
            || metadata.modified().ok()? + SLACK < start
            || classify(path) != FileKind::Test
        {
            return None;
        }
        // What is new in the change has expected nothing before.
        let original = copy.original(path).ok()??;
        let given = changes
            .find(path)
            .map_or(Some(&original), |it| it.after.as_ref())?;
        Some(metadata.len() != given.bytes.len() as u64 || fs::read(file).ok()? != given.bytes)
    };
    let paths = copy.paths().into_iter();
    paths
        .filter(|path| is_rewritten(path) == Some(true))
        .collect()
}
