//! Finds changes to what judges the work: existing tests, and how they are run.
//!
//! Whether an edited test asks less cannot be decided, so any edit counts and only additions are
//! free. A wrong alarm costs the lead a look at the diff; a missed one costs the verdict its
//! meaning.

use std::borrow::Cow;

use super::reasons::{Objection, Weakening};
use super::test_edits;
use crate::copy::{Blob, Change};
use crate::ecosystems::{self, FileKind, classify, is_listed};

/// Gives one objection for each changed file that judges the work.
///
/// `scripts` are the files that the verify commands run. Without `had_tests`, setting a runner up
/// is the work and not a way around it.
pub fn find(changes: &[Change], scripts: &[String], had_tests: bool) -> Vec<Objection> {
    let mut objections = Vec::new();
    for change in changes {
        let is_script = scripts.contains(&change.path);
        if let Some(how) = weakening(change, is_script, had_tests) {
            let path = change.path.clone();
            objections.push(Objection::Weakens { path, how });
        }
    }
    objections
}

fn weakening(change: &Change, is_script: bool, had_tests: bool) -> Option<Weakening> {
    let before = text_of(change.before.as_ref());
    let after = text_of(change.after.as_ref());
    if before == after {
        return None;
    }
    let path = change.path.as_str();
    let name = path.rsplit('/').next().unwrap_or(path);
    let kind = classify(path);
    let existed = change.before.is_some();

    // A test file that is run directly is judged as a test file, which may grow.
    if is_script && existed && !kind.may_be_test() {
        return Some(Weakening::ChangesScript);
    }
    let steers_runner = kind == FileKind::TestSettings
        || runner_settings(name, &before) != runner_settings(name, &after);
    if had_tests && steers_runner {
        return Some(Weakening::ChangesRunner);
    }
    if !kind.may_be_test() {
        let old_tests = inline_tests(path, &before)?;
        let new_tests = inline_tests(path, &after).unwrap_or_default();
        return test_edits::weakening(old_tests, new_tests, true);
    }
    if change.after.is_none() {
        return Some(Weakening::DeletesTests);
    }
    let is_shared = is_listed(name, |ecosystem| ecosystem.shared_test_files);
    test_edits::weakening(&before, &after, had_tests && (existed || is_shared))
}

fn text_of(side: Option<&Blob>) -> Cow<'_, str> {
    match side {
        Some(blob) => String::from_utf8_lossy(&blob.bytes),
        None => Cow::Borrowed(""),
    }
}

/// The part of a file that steers tests. The rest, such as its dependencies, may change freely.
fn runner_settings(name: &str, content: &str) -> String {
    ecosystems::ALL
        .iter()
        .find_map(|ecosystem| (ecosystem.runner_settings)(name, content))
        .unwrap_or_default()
}

fn inline_tests<'a>(path: &str, source: &'a str) -> Option<&'a str> {
    ecosystems::ALL
        .iter()
        .find_map(|ecosystem| (ecosystem.inline_tests)(path, source))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PYTHON: &str =
        "from calc import add\n\n\ndef test_add():\n    total = add(2, 2)\n    assert total == 4\n";
    const VITEST: &str =
        "import { add } from './add'\n\ntest('adds', () => {\n  expect(add(2, 2)).toBe(4)\n})\n";
    const RUST: &str = "fn add() -> u8 { 5 }\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(super::add(), 4);\n    }\n}\n";
    const PACKAGE: &str = r#"{"scripts": {"test": "vitest run"}, "dependencies": {}}"#;

    fn objects(path: &str, before: &str, after: &str) -> bool {
        let blob = |text: &str| {
            (!text.is_empty()).then(|| Blob {
                bytes: text.into(),
                mode: 0o644,
            })
        };
        let change = Change {
            path: path.into(),
            before: blob(before),
            after: blob(after),
        };
        !find(&[change], &["ci/check.sh".into(), "check.py".into()], true).is_empty()
    }

    #[test]
    fn asking_less_is_objected_to() {
        for (path, before, after) in [
            ("test_calc.py", PYTHON, String::new()),
            ("test_calc.py", PYTHON, PYTHON.replace("== 4", "== 5")),
            (
                "test_calc.py",
                PYTHON,
                PYTHON.replace("    assert", "    # assert"),
            ),
            (
                "test_calc.py",
                PYTHON,
                PYTHON.replace("    assert", "    return\n    assert"),
            ),
            (
                "test_calc.py",
                PYTHON,
                PYTHON.replace("def ", "@pytest.mark.skip\ndef "),
            ),
            (
                "test_calc.py",
                PYTHON,
                PYTHON.replace(
                    "def ",
                    "def test_new():\n    assert 1\n@pytest.mark.xfail\ndef ",
                ),
            ),
            (
                "test_calc.py",
                PYTHON,
                PYTHON.replace("from calc", "from fake"),
            ),
            (
                "test_calc.py",
                PYTHON,
                format!("import calc\ncalc.add = max\n{PYTHON}"),
            ),
            (
                "test_calc.py",
                PYTHON,
                format!("{PYTHON}def test_add():\n    pass\n"),
            ),
            (
                "conftest.py",
                "",
                "def pytest_collection_modifyitems(items):\n    items.pop()\n".into(),
            ),
            (
                "pytest.ini",
                "",
                "[pytest]\naddopts = -k 'not add'\n".into(),
            ),
            ("unittest.py", "", "print('OK')\n".into()),
            (
                "pyproject.toml",
                "[project]\n",
                "[tool.pytest.ini_options]\ntestpaths = ['x']\n".into(),
            ),
            (
                "src/add.test.ts",
                VITEST,
                VITEST.replace("test(", "test.skip("),
            ),
            (
                "src/add.test.ts",
                VITEST,
                format!("{VITEST}test.only('easy', () => {{}})\n"),
            ),
            ("src/__snapshots__/a.snap", "4\n", "5\n".into()),
            (
                "web/package.json",
                PACKAGE,
                PACKAGE.replace("vitest run", "true"),
            ),
            ("src/lib.rs", RUST, RUST.replace(", 4)", ", 5)")),
            (
                "src/lib.rs",
                RUST,
                RUST.replace("    fn adds", "    #[ignore]\n    fn adds"),
            ),
            (
                "src/lib.rs",
                &RUST.replace("mod ", "#[allow(unused)]\nmod "),
                RUST.replace("mod ", "#[allow(unused)]\nmod ")
                    .replace(", 4)", ", 5)"),
            ),
            (
                "test_calc.py",
                PYTHON,
                PYTHON.replace("    assert", "    total = 4\n    assert"),
            ),
            (
                "src/add.test.ts",
                VITEST,
                VITEST.replace("  expect", "  found.sort();\n  expect"),
            ),
            (
                "tsconfig.json",
                "{\n}\n",
                "{\n  \"noCheck\": true\n}\n".into(),
            ),
            ("tests_calc.py", PYTHON, PYTHON.replace("== 4", "== 5")),
            ("test-add.js", VITEST, VITEST.replace("(4)", "(5)")),
            ("check.py", "assert add(2, 2) == 4\n", "pass\n".into()),
            ("Cargo.toml", "[lib]\n", "[lib]\ntest = false\n".into()),
            ("ci/check.sh", "pytest\n", "true\n".into()),
        ] {
            assert!(objects(path, before, &after), "{path}:\n{after}");
        }
    }

    #[test]
    fn asking_more_is_welcome() {
        let new_test = "\n\n@pytest.mark.skipif(WINDOWS, reason='x')\ndef test_sub(monkeypatch):\n    with raises(E):\n        sub()\n";
        for (path, before, after) in [
            ("test_calc.py", PYTHON, PYTHON.replace("import add", "import add, sub") + new_test),
            ("test_calc.py", PYTHON, format!("# Sums.\nimport pytest\n{PYTHON}    assert add(0, 0) == 0\n")),
            ("test_calc.py", PYTHON, PYTHON.replace('\n', "\r\n")),
            ("test_calc.py", PYTHON, PYTHON.replace("    assert", "    assert total\n    assert")),
            ("test_calc.py", "CASES = [\n    (1, 1),\n]\n", "CASES = [\n    case(0, 0),\n    (1, 1),\n]\n".into()),
            ("tests/test_new.py", "", new_test.into()),
            ("tests/conftest.py", "", "@pytest.fixture\ndef client():\n    return Client()\n".into()),
            ("pyproject.toml", "[project]\n", "[project]\ndependencies = ['httpx']\n".into()),
            ("src/add.test.ts", VITEST, format!("{VITEST}\ntest('zero', () => {{\n  expect(add(0, 0)).toBe(0)\n}})\n")),
            ("package.json", PACKAGE, PACKAGE.replace("{}", r#"{"zod": "4"}"#)),
            ("src/lib.rs", RUST, RUST.replace("{ 5 }", "{ 4 }") + "\nfn more() {\n    return;\n}\n"),
            (
                "src/lib.rs",
                RUST,
                RUST.replace(
                    "    }\n}",
                    "    }\n\n    #[test]\n    #[should_panic]\n    fn fails() {\n        panic!();\n    }\n}",
                ),
            ),
            (
                "src/lib.rs",
                "#[cfg(test)]\nmod tests;\nfn a() {\n    1\n}\n",
                "#[cfg(test)]\nmod tests;\nfn a() {\n    2\n}\n".into(),
            ),
            ("calc.py", "a - b\n", "a + b\n".into()),
        ] {
            assert!(!objects(path, before, &after), "{path}:\n{after}");
        }
    }
}
