//! Copies that lie side by side in one folder, and share a snapshot and its baselines there.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use tokio::task::spawn_blocking;

use super::baselines::Shelf;
use super::private::PrivateCopy;
use super::snapshot::{INDEX, PACK, Snapshot};
use super::stamps::name_of;
use base::config::Settings;
use base::error::{Context, Result};

impl PrivateCopy {
    /// Makes a copy at `name` in `shared`. The first one there is of the project as it is now or
    /// of its `commit`, and each later one of the same snapshot.
    pub fn create_sibling(
        shared: &Path,
        name: &str,
        settings: &Settings,
        commit: Option<&str>,
    ) -> Result<Self> {
        fs::create_dir_all(shared).context(format!("cannot create {}", shared.display()))?;
        let folder = shared.canonicalize()?.join(name);
        let turn = take_turn(&shared.join("snapshot"))?;
        if let Ok(snapshot) = Snapshot::load(shared) {
            drop(turn);
            let snapshot = snapshot.unpack(&folder);
            let snapshot = snapshot.context("cannot make the private copy")?;
            return Ok(Self::new(folder, snapshot, true));
        }
        let copy = Self::create_at(&folder, settings, commit)?;
        for file in [INDEX, PACK] {
            let _ = fs::remove_file(shared.join(file));
        }
        for file in [PACK, INDEX] {
            fs::hard_link(folder.join(file), shared.join(file))
                .context("cannot share the snapshot")?;
        }
        Ok(copy)
    }

    /// The place where siblings keep a command's baseline, and a lock that keeps them waiting while
    /// this copy makes it. There is none for a copy on its own, or a run that a role could shape.
    pub async fn sibling_shelf(&self, command: &str) -> Result<Option<(Shelf, File)>> {
        let shared = self.folder.parent().unwrap_or(&self.folder);
        if !shared.join(PACK).exists() || !self.is_untainted() {
            return Ok(None);
        }
        let file = shared.join(format!("baseline-{}", name_of([command])));
        let shelf = Shelf {
            key: fs::metadata(self.folder.join(PACK))?.ino().to_string(),
            file: file.clone(),
        };
        let turn = spawn_blocking(move || take_turn(&file)).await??;
        Ok(Some((shelf, turn)))
    }
}

/// Blocks until no sibling is making `file`.
fn take_turn(file: &Path) -> Result<File> {
    let lock = File::create(file.with_extension("lock"))?;
    lock.lock()?;
    Ok(lock)
}
