//! Where glm-crew keeps its own files.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{self, Path, PathBuf};

use etcetera::BaseStrategy;

use super::environment::variable;
use crate::error::{Code, Context, Result};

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
            return Ok(Self::within(
                &path::absolute(expand(&user, Path::new(&folder)))?,
                user,
            ));
        }
        let [config, data, cache] = [
            platform.config_dir(),
            platform.data_dir(),
            platform.cache_dir(),
        ]
        .map(|base| base.join("glm-crew"));
        Ok(Self {
            user,
            config,
            data,
            cache,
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

    /// The bearer token of `serve --http`.
    pub fn token_file(&self) -> PathBuf {
        self.config.join("token")
    }

    pub fn roles(&self) -> PathBuf {
        self.config.join("roles")
    }

    /// The folders that no tool or command may read or write, even when they lie inside the project.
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
    path.strip_prefix("~")
        .map_or_else(|_| path.to_owned(), |rest| user.join(rest))
}

fn create_private(folder: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)
        .context(format!("cannot create {}", folder.display()))
}

/// Replaces a file outside any project atomically and durably. A new one gets mode 0600; an existing one keeps its mode,
/// and a symlink, as dotfile managers make them, stays one.
pub fn replace_file(path: &Path, content: &[u8]) -> Result<()> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().unwrap_or(Path::new("."));
    create_private(folder)?;
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(content)?;
        if let Ok(existing) = fs::metadata(&path) {
            file.as_file().set_permissions(existing.permissions())?;
        }
        file.as_file().sync_all()?;
        file.persist(&path)
            .map(drop)
            .map_err(|failure| failure.error)
    };
    write().context(format!("cannot write {}", path.display()))
}

/// A whole file outside any project. `NOT_FOUND` if there is none.
pub fn read_file(path: &Path, most_mib: u32) -> Result<Vec<u8>> {
    let limit = u64::from(most_mib) << 20;
    let too_large =
        || Code::InvalidArgument.error(format!("it is over the limit of {most_mib} MiB"));
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotADirectory => {
            Err(Code::NotFound.error(error.to_string()))
        }
        Ok(found) if !found.is_file() => {
            Err(Code::InvalidArgument.error("it is not a regular file"))
        }
        Ok(found) if found.len() > limit => Err(too_large()),
        _ => {
            // A file may grow, or understate its size as those in /proc do.
            let mut bytes = Vec::new();
            File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
            if bytes.len() as u64 > limit {
                Err(too_large())
            } else {
                Ok(bytes)
            }
        }
    }
}

/// A file of settings, ours or a client's. One that is missing is empty.
pub fn read_settings_file(path: &Path, most_mib: u32) -> Result<Vec<u8>> {
    match read_file(path, most_mib) {
        Err(error) if error.code == Code::NotFound => Ok(Vec::new()),
        outcome => outcome.map_err(|error| {
            Code::InvalidConfig
                .error(error.message)
                .during(path.display())
        }),
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn the_limit_holds_for_a_file_that_understates_its_size() {
        let path = Path::new("/proc/self/status");
        assert_eq!(fs::metadata(path).unwrap().len(), 0);
        assert!(
            read_file(path, 0)
                .unwrap_err()
                .message
                .contains("over the limit")
        );
        assert!(read_file(path, 1).unwrap().starts_with(b"Name:"));
    }
}
