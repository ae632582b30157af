//! A programming language. What it knows applies only to the files that have its extensions.

use tree_sitter::Node;

use super::conventions;
use super::lists::{Names, Patterns, Words, is_listed};
use super::tree::split;
use crate::syntax::grammar::Grammar;
use crate::syntax::guards::Guards;
use crate::syntax::plain::CommentMarks;

type FindError = for<'tree> fn(root: Node<'tree>) -> Option<(Node<'tree>, &'static str)>;
type MendImports = fn(variant: &[u8], old: &[u8], new: &[u8]) -> Option<Vec<u8>>;

pub struct Language {
    pub extensions: Words,
    pub(crate) syntax: Syntax,
    pub(super) files: LanguageFiles,
    pub(super) tests: TestSource,
    /// Errors about a name that the code lacks or takes other arguments for. It is their one group.
    pub(super) missing_name_errors: Patterns,
}

pub struct Syntax {
    /// What is known of a file that is not parsed.
    pub marks: fn(extension: &str) -> CommentMarks,
    pub grammar: Option<fn(extension: &str) -> &'static dyn Grammar>,
    /// Finds an error that the grammar allows, and says what is wrong.
    pub hidden_error: Option<FindError>,
    /// Makes a mix of two versions of a file import just what it uses, where builds insist on that.
    pub mend_imports: Option<MendImports>,
    /// Without them, each mutant takes a start of the runner, and may take the whole suite.
    pub guards: Option<&'static Guards>,
}

/// What a file is for, by its path.
pub struct LanguageFiles {
    /// Paths that by convention hold tests, and nothing else.
    pub tests: Patterns,
    /// Paths that often hold tests, but that sources have too.
    pub possible_tests: Patterns,
    /// Test files that bear on the tests in other files.
    pub shared_tests: Names,
    /// Paths that would be loaded in a runner's place.
    pub runner_stand_ins: Patterns,
    /// Paths that only a type checker reads.
    pub declarations: Patterns,
}

/// How tests are written. Each pattern but the first is matched against one line, without its
/// indentation.
pub struct TestSource {
    /// Lines, anywhere in a file, that show it to define tests.
    pub test_lines: Patterns,
    /// Lines that start a test, a group of tests or a helper.
    pub definition_lines: Patterns,
    pub import_lines: Patterns,
    /// Lines that defeat a test when they are put in or before it.
    pub silencing_lines: Patterns,
    /// Lines that can defeat tests other than the one that they stand in.
    pub far_reaching_lines: Patterns,
    /// Finds the tests inside a source file.
    pub inline: Option<fn(source: &str) -> Option<&str>>,
    /// Counts the tests that a later one of the same name replaces.
    pub shadowed: Option<fn(source: &str) -> usize>,
}

impl Language {
    /// Whether this is a real language, and not the guesses about the files that none claims.
    pub fn is_known(&self) -> bool {
        !self.extensions.is_empty()
    }

    pub fn is_shared_test_file(&self, path: &str) -> bool {
        is_listed(split(path).1, self.files.shared_tests)
    }

    pub fn defines_tests(&self, source: &[u8]) -> bool {
        self.tests
            .test_lines
            .is_match(&String::from_utf8_lossy(source))
    }

    pub fn inline_tests<'a>(&self, source: &'a str) -> Option<&'a str> {
        self.tests.inline?(source)
    }

    pub fn shadowed_tests(&self, source: &str) -> usize {
        self.tests.shadowed.map_or(0, |count| count(source))
    }

    pub fn starts_definition(&self, line: &str) -> bool {
        self.tests.definition_lines.is_match(line)
    }

    pub fn is_import(&self, line: &str) -> bool {
        conventions::IMPORT_LINES.is_match(line) || self.tests.import_lines.is_match(line)
    }

    pub fn silences_its_test(&self, line: &str) -> bool {
        conventions::SILENCING_LINES.is_match(line) || self.tests.silencing_lines.is_match(line)
    }

    pub fn reaches_other_tests(&self, line: &str) -> bool {
        self.tests.far_reaching_lines.is_match(line)
    }
}

impl PartialEq for Language {
    fn eq(&self, other: &Self) -> bool {
        self.extensions == other.extensions
    }
}

pub fn extension_of(path: &str) -> &str {
    path.rsplit_once('.').unwrap_or_default().1
}
