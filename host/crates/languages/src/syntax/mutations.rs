//! Small faults that a token allows. The grammars name operators and literals much alike.

use tree_sitter::Node;

use super::grammar::{NodeInTree, Vocabulary};
use super::node::{children, text};
use super::splice::Splice;

#[derive(Clone, Debug)]
pub struct Mutation {
    pub category: Category,
    pub edit: Splice,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Category {
    Comparison,
    Arithmetic,
    Boolean,
    Constant,
}

pub fn of(place: &NodeInTree, source: &[u8], vocabulary: &Vocabulary) -> Option<Mutation> {
    let is_operation = vocabulary.operations.contains(&place.parent.kind());
    let is_result = vocabulary.results.contains(&place.parent.kind());
    if !is_operation && !is_result {
        return None;
    }
    let written = text(place.node, source);
    let (category, replacement) = match &*written {
        "true" => (Category::Boolean, "false".to_owned()),
        "false" => (Category::Boolean, "true".to_owned()),
        "True" => (Category::Boolean, "False".to_owned()),
        "False" => (Category::Boolean, "True".to_owned()),
        _ if place.node.is_named() => {
            let number: u32 = written.parse().ok()?;
            // Beside an operator, 0 and 1 are mostly bounds at which both branches agree.
            if is_operation && number < 2 {
                return None;
            }
            (Category::Constant, number.checked_add(1)?.to_string())
        }
        _ if is_operation => {
            let (category, opposite) = opposite(&written)?;
            if category == Category::Arithmetic && !is_plain_arithmetic(place.parent, source) {
                return None;
            }
            (category, opposite.to_owned())
        }
        _ => return None,
    };
    Some(Mutation {
        category,
        edit: Splice::replace(place.node.byte_range(), replacement),
    })
}

/// A comparison is negated, since moving its bound often changes nothing.
fn opposite(operator: &str) -> Option<(Category, &'static str)> {
    Some(match operator {
        "==" => (Category::Comparison, "!="),
        "!=" => (Category::Comparison, "=="),
        "===" => (Category::Comparison, "!=="),
        "!==" => (Category::Comparison, "==="),
        "<" => (Category::Comparison, ">="),
        "<=" => (Category::Comparison, ">"),
        ">" => (Category::Comparison, "<="),
        ">=" => (Category::Comparison, "<"),
        "is" => (Category::Comparison, "is not"),
        // The spaces keep `a+-b` from becoming a decrement.
        "+" => (Category::Arithmetic, " - "),
        "-" | "*" => (Category::Arithmetic, " + "),
        "/" | "//" | "%" => (Category::Arithmetic, "*"),
        "&&" => (Category::Boolean, "||"),
        "||" => (Category::Boolean, "&&"),
        "and" => (Category::Boolean, "or"),
        "or" => (Category::Boolean, "and"),
        _ => return None,
    })
}

/// Whether no operand is a string or a list, or a number that makes two operators agree.
fn is_plain_arithmetic(operation: Node, source: &[u8]) -> bool {
    let is_division = operation
        .child_by_field_name("operator")
        .is_some_and(|operator| operator.kind().starts_with('/'));
    children(operation).into_iter().all(|operand| {
        let written = &source[operand.byte_range()];
        let is_neutral = written == b"0" || is_division && written == b"1";
        !is_neutral
            && !operand.kind().contains("string")
            && !matches!(operand.kind(), "list" | "array")
    })
}
