//! Wakes a server when a folder, such as one with roles, may have changed, so that it can tell its
//! clients.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

/// This pause lets a copy that comes in many writes end before it is looked at.
const SETTLE: Duration = Duration::from_millis(50);

pub struct FolderWatch {
    /// This is `None` if the system has no watch to spare. Roles still change by the next call,
    /// but clients are not told.
    watcher: Option<RecommendedWatcher>,
    watched: BTreeSet<PathBuf>,
    changed: Arc<Notify>,
}

impl FolderWatch {
    pub fn start() -> Self {
        let changed = Arc::new(Notify::new());
        let signal = changed.clone();
        let watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                signal.notify_one();
            }
        });
        let watcher = watcher
            .inspect_err(|error| tracing::warn!("cannot watch folders for changes: {error}"))
            .ok();
        Self {
            watcher,
            watched: BTreeSet::new(),
            changed,
        }
    }

    /// Watches each folder or, until it exists, the nearest one above it.
    pub fn aim(&mut self, folders: &[PathBuf]) {
        let Some(watcher) = &mut self.watcher else {
            return;
        };
        let wanted = nearest_existing(folders);
        for folder in &self.watched {
            if !wanted.contains(folder) {
                let _ = watcher.unwatch(folder);
            }
        }
        // Each is watched again even if it was before, since it may have been made anew.
        for folder in &wanted {
            let _ = watcher.watch(folder, RecursiveMode::NonRecursive);
        }
        // A folder that came or went before its parent was watched has caused no event.
        if wanted != self.watched || nearest_existing(folders) != wanted {
            self.changed.notify_one();
        }
        self.watched = wanted;
    }

    pub async fn stirred(&self) {
        self.changed.notified().await;
        tokio::time::sleep(SETTLE).await;
    }
}

fn nearest_existing(folders: &[PathBuf]) -> BTreeSet<PathBuf> {
    folders
        .iter()
        .filter_map(|folder| folder.ancestors().find(|above| above.is_dir()))
        .map(Path::to_owned)
        .collect()
}
