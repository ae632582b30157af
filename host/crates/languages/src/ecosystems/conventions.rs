//! The patterns that hold for files in any language.

use crate::ecosystems::lists::{Patterns, patterns};

/// Paths that hold tests or their data, and nothing else.
pub static TEST_FILES: Patterns = patterns![
    // Deeper down, a folder of such a name may be a part of the program.
    r"^((packages|crates|apps|libs)/[^/]+/)?(tests?|e2e|(type|typing)[-_]?tests|test-d)/",
    r"(^|/)[^/]+\.(Unit|Integration)?Tests?/",
    // Expected output is a test wherever it lies.
    r"\.(golden|snap|ambr|expected|approved|verified)(\.\w+)?$",
    r"(^|/)snapshots/.+\.(txt|json|html|xml|ya?ml|out)$",
];
/// Folders whose data belongs to tests. Code there may be a part of the program.
pub static DATA_FOLDERS: Patterns =
    patterns![r"(^|/)(tests|goldens?|golden_files|expected(_outputs?)?)/"];
/// Paths that often hold tests, but that sources have too.
pub static POSSIBLE_TEST_FILES: Patterns = patterns![
    r"(^|/)(tests?|specs?|e2e)/",
    r"[._-](test|spec)s?\.[a-z]+$",
    r"(^|/)tests?([_-][^/]*)?\.sh$",
];
