//! Go's files.

use super::grammar;
use crate::ecosystems::language::{Language, LanguageFiles, Syntax};
use crate::ecosystems::lists::patterns;
use crate::syntax::plain::CommentMarks;

pub static LANGUAGE: Language = Language {
    extensions: &["go"],
    syntax: Syntax {
        marks: |_| CommentMarks::like_c(&["import "]),
        grammar: Some(|_| &grammar::Go),
        hidden_error: None,
        mend_imports: Some(grammar::mend_imports),
        guards: Some(&super::guards::GUARDS),
        names: None,
    },
    files: LanguageFiles {
        tests: patterns![r"_test\.go$"],
        possible_tests: patterns![],
        runner_stand_ins: patterns![],
        declarations: patterns![],
    },
    test_lines: patterns![r"(?m)^\s*func\s+Test"],
    missing_name_errors: patterns![
        r"undefined: (?:\w+\.)?(\w+)",
        r"has no field or method (\w+)",
        r"arguments in call to (?:\w+\.)*(\w+)",
    ],
};
