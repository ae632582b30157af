//! Makes Python's commands use the project's environment, and the sources of the copy.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use regex::Regex;

use super::managed::{self, entries_of};
use super::toolchain::MANIFESTS;
use crate::ecosystems::copy_environment::{CopyEnvironment, CopyLayout};
use base::text::pattern;

/// Whether the folder is a virtual environment.
pub fn is_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").exists()
}

pub fn copy_environment(layout: &CopyLayout, environment: &mut CopyEnvironment) {
    use_bytecode(layout, environment);
    have_tox_build_wheels(layout, environment);
    let mut mounted = Vec::new();
    for (folder, source) in &layout.mounted {
        if is_environment(source) {
            mounted.push(*folder);
        }
    }
    let active = environment_to_activate(layout, &mounted);
    if let Some(active) = &active {
        environment.set("VIRTUAL_ENV", active);
        // Pipenv would remark that it is in an environment already.
        environment.set("PIPENV_VERBOSITY", "-1");
        environment.program_folders.push(active.join("bin"));
    }

    if !mounted.is_empty() && !layout.installs {
        // Otherwise `uv run` reinstalls the project, which takes the network.
        environment.set("UV_NO_SYNC", "1");
    }
    if mounted.is_empty() && layout.seen_at != layout.project {
        // Hatch would look for the environments of the copy's path.
        if let Some(active) = &active {
            environment.set("HATCH_ENV_TYPE_VIRTUAL_PATH", active);
        }
        // An environment outside the project may hold an editable install of the original.
        let outside = env::var_os("VIRTUAL_ENV").or_else(|| env::var_os("CONDA_PREFIX"));
        let outside = active.or(outside.map(PathBuf::from));
        let mut folders = outside.map_or_else(Vec::new, |it| editable_folders(layout, &it));
        let is_package = MANIFESTS.iter().any(|name| layout.tree.join(name).exists());
        if is_package && layout.tree.join("src").is_dir() {
            folders.push(layout.tree.join("src"));
        }
        if let Ok(list) = env::join_paths(&folders)
            && !folders.is_empty()
        {
            environment.set("PYTHONPATH", list);
        }
    }
}

/// Python trusts bytecode if its source has the same size and was changed in the same second, so it
/// is written only from a snapshot that has been left alone for longer.
fn use_bytecode(layout: &CopyLayout, environment: &mut CopyEnvironment) {
    const FOLDER: &str = "python";
    // The cache goes by a source's path, which only stays the same where that is the project's.
    let has_fixed_path = layout.seen_at == layout.project;
    let writes = has_fixed_path && layout.may_write_bytecode && layout.warm.is_some();
    let reads = has_fixed_path && layout.warm.is_some_and(|warm| warm.join(FOLDER).exists());
    if writes || reads {
        environment.set("PYTHONPYCACHEPREFIX", layout.cache.join(FOLDER));
    }
    if !writes {
        environment.set("PYTHONDONTWRITEBYTECODE", "1");
    }
}

/// By default tox installs a source archive, for which pip downloads a build back end each time. A
/// wheel is built with the one that `.tox` has already.
fn have_tox_build_wheels(layout: &CopyLayout, environment: &mut CopyEnvironment) {
    static CHOICE: LazyLock<Regex> =
        pattern!(r"(?m)^\s*(package|use_?develop|skip_install|skipsdist|no_package)\s*=");
    for (file, mark, table) in [
        ("tox.ini", "", "testenv"),
        ("tox.toml", "", "env_run_base"),
        ("pyproject.toml", "legacy_tox_ini", "testenv"),
        ("pyproject.toml", "[tool.tox", "tool.tox.env_run_base"),
    ] {
        let text = fs::read_to_string(layout.project.join(file));
        let Some((_, settings)) = text.as_ref().ok().and_then(|text| text.split_once(mark)) else {
            continue;
        };
        if !CHOICE.is_match(settings) {
            let overrides = format!("{table}.package=wheel;{table}.wheel_build_env=.pkg");
            environment.set("TOX_OVERRIDE", overrides);
        }
        return;
    }
}

/// The copy's counterparts of the folders that an environment's `.pth` files name.
fn editable_folders(layout: &CopyLayout, environment: &Path) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for library in entries_of(&environment.join("lib")) {
        for file in entries_of(&library.join("site-packages")) {
            if file.extension().is_some_and(|ending| ending == "pth") {
                let lines = fs::read_to_string(file).unwrap_or_default();
                let paths = lines.lines().map(Path::new);
                let inside = paths.filter(|path| path.starts_with(layout.project));
                folders.extend(inside.map(|path| layout.translate(path)));
            }
        }
    }
    folders
}

/// The user's active environment if it is in the project, or else one of those at the root, or else
/// the one that Poetry, Hatch or Pipenv keeps for it.
fn environment_to_activate(layout: &CopyLayout, mounted: &[&str]) -> Option<PathBuf> {
    let active = env::var_os("VIRTUAL_ENV").map(|active| layout.translate(Path::new(&active)));
    if active
        .as_ref()
        .is_some_and(|it| it.starts_with(layout.seen_at))
    {
        return active;
    }
    let at_root = mounted
        .iter()
        .filter(|folder| !folder.contains('/'))
        .min_by_key(|folder| (**folder != ".venv", **folder));
    match at_root {
        Some(folder) => Some(layout.seen_at.join(folder)),
        None => managed::environment_for_tests(layout.project).filter(|_| active.is_none()),
    }
}
