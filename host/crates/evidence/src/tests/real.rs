//! A real lab on a project of a few files, for a fake one to pass its runs on to.

use std::path::Path;
use std::sync::Arc;

use tempfile::TempDir;
use tokio::runtime::Handle;
use tokio::task::block_in_place;

use super::sample::Files;
use crate::local::tests::settings_for;
use crate::{Lab, LocalLab, Run, RunSpec};
use base::config::Backend;
use base::error::Result;
use base::testing::write_file;
use sandbox::copy::PrivateCopy;

pub struct RealLab {
    lab: Arc<LocalLab>,
    folder: TempDir,
}

impl RealLab {
    pub async fn of(project: &Files) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let settings = Arc::new(settings_for(folder.path(), Backend::Auto));
        for (path, content) in project {
            write_file(&settings.directory, path, content);
        }
        let copy = PrivateCopy::create(&folder.path().join("copy"), &settings).unwrap();
        let lab = LocalLab::open(&settings, Arc::new(copy)).await.unwrap();
        Self { lab, folder }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn run(&self, spec: &RunSpec) -> Result<Run> {
        block_in_place(|| Handle::current().block_on(self.lab.run(spec.clone())))
    }
}
