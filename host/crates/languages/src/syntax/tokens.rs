//! The tokens that decide what code does. Two texts with equal tokens differ only in comments,
//! layout, imports or type hints.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use tree_sitter::Node;

use super::grammar::{Grammar, NodeInTree, Role};
use super::incidental::is_incidental;
use super::mutations::{self, Mutation};
use super::node::is_comment;

pub const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub start: usize,
    /// The hash of its text.
    pub text: u64,
    /// Its depth in the tree, which stands for indentation and parentheses.
    pub depth: usize,
    /// Whether no test is expected to notice it.
    pub is_incidental: bool,
}

/// What a walk over a tree has found.
#[derive(Default)]
pub struct Tokens {
    pub code: Vec<Token>,
    /// One for each line of what is `Role::Ignored`.
    pub declarations: Vec<Token>,
    pub mutations: Vec<Mutation>,
}

impl Token {
    pub fn are_same(left: &[Token], right: &[Token]) -> bool {
        left.iter().map(Token::key).eq(right.iter().map(Token::key))
    }

    /// Whether they differ in nothing that a test is expected to notice.
    pub fn are_alike(left: &[Token], right: &[Token]) -> bool {
        let telling = |token: &Token| (!token.is_incidental).then(|| token.key());
        left.iter()
            .filter_map(telling)
            .eq(right.iter().filter_map(telling))
    }

    fn key(&self) -> (u64, usize) {
        (self.text, self.depth)
    }

    /// One for each line in `range` that is not blank.
    pub(super) fn by_line(source: &[u8], range: Range<usize>, is_incidental: bool) -> Vec<Self> {
        let mut tokens = Vec::new();
        let mut offset = range.start;
        for line in source[range].split_inclusive(|byte| *byte == b'\n') {
            if !line.trim_ascii().is_empty() {
                tokens.push(Self {
                    start: offset + line.len() - line.trim_ascii_start().len(),
                    text: hash(line.trim_ascii()),
                    depth: 0,
                    is_incidental,
                });
            }
            offset += line.len();
        }
        tokens
    }
}

pub fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    bytes.hash(&mut hasher);
    hasher.finish()
}

/// The tokens of a tree and the mutations that they allow, outside the sorted ranges `tests`.
pub fn read(grammar: &dyn Grammar, root: Node, source: &[u8], tests: &[Range<usize>]) -> Tokens {
    let mut reader = Reader {
        source,
        position: root.start_byte(),
        incidental_end: 0,
        found: Tokens::default(),
    };
    let mut ancestors = vec![(root, 0)];
    let mut cursor = root.walk();
    cursor.goto_first_child();
    while let Some(&(parent, depth)) = ancestors.last() {
        let node = cursor.node();
        let place = NodeInTree {
            node,
            parent,
            field: cursor.field_name(),
        };
        let mut role = grammar.role(&place, source);
        if node == root || is_within(tests, node) || is_comment(node) && role != Role::Atom {
            role = Role::Prose;
        }
        if role == Role::Incidental || role == Role::Code && is_incidental(node, source) {
            reader.incidental_end = reader.incidental_end.max(node.end_byte());
            role = Role::Code;
        }
        if matches!(role, Role::Code | Role::Wrapper) && cursor.goto_first_child() {
            ancestors.push((node, depth + usize::from(role == Role::Code)));
            continue;
        }
        reader.take(node, role, depth);
        if role == Role::Code && node.start_byte() >= reader.incidental_end {
            let mutation = mutations::of(&place, source, grammar.vocabulary());
            reader.found.mutations.extend(mutation);
        }
        while !cursor.goto_next_sibling() && ancestors.pop().is_some() {
            cursor.goto_parent();
        }
    }
    reader.found
}

fn is_within(ranges: &[Range<usize>], node: Node) -> bool {
    let index = ranges.partition_point(|range| range.end <= node.start_byte());
    ranges
        .get(index)
        .is_some_and(|range| range.start <= node.start_byte() && node.end_byte() <= range.end)
}

struct Reader<'a> {
    source: &'a [u8],
    position: usize,
    /// Tokens that start before this are incidental.
    incidental_end: usize,
    found: Tokens,
}

impl Reader<'_> {
    fn take(&mut self, node: Node, role: Role, depth: usize) {
        let start = node.start_byte();
        // Grammars give no node to some text, such as Python's format specifiers.
        let gap = self.source.get(self.position..start).unwrap_or_default();
        if !gap.trim_ascii().is_empty() && gap.trim_ascii() != b"\\" {
            self.push(
                start - gap.trim_ascii_start().len(),
                gap.trim_ascii(),
                depth,
            );
        }
        self.position = node.end_byte();

        let text = &self.source[node.byte_range()];
        match role {
            Role::Ignored => {
                let lines = Token::by_line(self.source, node.byte_range(), false);
                self.found.declarations.extend(lines);
            }
            Role::Prose | Role::Wrapper => {}
            Role::Spelling(spelling) => self.push(start, spelling.as_bytes(), depth),
            Role::Code if text.trim_ascii().is_empty() && !node.is_named() => {}
            Role::Code | Role::Incidental | Role::Atom => {
                if matches!(node.kind(), ")" | "]" | "}") {
                    self.drop_trailing_comma();
                }
                // A hunk may hold a single line of a long string.
                let mut offset = start;
                for line in text.split_inclusive(|byte| *byte == b'\n') {
                    match line.strip_suffix(b"\r\n") {
                        Some(bare) => self.push(offset, &[bare, b"\n"].concat(), depth),
                        None => self.push(offset, line, depth),
                    }
                    offset += line.len();
                }
            }
        }
    }

    fn drop_trailing_comma(&mut self) {
        self.found
            .code
            .pop_if(|last| self.source.get(last.start) == Some(&b',') && last.text == hash(b","));
    }

    fn push(&mut self, start: usize, text: &[u8], depth: usize) {
        self.found.code.push(Token {
            start,
            text: hash(text),
            depth,
            is_incidental: start < self.incidental_end,
        });
    }
}
