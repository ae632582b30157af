//! Python's files.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::grammar;
use crate::ecosystems::language::{Language, LanguageFiles, Syntax, TestSource};
use crate::ecosystems::lists::patterns;
use crate::syntax::plain::CommentMarks;
use base::text::pattern;

pub static LANGUAGE: Language = Language {
    extensions: &["py", "pyi"],
    syntax: Syntax {
        marks: |_| CommentMarks::by_line(&["#"], &["import ", "from "]),
        grammar: Some(|_| &grammar::Python),
        hidden_error: Some(grammar::empty_block),
        mend_imports: None,
        guards: Some(&super::guards::GUARDS),
    },
    files: LanguageFiles {
        tests: patterns![r"(^|/)(test_[^/]*|[^/]*_test|conftest)\.py$"],
        possible_tests: patterns![r"(^|/)tests?([_-][^/]*)?\.py$"],
        shared_tests: &["*conftest.py"],
        runner_stand_ins: patterns![r"^(pytest|unittest|_pytest)(\.py$|/)"],
        declarations: patterns![r"\.pyi$"],
    },
    tests: TestSource {
        test_lines: patterns![r"(?m)^\s*(async\s+)?def\s+test"],
        definition_lines: patterns![r"^(async )?def ", r"^class "],
        import_lines: patterns![r"^from \S+ import "],
        silencing_lines: patterns![r"(?i)importorskip|xfail\(|\b(monkeypatch|setattr)\b"],
        far_reaching_lines: patterns![
            r"^pytestmark\b|^collect_ignore|allow_module_level|__test__\s*=|autouse\s*=\s*True",
            r"^def load_tests",
            r"^def pytest_(collection|runtest|ignore|sessionfinish|pyfunc|cmdline|deselected)",
            r"\bos\._exit\(",
        ],
        inline: None,
        shadowed: Some(shadowed_tests),
    },
    missing_name_errors: patterns![
        r"cannot import name '(\w+)'",
        r"has no attribute '(\w+)'",
        r"No module named '(?:\w+\.)*(\w+)'",
    ],
};

static TEST_OR_CLASS: LazyLock<Regex> =
    pattern!(r"^\s*(?:async )?(?:def (?<test>test\w*)|class (?<class>\w+))");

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
