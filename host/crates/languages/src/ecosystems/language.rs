//! A programming language. What it knows applies only to the files that have its extensions.

use tree_sitter::Node;

use super::lists::{Patterns, Words};
use crate::syntax::grammar::Grammar;
use crate::syntax::guards::Guards;
use crate::syntax::names::NameRules;
use crate::syntax::plain::CommentMarks;

type FindError = for<'tree> fn(root: Node<'tree>) -> Option<(Node<'tree>, &'static str)>;
type MendImports = fn(variant: &[u8], old: &[u8], new: &[u8]) -> Option<Vec<u8>>;

pub struct Language {
    pub extensions: Words,
    pub(crate) syntax: Syntax,
    pub(super) files: LanguageFiles,
    /// Lines, anywhere in a file, that show it to define tests.
    pub(super) test_lines: Patterns,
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
    /// They find the uses of a name that is gone, where no compiler does.
    pub names: Option<&'static NameRules>,
}

/// What a file is for, by its path.
pub struct LanguageFiles {
    /// Paths that by convention hold tests, and nothing else.
    pub tests: Patterns,
    /// Paths that often hold tests, but that sources have too.
    pub possible_tests: Patterns,
    /// Paths that would be loaded in a runner's place.
    pub runner_stand_ins: Patterns,
    /// Paths that only a type checker reads.
    pub declarations: Patterns,
}

impl Language {
    /// Whether this is a real language, and not the guesses about the files that none claims.
    pub fn is_known(&self) -> bool {
        !self.extensions.is_empty()
    }

    pub fn is_compiled(&self) -> bool {
        self.syntax
            .guards
            .is_some_and(|guards| guards.is_compiled())
    }

    /// Whether no compiler finds a name that is gone, or is defined twice.
    pub fn is_interpreted(&self) -> bool {
        self.syntax
            .guards
            .is_some_and(|guards| !guards.is_compiled())
    }

    pub fn defines_tests(&self, source: &[u8]) -> bool {
        self.test_lines.is_match(&String::from_utf8_lossy(source))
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
