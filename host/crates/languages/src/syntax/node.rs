//! Helpers for reading syntax trees. None recurses, since code can nest without limit.

use std::borrow::Cow;

use regex::Regex;
use tree_sitter::Node;

use super::grammar::NodeInTree;

pub fn text<'a>(node: Node, source: &'a [u8]) -> Cow<'a, str> {
    String::from_utf8_lossy(&source[node.byte_range()])
}

/// The text of a field, which is empty if the node lacks it.
pub fn field_text<'a>(node: Node, field: &str, source: &'a [u8]) -> Cow<'a, str> {
    match node.child_by_field_name(field) {
        Some(child) => text(child, source),
        None => Cow::Borrowed(""),
    }
}

/// Whether the pattern matches the first bytes of the node, which may be long.
pub fn starts_like(node: Node, pattern: &Regex, source: &[u8]) -> bool {
    let bytes = &source[node.byte_range()];
    pattern.is_match(&String::from_utf8_lossy(&bytes[..bytes.len().min(200)]))
}

pub fn is_comment(node: Node) -> bool {
    node.kind().ends_with("comment")
}

/// The named children, without comments.
pub fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk())
        .filter(|child| !is_comment(*child))
        .collect()
}

pub fn first_child(node: Node) -> Option<Node> {
    node.named_children(&mut node.walk())
        .find(|child| !is_comment(*child))
}

pub fn child_of_kind<'tree>(node: Node<'tree>, kind: &str) -> Option<Node<'tree>> {
    node.children(&mut node.walk())
        .find(|child| child.kind() == kind)
}

/// Visits `root` and its descendants in order, each with the name of its field. `visit` says
/// whether to enter the node.
pub fn walk<'tree>(root: Node<'tree>, mut visit: impl FnMut(Node<'tree>, Option<&str>) -> bool) {
    let mut cursor = root.walk();
    loop {
        if visit(cursor.node(), cursor.field_name()) && cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return;
            }
        }
    }
}

/// Visits all descendants of `root` in order.
pub fn walk_in_tree<'tree>(root: Node<'tree>, mut visit: impl FnMut(&NodeInTree<'tree>)) {
    let mut cursor = root.walk();
    let mut ancestors = vec![root];
    if !cursor.goto_first_child() {
        return;
    }
    while let Some(&parent) = ancestors.last() {
        let (node, field) = (cursor.node(), cursor.field_name());
        visit(&NodeInTree {
            node,
            parent,
            field,
        });
        if cursor.goto_first_child() {
            ancestors.push(node);
            continue;
        }
        while !cursor.goto_next_sibling() && ancestors.pop().is_some() {
            cursor.goto_parent();
        }
    }
}

/// How a node appears in a signature.
pub enum Shown {
    Whole,
    /// As `...`.
    Elided,
    Hidden,
}

/// The text of `node` before the byte `end`, on one line and without comments.
pub fn render(
    node: Node,
    end: usize,
    source: &[u8],
    show: impl Fn(Node, Option<&str>) -> Shown,
) -> String {
    let mut line = String::new();
    let mut position = node.start_byte();
    walk(node, |part, field| {
        if part.start_byte() >= end || is_comment(part) {
            return false;
        }
        let word = match show(part, field) {
            Shown::Hidden => return false,
            Shown::Elided => Cow::Borrowed("..."),
            Shown::Whole if part.child_count() > 0 => return true,
            Shown::Whole => text(part, source),
        };
        // A hidden member of a list leaves its comma behind.
        if word == "," && line.ends_with([',', '{', '(']) {
            return false;
        }
        if part.start_byte() > position && !line.is_empty() {
            line.push(' ');
        }
        line.push_str(&word);
        position = part.end_byte();
        false
    });
    line
}

/// Whether the statements are only `statement`, whatever the spacing.
pub fn is_only(statements: &[Node], statement: &str, source: &[u8]) -> bool {
    let [only] = statements else {
        return false;
    };
    let is_kept = |character: &char| !character.is_whitespace() && *character != ';';
    let written = text(*only, source);
    written
        .chars()
        .filter(is_kept)
        .eq(statement.chars().filter(is_kept))
}
