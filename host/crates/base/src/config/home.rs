//! Where glm-crew keeps its own files.

use std::path::{self, Path, PathBuf};

use etcetera::BaseStrategy;

use super::disk::create_private;
use super::variables::variable;
use crate::error::{Code, Result};

/// The folder in a project that holds its own settings, roles and records.
pub const PROJECT_FOLDER: &str = ".glm-crew";

#[derive(Clone, Debug)]
pub struct Home {
    /// The user's own home folder.
    pub user: PathBuf,
    /// Settings, the key and roles.
    pub config: PathBuf,
    /// The store, locks and private copies.
    pub data: PathBuf,
    /// Compiled roles.
    pub cache: PathBuf,
}

impl Home {
    pub fn locate() -> Result<Self> {
        let platform = etcetera::choose_base_strategy()
            .map_err(|_| Code::InvalidConfig.error("there is no home folder. Set HOME"))?;
        let user = platform.home_dir().to_owned();
        if let Some(folder) = variable("GLM_CREW_HOME") {
            let folder = path::absolute(expand(&user, Path::new(&folder)))?;
            return Ok(Self::within(&folder, user));
        }
        Ok(Self {
            user,
            config: platform.config_dir().join("glm-crew"),
            data: platform.data_dir().join("glm-crew"),
            cache: platform.cache_dir().join("glm-crew"),
        })
    }

    pub fn within(folder: &Path, user: PathBuf) -> Self {
        Self {
            user,
            config: folder.to_owned(),
            data: folder.to_owned(),
            cache: folder.join("cache"),
        }
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    pub fn key_file(&self) -> PathBuf {
        self.config.join("key")
    }

    /// Holds the saved key of each provider, under its name.
    pub fn provider_keys(&self) -> PathBuf {
        self.config.join("keys")
    }

    pub fn provider_key_file(&self, provider: &str) -> PathBuf {
        self.provider_keys().join(provider)
    }

    /// The bearer token of `serve --http`.
    pub fn token_file(&self) -> PathBuf {
        self.config.join("token")
    }

    pub fn roles(&self) -> PathBuf {
        self.config.join("roles")
    }

    /// The folders that no tool or command may read or write, even when they lie inside the
    /// project.
    pub fn folders(&self) -> [&Path; 3] {
        [&self.config, &self.data, &self.cache]
    }

    /// A folder below the data folder, made for this user alone if it is missing.
    pub fn data_folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.data.join(name);
        create_private(&folder)?;
        Ok(folder)
    }

    /// `path` with a leading `~` replaced by the user's home folder.
    pub fn expand(&self, path: &Path) -> PathBuf {
        expand(&self.user, path)
    }
}

fn expand(user: &Path, path: &Path) -> PathBuf {
    match path.strip_prefix("~") {
        Ok(rest) => user.join(rest),
        Err(_) => path.to_owned(),
    }
}
