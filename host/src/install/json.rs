//! Our entry in a JSON file, whose comments and layout are kept.

use std::sync::LazyLock;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::broken::Broken;
use super::catalog::SERVER;
use base::text;

/// The parser refuses the escape of a lone surrogate, which JavaScript clients do save. While a
/// file is open this word stands for the escape's backslash, so that the user's text is kept.
static BACKSLASH: LazyLock<String> = LazyLock::new(|| uuid::Uuid::new_v4().to_string());

/// Sets the fields of `entry`. Others that the user has added to it stay.
pub fn add(source: &str, key: &str, entry: &Value) -> Result<String, Broken> {
    let (document, top) = open(source)?;
    let servers = object(&top, key)?;
    merge(&object(&servers, SERVER)?, entry)?;
    Ok(render(&document))
}

pub fn remove(source: &str, key: &str) -> Result<String, Broken> {
    let (document, top) = open(source)?;
    let Some(entry) = top
        .object_value(key)
        .and_then(|servers| servers.get(SERVER))
    else {
        return Ok(source.to_owned());
    };
    entry.remove();
    prune(&top, key);
    Ok(close(&document))
}

pub fn parse(source: &str) -> Result<Value, Broken> {
    let (document, _) = open(&text::mend_json(source))?;
    Ok(document.to_serde_value().unwrap_or_default())
}

/// The document, which owns its nodes, and its outermost object.
pub fn open(source: &str) -> Result<(CstRootNode, CstObject), Broken> {
    // No client takes more than comments and trailing commas, so anything looser is a broken file.
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let source =
        text::replace_lone_surrogates(source, |escape, _| escape.replace('\\', &BACKSLASH));
    let document = CstRootNode::parse(&source, &options)
        .map_err(|error| Broken::at(&source, error.range().start, error.kind()))?;
    let top = document
        .object_value_or_create()
        .ok_or_else(|| Broken::shape("the content", "an object"))?;
    Ok((document, top))
}

pub fn render(document: &CstRootNode) -> String {
    document.to_string().replace(&*BACKSLASH, "\\")
}

/// The text after a removal: none, if ours was all that the file held.
pub fn close(document: &CstRootNode) -> String {
    let text = render(document);
    if is_hollow(&text) {
        String::new()
    } else {
        text
    }
}

pub fn object(parent: &CstObject, key: &str) -> Result<CstObject, Broken> {
    parent
        .object_value_or_create(key)
        .ok_or_else(|| Broken::shape(&format!("`{key}`"), "an object"))
}

/// Removes an object or list that holds nothing, not even a comment.
pub fn prune(parent: &CstObject, key: &str) {
    if let Some(property) = parent.get(key)
        && let Some(value) = property.value()
        && is_hollow(&value.to_string())
    {
        property.remove();
    }
}

pub fn merge(target: &CstObject, fields: &Value) -> Result<(), Broken> {
    for (name, value) in fields.as_object().into_iter().flatten() {
        let Some(property) = target.get(name) else {
            target.append(name, input(value));
            continue;
        };
        if value.is_object() {
            merge(&object(target, name)?, value)?;
            continue;
        }
        let old = property.value().as_ref().and_then(CstNode::to_serde_value);
        if !old.is_some_and(|old| covers(&old, value)) {
            property.set_value(input(value));
        }
    }
    Ok(())
}

/// The user may have added arguments after ours.
fn covers(old: &Value, ours: &Value) -> bool {
    match (old, ours) {
        (Value::Array(old), Value::Array(ours)) => old.starts_with(ours),
        _ => old == ours,
    }
}

pub fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields
                .iter()
                .map(|(name, value)| (name.clone(), input(value)))
                .collect(),
        ),
    }
}

fn is_hollow(text: &str) -> bool {
    matches!(
        text.split_whitespace().collect::<String>().as_str(),
        "{}" | "[]"
    )
}
