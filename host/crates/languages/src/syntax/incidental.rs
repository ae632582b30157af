//! Code that no test is expected to notice, as far as the languages write it alike.

use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::node::{children, field_text, first_child, starts_like, text};
use base::text::pattern;

/// What is called. A fatal message is left out, since it ends the program.
static LOGGING: LazyLock<Regex> = pattern!(
    r"(?x) ^ (
      (\w+\.)* (?i: _*(\w+_)?(log|logger|logging) | slog | console )
      \. (?i: trace | debug | info | warn(ing)? | error | exception | critical | log | print(ln)? ) f?
    | ((log|tracing)::)? (trace|debug|info|warn|error) !
    | debug
    ) \s* \("
);
static MAKING_A_LOGGER: LazyLock<Regex> = pattern!(r"^[\w.]*[gG]et_?[lL]ogger$");
static VERSION: LazyLock<Regex> = pattern!(
    r#"(?ix) ^\s* ((export|pub|public|static|final|const|var|let|String)\s+)*
    ["']? _*version_* ["']? \s* (:\s*&?\w+\s*)? [:=] \s* ["']v?\d[\w.+-]*["'] [,;]? \s*$"#
);

/// Whether the line does nothing but state a version.
pub fn states_version(line: &str) -> bool {
    VERSION.is_match(line)
}

pub fn is_incidental(node: Node, source: &[u8]) -> bool {
    match node.kind() {
        "expression_statement" => {
            let is_at_top = node.start_position().column == 0;
            logs(node, source)
                || makes_logger(node, source)
                || is_at_top && is_version(node, source)
        }
        "if_statement" => only_logs(node, source),
        "const_spec" | "var_spec" | "const_item" | "lexical_declaration" | "field_declaration" => {
            is_version(node, source)
        }
        // A program's entry point.
        "function_item" | "function_declaration" | "method_declaration" | "function_definition" => {
            field_text(node, "name", source) == "main"
        }
        _ => false,
    }
}

fn is_version(node: Node, source: &[u8]) -> bool {
    starts_like(node, &VERSION, source)
}

fn logs(statement: Node, source: &[u8]) -> bool {
    statement.kind() == "expression_statement" && starts_like(statement, &LOGGING, source)
}

fn makes_logger(statement: Node, source: &[u8]) -> bool {
    let value = first_child(statement).and_then(|inner| inner.child_by_field_name("right"));
    let callee = value.and_then(|value| value.child_by_field_name("function"));
    callee.is_some_and(|callee| MAKING_A_LOGGER.is_match(&text(callee, source)))
}

fn only_logs(branch: Node, source: &[u8]) -> bool {
    let (Some(body), None) = (
        branch.child_by_field_name("consequence"),
        branch.child_by_field_name("alternative"),
    ) else {
        return false;
    };
    let list = first_child(body).filter(|inner| inner.kind() == "statement_list");
    let statements = children(list.unwrap_or(body));
    // Go's `if err := save(); err != nil` does its work before the condition.
    branch.child_by_field_name("initializer").is_none()
        && !statements.is_empty()
        && statements.into_iter().all(|it| logs(it, source))
}

#[cfg(test)]
mod tests {
    use crate::syntax::{Outline, Token};

    #[test]
    fn only_what_no_test_is_expected_to_notice_is_incidental() {
        for (path, added, expected) in [
            ("a.py", "logger.debug('a %s', b)", true),
            ("a.py", "if a:\n    self._log.warning(b)", true),
            ("a.py", "log = logging.getLogger(__name__)", true),
            ("a.py", "__version__ = '1.1'", true),
            ("a.py", "if __name__ == '__main__':\n    run()", true),
            ("a.py", "class A:\n    x = 1", false),
            ("a.py", "if a:\n    log.info(b)\n    version = '1'", false),
            ("a.py", "def __repr__(self):\n    return 'A'", true),
            (
                "a.py",
                "def f():\n    'Docs.'\n    raise NotImplementedError",
                true,
            ),
            ("a.py", "if a:\n    log.info(b)\nelse:\n    c()", false),
            ("a.py", "math.log(a)", false),
            ("a.py", "catalog.info(a)", false),
            ("a.py", "warnings.warn(a)", false),
            ("a.js", "console.error(a)", true),
            ("a.go", "func main() { run() }", true),
            ("a.go", "func f() { log.Fatal(a) }", false),
            ("a.rs", "#[bench]\nfn b(b: &mut Bencher) { f() }", true),
        ] {
            let outline = Outline::parse(path, format!("{added}\n").as_bytes()).unwrap();
            assert_eq!(Token::are_alike(&outline.tokens, &[]), expected, "{added}");
        }
    }
}
