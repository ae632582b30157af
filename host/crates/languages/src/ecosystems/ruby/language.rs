//! Ruby's files.

use crate::ecosystems::language::{Language, LanguageFiles, Syntax};
use crate::ecosystems::lists::patterns;
use crate::syntax::plain::CommentMarks;

pub static LANGUAGE: Language = Language {
    extensions: &["rb", "rake"],
    syntax: Syntax {
        marks: |_| CommentMarks::free_form(&["#"], None, &["require ", "require_relative "]),
        grammar: Some(|_| &super::grammar::Ruby),
        hidden_error: None,
        mend_imports: None,
        guards: Some(&super::guards::GUARDS),
        names: None,
    },
    files: LanguageFiles {
        tests: patterns![r"(^|/)(spec|test)/.*_(spec|test)\.rb$"],
        possible_tests: patterns![],
        runner_stand_ins: patterns![],
        declarations: patterns![],
    },
    test_lines: patterns![
        r"(?m)^\s*def\s+test",
        r"(?m)^\s*(RSpec\.)?(describe|it|test)\b[\s(.]+\W"
    ],
    missing_name_errors: patterns![
        r"uninitialized constant (?:\w+::)*(\w+)",
        r"undefined method [`'](\w+)",
    ],
};
