//! The files of JavaScript and TypeScript, which the same runners test.

use super::component::Component;
use super::javascript::JavaScript;
use super::typescript::TypeScript;
use crate::ecosystems::language::{Language, LanguageFiles, Syntax};
use crate::ecosystems::lists::patterns;
use crate::syntax::grammar::Grammar;
use crate::syntax::names::NameRules;
use crate::syntax::plain::CommentMarks;

pub(super) const EXTENSIONS: &[&str] = &[
    "js", "jsx", "cjs", "mjs", "ts", "tsx", "cts", "mts", "vue", "svelte", "astro",
];

pub static LANGUAGE: Language = Language {
    extensions: EXTENSIONS,
    syntax: Syntax {
        marks: |_| CommentMarks::like_c(&["import "]),
        grammar: Some(grammar),
        hidden_error: None,
        mend_imports: None,
        guards: Some(&super::guards::GUARDS),
        names: Some(&NAMES),
    },
    files: LanguageFiles {
        tests: patterns![r"\.(test|spec|tst)(-d)?\.[cm]?[jt]sx?$"],
        possible_tests: patterns![r"(^|/)tests?([_-][^/]*)?\.[cm]?[jt]s$"],
        runner_stand_ins: patterns![],
        declarations: patterns![r"\.d\.[cm]?ts$"],
    },
    test_lines: patterns![r"(?m)^\s*(describe|it|test)\b[\s(.]+\W"],
    missing_name_errors: patterns![
        r"(?:export named|exported member|Named export) '(\w+)'",
        r"Property '(\w+)' does not exist",
        r"(\w+)\)? is not a (?:function|constructor)",
        r"(?:Cannot find module|Failed to load url|Failed to resolve import) \W?\.[\w./-]*/(\w+)",
    ],
};

static NAMES: NameRules = NameRules {
    uses: &[
        "identifier",
        "shorthand_property_identifier",
        "shorthand_property_identifier_pattern",
    ],
    unrelated: &[("export_specifier", "alias")],
    bindings: &[
        ("import_statement", ""),
        ("variable_declarator", "name"),
        ("function_declaration", "name"),
        ("generator_function_declaration", "name"),
        ("function_expression", "name"),
        ("class_declaration", "name"),
        ("enum_declaration", "name"),
        ("for_in_statement", "left"),
        ("catch_clause", "parameter"),
        ("arrow_function", "parameter"),
        ("formal_parameters", ""),
    ],
    wildcard: "",
    built_in: &[
        "fetch",
        "Headers",
        "Request",
        "Response",
        "FormData",
        "Blob",
        "File",
        "URL",
        "URLSearchParams",
        "Buffer",
        "process",
        "console",
        "crypto",
        "performance",
        "Promise",
        "AbortController",
        "TextEncoder",
        "TextDecoder",
        "WebSocket",
        "setTimeout",
        "structuredClone",
        "describe",
        "it",
        "test",
        "expect",
        "beforeEach",
        "afterEach",
        "jest",
        "vi",
    ],
};

fn grammar(extension: &str) -> &'static dyn Grammar {
    match extension {
        "ts" | "mts" | "cts" => &TypeScript { has_jsx: false },
        "tsx" => &TypeScript { has_jsx: true },
        "vue" | "svelte" | "astro" => &Component,
        _ => &JavaScript,
    }
}
