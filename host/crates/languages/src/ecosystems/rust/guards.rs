//! Guards in Rust. A test is known by the name of its thread. They need no helper, since a path to
//! one would differ from module to module.

use tree_sitter::Node;

use crate::syntax::grammar::NodeInTree;
use crate::syntax::guards::{Guarded, Guards, Spot, Swap, SwitchSyntax};
use crate::syntax::node::child_of_kind;
use crate::syntax::splice::Splice;

pub static GUARDS: Guards = Guards {
    block: "block",
    is_function,
    step,
    record,
    record_helpers: |_, _| Vec::new(),
    swap: Swap::Switch(SwitchSyntax {
        condition: |number, _| CONDITION.replace("NUMBER", &number.to_string()),
        helpers: |_, _| Vec::new(),
    }),
};

const CONDITION: &str = "{ ::std::thread_local!(static GLM_CREW_ON: bool = \
    ::std::env::var(\"GLM_CREW_SWITCH\").map_or(false, |it| it == \"NUMBER\")); \
    GLM_CREW_ON.with(|it| *it) }";

const RECORD: &str = "{ ::std::thread_local!(static GLM_CREW_SEEN: ::std::cell::Cell<bool> = \
    ::std::cell::Cell::new(false)); \
    if !GLM_CREW_SEEN.with(|it| it.replace(true)) { \
    let line = ::std::format!(\"NUMBER\\t\\t{}\\n\", ::std::thread::current().name().unwrap_or(\"\")); \
    let path = ::std::env::var(\"GLM_CREW_REACH\").unwrap(); \
    let mut file = ::std::fs::OpenOptions::new().create(true).append(true).open(path).unwrap(); \
    ::std::io::Write::write_all(&mut file, line.as_bytes()).unwrap(); } }";

/// A `const fn` may run in the compiler, where there is no environment.
fn is_function(node: Node) -> bool {
    let modifiers = || child_of_kind(node, "function_modifiers");
    node.kind() == "function_item"
        && modifiers().is_none_or(|modifiers| child_of_kind(modifiers, "const").is_none())
}

fn step(place: &NodeInTree) -> Option<Spot> {
    let node = place.node;
    // A guard between an attribute and its statement would take the attribute.
    let has_attribute = || {
        node.prev_named_sibling()
            .is_some_and(|it| it.kind() == "attribute_item")
    };
    match (place.parent.kind(), node.kind()) {
        (_, kind) if kind.ends_with("_item") || kind == "label" => None,
        ("block", _) if !has_attribute() => Some(Spot::Statement),
        ("match_arm", kind) if place.field == Some("value") && kind != "block" => Some(Spot::Alone),
        _ => None,
    }
}

fn record(place: &Guarded) -> Vec<Splice> {
    if child_of_kind(place.node, "inner_attribute_item").is_some() {
        return Vec::new();
    }
    let statement = RECORD.replace("NUMBER", &place.part.to_string());
    place.with_statement(&format!("let () = {statement};"))
}
