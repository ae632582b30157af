//! Parses a file and keeps what the host asks of it.

use std::ops::Range;

use super::definitions::{self, Definition};
use super::grammar::{Grammar, Kind, Sections};
use super::mutations::Mutation;
use super::parser::{only_code, parse_tree};
use super::plain;
use super::tokens::{self, Token};
use crate::ecosystems::{extension_of, language_of};

pub struct Outline {
    /// The file itself, then its definitions in the order in which they start.
    pub definitions: Vec<Definition>,
    pub tokens: Vec<Token>,
    /// One for each line of imports, types and the like.
    pub declarations: Vec<Token>,
    pub mutations: Vec<Mutation>,
}

impl Outline {
    /// `None` means that the language is unknown, or the file is binary or too large.
    pub fn parse(path: &str, source: &[u8]) -> Option<Self> {
        let grammar = grammar_of(path)?;
        let tree = parse_tree(grammar, source)?;
        let definitions = definitions::find(grammar, tree.root_node(), source);
        let tests: Vec<Range<usize>> = definitions
            .iter()
            .filter(|definition| definition.kind == Kind::Test)
            .map(|definition| definition.range.clone())
            .collect();
        let mut found = tokens::read(
            grammar,
            tree.root_node(),
            &only_code(grammar, source),
            &tests,
        );
        if let Some(sections) = grammar.sections(source) {
            found.code.extend(tokens_beside_code(source, sections));
            found.code.sort_by_key(|token| token.start);
        }
        Some(Self {
            definitions,
            tokens: found.code,
            declarations: found.declarations,
            mutations: found.mutations,
        })
    }

    /// The outline of any text. It has no definitions, and goes by common comment marks.
    pub fn plain(path: &str, source: &[u8]) -> Self {
        let marks = (language_of(path).syntax.marks)(extension_of(path));
        Self {
            definitions: vec![Definition::file(source, None)],
            tokens: plain::tokens(&marks, source),
            declarations: plain::imports(&marks, source),
            mutations: Vec::new(),
        }
    }

    /// The tokens that start in a range of bytes.
    pub fn tokens_in(&self, range: &Range<usize>) -> &[Token] {
        starting_in(&self.tokens, range)
    }

    pub fn declarations_in(&self, range: &Range<usize>) -> &[Token] {
        starting_in(&self.declarations, range)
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

fn starting_in<'a>(tokens: &'a [Token], range: &Range<usize>) -> &'a [Token] {
    let start = tokens.partition_point(|token| token.start < range.start);
    let end = tokens.partition_point(|token| token.start < range.end);
    &tokens[start..end.max(start)]
}

/// The lines of the template, and those of the styles.
fn tokens_beside_code(source: &[u8], sections: Sections) -> Vec<Token> {
    let mut template = source.to_vec();
    let mut tokens = Vec::new();
    for range in sections.code.iter().chain(&sections.style) {
        template[range.clone()].fill(b'\n');
    }
    tokens.extend(Token::by_line(&template, 0..source.len(), false));
    for range in sections.style {
        tokens.extend(Token::by_line(source, range, true));
    }
    tokens
}

/// The bytes of a component that are its style sheets.
pub fn styles(path: &str, source: &[u8]) -> Vec<Range<usize>> {
    let sections = grammar_of(path).and_then(|grammar| grammar.sections(source));
    sections.unwrap_or_default().style
}

/// Whether the file is free of syntax errors, or `None` if it cannot be parsed at all.
///
/// A grammar can lag behind its language, so `false` means little unless another version of the
/// same file gives `true`.
pub fn parses(path: &str, source: &[u8]) -> Option<bool> {
    let tree = parse_tree(grammar_of(path)?, source)?;
    if tree.root_node().has_error() {
        return Some(false);
    }
    let find_error = language_of(path).syntax.hidden_error;
    Some(find_error.is_none_or(|find| find(tree.root_node()).is_none()))
}

/// Makes `variant`, which mixes the versions `old` and `new` of a file, import just what it uses.
/// `None` means that it can stay as it is.
pub fn mend_imports(path: &str, variant: &[u8], old: &[u8], new: &[u8]) -> Option<Vec<u8>> {
    language_of(path).syntax.mend_imports?(variant, old, new)
}

pub(super) fn grammar_of(path: &str) -> Option<&'static dyn Grammar> {
    let choose = language_of(path).syntax.grammar?;
    Some(choose(extension_of(path)))
}
