//! Finds the command that tests a Python project.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::language::LANGUAGE;
use super::managed;
use crate::ecosystems::project_root::ProjectRoot;
use base::text::pattern;

const SETTINGS: [&str; 4] = ["pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini"];
/// So many files of tests tell which runner they are written for.
const MOST_READ: usize = 500;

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
    if let Some(paths) = managed.and_then(|path| hatch_paths(root, &path)) {
        return Some(format!("{python} -m pytest -q {paths}"));
    }
    if !names_pytest && tests.is_empty() {
        return None;
    }
    let has_pytest =
        names_pytest || own.is_some_and(|folder| root.has(&format!("{folder}/pytest")));
    let is_for_unittest = |path: &String| {
        let source = root.read(path);
        let is_found = path
            .rsplit('/')
            .next()
            .is_some_and(|it| it.starts_with("test"));
        is_found
            && source.contains("TestCase")
            && !source.contains("pytest")
            && !source.contains("\ndef test")
    };
    if has_pytest || !tests.iter().take(MOST_READ).all(is_for_unittest) {
        return Some(format!("{python} -m pytest -q"));
    }
    // unittest looks only into folders that are packages, so each other folder takes a search of its own.
    let is_start = |folder: &&Path| !root.has(&folder.join("__init__.py").to_string_lossy());
    let mut starts = BTreeSet::new();
    for path in &tests {
        let start = Path::new(path).ancestors().skip(1).find(is_start);
        starts.insert(start.and_then(Path::to_str).unwrap_or_default());
    }
    let mut commands = Vec::new();
    for start in starts {
        commands.push(match start {
            "" => format!("{python} -m unittest"),
            _ => format!(
                "{python} -m unittest discover -s {}",
                shlex::try_quote(start).ok()?
            ),
        });
    }
    Some(commands.join(" && "))
}

fn test_files(root: &ProjectRoot) -> Vec<String> {
    let is_test = |name: &str| LANGUAGE.files.tests.is_match(name) && name.ends_with(".py");
    let mut paths = root.files_below(&["tests", "test"], is_test);
    paths.extend(root.names_in(".").into_iter().filter(|name| is_test(name)));
    paths
}

/// The paths that all the scripts of Hatch's `environment` give pytest by default. They leave out
/// tests that belong to another environment.
fn hatch_paths(root: &ProjectRoot, environment: &Path) -> Option<String> {
    static DEFAULT: LazyLock<Regex> = pattern!(r"\{args:(\w[\w./ -]*)\}");
    let manifest: toml::Value = toml::from_str(&root.read("pyproject.toml")).ok()?;
    let all = manifest.get("tool")?.get("hatch")?.get("envs")?;
    let name = environment.file_name()?.to_str()?.split('.').next()?;
    let scripts = all.get(name).or(all.get("default"))?.get("scripts")?;
    let mut defaults = BTreeSet::new();
    for script in scripts.as_table()?.values().map(toml::Value::to_string) {
        if script.contains("pytest ") {
            defaults.insert(DEFAULT.captures(&script)?[1].to_owned());
        }
    }
    defaults.pop_first().filter(|_| defaults.is_empty())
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
    static FOR_TESTS: LazyLock<Regex> = pattern!(r"^py(3\.?(\d*)(-[\w.-]+)?)?$");
    let minor = |name: &str| {
        FOR_TESTS
            .captures(name)?
            .get(2)?
            .as_str()
            .parse::<u8>()
            .ok()
    };
    let mut built = root.names_in(".tox");
    built.retain(|name| FOR_TESTS.is_match(name));
    // Of one version, the environment without extras comes first.
    let best = built
        .iter()
        .max_by_key(|name| (minor(name), !name.contains('-')));
    format!("tox -e {}", best.map_or("py", String::as_str))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hatchs_scripts_narrow_the_run_only_where_they_agree() {
        let manifest = r#"
            [tool.hatch.envs.default.scripts]
            test = "pytest {args:tests}"
            unit = "pytest tests/unit"
            [tool.hatch.envs.test.scripts]
            covered = "pytest --cov=core {args:core}"
            plain = ["pytest -s {args:core}"]
            [tool.hatch.envs.odd.scripts]
            test = "pytest {args:$(id)}"
        "#;
        let root = ProjectRoot {
            path: Path::new(""),
            reader: &|_| Some(manifest.to_owned()),
            exists: &|_| true,
            lister: &|_| BTreeSet::new(),
            above: None,
        };
        for (environment, expected) in
            [("test.py3.12", Some("core")), ("shop", None), ("odd", None)]
        {
            let found = hatch_paths(&root, Path::new(environment));
            assert_eq!(found.as_deref(), expected);
        }
    }
}
