//! pip, uv, Poetry, Hatch, PDM, tox and conda.

use std::env;
use std::path::{Path, PathBuf};

use super::environments::{copy_environment, is_environment};
use super::guess::test_command;
use super::{managed, pre_commit};
use crate::ecosystems::linters::{Given, Linter};
use crate::ecosystems::lists::patterns;
use crate::ecosystems::toolchain::{
    Builds, CompiledFiles, Guess, Installation, ManifestLayout, Manifests, Packages, Programs,
    ToolVariables, Toolchain, USUAL_OUTPUT,
};

pub static TOOLCHAIN: Toolchain = Toolchain {
    test_command: Guess::Obvious {
        find: test_command,
        other_signs: &["requirements.txt", "pytest.ini", "tox.ini", "manage.py"],
        tests_its_parts: false,
        tests_only_itself: false,
    },
    programs: Programs {
        wrappers: &["uv", "poetry", "hatch", "pdm", "pipenv"],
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
        many_steps: &["tox", "nox", "hatch"],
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
                "/tool/poetry/dev-dependencies",
                "/tool/poetry/group/dev/dependencies",
                "/tool/poetry/group/test/dependencies",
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
        missing_errors: patterns![r"No module named '(\w+)'"],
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
            ".local/share/pypoetry/venv",
            ".local/share/pypoetry/python",
            "Library/Application Support/pypoetry/venv",
            ".local/share/hatch/pythons",
            ".virtualenvs",
            "miniconda3",
            "miniforge3",
            "anaconda3",
            "micromamba",
            ".conda/envs",
            "Library/Python",
        ],
        home_caches: &[".local/share/uv/python"],
        home_settings: &[
            ".config/pip/pip.conf",
            ".pip/pip.conf",
            ".config/uv/uv.toml",
        ],
        moved_folders: &[],
        located_toolchains: Some(pre_commit::installed_hooks),
        located_caches: Some(located_caches),
        located_secrets: Some(managed::secrets),
        beside_bin: &[
            // Programs from conda look for time zones and certificates in their own environment.
            ("conda-meta", &["share", "ssl"]),
            // The first line of a tool that pipx or uv has installed names one of these.
            ("pyvenv.cfg", &["bin/python", "bin/python3"]),
        ],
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
            "POETRY_CACHE_DIR",
            "POETRY_VIRTUALENVS_PATH",
            "HATCH_DATA_DIR",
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

pub const MANIFESTS: &[&str] = &["pyproject.toml", "setup.py"];

/// pip writes to the active environment, and under pyenv to its shims.
fn located_caches(home: &Path, project: &Path) -> Vec<PathBuf> {
    let mut folders: Vec<PathBuf> =
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    folders.retain(|folder| folder.ends_with(".pyenv/shims"));
    folders.extend(env::var_os("VIRTUAL_ENV").map(PathBuf::from));
    folders.extend(managed::folders(home, project));
    folders
}
