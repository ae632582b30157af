//! Finds the command that tests a Python project.

use super::language::LANGUAGE;
use super::managed;
use crate::ecosystems::project_root::ProjectRoot;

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
    let python = match (own, managed.filter(|_| root.above.is_some())) {
        (Some(folder), _) => format!("{folder}/python"),
        (None, Some(path)) => shlex::try_quote(path.join("bin/python").to_str()?)
            .ok()?
            .into(),
        (None, None) => "python3".to_owned(),
    };
    if !sets_pytest_up && let Some(script) = own_runner(root) {
        return Some(format!("{python} {script}"));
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
    Some(match tests[0].split_once('/') {
        Some((folder, _)) if !root.has(&format!("{folder}/__init__.py")) => {
            format!("{python} -m unittest discover -s {folder}")
        }
        _ => format!("{python} -m unittest"),
    })
}

fn test_files(root: &ProjectRoot) -> Vec<String> {
    let mut paths = Vec::new();
    for folder in ["tests/", "test/", ""] {
        let names = root.names_in(&format!("{folder}.")).into_iter();
        let tests = names.filter(|name| LANGUAGE.files.tests.is_match(name));
        paths.extend(tests.map(|name| format!("{folder}{name}")));
    }
    paths
}

/// Django's tests need its settings, which only a script of the project's knows.
fn own_runner(root: &ProjectRoot) -> Option<&'static str> {
    let scripts = ["manage.py test", "runtests.py", "tests/runtests.py"];
    scripts.into_iter().find(|script| {
        let path = script.trim_end_matches(" test");
        root.read(path).contains("django")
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
