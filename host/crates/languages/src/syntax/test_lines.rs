//! The lines of a file of tests, with what each does.

use tree_sitter::Node;

use super::blocks;
use super::grammar::Vocabulary;
use super::node::{is_comment, starts_like, walk_in_tree};
use super::outline::grammar_of;

#[derive(Clone, Default)]
pub struct TestLine {
    /// Counted from 1.
    pub number: usize,
    /// Without comments, and never blank.
    pub code: String,
    pub is_import: bool,
    pub starts_statement: bool,
    pub starts_function: bool,
    pub calls: bool,
    /// If an assertion starts here, the number of the line at which its function does.
    pub asserts_for: Option<usize>,
}

/// Of a language that is not parsed, only the text is known.
pub fn test_lines(path: &str, source: &[u8]) -> Vec<TestLine> {
    let mut code = source.to_vec();
    let mut lines = vec![TestLine::default(); source.split(|byte| *byte == b'\n').count()];
    if let Some((grammar, (guards, tree))) = grammar_of(path).zip(blocks::parse(path, source)) {
        let vocabulary = grammar.vocabulary();
        let mut functions: Vec<Node> = Vec::new();
        walk_in_tree(tree.root_node(), |place| {
            let (node, row) = (place.node, place.node.start_position().row);
            functions.retain(|function| function.end_byte() > node.start_byte());
            if is_comment(node) || is_prose(node, source) {
                let text = code[node.byte_range()].iter_mut();
                text.filter(|byte| **byte != b'\n')
                    .for_each(|byte| *byte = b' ');
            } else if (vocabulary.is_import)(node, source) {
                let rows = row..=node.end_position().row;
                lines[rows]
                    .iter_mut()
                    .for_each(|line| line.is_import = true);
            } else if (guards.is_function)(node) {
                lines[row].starts_function = true;
                functions.push(node);
            } else if is_assertion(node, source, vocabulary) {
                let function = functions.last().map_or(0, |it| it.start_position().row + 1);
                lines[row].asserts_for = Some(function);
            }
            lines[row].calls |= vocabulary.calls.contains(&node.kind());
            lines[row].starts_statement |= node.is_named()
                && !is_comment(node)
                && (guards.step)(place) == Some(super::guards::Spot::Statement);
        });
    }
    for (index, text) in code.split(|byte| *byte == b'\n').enumerate() {
        lines[index].number = index + 1;
        lines[index].code = base::text::decode(text).trim_end().to_owned();
    }
    lines.retain(|line| !line.code.is_empty());
    lines
}

/// A string that stands alone is a docstring, and no test unless it has a doctest.
fn is_prose(node: Node, source: &[u8]) -> bool {
    node.kind() == "expression_statement"
        && node.child(0).is_some_and(|inner| inner.kind() == "string")
        && !source[node.byte_range()]
            .windows(3)
            .any(|mark| mark == b">>>")
}

fn is_assertion(node: Node, source: &[u8], vocabulary: &Vocabulary) -> bool {
    node.kind() == "assert_statement"
        || vocabulary.calls.contains(&node.kind())
            && starts_like(node, &vocabulary.assertions, source)
}
