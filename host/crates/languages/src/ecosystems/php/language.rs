//! PHP's files.

use crate::ecosystems::language::{Language, LanguageFiles, Syntax};
use crate::ecosystems::lists::patterns;
use crate::syntax::plain::CommentMarks;

pub static LANGUAGE: Language = Language {
    extensions: &["php"],
    syntax: Syntax {
        marks: |_| CommentMarks::like_c(&["use "]),
        grammar: Some(|_| &super::grammar::Php),
        hidden_error: None,
        mend_imports: None,
        guards: Some(&super::guards::GUARDS),
        names: None,
    },
    files: LanguageFiles {
        tests: patterns![r"(^|/)[Tt]ests?/(.+/)?\w*Test(Case)?\.php$"],
        possible_tests: patterns![r"Tests?\.php$"],
        runner_stand_ins: patterns![],
        declarations: patterns![],
    },
    test_lines: patterns![r"(?m)^\s*((public )?function test|#\[Test\]|\* @test\b)"],
    missing_name_errors: patterns![
        r"Call to undefined (?:function|method) (?:[\w\\]+(?:\\|::))?(\w+)",
        r#"(?:Class|Undefined constant) "(?:\w+\\)*(\w+)""#,
        r"Unknown named parameter \$(\w+)",
    ],
};
