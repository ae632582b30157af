//! Finds the bodies of a file's functions and the blocks in them.

use std::ops::Range;

use tree_sitter::{Node, Tree};

use super::guards::Guards;
use super::node::walk;
use super::outline::grammar_of;
use super::parser::parse_tree;
use crate::ecosystems::language_of;

/// Where a variant differs from its file. Only a test that enters there can tell the two apart.
#[derive(Clone, Debug, PartialEq)]
pub struct Enclosure {
    /// The start of the innermost block that holds the difference.
    pub block: usize,
    /// Which of the file's outermost functions is around that, and its body.
    pub function: usize,
    pub body: Range<usize>,
    pub variant_body: Range<usize>,
}

pub(super) struct Block<'tree> {
    pub node: Node<'tree>,
    /// The outermost function around it, and its body.
    function: usize,
    body: Range<usize>,
}

/// `None` if they differ outside of any one function's body, or cannot be parsed.
pub fn enclosure(path: &str, source: &[u8], variant: &[u8]) -> Option<Enclosure> {
    let is_same = |(own, other): &(&u8, &u8)| own == other;
    let same_start = source.iter().zip(variant).take_while(is_same).count();
    let ends = source.iter().rev().zip(variant.iter().rev());
    let same_from = source.len() - ends.take_while(is_same).count();
    let in_variant = |range: &Range<usize>| {
        Some(range.start..(range.end + variant.len()).checked_sub(source.len())?)
    };

    let (guards, tree) = parse(path, source)?;
    let (_, variant_tree) = parse(path, variant)?;
    let variant_blocks = all(guards, variant_tree.root_node());
    // The same bytes may close a block and open another, so the variant must have the block too.
    let holds_difference = |block: &Block| {
        let range = block.node.byte_range();
        let moved = in_variant(&range);
        let is_counterpart = |other: &Block| Some(other.node.byte_range()) == moved;
        range.start <= same_start
            && same_from <= range.end
            && variant_blocks.iter().any(is_counterpart)
    };
    let block = all(guards, tree.root_node())
        .into_iter()
        .rfind(holds_difference)?;
    Some(Enclosure {
        block: block.node.start_byte(),
        function: block.function,
        variant_body: in_variant(&block.body)?,
        body: block.body,
    })
}

/// The bodies of the outermost functions, in order. A file that cannot be parsed has none.
pub fn function_bodies(path: &str, source: &[u8]) -> Vec<Range<usize>> {
    let Some((guards, tree)) = parse(path, source) else {
        return Vec::new();
    };
    let blocks = all(guards, tree.root_node()).into_iter();
    let mut bodies: Vec<Range<usize>> = blocks.map(|block| block.body).collect();
    bodies.dedup();
    bodies
}

pub(super) fn parse(path: &str, source: &[u8]) -> Option<(&'static Guards, Tree)> {
    let guards = language_of(path).syntax.guards?;
    Some((guards, parse_tree(grammar_of(path)?, source)?))
}

/// The blocks within functions, each before those that it holds.
pub(super) fn all<'tree>(guards: &Guards, root: Node<'tree>) -> Vec<Block<'tree>> {
    let mut blocks = Vec::new();
    let (mut function, mut body) = (0, 0..0);
    walk(root, |node, _| {
        if node.start_byte() >= body.end
            && (guards.is_function)(node)
            && let Some(own) = node.child_by_field_name("body")
            && own.kind() == guards.block
        {
            (function, body) = (function + 1, own.byte_range());
        }
        if node.kind() == guards.block && body.contains(&node.start_byte()) {
            let body = body.clone();
            blocks.push(Block {
                node,
                function,
                body,
            });
        }
        true
    });
    blocks
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SOURCE: &str =
        "RATE = 5\ndef f(x):\n    if x:\n        a()\n    b()\ndef g():\n    c()\n";

    fn block_of(variant: &str) -> Option<&'static str> {
        let found = enclosure("a.py", SOURCE.as_bytes(), variant.as_bytes())?;
        SOURCE[found.block..].lines().next()
    }

    #[test]
    fn the_innermost_block_that_holds_the_whole_difference_is_found() {
        for (old, new, expected) in [
            ("a()", "z()", Some("a()")),
            ("if x", "if not x", Some("if x:")),
            ("    b()\n", "", Some("if x:")),
            ("a()\n", "a()\n    if y:\n        a()\n", Some("if x:")),
            ("    b()", "        b()", Some("if x:")),
            ("c()", "return None", Some("c()")),
            ("5", "6", None),
            ("f(x)", "f(x=1)", None),
            ("()\n", "(1)\n", None),
        ] {
            assert_eq!(block_of(&SOURCE.replace(old, new)), expected, "{new}");
        }
    }

    #[test]
    fn a_function_that_runs_while_compiling_has_no_body_to_guard() {
        let source = b"const fn f() -> u8 { 1 }\nfn g() { fn h() {} }\n";
        let bodies = function_bodies("a.rs", source);
        assert_eq!(bodies.len(), 1);
        assert_eq!(&source[bodies[0].clone()], b"{ fn h() {} }");
    }

    proptest! {
        #![proptest_config(base::testing::seeded())]

        #[test]
        fn a_variant_is_its_file_with_another_body(
            start in 0..SOURCE.len(), length in 0..12usize, text in "( |\n|z|\\(\\)|if z:|é){0,4}",
        ) {
            let end = (start + length).min(SOURCE.len());
            let variant = format!("{}{text}{}", &SOURCE[..start], &SOURCE[end..]);
            if let Some(found) = enclosure("a.py", SOURCE.as_bytes(), variant.as_bytes()) {
                let (before, after) = (&SOURCE[..found.body.start], &SOURCE[found.body.end..]);
                prop_assert_eq!(format!("{before}{}{after}", &variant[found.variant_body]), variant.clone());
            }
        }
    }
}
