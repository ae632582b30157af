//! Python's files.

use super::grammar;
use crate::ecosystems::language::{Language, LanguageFiles, Syntax};
use crate::ecosystems::lists::patterns;
use crate::syntax::names::NameRules;
use crate::syntax::plain::CommentMarks;

pub static LANGUAGE: Language = Language {
    extensions: &["py", "pyi"],
    syntax: Syntax {
        marks: |_| CommentMarks::by_line(&["#"], &["import ", "from "]),
        grammar: Some(|_| &grammar::Python),
        hidden_error: Some(grammar::empty_block),
        mend_imports: None,
        guards: Some(&super::guards::GUARDS),
        names: Some(&NAMES),
    },
    files: LanguageFiles {
        tests: patterns![r"(^|/)(test_[^/]*|[^/]*_test|conftest)\.py$"],
        possible_tests: patterns![r"(^|/)tests?([_-][^/]*)?\.py$"],
        runner_stand_ins: patterns![r"^(pytest|unittest|_pytest)(\.py$|/)"],
        declarations: patterns![r"\.pyi$"],
    },
    test_lines: patterns![r"(?m)^\s*(async\s+)?def\s+test"],
    missing_name_errors: patterns![
        r"cannot import name '(\w+)'",
        r"has no attribute '(\w+)'",
        r"No module named '(?:\w+\.)*(\w+)'",
    ],
};

static NAMES: NameRules = NameRules {
    uses: &["identifier"],
    unrelated: &[
        ("attribute", "attribute"),
        ("keyword_argument", "name"),
        ("import_from_statement", "module_name"),
        ("aliased_import", "name"),
    ],
    bindings: &[
        ("function_definition", "name"),
        ("class_definition", "name"),
        ("assignment", "left"),
        ("for_statement", "left"),
        ("for_in_clause", "left"),
        ("named_expression", "name"),
        ("import_statement", "name"),
        ("import_from_statement", "name"),
        ("as_pattern", "alias"),
        ("function_definition", "parameters"),
        ("lambda", "parameters"),
    ],
    wildcard: "wildcard_import",
    built_in: &[
        "open",
        "range",
        "zip",
        "map",
        "filter",
        "input",
        "str",
        "bytes",
        "int",
        "object",
        "super",
        "next",
        "round",
        "dict",
        "list",
        "set",
        "max",
        "min",
        "sum",
        "any",
        "all",
        "print",
        "callable",
        "reversed",
        "TimeoutError",
        "ConnectionError",
        "FileNotFoundError",
        "ExceptionGroup",
        "BaseExceptionGroup",
        "anext",
        "aiter",
    ],
};
