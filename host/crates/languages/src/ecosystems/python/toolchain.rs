//! pip, uv, Poetry, PDM, tox and conda.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use regex::Regex;

use super::language::LANGUAGE;
use crate::ecosystems::copy_environment::{CopyEnvironment, CopyLayout};
use crate::ecosystems::linters::{Given, Linter};
use crate::ecosystems::lists::patterns;
use crate::ecosystems::project_root::ProjectRoot;
use crate::ecosystems::toolchain::{
    Builds, CompiledFiles, Guess, Installation, ManifestLayout, Manifests, Packages, Programs,
    ToolVariables, Toolchain, USUAL_OUTPUT,
};
use base::text::pattern;

pub static TOOLCHAIN: Toolchain = Toolchain {
    test_command: Guess::Obvious {
        find: test_command,
        other_signs: &["requirements.txt", "pytest.ini", "tox.ini"],
        tests_its_parts: false,
        tests_only_itself: false,
    },
    programs: Programs {
        wrappers: &["uv", "poetry", "pdm", "pipenv"],
        prefixes: &[
            "uv run",
            "poetry run",
            "pdm run",
            "pipenv run",
            "coverage run",
        ],
        interpreters: &["python"],
        task_files: &[],
        chores: &[
            "black", "flake8", "isort", "mypy", "pylint", "pyright", "ruff",
        ],
        many_steps: &["tox", "nox"],
        native_linters: &["ruff"],
    },
    linters: &[
        Linter {
            program: "ruff",
            command: "ruff check --no-fix --force-exclude --output-format concise",
            signs: &[
                ("ruff.toml", ""),
                (".ruff.toml", ""),
                ("pyproject.toml", "[tool.ruff"),
            ],
            extensions: &["py", "pyi"],
            is_given: Given::AllFiles,
        },
        Linter {
            program: "flake8",
            command: "flake8",
            signs: &[
                (".flake8", ""),
                ("setup.cfg", "[flake8]"),
                ("tox.ini", "[flake8]"),
            ],
            extensions: &["py"],
            is_given: Given::AllFiles,
        },
        Linter {
            program: "mypy",
            command: "mypy --follow-imports silent",
            signs: &[
                ("mypy.ini", ""),
                (".mypy.ini", ""),
                ("setup.cfg", "[mypy]"),
                ("pyproject.toml", "[tool.mypy]"),
            ],
            extensions: &["py", "pyi"],
            is_given: Given::Sources,
        },
    ],
    manifests: Manifests {
        names: MANIFESTS,
        only_dependencies: &["Pipfile"],
        layout: Some(ManifestLayout {
            name: "pyproject.toml",
            test_settings: &[
                "/tool/pytest",
                "/tool/coverage",
                "/tool/tox",
                "/tool/poe",
                "/tool/hatch/envs",
                "/tool/pdm/scripts",
                "/project/entry-points/pytest11",
            ],
            dependencies: &[
                "/project/dependencies",
                "/project/optional-dependencies/*",
                "/dependency-groups/*",
                "/tool/poetry/dependencies",
            ],
        }),
        dependency_files: patterns![
            r"(^|/)(pyproject\.toml|setup\.(py|cfg)|tox\.ini|Pipfile(\.lock)?|(uv|poetry|pdm)\.lock)$",
            r"(^|/)((requirements|constraints)[^/]*|requirements/[^/]+)\.(txt|in)$",
            r"(^|/)(\.python-version|environment\.ya?ml)$",
        ],
        lock_files: patterns![r"(^|/)requirements[^/]*\.txt$"],
        dependency_lines: &[(
            r"(^|/)requirements([^/]*|/[^/]+)\.(txt|in)$",
            r"(?m)^\s*([A-Za-z0-9][\w.-]*)\s*(?:$|[\[=<>!~;@#\r])",
        )],
        build_scripts: &["build.py"],
    },
    packages: Some(Packages {
        is_folder: Some(|folder, _| {
            is_environment(folder) || [".tox", ".nox"].iter().any(|name| folder.ends_with(name))
        }),
        folders: &["__pypackages__"],
        links: &[".venv", "venv"],
        metadata_folders: &["*.egg-info"],
        building_installers: &[],
    }),
    builds: Some(Builds {
        incremental_folders: &[],
        marks: &[],
        beside_manifest: &[],
        cleaning_manifests: &[],
        output_folders: &[],
        output_beside_manifest: USUAL_OUTPUT,
        common_folders: &[],
        generated_folders: &[],
        inputs: &[
            "_version.py",
            "version.py",
            "__version__.py",
            "uv.lock",
            "poetry.lock",
            "pdm.lock",
            ".python-version",
            "*_pb2.py",
            "*_pb2_grpc.py",
        ],
        caches: &[
            "__pycache__",
            "*.pyc",
            ".pytest_cache",
            ".mypy_cache",
            ".ruff_cache",
            ".hypothesis",
            ".tox",
            ".nox",
            "htmlcov",
            ".coverage",
            ".coverage.*",
        ],
    }),
    compiled: Some(CompiledFiles {
        native_modules: &[],
        native_sources: &["*.pyx", "*.pxd", "*.pxi"],
        sources: &[],
        objects: &[],
    }),
    installation: Some(Installation {
        home_toolchains: &[
            ".pyenv",
            ".local/pipx",
            ".local/share/pipx",
            ".local/share/uv/tools",
            ".local/share/pypoetry",
            ".virtualenvs",
            "miniconda3",
            "miniforge3",
            "anaconda3",
            "micromamba",
            ".conda/envs",
            "Library/Python",
        ],
        home_caches: &[
            ".local/share/uv/python",
            ".local/share/virtualenvs",
            ".cache/pypoetry/virtualenvs",
        ],
        home_settings: &[
            ".config/pip/pip.conf",
            ".pip/pip.conf",
            ".config/uv/uv.toml",
        ],
        moved_folders: &[],
        located_toolchains: None,
        located_caches: Some(located_caches),
        // Programs from conda look for time zones and certificates in their own environment.
        beside_bin: &[("conda-meta", &["share", "ssl"])],
        launcher_folders: &[],
    }),
    variables: Some(ToolVariables {
        locations: &[
            "WORKON_HOME",
            "PIPX_HOME",
            "UV_TOOL_DIR",
            "PIP_CERT",
            "PYENV_ROOT",
            "UV_PYTHON_INSTALL_DIR",
            "CONDA_PREFIX",
            "VIRTUAL_ENV",
            "REQUESTS_CA_BUNDLE",
        ],
        passed: &[
            "PYENV_VERSION",
            "UV_PYTHON",
            "UV_NATIVE_TLS",
            "UV_SYSTEM_CERTS",
        ],
        indexes: &[
            "PIP_INDEX_URL",
            "PIP_EXTRA_INDEX_URL",
            "PIP_TRUSTED_HOST",
            "UV_DEFAULT_INDEX",
            "UV_INDEX_URL",
            "UV_INDEX",
        ],
        home_folders: &[("PYENV_ROOT", ".pyenv")],
        offline: &[("PIP_RETRIES", "0"), ("UV_OFFLINE", "1")],
        for_home: None,
        for_temp: None,
        in_copy: Some(copy_environment),
    }),
};

const MANIFESTS: &[&str] = &["pyproject.toml", "setup.py"];

/// Whether the folder is a virtual environment.
pub fn is_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").exists()
}

fn test_command(root: &ProjectRoot) -> Option<String> {
    let is_configured = ["pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini"]
        .iter()
        .any(|name| root.read(name).contains("pytest"));
    let has_tests = [".", "tests", "test"]
        .iter()
        .flat_map(|folder| root.names_in(folder))
        .any(|name| LANGUAGE.files.tests.is_match(&name));
    let python = [".venv/bin/python", "venv/bin/python"]
        .into_iter()
        .find(|python| root.has(python));
    let has_tox = root.read("tox.ini").contains("[testenv")
        || root.has("tox.toml")
        || root.read("pyproject.toml").contains("[tool.tox");
    // tox installs what it lacks, so it is chosen only where it is the one way to the tests.
    if has_tox && python.is_none() && (root.has(".tox") || !(is_configured || has_tests)) {
        return Some(tox_command(root));
    }
    let python = python.unwrap_or("python3");
    if root.read("manage.py").contains("django") && !is_configured && !root.has("conftest.py") {
        return Some(format!("{python} manage.py test"));
    }
    if !is_configured && !has_tests {
        return None;
    }
    Some(format!("{python} -m pytest -q"))
}

/// Runs an environment for tests that is built already, if there is one.
fn tox_command(root: &ProjectRoot) -> String {
    let mut built = root.names_in(".tox");
    built.retain(|name| {
        name.starts_with("py")
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || "._-".contains(c))
    });
    format!("tox -e {}", built.iter().max().map_or("py", String::as_str))
}

/// pip writes to the active environment, and under pyenv to its shims.
fn located_caches(_: &Path) -> Vec<PathBuf> {
    let mut folders: Vec<PathBuf> =
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    folders.retain(|folder| folder.ends_with(".pyenv/shims"));
    folders.extend(env::var_os("VIRTUAL_ENV").map(PathBuf::from));
    folders
}

fn copy_environment(layout: &CopyLayout, environment: &mut CopyEnvironment) {
    use_bytecode(layout, environment);
    have_tox_build_wheels(layout, environment);
    let mut mounted = Vec::new();
    for (folder, source) in &layout.mounted {
        if is_environment(source) {
            mounted.push(*folder);
        }
    }
    if let Some(active) = environment_to_activate(layout, &mounted) {
        environment.set("VIRTUAL_ENV", &active);
        environment.program_folders.push(active.join("bin"));
    }

    if !mounted.is_empty() && !layout.installs {
        // Otherwise `uv run` reinstalls the project, which takes the network.
        environment.set("UV_NO_SYNC", "1");
    }
    if mounted.is_empty() && layout.seen_at != layout.project {
        // An environment outside the project may hold an editable install of the original.
        let mut folders = editable_folders(layout);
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
    if fs::read_to_string(layout.project.join("tox.ini")).is_ok_and(|text| !CHOICE.is_match(&text))
    {
        environment.set(
            "TOX_OVERRIDE",
            "testenv.package=wheel;testenv.wheel_build_env=.pkg",
        );
    }
}

/// The copy's counterparts of the folders that the active environment's `.pth` files name.
fn editable_folders(layout: &CopyLayout) -> Vec<PathBuf> {
    let list = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
    let active = env::var_os("VIRTUAL_ENV").or_else(|| env::var_os("CONDA_PREFIX"));
    let libraries = active
        .into_iter()
        .flat_map(|path| list(Path::new(&path).join("lib")));
    let mut folders = Vec::new();
    for file in libraries.flat_map(|library| list(library.path().join("site-packages"))) {
        if file
            .path()
            .extension()
            .is_some_and(|ending| ending == "pth")
        {
            let lines = fs::read_to_string(file.path()).unwrap_or_default();
            let inside = lines
                .lines()
                .map(Path::new)
                .filter(|path| path.starts_with(layout.project));
            folders.extend(inside.map(|path| layout.translate(path)));
        }
    }
    folders
}

/// The user's active environment if it is in the project, or else one of those at the root.
fn environment_to_activate(layout: &CopyLayout, mounted: &[&str]) -> Option<PathBuf> {
    if let Some(active) = env::var_os("VIRTUAL_ENV") {
        let active = layout.translate(Path::new(&active));
        if active.starts_with(layout.seen_at) {
            return Some(active);
        }
    }
    let at_root = mounted
        .iter()
        .filter(|folder| !folder.contains('/'))
        .min_by_key(|folder| (**folder != ".venv", **folder))?;
    Some(layout.seen_at.join(at_root))
}
