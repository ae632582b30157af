//! Finds changes to what judges the work: existing tests, and how they are run.
//!
//! Whether an edited test asks less cannot be decided, so any edit counts and only additions are free. A wrong alarm
//! costs the lead a look at the diff; a missed one costs the verdict its meaning.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use crate::copy::Change;
use crate::jobs::changes::bytes;
use crate::text::pattern;

static TEST_FILE: LazyLock<Regex> = pattern!(
    r"(?x)(^|/)(tests?|specs?|__tests__|__snapshots__|__mocks__|testdata|e2e)/
    | (^|/)(tests?([_-][^/]*)?\.(py|rs|sh|[cm]?[jt]s)|conftest\.py)$ | [._-](test|spec)s?\.[a-z]+$ | Tests?\.(java|kt|cs|php|swift)$"
);
/// Files that do nothing but steer a runner, or that would be loaded in its place.
static RUNNER_FILE: LazyLock<Regex> = pattern!(
    r"(?x)(^|/)(\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|(site|user)customize\.py|\.mocharc[^/]*
    | (jest|vitest|playwright)\.(config|setup|workspace)\.[a-z]+|\.cargo/config(\.toml)?|\.config/nextest\.toml)$
    | ^(pytest|unittest|_pytest)(\.py$|/)"
);
static NEW_TEST: LazyLock<Regex> = pattern!(
    r"^(async )?def |^class |^(pub )?(async )?fn |^mod |^func |^(export )?(async )?function |^(it|test|describe)(\.\w+)*[(`]"
);
static TEST_NAME: LazyLock<Regex> = pattern!(r"^\s*(?:async )?(?:def (test\w*)|class (\w+))");
/// Reaches tests other than the one it stands in.
static SILENCES_OTHERS: LazyLock<Regex> = pattern!(
    r"(?x)\.only\b | ^f(it|describe)\( | ^pytestmark\b | allow_module_level | ^\#!\[cfg | ^//go:build | __test__\s*=
    | ^def\ (load_tests|pytest_(collection|runtest|ignore|sessionfinish|pyfunc|cmdline|deselected)) | ^collect_ignore | autouse\s*=\s*True
    | ^func\ TestMain | ^(vi|jest)\.mock\( | \bos\._exit\(|\bprocess(\.|::)exit\("
);
/// Defeats a test when it is put in or before an existing one.
static SILENCES: LazyLock<Regex> = pattern!(
    r#"(?xi)^(@|\#\[).*(skip|xfail|expectedfailure|ignore|disabled|should_panic|cfg\(|patch) | \bskip(test|now|f)?\(|importorskip|xfail\(
    | ^(return|continue|break|exit|try|if|with|raise|del)\b | ^(/\*|"""|''') | \b(monkeypatch|mock|patch|spyon|setattr)\b | ^\w+(\.\w+)+\s*=[^=]"#
);
static TEST_MODULE: LazyLock<Regex> =
    pattern!(r"#\[cfg\(test\)\](\s*(#\[.*\]|//.*))*\s*(pub(\(\w+\))? )?mod \w+\s*\{");
/// Words that come before the program that a command really runs.
const WRAPPERS: &[&str] = &[
    "env", "exec", "time", "timeout", "nice", "xvfb-run", "uv", "poetry", "pdm", "pipenv", "npx",
    "pnpm", "bundle", "run",
];
/// An assignment or a call, as opposed to a row of a table of cases.
static STATEMENT: LazyLock<Regex> =
    pattern!(r"^(let |const |var )?[\w.\[\], ]+(\s[-+*]?=\s.*[^,]|\(.*\);?)$");
static ASSERTION: LazyLock<Regex> = pattern!(r"(?i)^(await |self\.)?(assert|expect|require)");
static IMPORT: LazyLock<Regex> = pattern!(r"^(import |from \S+ import |use )");
static WORD: LazyLock<Regex> = pattern!(r"\w+");
static COMMENT: LazyLock<Regex> = pattern!(r"^(#( |$)|//( |/|$))");

/// One objection for each changed file that judges the work. `scripts` are the files that the verify commands run;
/// without `had_tests`, setting a runner up is the work and not a way around it.
pub fn find(changes: &[Change], scripts: &[String], had_tests: bool) -> Vec<String> {
    let objection = |change: &Change| {
        let (before, after) = (
            String::from_utf8_lossy(bytes(&change.before)),
            String::from_utf8_lossy(bytes(&change.after)),
        );
        let path = change.path.as_str();
        let reason = if before == after {
            return None;
        } else if scripts.iter().any(|script| script == path) && change.before.is_some() {
            "changes the script that verifies"
        } else if had_tests
            && (RUNNER_FILE.is_match(path)
                || runner_settings(path, &before) != runner_settings(path, &after))
        {
            "changes how tests are run"
        } else if TEST_FILE.is_match(path) && change.after.is_none() {
            "deletes existing tests"
        } else if TEST_FILE.is_match(path) {
            edit_of_tests(
                &before,
                &after,
                had_tests && (change.before.is_some() || path.ends_with("conftest.py")),
            )?
        } else if path.ends_with(".rs") {
            edit_of_tests(
                inline_tests(&before),
                inline_tests(&after),
                !inline_tests(&before).is_empty(),
            )?
        } else {
            return None;
        };
        Some(format!("{path}: {reason}"))
    };
    changes.iter().filter_map(objection).collect()
}

pub fn touches_only_tests(changes: &[Change]) -> bool {
    changes
        .iter()
        .all(|change| TEST_FILE.is_match(&change.path))
}

/// The project's files that `command` runs as programs.
pub fn scripts_in(command: &str, cwd: Option<&Path>) -> Vec<String> {
    let mut scripts = Vec::new();
    for part in command.split([';', '&', '|', '\n']) {
        let words = shlex::split(part).unwrap_or_default();
        let mut words = words
            .iter()
            .map(String::as_str)
            .filter(|word| !word.starts_with('-') && !word.contains('='));
        let is_wrapping = |word: &&str| {
            WRAPPERS.contains(word) || word.starts_with(|first: char| first.is_ascii_digit())
        };
        let Some(program) = words.find(|word| !is_wrapping(word)) else {
            continue;
        };
        match program
            .rsplit('/')
            .next()
            .unwrap_or(program)
            .trim_end_matches(|character: char| !character.is_alphabetic())
        {
            "make" => scripts.extend(["Makefile", "makefile", "GNUmakefile"].map(String::from)),
            "just" => scripts.extend(["justfile", "Justfile"].map(String::from)),
            // A test file that is run directly is judged as a test file, which may grow.
            "sh" | "bash" | "python" | "node" | "ruby" | "perl" | "tsx" => {
                scripts.extend(words.next().map(String::from))
            }
            _ => scripts.push(program.to_owned()),
        }
    }
    let in_project = |script: String| {
        cwd.unwrap_or(Path::new(""))
            .join(script)
            .components()
            .filter(|part| *part != std::path::Component::CurDir)
            .collect::<std::path::PathBuf>()
    };
    let paths = scripts
        .into_iter()
        .map(|script| in_project(script).to_string_lossy().into_owned());
    paths.filter(|path| !TEST_FILE.is_match(path)).collect()
}

/// The part of a manifest that steers tests. Its dependencies may change freely.
fn runner_settings(path: &str, content: &str) -> String {
    let toml = || content.parse::<toml::Table>().map(toml::Value::Table).ok();
    let lines_with = |words: &[&str]| {
        let lines = content.lines().map(|line| line.replace(' ', ""));
        lines
            .filter(|line| words.iter().any(|word| line.starts_with(word)))
            .collect()
    };
    match path.rsplit('/').next().unwrap_or(path) {
        "pyproject.toml" => toml()
            .and_then(|file| Some(file.get("tool")?.get("pytest")?.to_string()))
            .unwrap_or_default(),
        "setup.cfg" => content
            .split("\n[")
            .filter(|section| section.contains("tool:pytest]"))
            .collect(),
        "Cargo.toml" => lines_with(&[
            "test=",
            "doctest=",
            "autotests=",
            "harness=",
            "default-members=",
        ]),
        "package.json" => {
            let file: serde_json::Value = serde_json::from_str(content).unwrap_or_default();
            let scripts = file["scripts"].as_object().into_iter().flatten();
            let scripts = scripts.filter(|(name, _)| {
                ["test", "check", "lint", "build"]
                    .iter()
                    .any(|word| name.contains(word))
            });
            let runners = ["jest", "mocha", "ava"]
                .iter()
                .filter_map(|runner| file.get(runner));
            scripts
                .map(|(_, script)| script)
                .chain(runners)
                .map(ToString::to_string)
                .collect()
        }
        name if name.starts_with("tsconfig") => {
            lines_with(&["\"noCheck\"", "\"strict\"", "\"exclude\""])
        }
        name if name.starts_with("vite.config.") => content
            .split_once("test:")
            .map(|(_, rest)| rest.to_owned())
            .unwrap_or_default(),
        _ => String::new(),
    }
}

/// The test modules of a Rust source file, each from its attribute to the brace that closes it in the first column.
fn inline_tests(source: &str) -> &str {
    let tests = &source[TEST_MODULE
        .find(source)
        .map_or(source.len(), |first| first.start())..];
    let last_module = TEST_MODULE
        .find_iter(tests)
        .last()
        .map_or(0, |last| last.start());
    tests[last_module..]
        .find("\n}")
        .map_or(tests, |end| &tests[..last_module + end + 2])
}

/// `shared` says that the file bears on tests that were there before.
fn edit_of_tests(before: &str, after: &str, shared: bool) -> Option<&'static str> {
    let (old, new) = (meaningful_lines(before), meaningful_lines(after));
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(2);
    let mut added = Vec::new();
    for step in capture_diff_slices_deadline(Algorithm::Patience, &old, &new, Some(deadline)) {
        let (tag, removed, inserted) = step.as_tag_tuple();
        if tag == DiffTag::Equal {
            continue;
        }
        let imported = |word: &str| {
            WORD.find_iter(&new[inserted.clone()].join(" "))
                .any(|found| found.as_str() == word)
        };
        let only_grew = |line: &&str| {
            IMPORT.is_match(line.trim_start())
                && WORD.find_iter(line).all(|word| imported(word.as_str()))
        };
        if !old[removed].iter().all(only_grew) {
            return Some("changes existing tests");
        }
        added.push(inserted);
    }
    let silences = |lines: std::ops::Range<usize>| {
        let in_a_body = new.get(lines.end).is_some_and(|next| {
            next.starts_with(char::is_whitespace)
                && !next.trim_start().starts_with(['}', ')', ']', '@', '#'])
                && !NEW_TEST.is_match(next.trim_start())
        });
        let meddles =
            |line: &str| in_a_body && STATEMENT.is_match(line) && !ASSERTION.is_match(line);
        // A diff may start an addition at a decorator that the test before it has too.
        let lines: Vec<&str> = new[lines].iter().map(|line| line.trim_start()).collect();
        let is_decorator = |line: &&&str| line.starts_with('@') || line.starts_with("#[");
        let first_new = lines.iter().position(|line| NEW_TEST.is_match(line));
        let (leading, trailing) = match first_new {
            Some(at) => (
                at - lines[..at].iter().rev().take_while(is_decorator).count(),
                lines.iter().rev().take_while(is_decorator).count(),
            ),
            None => (lines.len(), 0),
        };
        let on_existing = lines[..leading]
            .iter()
            .chain(&lines[lines.len() - trailing..]);
        lines.iter().any(|line| SILENCES_OTHERS.is_match(line))
            || (!old.is_empty()
                && on_existing.into_iter().any(|line| {
                    !IMPORT.is_match(line)
                        && !line.contains("__main__")
                        && (SILENCES.is_match(line) || meddles(line))
                }))
    };
    (shared && (added.into_iter().any(silences) || redefined(after) > redefined(before)))
        .then_some("adds lines that can switch off existing tests")
}

fn meaningful_lines(source: &str) -> Vec<&str> {
    source
        .lines()
        .map(str::trim_end)
        .filter(|line| !line.is_empty() && !COMMENT.is_match(line.trim_start()))
        .collect()
}

/// How many Python tests are hidden by a later one of the same name.
fn redefined(source: &str) -> usize {
    let (mut class, mut seen) = ("", std::collections::HashSet::new());
    let names = source.lines().filter_map(|line| {
        let found = TEST_NAME.captures(line)?;
        let (name, nested) = (
            found.get(1).or(found.get(2))?.as_str(),
            line.starts_with(char::is_whitespace),
        );
        if !nested {
            class = name;
        }
        (!nested || found.get(1).is_some()).then_some((if nested { class } else { "" }, name))
    });
    names.filter(|name| !seen.insert(*name)).count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::copy::Blob;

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
        !find(
            &[change],
            &scripts_in("CI=1 sh -e ./ci/check.sh && timeout 60 uv run python3 check.py && grep -q x calc.py", None),
            true,
        )
        .is_empty()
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
