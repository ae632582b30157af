//! Settings that follow their files, so that an edit takes effect with the next call.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Environment, Settings, Stamp};
use crate::error::Result;

pub struct LiveSettings {
    environment: Environment,
    loaded: Mutex<Option<Loaded>>,
}

struct Loaded {
    stamps: Vec<Option<Stamp>>,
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
        let sources = Settings::sources(&self.environment);
        let stamps: Vec<_> = sources.iter().map(|path| Stamp::of(path)).collect();
        let mut loaded = self.loaded.lock();
        if let Some(known) = &*loaded
            && known.stamps == stamps
        {
            return Ok(known.settings.clone());
        }
        let settings = Arc::new(Settings::load(&self.environment)?);
        for notice in &settings.notices {
            tracing::warn!("{notice}");
        }
        *loaded = Some(Loaded {
            stamps,
            settings: settings.clone(),
        });
        Ok(settings)
    }
}
