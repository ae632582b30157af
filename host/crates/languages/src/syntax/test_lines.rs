//! The lines of a file of tests, with what each does.

use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::blocks;
use super::node::{is_comment, walk_in_tree};
use base::text::pattern;

/// The start of a call, up to its first argument.
static ASSERTING: LazyLock<Regex> = pattern!(
    r"^((self|t|pytest)\.)?(_?assert|(expect|require|raises|warns|should)\b|(Error|Fatal|Fail)f?\()"
);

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
    if let Some((guards, tree)) = blocks::parse(path, source) {
        let mut functions: Vec<Node> = Vec::new();
        walk_in_tree(tree.root_node(), |place| {
            let (node, row) = (place.node, place.node.start_position().row);
            functions.retain(|function| function.end_byte() > node.start_byte());
            if is_comment(node) || is_prose(node, source) {
                let text = code[node.byte_range()].iter_mut();
                text.filter(|byte| **byte != b'\n')
                    .for_each(|byte| *byte = b' ');
            } else if is_import(node, source) {
                let rows = row..=node.end_position().row;
                lines[rows]
                    .iter_mut()
                    .for_each(|line| line.is_import = true);
            } else if (guards.is_function)(node) {
                lines[row].starts_function = true;
                functions.push(node);
            } else if is_assertion(node, source) {
                let function = functions.last().map_or(0, |it| it.start_position().row + 1);
                lines[row].asserts_for = Some(function);
            }
            lines[row].calls |= is_call(node);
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

fn is_call(node: Node) -> bool {
    matches!(
        node.kind(),
        "call" | "call_expression" | "method_invocation" | "macro_invocation"
    )
}

fn is_assertion(node: Node, source: &[u8]) -> bool {
    let start = &source[node.start_byte()..node.end_byte().min(node.start_byte() + 40)];
    let start = String::from_utf8_lossy(start);
    node.kind() == "assert_statement"
        || is_call(node) && ASSERTING.is_match(&start) && !start.starts_with("require(")
}

fn is_import(node: Node, source: &[u8]) -> bool {
    let is_require = node.kind().ends_with("_declaration")
        && node.end_byte() - node.start_byte() < 1000
        && source[node.byte_range()]
            .windows(10)
            .any(|it| it == b"= require(");
    let kinds = [
        "import_statement",
        "import_from_statement",
        "import_declaration",
        "use_declaration",
    ];
    kinds.contains(&node.kind()) || is_require
}
