//! The ignored files that a copy has because builds need them. No manifest lists them.

use super::manifest::{Drift, Manifest};
use super::private::PrivateCopy;
use super::selection::{self, Item};
use base::config::Settings;
use base::error::Result;

impl PrivateCopy {
    /// Whether the project still has those files as the snapshot does, and no others.
    pub fn has_current_support(&self, settings: &Settings) -> Result<bool> {
        let mut then = Manifest::default();
        for entry in self.snapshot.entries.iter().filter(|entry| entry.support) {
            then.0.insert(entry.path.clone(), entry.fingerprint);
        }
        let mut paths = Vec::new();
        for item in selection::select(settings)?.items {
            if let Item::Folder { files, .. } = item {
                let support = files.into_iter().filter(|file| file.support);
                paths.extend(support.map(|file| file.path));
            }
        }
        Ok(then.drift(&settings.directory, &paths) == Drift::default())
    }
}
