//! Python: pytest and unittest, with pip, uv, Poetry, PDM and conda.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use regex::Regex;

use super::copy_environment::{CopyEnvironment, CopyLayout};
use super::ecosystem::{Ecosystem, USUAL_OUTPUT, hooks};
use super::project_root::ProjectRoot;
use super::summary::{self, Counts, Summary, number};
use base::text::pattern;

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    test_command,
    tests_its_parts: false,
    wrappers: &["uv", "poetry", "pdm", "pipenv"],
    interpreters: &["python"],

    summaries,
    failure_lines: &[r"^FAILED [^(]", r"^FAIL: ", r"^ERROR: \w+ \("],
    missing_runner_lines: &[
        r"python.*: No module named ",
        r"^error: Failed to spawn:",
        r"^pyenv: version .* is not installed",
    ],
    missing_name_errors: &[
        r"cannot import name '(\w+)'",
        r"has no attribute '(\w+)'",
        r"No module named '(?:\w+\.)*(\w+)'",
    ],
    no_tests_exit_code: Some(5),

    hooks: hooks![
        "glm_crew_pytest.py",
        "glm_crew_session.py",
        "glm_crew_unittest.py",
        "sitecustomize.py"
    ],
    shims: &["poetry", "pytest", "python", "python3", "uv"],
    native_linters: &["ruff"],

    test_files: &[TEST_FILE_PATTERN],
    possible_test_files: &[r"(^|/)tests?([_-][^/]*)?\.py$"],
    shared_test_files: &["*conftest.py"],
    runner_files: &[
        r"(^|/)(\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|(site|user)customize\.py)$",
        r"^(pytest|unittest|_pytest)(\.py$|/)",
    ],
    manifests: MANIFESTS,
    dependency_files: &[
        r"(^|/)(pyproject\.toml|setup\.(py|cfg)|tox\.ini|Pipfile(\.lock)?|(uv|poetry|pdm)\.lock)$",
        r"(^|/)((requirements|constraints)[^/]*|requirements/[^/]+)\.(txt|in)$",
        r"(^|/)(\.python-version|environment\.ya?ml)$",
    ],
    runner_settings,

    shadowed_tests,
    definition_lines: &[r"^(async )?def ", r"^class "],
    import_lines: &[r"^from \S+ import "],
    silencing_lines: &[r"(?i)importorskip|xfail\(|\b(monkeypatch|setattr)\b"],
    far_reaching_lines: &[
        r"^pytestmark\b|^collect_ignore|allow_module_level|__test__\s*=|autouse\s*=\s*True",
        r"^def load_tests",
        r"^def pytest_(collection|runtest|ignore|sessionfinish|pyfunc|cmdline|deselected)",
        r"\bos\._exit\(",
    ],

    holds_packages: |folder, _| {
        is_environment(folder) || [".tox", ".nox"].iter().any(|name| folder.ends_with(name))
    },
    package_folders: &["__pypackages__"],
    package_links: &[".venv", "venv"],
    metadata_folders: &["*.egg-info"],
    output_beside_manifest: USUAL_OUTPUT,
    build_inputs: &[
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
    native_sources: &["*.pyx", "*.pxd", "*.pxi"],

    // Programs from conda look for time zones and certificates in their own environment.
    beside_bin: &[("conda-meta", &["share", "ssl"])],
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
    located_caches,
    home_settings: &[
        ".config/pip/pip.conf",
        ".pip/pip.conf",
        ".config/uv/uv.toml",
    ],
    index_variables: &[
        "PIP_INDEX_URL",
        "PIP_EXTRA_INDEX_URL",
        "PIP_TRUSTED_HOST",
        "UV_DEFAULT_INDEX",
        "UV_INDEX_URL",
        "UV_INDEX",
    ],
    location_variables: &[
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
    passed_variables: &[
        "PYENV_VERSION",
        "UV_PYTHON",
        "UV_NATIVE_TLS",
        "UV_SYSTEM_CERTS",
    ],
    home_variables: &[("PYENV_ROOT", ".pyenv")],
    offline_variables: &[("PIP_RETRIES", "0"), ("UV_OFFLINE", "1")],
    copy_environment,
    ..Ecosystem::EMPTY
};

const MANIFESTS: &[&str] = &["pyproject.toml", "setup.py"];
const TEST_FILE_PATTERN: &str = r"(^|/)(test_[^/]*|[^/]*_test|conftest)\.py$";

static TEST_FILE: LazyLock<Regex> = pattern!(TEST_FILE_PATTERN);
static PYTEST_SUMMARY: LazyLock<Regex> =
    pattern!(r"^=*\s*(\d+ [a-z]+( [a-z]+)?,? |no tests ran )+in [\d.]+s");
/// This is all that pytest prints with `-qq`, which a `-q` in the command and its settings make.
static PYTEST_PROGRESS: LazyLock<Regex> = pattern!(r"^([.sxXFE]+) +\[ *\d+%\]$");
static UNITTEST_RAN: LazyLock<Regex> = pattern!(r"^Ran (\d+) tests? in ");
static UNITTEST_END: LazyLock<Regex> = pattern!(r"^(OK|FAILED|NO TESTS RAN) \([a-z ]+=\d");
static TEST_OR_CLASS: LazyLock<Regex> =
    pattern!(r"^\s*(?:async )?(?:def (?<test>test\w*)|class (?<class>\w+))");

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
        .any(|name| TEST_FILE.is_match(&name));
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
    if !is_configured && !has_tests {
        return None;
    }
    let python = python.unwrap_or("python3");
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

fn summaries(lines: &[&str]) -> Vec<Summary> {
    let has_pytest_summary = lines.iter().any(|line| PYTEST_SUMMARY.is_match(line));
    summary::find(lines, |line| {
        if PYTEST_SUMMARY.is_match(line) {
            return Some(Counts::from_words(line));
        }
        if let Some(found) = UNITTEST_RAN.captures(line) {
            return Some(Counts::new(number(&found[1]), 0, 0));
        }
        if UNITTEST_END.is_match(line) {
            return Some(count_unittest_end(line));
        }
        if !has_pytest_summary && let Some(found) = PYTEST_PROGRESS.captures(line) {
            return Some(count_progress(&found[1]));
        }
        None
    })
}

/// Reads a line such as `FAILED (failures=1, skipped=1)`.
fn count_unittest_end(line: &str) -> Counts {
    let mut counts = Counts::default();
    for part in line.split(['(', ',', ')']) {
        match part.trim().split_once('=') {
            Some(("failures" | "errors", count)) => counts.failed += number(count),
            Some(("skipped", count)) => counts.skipped += number(count),
            _ => {}
        }
    }
    // The line before this one has counted the skipped tests as having run.
    counts.ran = -counts.skipped;
    counts
}

fn count_progress(marks: &str) -> Counts {
    let passed = marks.matches(['.', 'X']).count() as i64;
    let failed = marks.matches('F').count() as i64;
    let skipped = marks.matches(['s', 'x']).count() as i64;
    Counts {
        broken: marks.contains('E'),
        ..Counts::new(passed, failed, skipped)
    }
}

fn runner_settings(name: &str, content: &str) -> Option<String> {
    match name {
        "pyproject.toml" => {
            let file: toml::Table = content.parse().ok()?;
            Some(file.get("tool")?.get("pytest")?.to_string())
        }
        "setup.cfg" => {
            let sections = content
                .split("\n[")
                .filter(|section| section.contains("tool:pytest]"));
            Some(sections.collect())
        }
        _ => None,
    }
}

fn shadowed_tests(source: &str) -> usize {
    let mut seen = HashSet::new();
    let mut shadowed = 0;
    let mut outer = "";
    for line in source.lines() {
        let Some(found) = TEST_OR_CLASS.captures(line) else {
            continue;
        };
        let is_nested = line.starts_with(char::is_whitespace);
        let name = match (found.name("test"), found.name("class")) {
            (Some(test), _) => test.as_str(),
            (None, Some(class)) if !is_nested => class.as_str(),
            _ => continue,
        };
        let scope = if is_nested { outer } else { "" };
        if !seen.insert((scope, name)) {
            shadowed += 1;
        }
        if !is_nested {
            outer = name;
        }
    }
    shadowed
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
