//! Guesses about the files that no language claims.

use crate::ecosystems::language::{Language, LanguageFiles, Syntax};
use crate::ecosystems::lists::patterns;
use crate::syntax::plain::CommentMarks;

pub static UNKNOWN: Language = Language {
    extensions: &[],
    syntax: Syntax {
        marks,
        grammar: None,
        hidden_error: None,
        mend_imports: None,
        guards: None,
        names: None,
    },
    files: LanguageFiles {
        tests: patterns![r"[_-](unit)?tests?\.(c|cc|cpp|cxx|exs|dart|zig)$"],
        possible_tests: patterns![r"Tests?\.(cs|swift)$"],
        runner_stand_ins: patterns![],
        declarations: patterns![],
    },
    test_lines: patterns![
        r"(?m)^\s*(@Test\b|\[(Fact|Theory|Test)|(public )?func test)",
        r"(?m)^\s*(describe|it|test)\b[\s(.]+\W"
    ],
    missing_name_errors: patterns![],
};

fn marks(extension: &str) -> CommentMarks {
    const MARKUP: Option<(&str, &str)> = Some(("<!--", "-->"));
    const BLOCK: Option<(&str, &str)> = Some(("/*", "*/"));
    match extension {
        "c" | "h" | "cc" | "cpp" | "cxx" | "hpp" | "m" | "mm" => {
            CommentMarks::like_c(&["#include", "#import"])
        }
        "swift" | "dart" | "proto" => CommentMarks::like_c(&["import "]),
        "cs" => CommentMarks::like_c(&["using System", "global using "]),
        "json" | "jsonc" | "json5" | "scss" | "less" | "zig" => CommentMarks::like_c(&[]),
        "css" => CommentMarks::free_form(&[], BLOCK, &[]),
        "sql" => CommentMarks::free_form(&["--"], BLOCK, &[]),
        "lua" => CommentMarks::free_form(&["--"], Some(("--[[", "]]")), &[]),
        "html" | "htm" | "xml" | "svg" => CommentMarks::free_form(&[], MARKUP, &[]),
        "toml" | "ex" | "exs" => CommentMarks::free_form(&["#"], None, &[]),
        "hs" | "elm" => CommentMarks::by_line(&["--"], &["import "]),
        "ini" | "cfg" => CommentMarks::by_line(&["#", ";"], &[]),
        "clj" | "el" | "lisp" => CommentMarks::by_line(&[";"], &[]),
        "erl" | "tex" => CommentMarks::by_line(&["%"], &[]),
        "sh" | "bash" | "zsh" | "yaml" | "yml" | "pl" | "r" | "cmake" | "tf" | "properties" => {
            CommentMarks::by_line(&["#"], &[])
        }
        // In a template, any mark may be text that a user sees.
        _ => CommentMarks::by_line(&[], &[]),
    }
}
