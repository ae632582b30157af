//! Guesses about the files that no language claims.

use crate::ecosystems::language::{Language, LanguageFiles, Syntax, TestSource};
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
    },
    files: LanguageFiles {
        tests: patterns![],
        possible_tests: patterns![r"Tests?\.(cs|php|swift)$"],
        shared_tests: &[],
        runner_stand_ins: patterns![],
        declarations: patterns![],
    },
    tests: TestSource {
        test_lines: patterns![r"(?m)^\s*@Test\b", r"(?m)^\s*(describe|it|test)\b[\s(.]+\W"],
        definition_lines: patterns![
            r"^(class|def|fn|func|function) ",
            r"^(it|test|describe)(\.\w+)*\("
        ],
        import_lines: patterns![r"^use "],
        silencing_lines: patterns![],
        far_reaching_lines: patterns![r"\.only\b"],
        inline: None,
        shadowed: None,
    },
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
        "php" => CommentMarks::like_c(&["use "]),
        "json" | "jsonc" | "json5" | "scss" | "less" | "zig" => CommentMarks::like_c(&[]),
        "css" => CommentMarks::free_form(&[], BLOCK, &[]),
        "sql" => CommentMarks::free_form(&["--"], BLOCK, &[]),
        "lua" => CommentMarks::free_form(&["--"], Some(("--[[", "]]")), &[]),
        "html" | "htm" | "xml" | "svg" => CommentMarks::free_form(&[], MARKUP, &[]),
        "vue" | "svelte" => CommentMarks::free_form(&["//"], MARKUP, &["import "]),
        "toml" | "ex" | "exs" => CommentMarks::free_form(&["#"], None, &[]),
        "hs" | "elm" => CommentMarks::by_line(&["--"], &["import "]),
        "ini" | "cfg" => CommentMarks::by_line(&["#", ";"], &[]),
        "clj" | "el" | "lisp" => CommentMarks::by_line(&[";"], &[]),
        "erl" | "tex" => CommentMarks::by_line(&["%"], &[]),
        _ => CommentMarks::by_line(&["#"], &[]),
    }
}
