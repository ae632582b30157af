//! The environments that Poetry, Hatch and Pipenv keep in the home folder, under a hash of a project's path.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE;
use sha2::{Digest, Sha256};

use super::environments::is_environment;

/// What a folder holds, in order. One that cannot be read holds nothing.
pub fn entries_of(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// All that commands need of those tools' data. Their settings, which may hold passwords, lie elsewhere.
pub fn folders(home: &Path, project: &Path) -> Vec<PathBuf> {
    let Places {
        poetry,
        hatch,
        pipenv,
    } = Places::of(home);
    let mut folders = vec![poetry, pipenv];
    folders.extend(hatch_folder(&hatch, project));
    folders.push(hatch.join(".metadata").join(hash_of(project)));
    folders
}

/// Of several, one that has pytest comes first, then one that is named for tests, then the newest Python.
pub fn environment_for_tests(project: &Path) -> Option<PathBuf> {
    let places = Places::of(Path::new(&env::var_os("HOME")?));
    let mut found = entries_of(&places.poetry);
    let mark = format!("-{}-py", hash_of(project));
    found.retain(|path| name_of(path).contains(&mark));
    if let Some(folder) = hatch_folder(&places.hatch, project) {
        found.extend(entries_of(&folder));
    }
    let mark = format!("-{}", hash_of(&project.join("Pipfile")));
    let pipenvs = entries_of(&places.pipenv).into_iter();
    found.extend(pipenvs.filter(|path| name_of(path).contains(&mark)));
    found.retain(|path| is_environment(path));
    found.into_iter().max_by_key(|path| {
        let name = name_of(path);
        let minor = name.rsplit('.').next().and_then(|it| it.parse::<u8>().ok());
        (
            path.join("bin/pytest").exists(),
            name.contains("test"),
            minor,
        )
    })
}

struct Places {
    poetry: PathBuf,
    hatch: PathBuf,
    pipenv: PathBuf,
}

impl Places {
    fn of(home: &Path) -> Self {
        let named = |variable: &str| env::var_os(variable).map(PathBuf::from);
        let (caches, data) = match cfg!(target_os = "macos") {
            true => (
                home.join("Library/Caches"),
                home.join("Library/Application Support"),
            ),
            false => (
                named("XDG_CACHE_HOME").unwrap_or(home.join(".cache")),
                named("XDG_DATA_HOME").unwrap_or(home.join(".local/share")),
            ),
        };
        let poetry = named("POETRY_CACHE_DIR").unwrap_or(caches.join("pypoetry"));
        // Pipenv has this place on macOS too.
        let shared = named("XDG_DATA_HOME").unwrap_or(home.join(".local/share"));
        Self {
            pipenv: named("WORKON_HOME").unwrap_or(shared.join("virtualenvs")),
            poetry: named("POETRY_VIRTUALENVS_PATH").unwrap_or(poetry.join("virtualenvs")),
            hatch: named("HATCH_DATA_DIR")
                .unwrap_or(data.join("hatch"))
                .join("env"),
        }
    }
}

fn hatch_folder(hatch: &Path, project: &Path) -> Option<PathBuf> {
    let by_name = entries_of(&hatch.join("virtual")).into_iter();
    let hash = hash_of(project);
    by_name.map(|it| it.join(&hash)).find(|it| it.is_dir())
}

fn hash_of(project: &Path) -> String {
    let digest = Sha256::digest(project.as_os_str().as_bytes());
    BASE64_URL_SAFE.encode(&digest[..6])
}

fn name_of(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into()
}
