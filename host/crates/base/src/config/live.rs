//! Settings that follow their files, so that an edit takes effect with the next call.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Environment, Settings, Stamp};
use crate::error::Result;

pub struct LiveSettings {
    environment: Environment,
    loaded: Mutex<Option<Loaded>>,
}

struct Loaded {
    /// Each file that the settings come from, as it was before they were read.
    stamps: Vec<(PathBuf, Option<Stamp>)>,
    settings: Arc<Settings>,
}

impl LiveSettings {
    pub fn new(environment: Environment) -> Self {
        Self {
            environment,
            loaded: Mutex::default(),
        }
    }

    pub fn current(&self) -> Result<Arc<Settings>> {
        let mut loaded = self.loaded.lock();
        if let Some(known) = &*loaded
            && known
                .stamps
                .iter()
                .all(|(path, stamp)| Stamp::of(path) == *stamp)
        {
            return Ok(known.settings.clone());
        }
        let mut stamps = Vec::new();
        for path in Settings::sources(&self.environment) {
            let stamp = Stamp::of(&path);
            stamps.push((path, stamp));
        }
        let settings = Arc::new(Settings::load(&self.environment)?);
        let told = loaded
            .as_ref()
            .map_or(&[][..], |known| &known.settings.notices);
        for notice in settings.notices.iter().filter(|it| !told.contains(it)) {
            tracing::warn!("{notice}");
        }
        *loaded = Some(Loaded {
            stamps,
            settings: settings.clone(),
        });
        Ok(settings)
    }
}
