//! Go's files.

use super::grammar;
use crate::ecosystems::language::{Language, LanguageFiles, Syntax, TestSource};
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
    },
    files: LanguageFiles {
        tests: patterns![r"_test\.go$"],
        possible_tests: patterns![],
        shared_tests: &[],
        runner_stand_ins: patterns![],
        declarations: patterns![],
    },
    tests: TestSource {
        test_lines: patterns![r"(?m)^\s*func\s+Test"],
        definition_lines: patterns![r"^func "],
        import_lines: patterns![],
        silencing_lines: patterns![],
        far_reaching_lines: patterns![r"^//go:build", r"^func TestMain"],
        inline: None,
        shadowed: None,
    },
    missing_name_errors: patterns![
        r"undefined: (?:\w+\.)?(\w+)",
        r"has no field or method (\w+)",
        r"arguments in call to (?:\w+\.)*(\w+)",
    ],
};
