//! A file's text without its comments.

use super::node::{is_comment, walk};
use super::outline::grammar_of;
use super::parser::parse_tree;

/// Each comment and each run of white space becomes one space. Unlike a file's tokens, this keeps
/// imports and type hints. A file that cannot be parsed keeps its comments.
pub fn without_comments(path: &str, source: &[u8]) -> String {
    let mut code = source.to_vec();
    if let Some(tree) = grammar_of(path).and_then(|grammar| parse_tree(grammar, source)) {
        walk(tree.root_node(), |node, _| {
            if is_comment(node) {
                code[node.byte_range()].fill(b' ');
            }
            !is_comment(node)
        });
    }
    let code = String::from_utf8_lossy(&code);
    code.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_comments_and_layout_go() {
        for (path, source, expected) in [
            (
                "a.py",
                "import b\n\nx: int = 1  # é\n",
                "import b x: int = 1",
            ),
            ("a.js", "/* a */ f('// b'); // c", "f('// b');"),
            ("a.txt", "# a\r\n", "# a"),
        ] {
            assert_eq!(without_comments(path, source.as_bytes()), expected);
        }
    }
}
