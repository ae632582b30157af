//! Guards in Python. `hooks/glm_crew_reach.py` has the function that they call.

use super::grammar::statements;
use crate::syntax::guards::{GuardedBlock, Guards};
use crate::syntax::splice::Splice;

pub static GUARDS: Guards = Guards {
    block: "block",
    is_function: |node| node.kind() == "function_definition",
    record,
    record_helpers: |_, _| Vec::new(),
    switch: None,
};

fn record(block: &GuardedBlock) -> Option<Splice> {
    let start = statements(block.node).first()?.start_byte();
    let before = block.source[..start].rsplit(|byte| *byte == b'\n').next()?;
    let mut text = format!("__glm_crew_reach__({})", block.part).into_bytes();
    match before.trim_ascii().is_empty() {
        true => text.extend([b"\n", before].concat()),
        false => text.extend(b"; "),
    }
    Some(Splice::insert(start, text))
}
