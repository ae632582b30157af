//! Wakes a server when its roles folders may have changed, so that it can tell its clients.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

/// Lets a copy that comes in many writes end before it is looked at.
const SETTLE: Duration = Duration::from_millis(50);

pub struct FolderWatch {
    /// `None` if the system has no watch to spare. Roles still change by the next call; clients are just not told.
    watcher: Option<RecommendedWatcher>,
    watched: Vec<PathBuf>,
    stirred: Arc<Notify>,
}

impl FolderWatch {
    pub fn start() -> Self {
        let stirred = Arc::new(Notify::new());
        let signal = stirred.clone();
        let watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                signal.notify_one();
            }
        });
        let watcher = watcher
            .inspect_err(|error| tracing::warn!("cannot watch the roles folders: {error}"))
            .ok();
        Self {
            watcher,
            watched: Vec::new(),
            stirred,
        }
    }

    /// Watches each folder or, until it exists, the nearest one above it.
    pub fn aim(&mut self, folders: &[PathBuf]) {
        let Some(watcher) = &mut self.watcher else {
            return;
        };
        let nearest = |folder: &PathBuf| {
            folder
                .ancestors()
                .find(|above| above.is_dir())
                .map(Path::to_owned)
        };
        let wanted: Vec<PathBuf> = folders.iter().filter_map(nearest).collect();
        for stale in self
            .watched
            .iter()
            .filter(|folder| !wanted.contains(folder))
        {
            let _ = watcher.unwatch(stale);
        }
        // Watched again even if it was before: the folder may have been removed and made anew.
        for folder in &wanted {
            let _ = watcher.watch(folder, RecursiveMode::NonRecursive);
        }
        if folders
            .iter()
            .filter_map(nearest)
            .ne(wanted.iter().cloned())
        {
            self.stirred.notify_one();
        }
        self.watched = wanted;
    }

    pub async fn stirred(&self) {
        self.stirred.notified().await;
        tokio::time::sleep(SETTLE).await;
    }
}
