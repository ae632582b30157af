//! The files of JavaScript and TypeScript, which the same runners test.

use super::javascript::JavaScript;
use super::typescript::TypeScript;
use crate::ecosystems::language::{Language, LanguageFiles, Syntax, TestSource};
use crate::ecosystems::lists::patterns;
use crate::syntax::grammar::Grammar;
use crate::syntax::plain::CommentMarks;

pub static LANGUAGE: Language = Language {
    extensions: &["js", "jsx", "cjs", "mjs", "ts", "tsx", "cts", "mts"],
    syntax: Syntax {
        marks: |_| CommentMarks::like_c(&["import "]),
        grammar: Some(grammar),
        hidden_error: None,
        mend_imports: None,
        guards: Some(&super::guards::GUARDS),
    },
    files: LanguageFiles {
        tests: patterns![r"\.(test|spec)\.[cm]?[jt]sx?$"],
        possible_tests: patterns![r"(^|/)tests?([_-][^/]*)?\.[cm]?[jt]s$"],
        shared_tests: &[],
        runner_stand_ins: patterns![],
        declarations: patterns![r"\.d\.[cm]?ts$"],
    },
    tests: TestSource {
        test_lines: patterns![r"(?m)^\s*(describe|it|test)\b[\s(.]+\W"],
        definition_lines: patterns![
            r"^(export )?(async )?function ",
            r"^(it|test|describe)(\.\w+)*[(`]",
            r"^class "
        ],
        import_lines: patterns![],
        silencing_lines: patterns![r"(?i)\bspyon\b"],
        far_reaching_lines: patterns![
            r"\.only\b",
            r"^f(it|describe)\(",
            r"^(vi|jest)\.mock\(",
            r"\bprocess\.exit\(",
        ],
        inline: None,
        shadowed: None,
    },
    missing_name_errors: patterns![
        r"(?:export named|exported member|Named export) '(\w+)'",
        r"Property '(\w+)' does not exist",
        r"(\w+)\)? is not a (?:function|constructor)",
        r"(?:Cannot find module|Failed to load url|Failed to resolve import) \W?\.[\w./-]*/(\w+)",
    ],
};

fn grammar(extension: &str) -> &'static dyn Grammar {
    match extension {
        "ts" | "mts" | "cts" => &TypeScript { has_jsx: false },
        "tsx" => &TypeScript { has_jsx: true },
        _ => &JavaScript,
    }
}
