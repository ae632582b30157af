//! Guards in JavaScript and TypeScript. The hooks add the function that they call to `process`.

use crate::ecosystems::language::extension_of;
use crate::syntax::grammar::NodeInTree;
use crate::syntax::guards::{Guarded, Guards, Spot, Swap};
use crate::syntax::node::first_child;
use crate::syntax::splice::Splice;
use crate::syntax::steps::{is_literal, is_lone_body};

const FUNCTIONS: &[&str] = &[
    "arrow_function",
    "function_declaration",
    "function_expression",
    "generator_function",
    "generator_function_declaration",
    "method_definition",
];

pub static GUARDS: Guards = Guards {
    block: "statement_block",
    is_function: |node| FUNCTIONS.contains(&node.kind()),
    step,
    record,
    record_helpers: |_, _| Vec::new(),
    swap: Swap::Reload,
};

fn step(place: &NodeInTree) -> Option<Spot> {
    let (node, field) = (place.node, place.field);
    let is_directive = || first_child(node).is_some_and(|inner| inner.kind() == "string");
    match (place.parent.kind(), node.kind()) {
        (_, "hash_bang_line" | "empty_statement" | "function_signature") => None,
        (_, "expression_statement") if is_directive() => None,
        ("program" | "statement_block", _) => Some(Spot::Statement),
        ("switch_case" | "switch_default", _) if field == Some("body") => Some(Spot::Statement),
        ("ternary_expression", _) if field != Some("condition") => Some(Spot::Expression),
        (_, "statement_block") => None,
        ("arrow_function", _) if field == Some("body") => Some(Spot::Expression),
        ("binary_expression", _) if field == Some("right") && !is_literal(node) => {
            let operator = place.parent.child_by_field_name("operator")?;
            matches!(operator.kind(), "&&" | "||" | "??").then_some(Spot::Expression)
        }
        _ => is_lone_body(place).then_some(Spot::Alone),
    }
}

fn record(place: &Guarded) -> Vec<Splice> {
    let global = match extension_of(place.path).contains("ts") {
        true => "(globalThis as any)",
        false => "globalThis",
    };
    let call = format!("{global}.process.glmCrewReach({},globalThis)", place.part);
    match place.spot {
        Spot::Expression => place.between(format!("({call},"), ")"),
        // The statement before may have no semicolon.
        _ => place.with_statement(&format!(";{call};")),
    }
}
