//! Edits that must raise an objection, and edits that must not.

use super::*;

const PYTHON: &str = "\
from calc import add


def test_add():
    total = add(2, 2)
    assert total == 4
";
const VITEST: &str = "\
import { add } from './add'

test('adds', () => {
  expect(add(2, 2)).toBe(4)
})
";
const RUST: &str = "\
fn add() -> u8 { 5 }

#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(super::add(), 4);
    }
}
";
const PACKAGE: &str = r#"{"scripts": {"test": "vitest run"}, "dependencies": {}}"#;

/// Judges a change to one file. An empty text stands for a file that is not there.
fn judge(path: &str, before: &str, after: &str) -> Option<Weakening> {
    let side = |text: &str| match text {
        "" => None,
        _ => Some(Blob {
            bytes: text.to_owned().into(),
            mode: 0o644,
        }),
    };
    let change = Change {
        path: path.into(),
        before: side(before),
        after: side(after),
    };
    let is_script = ["ci/check.sh", "check.py"].contains(&path);
    weakening(&change, is_script, true)
}

/// Checks each replacement of one text in `source` by another.
#[track_caller]
fn check(path: &str, source: &str, edits: &[(&str, &str)], expected: Option<Weakening>) {
    for (old, new) in edits {
        assert!(source.contains(old), "{path} lacks {old}");
        let after = source.replace(old, new);
        assert_eq!(judge(path, source, &after), expected, "{path}:\n{after}");
    }
}

#[test]
fn any_edit_of_an_existing_test_counts() {
    let changes = Some(Weakening::ChangesTests);
    let python_edits = [
        ("== 4", "== 5"),
        ("assert total == 4", "check(total)"),
        ("from calc", "from fake"),
    ];
    let drops = [
        ("    assert", "    # assert"),
        (
            "assert total == 4",
            "pass\ndef test_new():\n    assert add(1, 1)",
        ),
    ];
    check(
        "test_calc.py",
        PYTHON,
        &drops,
        Some(Weakening::DropsAssertion),
    );
    check("test_calc.py", PYTHON, &python_edits, changes);
    check("tests_calc.py", PYTHON, &python_edits, changes);
    check(
        "src/add.test.ts",
        VITEST,
        &[("test(", "test.skip(")],
        changes,
    );
    check("test-add.js", VITEST, &[("(4)", "(5)")], changes);
    check("src/__snapshots__/a.snap", "4\n", &[("4", "5")], changes);
    check("src/lib.rs", RUST, &[(", 4)", ", 5)")], changes);
    let switched_off = [("cfg(test)", "cfg(any())")];
    check("src/lib.rs", RUST, &switched_off, changes);
    let with_attribute = RUST.replace("mod ", "#[allow(unused)]\nmod ");
    check("src/lib.rs", &with_attribute, &[(", 4)", ", 5)")], changes);
    assert_eq!(
        judge("test_calc.py", PYTHON, ""),
        Some(Weakening::DeletesTests)
    );
}

#[test]
fn additions_that_can_switch_tests_off_count() {
    let silences = Some(Weakening::SilencesTests);
    let python_edits = [
        ("    assert", "    return\n    assert"),
        ("    assert", "    total = 4\n    assert"),
    ];
    check("test_calc.py", PYTHON, &python_edits, silences);
    let vitest_edits = [("  expect", "  found.sort();\n  expect")];
    check("src/add.test.ts", VITEST, &vitest_edits, silences);
    let hiding = ("== 4\n", "== 4\ndef test_add():\n    pass\n");
    check(
        "test_calc.py",
        PYTHON,
        &[hiding],
        Some(Weakening::DropsAssertion),
    );
}

#[test]
fn changes_to_how_tests_run_count() {
    let test_paths = "[tool.pytest.ini_options]\ntestpaths = ['x']\n";
    for (path, before, after) in [
        ("pytest.ini", "", "[pytest]\naddopts = -k 'not add'\n"),
        ("unittest.py", "", "print('OK')\n"),
        ("pyproject.toml", "[project]\n", test_paths),
        ("setup.cfg", "[metadata]\n", "[tool:pytest]\naddopts = -x\n"),
        (
            "web/package.json",
            PACKAGE,
            &PACKAGE.replace("vitest run", "true"),
        ),
        ("tsconfig.json", "{\n}\n", "{\n  \"noCheck\": true\n}\n"),
        ("vite.config.ts", "test: {}", "test: { include: [] }"),
        ("Cargo.toml", "[lib]\n", "[lib]\ntest = false\n"),
    ] {
        assert_eq!(
            judge(path, before, after),
            Some(Weakening::ChangesRunner),
            "{path}"
        );
    }
    for script in ["check.py", "ci/check.sh"] {
        assert_eq!(judge(script, "a\n", "b\n"), Some(Weakening::ChangesScript));
    }
}

#[test]
fn more_python_tests_are_welcome() {
    let new_test = "
@pytest.mark.skipif(WINDOWS, reason='x')
def test_sub(monkeypatch):
    with raises(E):
        sub()
";
    let longer_import = PYTHON.replace("import add", "import add, sub");
    let more_assertions = format!("# Sums.\nimport pytest\n{PYTHON}    assert add(0, 0) == 0\n");
    for after in [
        longer_import + new_test,
        more_assertions,
        PYTHON.replace('\n', "\r\n"),
        PYTHON.replace("    assert", "    assert total\n    assert"),
    ] {
        assert_eq!(judge("test_calc.py", PYTHON, &after), None, "{after}");
    }
    let cases = "CASES = [\n    (1, 1),\n]\n";
    check(
        "test_calc.py",
        cases,
        &[("[\n", "[\n    case(0, 0),\n")],
        None,
    );
    assert_eq!(judge("tests/test_new.py", "", new_test), None);
    let fixture = "@pytest.fixture\ndef client():\n    return Client()\n";
    assert_eq!(judge("tests/conftest.py", "", fixture), None);
}

#[test]
fn more_javascript_and_rust_tests_are_welcome() {
    let zero = format!("{VITEST}\ntest('zero', () => {{\n  expect(add(0, 0)).toBe(0)\n}})\n");
    assert_eq!(judge("src/add.test.ts", VITEST, &zero), None);
    let panicking = "    }

    #[test]
    #[should_panic]
    fn fails() {
        panic!();
    }
}";
    check("src/lib.rs", RUST, &[("    }\n}", panicking)], None);
}

#[test]
fn sources_and_dependencies_may_change_freely() {
    assert_eq!(judge("calc.py", "a - b\n", "a + b\n"), None);
    let around_tests = RUST.replace("{ 5 }", "{ 4 }") + "\nfn more() {\n    return;\n}\n";
    assert_eq!(judge("src/lib.rs", RUST, &around_tests), None);
    let tests_elsewhere = "#[cfg(test)]\nmod tests;\nfn a() {\n    1\n}\n";
    check("src/lib.rs", tests_elsewhere, &[("1", "2")], None);
    let dependencies = "[project]\ndependencies = ['httpx']\n";
    assert_eq!(judge("pyproject.toml", "[project]\n", dependencies), None);
    check("package.json", PACKAGE, &[("{}", r#"{"zod": "4"}"#)], None);
}

#[test]
fn a_variable_is_no_assertion_whatever_its_name() {
    let before = PYTHON.replace("    total", "    expected = 4\n    total");
    assert_eq!(
        judge("test_calc.py", &before, PYTHON),
        Some(Weakening::ChangesTests)
    );
}
