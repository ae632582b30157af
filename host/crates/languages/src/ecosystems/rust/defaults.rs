//! Values that a blanked Rust function can return. Types are known only by how they are written,
//! so a value may fail to build.

use tree_sitter::Node;

use crate::syntax::grammar::Scope;
use crate::syntax::node::{child_of_kind, children, field_text, first_child, text};

/// Types that nest deeper than this are left to `Default`.
const MAX_DEPTH: usize = 4;
/// The same goes for structs with more fields, which bounds the size of a value.
const MAX_FIELDS: usize = 16;
const DEFAULT: &str = "Default::default()";

/// Expressions of the function's return type, the plainest first.
pub fn of(function: Node, scope: &Scope) -> Vec<String> {
    let Some(returned) = function.child_by_field_name("return_type") else {
        return vec!["()".to_owned()];
    };
    let mut values = values(returned, scope, 0);
    if let Some(argument) = argument_of_type(function, returned, scope.source) {
        if values.first().is_some_and(|value| value.contains(DEFAULT)) || argument == "self" {
            values.insert(0, argument);
        } else {
            values.push(argument);
        }
    }
    values
}

/// A parameter that has the return type, and so needs no constructor.
fn argument_of_type(function: Node, returned: Node, source: &[u8]) -> Option<String> {
    let wanted = text(returned, source);
    for parameter in children(function.child_by_field_name("parameters")?) {
        if parameter.kind() == "self_parameter" {
            let receiver = text(parameter, source);
            if receiver.trim_start_matches("mut ").replace("self", "Self") == wanted {
                return Some("self".to_owned());
            }
        } else if field_text(parameter, "type", source) == wanted
            && let Some(pattern) = parameter.child_by_field_name("pattern")
            && pattern.kind() == "identifier"
        {
            return Some(text(pattern, source).into_owned());
        }
    }
    None
}

fn values(node: Node, scope: &Scope, depth: usize) -> Vec<String> {
    if depth > MAX_DEPTH {
        return literals(&[DEFAULT]);
    }
    match node.kind() {
        "never_type" => Vec::new(),
        "unit_type" => literals(&["()"]),
        "tuple_type" => {
            let members: Vec<String> = children(node)
                .into_iter()
                .map(|member| first_value(member, scope, depth + 1))
                .collect();
            vec![format!("({},)", members.join(", "))]
        }
        "reference_type" => reference(node, scope, depth),
        "abstract_type" => opaque(node, scope, depth),
        "bounded_type" => match first_child(node) {
            Some(first) => values(first, scope, depth + 1),
            None => Vec::new(),
        },
        _ => named(node, scope, depth),
    }
}

fn first_value(node: Node, scope: &Scope, depth: usize) -> String {
    let first = values(node, scope, depth).into_iter().next();
    first.unwrap_or_else(|| DEFAULT.to_owned())
}

fn literals(values: &[&str]) -> Vec<String> {
    values.iter().map(|value| (*value).to_owned()).collect()
}

/// The last word of a type's path, and its first argument that is no lifetime.
fn name_and_argument<'tree>(node: Node<'tree>, source: &[u8]) -> (String, Option<Node<'tree>>) {
    let base = node.child_by_field_name("type").unwrap_or(node);
    let name = text(base.child_by_field_name("name").unwrap_or(base), source);
    let arguments = node.child_by_field_name("type_arguments").map(children);
    let argument = arguments
        .unwrap_or_default()
        .into_iter()
        .find(|argument| argument.kind() != "lifetime");
    (name.into_owned(), argument)
}

fn named(node: Node, scope: &Scope, depth: usize) -> Vec<String> {
    let (name, argument) = name_and_argument(node, scope.source);
    let wrapped = |wrapper: &str| -> Vec<String> {
        let inner = match argument {
            Some(argument) => values(argument, scope, depth + 1),
            None => literals(&[DEFAULT]),
        };
        inner
            .iter()
            .map(|value| format!("{wrapper}({value})"))
            .collect()
    };
    match name.as_str() {
        "bool" => literals(&["false", "true"]),
        "char" => literals(&["' '", "'x'"]),
        "f32" | "f64" => literals(&["0.0", "1.0"]),
        _ if node.kind() == "primitive_type" => literals(&["0", "1"]),
        "String" => literals(&["String::new()", "String::from(\"x\")"]),
        "Vec" => literals(&["Vec::new()"]),
        "Ordering" => literals(&["core::cmp::Ordering::Equal", "core::cmp::Ordering::Less"]),
        "Option" => [literals(&["None"]), wrapped("Some")].concat(),
        "Box" => wrapped("Box::new"),
        _ if name.ends_with("Result") && !scope.top_level.get(&name).is_some_and(is_data) => {
            wrapped("Ok")
        }
        // A path names a type of another module, even if this file has one of the same name.
        _ if !text(node, scope.source).starts_with(&name) => literals(&[DEFAULT]),
        _ => local(&name, scope, depth).unwrap_or_else(|| literals(&[DEFAULT])),
    }
}

fn is_data(item: &Node) -> bool {
    matches!(item.kind(), "struct_item" | "enum_item")
}

/// Values of a struct or enum of this file, which need not implement `Default`.
fn local(name: &str, scope: &Scope, depth: usize) -> Option<Vec<String>> {
    let source = scope.source;
    let mut declared = name.to_owned();
    if name == "Self" {
        declared = name_and_argument(scope.container.child_by_field_name("type")?, source).0;
    }
    let item = scope
        .top_level
        .get(&declared)
        .filter(|item| is_data(item))?;
    let Some(body) = item.child_by_field_name("body") else {
        return Some(literals(&[name]));
    };
    if item.kind() == "enum_item" {
        let variants: Vec<String> = body
            .named_children(&mut body.walk())
            .take(MAX_FIELDS)
            .filter(|each| each.kind() == "enum_variant")
            .filter(|variant| variant.child_by_field_name("body").is_none())
            .map(|variant| format!("{name}::{}", field_text(variant, "name", source)))
            .collect();
        return Some(variants).filter(|variants| !variants.is_empty());
    }
    if body.named_child_count() > MAX_FIELDS {
        return None;
    }
    let mut fields = Vec::new();
    if body.kind() == "ordered_field_declaration_list" {
        for (index, field) in body
            .children_by_field_name("type", &mut body.walk())
            .enumerate()
        {
            fields.push(format!("{index}: {}", first_value(field, scope, depth + 2)));
        }
    }
    for field in children(body) {
        if field.kind() == "field_declaration" {
            let value = first_value(field.child_by_field_name("type")?, scope, depth + 2);
            fields.push(format!("{}: {value}", field_text(field, "name", source)));
        }
    }
    Some(vec![format!("{name} {{ {} }}", fields.join(", "))])
}

fn reference(node: Node, scope: &Scope, depth: usize) -> Vec<String> {
    let Some(target) = node.child_by_field_name("type") else {
        return Vec::new();
    };
    let is_mutable = child_of_kind(node, "mutable_specifier").is_some();
    match (&*text(target, scope.source), target.kind()) {
        ("str", _) => literals(&["\"\"", "\"x\""]),
        ("Path", _) => literals(&["Path::new(\"\")"]),
        (_, "array_type") if target.child_by_field_name("length").is_none() => {
            literals(&[if is_mutable { "&mut []" } else { "&[]" }])
        }
        _ => values(target, scope, depth + 1)
            .iter()
            .map(|value| format!("Box::leak(Box::new({value}))"))
            .collect(),
    }
}

fn opaque(node: Node, scope: &Scope, depth: usize) -> Vec<String> {
    let Some(mut bound) = node.child_by_field_name("trait") else {
        return Vec::new();
    };
    while bound.kind() == "bounded_type"
        && let Some(first) = first_child(bound)
    {
        bound = first;
    }
    let (name, argument) = name_and_argument(bound, scope.source);
    match name.as_str() {
        "Display" | "Debug" | "ToString" | "AsRef" | "Into" => literals(&["\"\"", "\"x\""]),
        "Future" => match argument.and_then(|output| output.child_by_field_name("type")) {
            Some(output) => values(output, scope, depth + 1)
                .iter()
                .map(|value| format!("async {{ {value} }}"))
                .collect(),
            None => Vec::new(),
        },
        _ if name.ends_with("Iterator") => literals(&["core::iter::empty()"]),
        _ => Vec::new(),
    }
}
