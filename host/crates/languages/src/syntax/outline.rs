//! Parses a file and keeps what the host asks of it.

use std::ops::Range;

use super::definitions::{self, Definition};
use super::language::{Kind, Language};
use super::mutations::Mutation;
use super::parser::parse_tree;
use super::tokens::{self, Token};
use super::{go, java, javascript, plain, python, rust, typescript};

pub struct Outline {
    /// The file itself, then its definitions in the order in which they start.
    pub definitions: Vec<Definition>,
    pub tokens: Vec<Token>,
    pub mutations: Vec<Mutation>,
}

impl Outline {
    /// `None` means that the language is unknown, or the file is binary or too large.
    pub fn parse(path: &str, source: &[u8]) -> Option<Self> {
        let language = language_of(path)?;
        let tree = parse_tree(language, source)?;
        let definitions = definitions::find(language, tree.root_node(), source);
        let tests: Vec<Range<usize>> = definitions
            .iter()
            .filter(|definition| definition.kind == Kind::Test)
            .map(|definition| definition.range.clone())
            .collect();
        let (tokens, mutations) = tokens::read(language, tree.root_node(), source, &tests);
        Some(Self {
            definitions,
            tokens,
            mutations,
        })
    }

    /// The outline of any text. It has no definitions, and goes by common comment marks.
    pub fn plain(path: &str, source: &[u8]) -> Self {
        Self {
            definitions: vec![Definition::file(source, None)],
            tokens: plain::tokens(path, source),
            mutations: Vec::new(),
        }
    }

    /// The tokens that start in a range of bytes.
    pub fn tokens_in(&self, range: &Range<usize>) -> &[Token] {
        let start = self
            .tokens
            .partition_point(|token| token.start < range.start);
        let end = self.tokens.partition_point(|token| token.start < range.end);
        &self.tokens[start..end]
    }

    /// A definition's name after those of its containers, such as `Cart.total`.
    pub fn qualified_name(&self, mut index: usize) -> String {
        let mut names = Vec::new();
        while index != 0 {
            names.push(self.definitions[index].name.as_str());
            index = self.definitions[index].parent;
        }
        names.reverse();
        names.join(".")
    }
}

/// Whether the file is free of syntax errors, or `None` if it cannot be parsed at all.
///
/// A grammar can lag behind its language, so `false` means little unless another version of the
/// same file gives `true`.
pub fn parses(path: &str, source: &[u8]) -> Option<bool> {
    let tree = parse_tree(language_of(path)?, source)?;
    if tree.root_node().has_error() {
        return Some(false);
    }
    let is_python = path.ends_with(".py");
    Some(!(is_python && python::empty_block(tree.root_node()).is_some()))
}

pub(super) fn language_of(path: &str) -> Option<&'static dyn Language> {
    Some(match path.rsplit_once('.')?.1 {
        "py" | "pyi" => &python::Python,
        "js" | "jsx" | "mjs" | "cjs" => &javascript::JavaScript,
        "ts" | "mts" | "cts" => &typescript::TypeScript { has_jsx: false },
        "tsx" => &typescript::TypeScript { has_jsx: true },
        "go" => &go::Go,
        "rs" => &rust::Rust,
        "java" => &java::Java,
        _ => return None,
    })
}
