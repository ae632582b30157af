//! Slips in a condition: a bound that is off by one, or a part that never decides.

use std::ops::Range;

use tree_sitter::Node;

use super::blocks;
use super::grammar::Vocabulary;
use super::node::{children, first_child, walk_in_tree};
use super::outline::grammar_of;
use super::splice::Splice;

pub struct Condition {
    /// The comparison, or the part that is left out.
    pub subject: Range<usize>,
    /// The operator that a comparison gets. A part that is left out has none.
    pub operator: Option<&'static str>,
    pub edit: Splice,
}

pub fn conditions(path: &str, source: &[u8]) -> Vec<Condition> {
    let Some((grammar, (_, tree))) = grammar_of(path).zip(blocks::parse(path, source)) else {
        return Vec::new();
    };
    let vocabulary = grammar.vocabulary();
    let mut found = Vec::new();
    walk_in_tree(tree.root_node(), |place| {
        let (node, parent) = (place.node, place.parent);
        if vocabulary.operations.contains(&parent.kind())
            && let Some(operator) = moved_bound(node.kind())
        {
            found.push(Condition {
                subject: parent.byte_range(),
                operator: Some(operator),
                edit: Splice::replace(node.byte_range(), operator),
            });
        }
        // Python's `a if b else c` has no fields.
        let is_pythons_choice = parent.kind() == "conditional_expression"
            && place.field.is_none()
            && children(parent).get(1) == Some(&node);
        if place.field == Some("condition") || is_pythons_choice {
            add_parts(node, source, vocabulary, &mut found);
        }
    });
    found
}

fn moved_bound(operator: &str) -> Option<&'static str> {
    Some(match operator {
        "<" => "<=",
        "<=" => "<",
        ">" => ">=",
        ">=" => ">",
        _ => return None,
    })
}

fn add_parts(condition: Node, source: &[u8], vocabulary: &Vocabulary, found: &mut Vec<Condition>) {
    let mut waiting = vec![condition];
    while let Some(node) = waiting.pop() {
        let node = unwrapped(node, vocabulary);
        let Some([left, right]) = operands(node) else {
            continue;
        };
        for (part, rest) in [(right, left), (left, right)] {
            if operands(unwrapped(part, vocabulary)).is_some() {
                waiting.push(part);
                continue;
            }
            found.push(Condition {
                subject: part.byte_range(),
                operator: None,
                edit: Splice::replace(node.byte_range(), &source[rest.byte_range()]),
            });
        }
    }
}

fn unwrapped<'tree>(mut node: Node<'tree>, vocabulary: &Vocabulary) -> Node<'tree> {
    while vocabulary.enclosing.contains(&node.kind())
        && let Some(inner) = first_child(node)
    {
        node = inner;
    }
    node
}

/// The two sides of an `and` or an `or`.
fn operands(node: Node) -> Option<[Node; 2]> {
    let operator = node.child_by_field_name("operator")?;
    let sides = [
        node.child_by_field_name("left")?,
        node.child_by_field_name("right")?,
    ];
    matches!(operator.kind(), "and" | "or" | "&&" | "||").then_some(sides)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::apply;

    #[test]
    fn a_bound_is_moved_and_each_part_is_left_out() {
        for (path, source, expected) in [
            ("a.py", "x = 0 if a > 5 else 1", "x = 0 if a >= 5 else 1"),
            (
                "a.py",
                "if a or b or c: d",
                "if a or b: d|if a or c: d|if b or c: d",
            ),
            ("a.py", "x = a or b", ""),
            ("a.js", "if (!(a && b)) c", "if (!(a)) c|if (!(b)) c"),
            ("a.ts", "let a: Set<B> = c <= d", "let a: Set<B> = c < d"),
        ] {
            let mutant =
                |it: Condition| String::from_utf8(apply(source.as_bytes(), &[it.edit])).unwrap();
            let found: Vec<_> = conditions(path, source.as_bytes())
                .into_iter()
                .map(mutant)
                .collect();
            assert_eq!(found.join("|"), expected);
        }
    }
}
