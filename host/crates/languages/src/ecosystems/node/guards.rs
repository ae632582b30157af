//! Guards in JavaScript and TypeScript. The hooks add the function that they call to `process`.

use crate::ecosystems::language::extension_of;
use crate::syntax::guards::{GuardedBlock, Guards};
use crate::syntax::splice::Splice;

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
    record,
    record_helpers: |_, _| Vec::new(),
    switch: None,
};

fn record(block: &GuardedBlock) -> Option<Splice> {
    let global = match extension_of(block.path).contains("ts") {
        true => "(globalThis as any)",
        false => "globalThis",
    };
    let part = block.part;
    block.after_brace(format!("{global}.process.glmCrewReach({part},globalThis);"))
}
