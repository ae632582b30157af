//! Rust's files.

use super::grammar::Rust;
use crate::ecosystems::language::{Language, LanguageFiles, Syntax};
use crate::ecosystems::lists::patterns;
use crate::syntax::plain::CommentMarks;

pub static LANGUAGE: Language = Language {
    extensions: &["rs"],
    syntax: Syntax {
        marks: |_| CommentMarks::like_c(&["use "]),
        grammar: Some(|_| &Rust),
        hidden_error: None,
        mend_imports: None,
        guards: Some(&super::guards::GUARDS),
        names: None,
    },
    files: LanguageFiles {
        tests: patterns![],
        possible_tests: patterns![r"(^|/)tests?([_-][^/]*)?\.rs$"],
        runner_stand_ins: patterns![],
        declarations: patterns![],
    },
    test_lines: patterns![r"(?m)^\s*#\[(\w+::)?test\b"],
    missing_name_errors: patterns![
        r"cannot find [a-z ,]+ `(\w+)`",
        r"unresolved imports? `(?:\w+::)*(\w+)`",
        r"no [a-z ]+ named `(\w+)`",
    ],
};
