//! Blanks the functions of JavaScript and TypeScript.

use tree_sitter::Node;

use crate::syntax::node::{child_of_kind, children, field_text, first_child, is_only, walk};
use crate::syntax::splice::Splice;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    JavaScript,
    TypeScript,
}

pub const FUNCTIONS: &[&str] = &[
    "function_declaration",
    "function_expression",
    "generator_function_declaration",
    "generator_function",
    "arrow_function",
    "method_definition",
];

/// The body stays in place behind a condition that TypeScript cannot see through, so that no
/// name becomes unused and no code unreachable.
pub fn blanks(function: Node, body: Node, source: &[u8], dialect: Dialect) -> Vec<Vec<Splice>> {
    let (condition, cast) = match dialect {
        Dialect::JavaScript => ("true", ""),
        Dialect::TypeScript => ("true as boolean", " as never"),
    };
    let mut blanks = Vec::new();
    if body.kind() != "statement_block" {
        for value in defaults(function, true, source) {
            if !is_only(&[body], value, source) {
                let inserted = format!("({condition}) ? {value}{cast} : ");
                blanks.push(vec![Splice::insert(body.start_byte(), inserted)]);
            }
        }
        return blanks;
    }

    let mut statements = children(body);
    let mut offset = body.start_byte() + 1;
    // A constructor that returns before `super()` throws.
    if let Some(index) = statements.iter().position(|each| calls_super(*each)) {
        offset = statements[index].end_byte();
        statements.drain(..=index);
    }
    if statements.is_empty() || is_only(&statements, "return", source) {
        return blanks;
    }
    let is_constructor = field_text(function, "name", source) == "constructor";
    if is_constructor && dialect == Dialect::TypeScript {
        // After a call that is said never to return, TypeScript does not ask for fields to be set.
        let inserted = "; if (true as boolean) { \
                        const stop: () => never = (() => {}) as never; stop(); return; }";
        return vec![vec![Splice::insert(offset, inserted)]];
    }
    if is_constructor || child_of_kind(function, "set").is_some() {
        let inserted = format!("; if ({condition}) return;");
        return vec![vec![Splice::insert(offset, inserted)]];
    }
    for value in defaults(function, returns_value(body), source) {
        if !is_only(&statements, &format!("return {value}"), source) {
            let inserted = format!(" if ({condition}) return {value}{cast};");
            blanks.push(vec![Splice::insert(offset, inserted)]);
        }
    }
    blanks
}

fn calls_super(statement: Node) -> bool {
    first_child(statement)
        .and_then(|call| call.child_by_field_name("function"))
        .is_some_and(|callee| callee.kind() == "super")
}

fn returns_value(body: Node) -> bool {
    let mut found = false;
    walk(body, |node, _| {
        found |= node.kind() == "return_statement" && first_child(node).is_some();
        !FUNCTIONS.contains(&node.kind())
    });
    found
}

fn defaults(function: Node, returns_value: bool, source: &[u8]) -> &'static [&'static str] {
    let annotation = field_text(function, "return_type", source);
    let mut returned = annotation.trim_start_matches(':').trim();
    if let Some(awaited) = returned.strip_prefix("Promise<") {
        if child_of_kind(function, "async").is_none() {
            return &["Promise.resolve()", "Promise.resolve(true)"];
        }
        returned = awaited.strip_suffix('>').unwrap_or(awaited);
    }
    match returned {
        "boolean" => &["false", "true"],
        "number" => &["0", "1"],
        "string" => &["\"\"", "\"x\""],
        _ if returned.ends_with("[]") || returned.starts_with("Array<") => &["[]", "[undefined]"],
        _ if returns_value => &["undefined", "true"],
        _ => &["undefined"],
    }
}
