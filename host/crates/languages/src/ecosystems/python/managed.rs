//! The environments that Poetry, Hatch and Pipenv keep in the home folder, under a hash of a project's path.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE;
use ignore::WalkBuilder;
use sha2::{Digest, Sha256};

use super::environments::is_environment;

/// What a folder holds, in order. One that cannot be read holds nothing.
pub fn entries_of(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// All that commands need of those tools' data, in which a `setup` may make a new environment.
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

/// Other projects' environments, and the scripts in which people keep variables for one.
pub fn secrets(home: &Path, project: &Path) -> Vec<PathBuf> {
    let Places { poetry, pipenv, .. } = Places::of(home);
    let mut paths = entries_of(&poetry);
    let mut pipenvs = entries_of(&pipenv);
    pipenvs.retain(|path| path.join(".project").exists());
    paths.extend(pipenvs);
    paths.retain(|path| is_environment(path) && !is_in_use(path));
    if !paths.is_empty() {
        for folder in with_parts(project) {
            paths.retain(|path| !is_kept_for(&folder, path));
        }
    }
    for folder in [pipenv, home.join(".virtualenvs")] {
        let environments = entries_of(&folder).into_iter();
        let open = environments
            .filter(|it| !paths.contains(it))
            .collect::<Vec<_>>();
        paths.extend(open.iter().map(|it| it.join("bin/postactivate")));
        paths.push(folder.join("postactivate"));
    }
    paths
}

fn is_in_use(environment: &Path) -> bool {
    let lists = ["PATH", "VIRTUAL_ENV"].map(|name| env::var_os(name).unwrap_or_default());
    let mut folders = lists.iter().flat_map(env::split_paths);
    folders.any(|folder| folder.starts_with(environment))
}

/// The project, the folders above it, and those in which a part of it may be.
fn with_parts(project: &Path) -> Vec<PathBuf> {
    let walk = WalkBuilder::new(project).max_depth(Some(3)).build();
    let inside = walk
        .flatten()
        .filter(|it| it.file_type().is_some_and(|kind| kind.is_dir()));
    let above = project.ancestors().map(PathBuf::from);
    above.chain(inside.map(|it| it.into_path())).collect()
}

/// Whether this is one of Poetry's or Pipenv's environments for the `folder`.
fn is_kept_for(folder: &Path, environment: &Path) -> bool {
    let hashes = [hash_of(folder), hash_of(&folder.join("Pipfile"))];
    hashes
        .iter()
        .any(|hash| name_of(environment).contains(hash))
}

/// Of several, one that has pytest comes first, then one that is named for tests, then the newest Python.
pub fn environment_for_tests(project: &Path) -> Option<PathBuf> {
    let places = Places::of(Path::new(&env::var_os("HOME")?));
    let mut found = entries_of(&places.poetry);
    found.extend(entries_of(&places.pipenv));
    found.retain(|path| is_kept_for(project, path));
    if let Some(folder) = hatch_folder(&places.hatch, project) {
        found.extend(entries_of(&folder));
    }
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
        // Pipenv has this place on macOS too.
        let shared = named("XDG_DATA_HOME").unwrap_or(home.join(".local/share"));
        let (caches, data) = match cfg!(target_os = "macos") {
            true => (
                home.join("Library/Caches"),
                home.join("Library/Application Support"),
            ),
            false => (
                named("XDG_CACHE_HOME").unwrap_or(home.join(".cache")),
                shared.clone(),
            ),
        };
        let poetry = named("POETRY_CACHE_DIR").unwrap_or(caches.join("pypoetry"));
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
