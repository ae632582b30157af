//! The files of the JVM's languages.

use super::grammar::Java;
use crate::ecosystems::language::{Language, LanguageFiles, Syntax};
use crate::ecosystems::lists::patterns;
use crate::syntax::plain::CommentMarks;

pub static JAVA: Language = Language {
    extensions: &["java"],
    syntax: Syntax {
        marks: |_| CommentMarks::like_c(&["import "]),
        grammar: Some(|_| &Java),
        hidden_error: None,
        mend_imports: None,
        guards: Some(&super::guards::GUARDS),
        names: None,
    },
    files: LanguageFiles {
        tests: patterns![],
        possible_tests: patterns![r"Tests?\.java$"],
        runner_stand_ins: patterns![],
        declarations: patterns![],
    },
    test_lines: patterns![r"(?m)^\s*@Test\b"],
    missing_name_errors: patterns![
        r"symbol: +(?:method|class|variable) (\w+)",
        r"method (\w+) in class \S+ cannot be applied"
    ],
};

pub static KOTLIN: Language = Language {
    extensions: &["kt", "kts"],
    syntax: Syntax {
        marks: |_| CommentMarks::like_c(&["import "]),
        grammar: None,
        hidden_error: None,
        mend_imports: None,
        guards: None,
        names: None,
    },
    files: LanguageFiles {
        tests: patterns![],
        possible_tests: patterns![r"Tests?\.kt$"],
        runner_stand_ins: patterns![],
        declarations: patterns![],
    },
    test_lines: patterns![r"(?m)^\s*@Test\b", r"(?m)^\s*(describe|it|test)\b[\s(.]+\W"],
    missing_name_errors: patterns![r"[Uu]nresolved reference:? '?(\w+)"],
};

pub static GROOVY_AND_SCALA: Language = Language {
    extensions: &["groovy", "gradle", "scala"],
    syntax: Syntax {
        marks: |_| CommentMarks::like_c(&["import "]),
        grammar: None,
        hidden_error: None,
        mend_imports: None,
        guards: None,
        names: None,
    },
    files: LanguageFiles {
        tests: patterns![],
        possible_tests: patterns![],
        runner_stand_ins: patterns![],
        declarations: patterns![],
    },
    test_lines: patterns![
        r"(?m)^\s*(@Test\b|def\s+test)",
        r"(?m)^\s*(describe|it|test)\b[\s(.]+\W"
    ],
    missing_name_errors: patterns![],
};
