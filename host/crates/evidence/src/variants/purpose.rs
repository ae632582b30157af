//! What a changed file is for.

use std::sync::LazyLock;

use regex::Regex;

use base::Change;
use base::text::pattern;
use base::workspace::Blob;
use languages::ecosystems::{FileKind, classify};

static LOCK_FILE: LazyLock<Regex> = pattern!(
    r"(?x) (^|/)
    ( [^/]+\.lock(b|file)? | [^/]+[-.]lock\.(json|yaml) | npm-shrinkwrap\.json | go(\.work)?\.sum
    | requirements[^/]*\.txt )$"
);
/// Files for people, editors, type checkers and the forge, which no program under test reads.
static HOUSEKEEPING: LazyLock<Regex> = pattern!(
    r"(?x) ^\.(github|vscode|idea|changeset)/ | \.pyi$ | \.d\.[cm]?ts$ | ^docs?/.+\.(txt|png|svg)$
    | (^|/)
      ( \.(gitignore|gitattributes|editorconfig|pre-commit-config\.yaml) | py\.typed
      | (README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CHANGELOG|CHANGES)(-\w+)?(\.txt|\.adoc)? )$"
);
static TEST_DEFINITION: LazyLock<Regex> = pattern!(
    r"(?mx) ^\s*( (async\s+)?def\s+test | \#\[(\w+::)?test\b | @Test\b | func\s+Test
    | (RSpec\.)?(describe|it|test)\b[\s(.]+\W )"
);

const SYMLINK_MODE: u32 = 0o120000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Source,
    /// Tests, or their data, helpers or settings.
    Tests,
    Manifest,
    /// A list of the versions of dependencies.
    Lock,
    Document,
}

pub fn purpose(change: &Change) -> Purpose {
    match classify(&change.path) {
        FileKind::Test | FileKind::TestSettings => Purpose::Tests,
        FileKind::PossibleTest if holds_tests(change) => Purpose::Tests,
        _ if LOCK_FILE.is_match(&change.path) => Purpose::Lock,
        FileKind::Manifest => Purpose::Manifest,
        FileKind::Document => Purpose::Document,
        _ if HOUSEKEEPING.is_match(&change.path) => Purpose::Document,
        FileKind::Source | FileKind::PossibleTest => Purpose::Source,
    }
}

/// The snapshot decides where it can, so that a worker cannot turn a source into a test.
fn holds_tests(change: &Change) -> bool {
    let Some(blob) = change.before.as_ref().or(change.after.as_ref()) else {
        return false;
    };
    change.path.ends_with(".sh") || defines_tests(blob)
}

pub fn defines_tests(blob: &Blob) -> bool {
    TEST_DEFINITION.is_match(&String::from_utf8_lossy(&blob.bytes))
}

pub fn is_text(blob: &Blob) -> bool {
    blob.mode != SYMLINK_MODE && !blob.bytes.contains(&0)
}
