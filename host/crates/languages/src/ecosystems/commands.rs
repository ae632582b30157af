//! The commands that test a project: which one is obvious, and what it needs.

use std::env;

use super::all::{tool_variables, toolchains};
use super::copy_environment::{CopyEnvironment, CopyLayout};
use super::project_root::ProjectRoot;

/// Joins the commands of every ecosystem found, so that no project passes on half its tests.
pub fn test_command(root: &ProjectRoot) -> Option<String> {
    let obvious = toolchains().filter_map(|toolchain| toolchain.obvious_command(root));
    joined(obvious.collect())
        .or_else(|| toolchains().find_map(|toolchain| toolchain.last_resort_command(root)))
}

pub(super) fn joined(commands: Vec<String>) -> Option<String> {
    if commands.is_empty() {
        return None;
    }
    Some(commands.join(" && "))
}

/// The variables that make commands use a private copy, and not the project that it came from.
pub fn copy_variables(layout: &CopyLayout) -> Vec<(String, String)> {
    let mut environment = CopyEnvironment::default();
    for add in tool_variables().filter_map(|variables| variables.in_copy) {
        add(layout, &mut environment);
    }
    if let Some(user_path) = env::var_os("PATH") {
        let mut folders = environment.program_folders.clone();
        folders.extend(env::split_paths(&user_path).map(|folder| layout.translate(&folder)));
        if let Ok(path) = env::join_paths(folders) {
            environment.set("PATH", path);
        }
    }
    environment.variables
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn command_for(files: &[(&str, &str)]) -> Option<String> {
        let folder = tempfile::tempdir().unwrap();
        for (name, content) in files {
            base::testing::write_file(folder.path(), name, content);
        }
        test_command(&ProjectRoot {
            path: folder.path(),
            reader: &|name| fs::read_to_string(folder.path().join(name)).ok(),
            exists: &|name| folder.path().join(name).exists(),
            lister: &|name| crate::ecosystems::names_on_disk(&folder.path().join(name)),
            above: None,
        })
    }

    #[test]
    fn each_ecosystem_has_its_command() {
        let package = ("package.json", r#"{"scripts": {"test": "vitest run"}}"#);
        let pyproject = ("pyproject.toml", "[tool.pytest]");
        let bare = ("package.json", "{}");
        let projects: &[(&[(&str, &str)], &str)] = &[
            (&[("test_a.py", "class A(TestCase)")], "python3 -m unittest"),
            (
                &[
                    ("tests/runtests.py", "import django"),
                    ("tests/test_a.py", ""),
                ],
                "python3 tests/runtests.py",
            ),
            (
                &[bare, ("bun.lock", ""), ("tests/a/b.test.ts", "")],
                "bun test",
            ),
            (&[("tests/unit/test_a.py", "")], "python3 -m pytest -q"),
            (
                &[bare, ("turbo.json", r#"{"test": {}}"#)],
                "npx turbo run test",
            ),
            (
                &[("package.json", r#"{"scripts": {"test:unit": "jest"}}"#)],
                "npm run test:unit",
            ),
            (&[("tests/test_a.py", "")], "python3 -m pytest -q"),
            (&[("a_test.py", "TestCase")], "python3 -m pytest -q"),
            (
                &[("tests/test_a.py", "TestCase"), ("tests/api/test_b.py", "")],
                "python3 -m pytest -q",
            ),
            (
                &[
                    ("tests/a/test_a.py", "TestCase"),
                    ("tests/b/test_b.py", "TestCase"),
                    ("tests/b/__init__.py", ""),
                ],
                "python3 -m unittest discover -s tests && python3 -m unittest discover -s tests/a",
            ),
            (
                &[
                    ("tox.ini", "[testenv]"),
                    (".tox/py39/x", ""),
                    (".tox/py312/x", ""),
                    (".tox/pylint/x", ""),
                ],
                "tox -e py312",
            ),
            (
                &[pyproject, (".venv/bin/python", "")],
                ".venv/bin/python -m pytest -q",
            ),
            (&[("manage.py", "import django")], "python3 manage.py test"),
            (
                &[("manage.py", "import django"), pyproject],
                "python3 -m pytest -q",
            ),
            (
                &[
                    ("manage.py", "import django"),
                    ("a/settings/base.py", ""),
                    ("a/settings/test.py", ""),
                ],
                "python3 manage.py test --settings=a.settings.test",
            ),
            (&[package, ("pnpm-lock.yaml", "")], "pnpm test"),
            (
                &[package, ("Cargo.toml", "[workspace]")],
                "npm test && cargo test --workspace",
            ),
            (&[("go.mod", ""), ("Makefile", "test:")], "go test ./..."),
            (&[("pom.xml", "")], "mvn -B -o test"),
            (&[("pom.xml", ""), ("mvnw", "")], "./mvnw -B -o test"),
            (
                &[("build.gradle.kts", ""), ("gradlew", "")],
                "./gradlew --offline test",
            ),
            (
                &[
                    ("Rakefile", "Rake::TestTask.new"),
                    ("Gemfile", ""),
                    ("Gemfile.lock", ""),
                ],
                "bundle exec rake test",
            ),
            (&[(".rspec", "")], "rspec"),
            (
                &[
                    pyproject,
                    ("tox.ini", "[testenv]"),
                    (".tox/py/pyvenv.cfg", ""),
                ],
                "tox -e py",
            ),
            (&[("tox.ini", "[testenv]")], "tox -e py"),
            (
                &[
                    ("CMakeLists.txt", "enable_testing()"),
                    ("Makefile", "test:"),
                ],
                "cmake -B build && cmake --build build && ctest --test-dir build --output-on-failure",
            ),
            (&[("Makefile", "all:\r\ntest : all\r\n")], "make test"),
        ];
        for (files, expected) in projects {
            assert_eq!(command_for(files).as_deref(), Some(*expected));
        }
    }

    #[test]
    fn a_project_without_tests_has_no_command() {
        let package = r#"{"scripts": {"test": "echo no test specified"}}"#;
        let files = [("package.json", package), ("main.py", "")];
        assert_eq!(command_for(&files), None);
    }
}
