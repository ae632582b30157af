//! Finds the command that tests a Python project.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::language::LANGUAGE;
use super::managed;
use crate::ecosystems::project_root::ProjectRoot;
use base::text::pattern;

const SETTINGS: [&str; 4] = ["pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini"];
/// So many files of tests tell which runner they are written for.
const MOST_READ: usize = 20;

pub fn test_command(root: &ProjectRoot) -> Option<String> {
    let settings = SETTINGS.map(|name| root.read(name)).concat();
    let sets_pytest_up = ["[tool.pytest", "[tool:pytest]", "[pytest]"]
        .iter()
        .any(|section| settings.contains(section))
        || root.has("conftest.py");
    let names_pytest = sets_pytest_up || settings.contains("pytest");
    let tests = test_files(root);
    let own = [".venv/bin", "venv/bin"]
        .into_iter()
        .find(|folder| root.has(&format!("{folder}/python")));
    let managed = managed::environment_for_tests(root.path);

    // tox installs what it lacks, so it is chosen only where it is the one way to the tests.
    let has_tox = ["[testenv", "[tool.tox"]
        .iter()
        .any(|it| settings.contains(it))
        || root.has("tox.toml");
    let has_environment = own.is_some() || managed.is_some();
    if has_tox && !has_environment && (root.has(".tox") || !names_pytest && tests.is_empty()) {
        return Some(tox_command(root));
    }
    // Commands have the root's environment on PATH, but not that of a part.
    let python = match (own, managed.as_ref().filter(|_| root.above.is_some())) {
        (Some(folder), _) => format!("{folder}/python"),
        (None, Some(path)) => shlex::try_quote(path.join("bin/python").to_str()?)
            .ok()?
            .into(),
        (None, None) => "python3".to_owned(),
    };
    if !sets_pytest_up && let Some(script) = own_runner(root) {
        let settings = test_settings(root).map(|module| format!(" --settings={module}"));
        let option = settings.filter(|_| script.starts_with("manage.py"));
        return Some(format!("{python} {script}{}", option.unwrap_or_default()));
    }
    if let Some(arguments) = managed.and_then(|path| hatch_arguments(root, &path)) {
        return Some(
            format!("{python} -m pytest -q {arguments}")
                .trim()
                .to_owned(),
        );
    }
    if !names_pytest && tests.is_empty() {
        return None;
    }
    let has_pytest =
        names_pytest || own.is_some_and(|folder| root.has(&format!("{folder}/pytest")));
    let is_for_unittest = |path: &String| {
        let source = root.read(path);
        source.contains("TestCase") && !source.contains("pytest") && !source.contains("\ndef test")
    };
    if has_pytest || !tests.iter().take(MOST_READ).all(is_for_unittest) {
        return Some(format!("{python} -m pytest -q"));
    }
    // unittest looks only into folders that are packages.
    Some(match tests[0].rsplit_once('/') {
        Some((folder, _)) if !root.has(&format!("{folder}/__init__.py")) => {
            let folder = shlex::try_quote(folder).ok()?;
            format!("{python} -m unittest discover -s {folder}")
        }
        _ => format!("{python} -m unittest"),
    })
}

fn test_files(root: &ProjectRoot) -> Vec<String> {
    let is_test = |name: &str| LANGUAGE.files.tests.is_match(name) && name.ends_with(".py");
    let mut paths = root.files_below(&["tests", "test"], is_test);
    paths.extend(root.names_in(".").into_iter().filter(|name| is_test(name)));
    paths
}

/// The arguments that pytest gets from a script of Hatch's `environment`. They may leave out tests
/// that belong to another environment.
fn hatch_arguments(root: &ProjectRoot, environment: &Path) -> Option<String> {
    static ARGUMENTS: LazyLock<Regex> = pattern!(r"\{args:?([^{}]*)\}");
    let manifest: toml::Value = toml::from_str(&root.read("pyproject.toml")).ok()?;
    let all = manifest.get("tool")?.get("hatch")?.get("envs")?;
    let name = environment.file_name()?.to_str()?.split('.').next()?;
    let scripts = all.get(name).or(all.get("default"))?.get("scripts")?;
    let mut calls = Vec::new();
    for script in scripts.as_table()?.values() {
        let only_line = match script.as_array().map(Vec::as_slice) {
            Some([line]) => line,
            _ => script,
        };
        if let Some(call) = only_line.as_str().and_then(|it| it.strip_prefix("pytest ")) {
            calls.push(ARGUMENTS.replace_all(call, "$1").trim().to_owned());
        }
    }
    calls.retain(|call| !call.contains(['{', '&', '|', ';']));
    calls.into_iter().min_by_key(String::len)
}

/// Django's tests need its settings, which only a script of the project's knows.
fn own_runner(root: &ProjectRoot) -> Option<&'static str> {
    let scripts = ["manage.py test", "runtests.py", "tests/runtests.py"];
    scripts.into_iter().find(|script| {
        let path = script.trim_end_matches(" test");
        root.read(path).contains("django")
    })
}

/// The module of Django's settings that is named for tests.
fn test_settings(root: &ProjectRoot) -> Option<String> {
    let mut packages = root.names_in(".");
    packages.retain(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_'));
    packages.sort();
    let mut modules = packages.iter().flat_map(|package| {
        ["test", "tests", "testing"].map(|name| format!("{package}.settings.{name}"))
    });
    // Beside a `base.py`, such a file holds settings, and not the tests of an application of that name.
    modules.find(|module| {
        let path = module.replace('.', "/");
        let base = Path::new(&path).with_file_name("base.py");
        root.has(&format!("{path}.py")) && root.has(&base.to_string_lossy())
    })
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_plainest_script_of_hatchs_environment_gives_the_arguments() {
        let manifest = r#"
            [tool.hatch.envs.default.scripts]
            test = "pytest {args}"
            [tool.hatch.envs.test.scripts]
            covered = "pytest --cov=core {args:core}"
            plain = ["pytest -s {args:core}"]
            odd = "pytest {root}"
        "#;
        let root = ProjectRoot {
            path: Path::new(""),
            reader: &|_| Some(manifest.to_owned()),
            exists: &|_| true,
            above: None,
        };
        for (environment, expected) in [("envs/test.py3.12", "-s core"), ("envs/shop", "")] {
            let found = hatch_arguments(&root, Path::new(environment));
            assert_eq!(found.as_deref(), Some(expected));
        }
    }
}
