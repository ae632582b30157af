//! The statements and branches of a file, each of which a test either runs or does not.

use std::ops::Range;

use tree_sitter::Node;

use super::blocks;
use super::grammar::NodeInTree;
use super::guards::{Guards, Spot};
use super::node::{children, is_comment, walk_in_tree};

/// Their bytes, each before those that it holds. `None` if the language has no guards.
pub fn steps(path: &str, source: &[u8]) -> Option<Vec<Range<usize>>> {
    let (guards, tree) = blocks::parse(path, source)?;
    let steps = all(guards, tree.root_node()).into_iter();
    Some(steps.map(|(node, _)| node.byte_range()).collect())
}

pub(super) fn all<'tree>(guards: &Guards, root: Node<'tree>) -> Vec<(Node<'tree>, Spot)> {
    let mut steps = Vec::new();
    let mut function_end = 0;
    walk_in_tree(root, |place| {
        let node = place.node;
        // Outside its functions, compiled code only declares.
        let can_run = !guards.is_compiled() || node.start_byte() < function_end;
        if (guards.is_function)(node) {
            function_end = function_end.max(node.end_byte());
        }
        if can_run && node.is_named() && !is_comment(node) {
            steps.extend((guards.step)(place).map(|spot| (node, spot)));
        }
    });
    steps
}

/// For the languages in which `if`, `while` and `for` may do without braces.
pub(crate) fn is_lone_body(place: &NodeInTree) -> bool {
    let (kind, parent) = (place.node.kind(), place.parent.kind());
    let is_body = parent == "else_clause"
        || matches!(place.field, Some("consequence" | "alternative" | "body"));
    is_body && kind.ends_with("_statement") && parent != "labeled_statement"
}

/// Such a fallback, as in `items or []`, has nothing that could go wrong when it runs.
pub(crate) fn is_literal(node: Node) -> bool {
    match node.kind() {
        "string" => !children(node).iter().any(|it| it.kind() == "interpolation"),
        "integer" | "float" | "number" | "true" | "false" | "none" | "null" | "nil"
        | "undefined" => true,
        "list" | "dictionary" | "tuple" | "array" | "object" => node.named_child_count() == 0,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use crate::syntax::testing::guarded_steps;

    #[test]
    fn each_statement_and_branch_is_a_step_that_can_be_guarded() {
        for (path, source, expected) in [
            (
                "a.py",
                "'Docs.'\nfrom __future__ import annotations\ndef f(x):\n    if x: return 1\n    return 2 if x else 3\n",
                "def if return return 2 3",
            ),
            ("a.py", "match a:\n    case 1:\n        b()\n", "match b"),
            (
                "a.js",
                "'use strict'\nconst f = (x) => x ? 1 : 2\nif (a) b()\nelse if (c) d();\nswitch (a) { case 1: e() }\n",
                "const x 1 2 if b if d switch e",
            ),
            (
                "a.py",
                "a = [b for c in d or []], {e: f for g in h or i}\n",
                "a b e f i",
            ),
            ("a.py", "a = b or 'c', d or f'{e}'\n", "a f"),
            ("a.jsx", "f(<p>{a && <b/>}</p>)", "f b"),
            (
                "a.go",
                "package a\nvar b = 1\nfunc f() int {\n\tswitch b {\n\tcase 1:\n\t\tg()\n\t}\n\treturn 1\n}\n",
                "switch g return",
            ),
            (
                "a.rs",
                "const A: u8 = { 1 };\nfn f() -> u8 { #[cfg(a)] g(); let x = 1; match x { 1 => 2, _ => { 3 } } }\n",
                "let match 2 3",
            ),
            (
                "A.java",
                "class A { A() { super(); a(); } int f() { if (b) return 1; return 2; } }",
                "a if return return",
            ),
        ] {
            assert_eq!(guarded_steps(path, source), expected, "{source}");
        }
    }
}
