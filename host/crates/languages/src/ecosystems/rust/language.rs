//! Rust's files.

use std::sync::LazyLock;

use regex::Regex;

use super::grammar::Rust;
use crate::ecosystems::language::{Language, LanguageFiles, Syntax, TestSource};
use crate::ecosystems::lists::patterns;
use crate::syntax::plain::CommentMarks;
use base::text::pattern;

pub static LANGUAGE: Language = Language {
    extensions: &["rs"],
    syntax: Syntax {
        marks: |_| CommentMarks::like_c(&["use "]),
        grammar: Some(|_| &Rust),
        hidden_error: None,
        mend_imports: None,
        guards: Some(&super::guards::GUARDS),
    },
    files: LanguageFiles {
        tests: patterns![],
        possible_tests: patterns![r"(^|/)tests?([_-][^/]*)?\.rs$"],
        shared_tests: &[],
        runner_stand_ins: patterns![],
        declarations: patterns![],
    },
    tests: TestSource {
        test_lines: patterns![r"(?m)^\s*#\[(\w+::)?test\b"],
        definition_lines: patterns![r"^(pub )?(async )?fn ", r"^mod "],
        import_lines: patterns![r"^use "],
        silencing_lines: patterns![],
        far_reaching_lines: patterns![r"^#!\[cfg", r"\bprocess::exit\("],
        inline: Some(inline_tests),
        shadowed: None,
    },
    missing_name_errors: patterns![
        r"cannot find [a-z ,]+ `(\w+)`",
        r"unresolved imports? `(?:\w+::)*(\w+)`",
        r"no [a-z ]+ named `(\w+)`",
    ],
};

static TEST_MODULE: LazyLock<Regex> =
    pattern!(r"#\[cfg\(test\)\](\s*(#\[.*\]|//.*))*\s*(pub(\(\w+\))? )?mod \w+\s*\{");

/// The text from the first test module to the brace, in the first column, that closes the last.
fn inline_tests(source: &str) -> Option<&str> {
    let first = TEST_MODULE.find(source)?.start();
    let last = TEST_MODULE.find_iter(source).last()?.start();
    let end = match source[last..].find("\n}") {
        Some(offset) => last + offset + "\n}".len(),
        None => source.len(),
    };
    Some(&source[first..end])
}
