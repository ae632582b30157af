use super::super::{new_tests_on_old_source, old_tests_on_new_source};
use super::{change, text};
use base::ChangeSet;

fn paths(changes: &ChangeSet) -> Vec<&str> {
    changes.iter().map(|change| change.path.as_str()).collect()
}

/// The file with new tests on old source, and with old tests on new source.
fn swapped(path: &str, before: &str, after: &str) -> [String; 2] {
    let changes = ChangeSet::from([change(path, before, after)]);
    let results = [
        new_tests_on_old_source(&changes),
        old_tests_on_new_source(&changes, |_| false),
    ];
    results.map(|result| match result.last().cloned() {
        Some(change) => text(change.after),
        None => before.to_owned(),
    })
}

#[test]
fn files_go_with_the_tests_or_with_the_source() {
    let changes = ChangeSet::from([
        change("shop.py", "a = 1\n", "a = 2\n"),
        change("app/spec/parser.py", "a = 1\n", "def test_a(): pass\n"),
        change("app/tests.py", "def test_a(): pass\n", "a = 1\n"),
        change("test_new.py", "", "a\n"),
        change("test_gone.py", "a\n", ""),
        change("test_free.py", "a\n", "b\n"),
        change("pytest.ini", "", "[pytest]\n"),
    ]);
    let mut tests = changes.clone();
    tests.retain(|change| !["shop.py", "app/spec/parser.py"].contains(&change.path.as_str()));
    assert_eq!(new_tests_on_old_source(&changes), tests);
    assert_eq!(
        paths(&old_tests_on_new_source(&changes, |path| path == "test_free.py")),
        ["app/spec/parser.py", "shop.py", "test_free.py"]
    );
}

#[test]
fn rust_test_modules_move_with_the_tests() {
    let version = |code: &str, test: &str| {
        format!("fn a() {{ {code} }}\n#[cfg(test)]\nmod tests {{ fn t() {{ {test} }} }}\n")
    };
    assert_eq!(
        swapped("a.rs", &version("1", "old"), &version("2", "new")),
        [version("1", "new"), version("2", "old")]
    );
    assert_eq!(
        swapped("a.rs", "mod a { }", "mod a { fn b() {} #[test] fn t() {} }"),
        ["mod a { \n#[test] fn t() {}\n}", "mod a { fn b() {}  }"]
    );
}

#[test]
fn doctests_move_with_the_tests() {
    assert_eq!(
        swapped(
            "a.py",
            "def a():\n    return 1\n",
            "def a():\n    '>>> a()'\n    return 2\ndef b():\n    '>>> b()'\n"
        ),
        [
            "def a():\n    '>>> a()'\n    return 1\n",
            "def a():\n    \"\"\n    return 2\ndef b():\n    \"\"\n"
        ]
    );
    let version = |code: &str, test: &str| {
        format!("//! ```\n//! {test}\n/// ```\n/// {test}\n#[inline]\nfn a() {{ {code} }}\n")
    };
    assert_eq!(
        swapped("a.rs", &version("1", "old"), &version("2", "new")),
        [version("1", "new"), version("2", "old")]
    );
}

#[test]
fn a_manifest_keeps_new_dependencies_and_old_test_settings() {
    let [_, package] = swapped(
        "package.json",
        r#"{"scripts": {"test": "jest"}}"#,
        r#"{"scripts": {"test": "true"}, "jest": {}, "dependencies": {"a": "1"}}"#,
    );
    assert_eq!(
        package.replace([' ', '\n'], ""),
        r#"{"scripts":{"test":"jest"},"dependencies":{"a":"1"}}"#
    );
    let [_, project] = swapped(
        "pyproject.toml",
        "[tool.pytest]\nstrict = true\n",
        "[project]\ndependencies = [\"a\"]\n",
    );
    assert_eq!(
        project,
        "[project]\ndependencies = [\"a\"]\n\n[tool.pytest]\nstrict = true\n"
    );
    assert_eq!(swapped("package.json", "{}", "{")[1], "{}");
    assert_eq!(swapped("pom.xml", "<a/>", "<b/>"), ["<b/>", "<a/>"]);
}
