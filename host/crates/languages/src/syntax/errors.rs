//! Finds the first syntax error of a file, for a model that has just written it.

use serde::de::IgnoredAny;
use tree_sitter::Node;

use super::outline::grammar_of;
use super::parser::parse_tree;
use crate::ecosystems::language_of;
use base::text;

/// The tools that read these allow comments and trailing commas in them.
const LENIENT_JSON: &[&str] = &[
    "tsconfig",
    "jsconfig",
    ".vscode/",
    "devcontainer",
    ".eslintrc",
    "appsettings",
];

/// The number of the line, and what is wrong there. `None` also if the file's language is unknown.
pub fn first_error(path: &str, source: &str) -> Option<(usize, String)> {
    let (number, cause) = match path.rsplit_once('.')?.1 {
        "json" if LENIENT_JSON.iter().any(|name| path.contains(name)) => return None,
        "json" => {
            let error = serde_json::from_str::<IgnoredAny>(source).err()?;
            (error.line(), error.to_string())
        }
        "toml" => {
            let error = source.parse::<toml::Table>().err()?;
            let before = source.get(..error.span()?.start)?;
            (before.matches('\n').count() + 1, error.message().to_owned())
        }
        _ => in_code(path, source)?,
    };
    let line = source.lines().nth(number.saturating_sub(1)).unwrap_or("");
    let message = format!("{}\n{number}\t{}", cause.trim(), text::head(line, 200));
    Some((number, message))
}

fn in_code(path: &str, source: &str) -> Option<(usize, String)> {
    let tree = parse_tree(grammar_of(path)?, source.as_bytes())?;
    let root = tree.root_node();
    if !root.has_error() {
        let (node, cause) = language_of(path).syntax.hidden_error?(root)?;
        return Some((node.start_position().row + 1, cause.to_owned()));
    }
    let fault = innermost_fault(root);
    let first = fault.start_position().row + 1;
    let last = fault.end_position().row + 1;
    let cause = if fault.is_missing() {
        format!("`{}` is missing", fault.kind())
    } else if last > first + 1 {
        format!("the code from here to line {last} does not parse. Check its brackets and quotes")
    } else {
        "this does not parse".to_owned()
    };
    Some((first, cause))
}

fn innermost_fault(mut node: Node) -> Node {
    loop {
        let inner = node.children(&mut node.walk()).find(Node::has_error);
        match inner {
            Some(inner) => node = inner,
            None => return node,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_of_the_first_error_is_found() {
        for (path, source, line) in [
            ("a.py", "x = 1\ndef tax(total:\n    return total\n", Some(2)),
            ("a.py", "x = 1\nif x:\ny = 2\n", Some(2)),
            ("a.py", "def f():\n    pass\n", None),
            ("a.rs", "fn a() {}\nfn b() { let x = ; }\n", Some(2)),
            ("a.ts", "let a = 1;\nlet b = (2;\n", Some(2)),
            ("a.js", "if (a) {}\n", None),
            ("a.json", "{\n\"a\": 1,\n}\n", Some(3)),
            ("tsconfig.json", "{ // why\n}", None),
            ("a.toml", "a = 1\na = 2\n", Some(2)),
            ("a.txt", "((", None),
        ] {
            let found = first_error(path, source).map(|(line, _)| line);
            assert_eq!(found, line, "{path}: {source}");
        }
    }
}
