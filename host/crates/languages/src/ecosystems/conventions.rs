//! The patterns that hold for files in any language.

use crate::ecosystems::lists::{Patterns, patterns};

/// Paths that hold tests or their data, and nothing else.
/// Deeper down, a folder of such a name may be a part of the program.
pub static TEST_FILES: Patterns = patterns![r"^((packages|crates|apps|libs)/[^/]+/)?(tests?|e2e)/"];
/// Paths that often hold tests, but that sources have too.
pub static POSSIBLE_TEST_FILES: Patterns = patterns![
    r"(^|/)(tests?|specs?|e2e)/",
    r"[._-](test|spec)s?\.[a-z]+$",
    r"(^|/)tests?([_-][^/]*)?\.sh$",
];
/// Lines that import.
pub static IMPORT_LINES: Patterns = patterns![r"^import "];
/// Lines that defeat a test when they are put in or before it.
pub static SILENCING_LINES: Patterns = patterns![
    // A decorator or an attribute can switch a test off.
    r"(?i)^(@|#\[).*(skip|xfail|expectedfailure|ignore|disabled|should_panic|cfg\(|patch)",
    r"(?i)\bskip(test|now|f)?\(",
    // Control flow and block comments can go around its assertions.
    r"(?i)^(return|continue|break|exit|try|if|with|raise|del)\b",
    r#"^(/\*|"""|''')"#,
    // A mock or an assignment to a member can replace what it tests.
    r"(?i)\b(mock|patch)\b",
    r"^\w+(\.\w+)+\s*=[^=]",
];
