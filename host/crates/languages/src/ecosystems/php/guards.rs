//! Guards in PHP. `hooks/glm_crew.php` has the function that they call.

use std::iter::successors;

use tree_sitter::Node;

use crate::syntax::grammar::NodeInTree;
use crate::syntax::guards::{Guarded, Guards, Spot, Swap};
use crate::syntax::splice::Splice;
use crate::syntax::steps::{is_literal, is_lone_body};

pub const FUNCTIONS: &[&str] = &[
    "anonymous_function",
    "arrow_function",
    "function_definition",
    "method_declaration",
];

/// No statement may come before the first two, and the rest are none.
const NO_STEPS: &[&str] = &[
    "declare_statement",
    "namespace_definition",
    "empty_statement",
    "php_end_tag",
    "php_tag",
    "text",
    "text_interpolation",
];

pub static GUARDS: Guards = Guards {
    block: "compound_statement",
    is_function: |node| FUNCTIONS.contains(&node.kind()),
    step,
    record,
    record_helpers: |_, _| Vec::new(),
    swap: Swap::Restart,
};

fn step(place: &NodeInTree) -> Option<Spot> {
    let (node, field) = (place.node, place.field);
    let is_branch = match place.parent.kind() {
        _ if NO_STEPS.contains(&node.kind()) => return None,
        "program" | "compound_statement" | "colon_block" | "case_statement"
        | "default_statement" => {
            return (field != Some("value") && !is_echoed(node)).then_some(Spot::Statement);
        }
        "conditional_expression" => field != Some("condition"),
        "arrow_function" => field == Some("body"),
        "binary_expression" if field == Some("right") && !is_literal(node) => {
            let operator = place.parent.child_by_field_name("operator")?;
            matches!(operator.kind(), "&&" | "||" | "??" | "and" | "or")
        }
        _ if field == Some("return_expression") => true,
        _ => {
            let is_alone = node.kind() != "compound_statement" && is_lone_body(place);
            return is_alone.then_some(Spot::Alone);
        }
    };
    (is_branch && !is_constant(place.parent)).then_some(Spot::Expression)
}

/// After `<?=`, a guard would be printed in the statement's place.
fn is_echoed(statement: Node) -> bool {
    let before = statement.prev_sibling();
    let tag = before
        .and_then(|it| it.children(&mut it.walk()).last())
        .or(before);
    tag.is_some_and(|tag| tag.kind() == "php_tag" && tag.byte_range().len() == "<?=".len())
}

/// Whether the expression stands where PHP allows no call.
fn is_constant(expression: Node) -> bool {
    let places = [
        "attribute",
        "const_element",
        "enum_case",
        "formal_parameters",
        "property_element",
        "static_variable_declaration",
    ];
    successors(Some(expression), Node::parent)
        .take_while(|node| !node.kind().ends_with("_statement"))
        .take(32)
        .any(|node| places.contains(&node.kind()))
}

fn record(place: &Guarded) -> Vec<Splice> {
    let call = format!("\\GlmCrew\\reach({})", place.part);
    match place.spot {
        Spot::Expression => place.between(format!("({call} ?? ("), "))"),
        _ => place.with_statement(&format!("{call};")),
    }
}
