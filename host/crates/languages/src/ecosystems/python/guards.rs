//! Guards in Python. `hooks/glm_crew_reach.py` has the function that they call.

use super::grammar::{is_docstring, statements};
use crate::syntax::grammar::NodeInTree;
use crate::syntax::guards::{Guarded, Guards, Spot, Swap};
use crate::syntax::node::children;
use crate::syntax::splice::Splice;
use crate::syntax::steps::is_literal;
use crate::syntax::tokens::BYTE_ORDER_MARK;

pub static GUARDS: Guards = Guards {
    block: "block",
    is_function: |node| node.kind() == "function_definition",
    step,
    record,
    record_helpers: |_, _| Vec::new(),
    swap: Swap::Reload,
};

fn step(place: &NodeInTree) -> Option<Spot> {
    let node = place.node;
    match place.parent.kind() {
        _ if matches!(
            node.kind(),
            "case_clause" | "future_import_statement" | "line_continuation"
        ) =>
        {
            None
        }
        "block" | "module" if !is_docstring(node) => Some(Spot::Statement),
        "conditional_expression" if children(place.parent).get(1) != Some(&node) => {
            Some(Spot::Expression)
        }
        "boolean_operator" if place.field == Some("right") && !is_literal(node) => {
            Some(Spot::Expression)
        }
        "lambda" | "list_comprehension" | "set_comprehension" | "generator_expression"
            if place.field == Some("body") =>
        {
            Some(Spot::Expression)
        }
        "pair" if place.parent.parent()?.kind() == "dictionary_comprehension" => {
            Some(Spot::Expression)
        }
        _ => None,
    }
}

fn record(place: &Guarded) -> Vec<Splice> {
    let call = format!("__glm_crew_reach__({})", place.part);
    let statement = match place.spot {
        Spot::Expression => return place.between(format!("({call} or ("), "))"),
        Spot::Block => statements(place.node).first().copied(),
        Spot::Statement | Spot::Alone => Some(place.node),
    };
    let Some(start) = statement.map(|statement| statement.start_byte()) else {
        return Vec::new();
    };
    let before = place.source[..start].rsplit(|byte| *byte == b'\n').next();
    let indent = before.unwrap_or_default();
    let indent = indent.strip_prefix(BYTE_ORDER_MARK).unwrap_or(indent);
    let separator = match indent.trim_ascii().is_empty() {
        true => [b"\n", indent].concat(),
        false => b"; ".to_vec(),
    };
    vec![Splice::insert(
        start,
        [call.into_bytes(), separator].concat(),
    )]
}
