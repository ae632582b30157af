//! Guards in Ruby. `hooks/glm_crew_preload.rb` has the function that they call.

use crate::syntax::grammar::NodeInTree;
use crate::syntax::guards::{Guarded, Guards, Spot, Swap};
use crate::syntax::node::first_child;
use crate::syntax::splice::Splice;
use crate::syntax::steps::is_literal;

const FUNCTIONS: &[&str] = &["block", "do_block", "method", "singleton_method"];
/// The nodes that hold statements.
const SEQUENCES: &[&str] = &[
    "begin",
    "block_body",
    "body_statement",
    "do",
    "else",
    "ensure",
    "program",
    "then",
];
/// These stand among statements, and are none.
const NO_STEPS: &[&str] = &[
    "else",
    "empty_statement",
    "ensure",
    "heredoc_body",
    "rescue",
    "uninterpreted",
];

pub static GUARDS: Guards = Guards {
    block: "body_statement",
    is_function: |node| FUNCTIONS.contains(&node.kind()),
    step,
    record,
    record_helpers: |_, _| Vec::new(),
    swap: Swap::Restart,
};

fn step(place: &NodeInTree) -> Option<Spot> {
    let (node, field) = (place.node, place.field);
    let is_branch = match place.parent.kind() {
        _ if NO_STEPS.contains(&node.kind()) => false,
        parent if SEQUENCES.contains(&parent) => return Some(Spot::Statement),
        "conditional" => field != Some("condition"),
        "rescue_modifier" => field == Some("handler"),
        "method" | "singleton_method" => field == Some("body") && node.kind() != "body_statement",
        "binary" if field == Some("right") && !is_literal(node) => {
            let operator = place.parent.child_by_field_name("operator")?;
            matches!(operator.kind(), "&&" | "||" | "and" | "or")
        }
        parent => parent.ends_with("_modifier") && field == Some("body"),
    };
    is_branch.then_some(Spot::Expression)
}

fn record(place: &Guarded) -> Vec<Splice> {
    // Unlike a method or a constant, a global is found from any scope.
    let call = format!("$glm_crew_reach.call({}); ", place.part);
    let statement = match place.spot {
        Spot::Expression => return place.between(format!("({call}"), ")"),
        Spot::Block => first_child(place.node).filter(|it| !NO_STEPS.contains(&it.kind())),
        Spot::Statement | Spot::Alone => Some(place.node),
    };
    Vec::from_iter(statement.map(|it| Splice::insert(it.start_byte(), call)))
}
