//! Finds what a file defines. What is inside a function belongs to that function.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use tree_sitter::Node;

use super::grammar::{Declaration, Docs, Grammar, Item, Kind, Scope};
use super::node::{children, field_text, is_comment};
use super::splice::Splice;
use base::text;

/// Definitions that nest deeper than this are part of the one around them.
const MAX_DEPTH: usize = 32;
const MAX_NAME_BYTES: usize = 200;

#[derive(Clone, Debug)]
pub struct Definition {
    pub kind: Kind,
    pub name: String,
    /// The index of the definition around it. The file comes first, and is its own parent.
    pub parent: usize,
    /// Its bytes, with its attributes, decorators and doc comments.
    pub range: Range<usize>,
    /// How it is declared, without a body, a comment or a value. It is empty for what no caller
    /// can reach.
    pub signature: String,
    pub is_public: bool,
    /// Where a new member would go.
    pub members_end: usize,
    /// Up to two ways to make a function return a default at once. There is none where that would
    /// change nothing.
    pub blanks: Vec<Vec<Splice>>,
    pub docs: Option<Docs>,
}

impl Definition {
    /// Without the receiver or object that some names begin with, as in `Cart.total`.
    pub fn own_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    pub(super) fn file(source: &[u8], docs: Option<Docs>) -> Self {
        Self {
            kind: Kind::File,
            name: String::new(),
            parent: 0,
            range: 0..source.len(),
            signature: String::new(),
            is_public: true,
            members_end: source.len(),
            blanks: Vec::new(),
            docs,
        }
    }
}

/// The file and its definitions, in the order in which they start.
pub fn find(grammar: &dyn Grammar, root: Node, source: &[u8]) -> Vec<Definition> {
    let mut top_level = HashMap::new();
    for node in children(root) {
        top_level.insert(field_text(node, "name", source).into_owned(), node);
    }
    let mut finder = Finder {
        grammar,
        source,
        top_level,
        exported: grammar.exported_names(root, source),
        found: vec![Definition::file(source, grammar.file_docs(root, source))],
    };
    finder.visit(root, root, 0, 0);
    finder.found
}

struct Finder<'a, 'tree> {
    grammar: &'a dyn Grammar,
    source: &'a [u8],
    top_level: HashMap<String, Node<'tree>>,
    exported: HashSet<String>,
    found: Vec<Definition>,
}

impl<'tree> Finder<'_, 'tree> {
    fn visit(&mut self, parent: Node<'tree>, container: Node<'tree>, owner: usize, depth: usize) {
        if depth > MAX_DEPTH {
            return;
        }
        let mut leading = Vec::new();
        for node in parent.named_children(&mut parent.walk()) {
            if is_leading(node) {
                leading.push(node);
                continue;
            }
            if is_comment(node) {
                continue;
            }
            let scope = Scope {
                source: self.source,
                parent,
                container,
                leading: &leading,
                top_level: &self.top_level,
                exported: &self.exported,
            };
            match self.grammar.item(node, &scope) {
                Item::Defined(declaration) => {
                    let members = declaration.members;
                    let start = leading.first().unwrap_or(&node).start_byte();
                    self.add(*declaration, node, start, owner);
                    if let Some(members) = members {
                        self.visit(members, node, self.found.len() - 1, depth + 1);
                    }
                }
                Item::Group => self.visit(node, container, owner, depth + 1),
                Item::Other => {}
            }
            leading.clear();
        }
    }

    fn add(&mut self, mut declaration: Declaration, node: Node, start: usize, parent: usize) {
        // After a syntax error, what looks like a signature may hold part of a body.
        if node.has_error() && declaration.kind != Kind::Container {
            declaration.signature = declaration.name.clone();
        }
        declaration.blanks.truncate(2);
        let members_end = match declaration.members {
            Some(members) => members.end_byte().saturating_sub(1),
            None => node.end_byte(),
        };
        self.found.push(Definition {
            kind: declaration.kind,
            name: text::head(&declaration.name, MAX_NAME_BYTES),
            parent,
            range: start..node.end_byte(),
            signature: declaration.signature,
            is_public: declaration.is_public,
            members_end,
            blanks: declaration.blanks,
            docs: declaration.docs,
        });
    }
}

/// Whether the node belongs to the item after it, although the grammar makes it a sibling.
fn is_leading(node: Node) -> bool {
    matches!(node.kind(), "attribute_item" | "decorator")
        || is_comment(node) && node.child_by_field_name("outer").is_some()
}
