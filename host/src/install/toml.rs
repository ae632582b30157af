//! Our entry in a TOML file, whose comments and layout are kept.

use serde_json::Value;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike};

use super::broken::Broken;
use super::catalog::SERVER;

/// Sets the fields of `entry`. Others that the user has added to it stay.
pub fn add(source: &str, key: &str, entry: &Value) -> Result<String, Broken> {
    let mut document = open(source)?;
    let servers = document.entry(key).or_insert_with(|| {
        let mut table = Table::new();
        table.set_implicit(true);
        table.into()
    });
    let empty = if servers.is_table() {
        toml_edit::table()
    } else {
        InlineTable::new().into()
    };
    let ours = table(servers, key)?.entry(SERVER).or_insert(empty);
    merge(table(ours, SERVER)?, entry)?;
    Ok(document.to_string())
}

pub fn remove(source: &str, key: &str) -> Result<String, Broken> {
    let mut document = open(source)?;
    let removed = document
        .get_mut(key)
        .and_then(Item::as_table_like_mut)
        .and_then(|servers| servers.remove(SERVER));
    let Some(removed) = removed else {
        return Ok(source.to_owned());
    };
    // The parser counts the comments above a table as part of it, but they are the user's.
    let above = removed
        .as_table()
        .and_then(|table| table.decor().prefix()?.as_str())
        .unwrap_or_default();
    let mut text = document.to_string();
    if above.contains('#') {
        text.push_str(above);
        if above.ends_with("\n\n") {
            text.pop();
        }
    }
    Ok(text)
}

pub fn parse(source: &str) -> Result<Value, Broken> {
    ::toml::from_str(source).map_err(|error| broken(source, error.span(), error.message()))
}

fn open(source: &str) -> Result<DocumentMut, Broken> {
    source
        .parse()
        .map_err(|error: toml_edit::TomlError| broken(source, error.span(), error.message()))
}

fn broken(source: &str, span: Option<std::ops::Range<usize>>, message: &str) -> Broken {
    Broken::at(source, span.unwrap_or_default().start, message.trim())
}

fn table<'a>(item: &'a mut Item, name: &str) -> Result<&'a mut dyn TableLike, Broken> {
    item.as_table_like_mut()
        .ok_or_else(|| Broken::shape(&format!("`{name}`"), "a table"))
}

fn merge(target: &mut dyn TableLike, fields: &Value) -> Result<(), Broken> {
    for (name, value) in fields.as_object().into_iter().flatten() {
        if value.is_object() {
            let inner = target.entry(name).or_insert(InlineTable::new().into());
            merge(table(inner, name)?, value)?;
            continue;
        }
        let slot = target.entry(name).or_insert(Item::None);
        let mut new = convert(value);
        if let Some(old) = slot.as_value() {
            *new.decor_mut() = old.decor().clone();
            // The user may have added variable names, and arguments after ours.
            if let (Some(ours), Some(theirs)) = (new.as_array_mut(), old.as_array())
                && (name == "env_vars" || start_alike(ours, theirs))
            {
                *ours = union(theirs, ours);
            }
        }
        *slot = new.into();
    }
    Ok(())
}

fn start_alike(one: &Array, other: &Array) -> bool {
    one.iter()
        .zip(other)
        .all(|(left, right)| left.as_str() == right.as_str())
}

/// The user's list as it is laid out, and then the words of ours that it lacks.
fn union(theirs: &Array, ours: &Array) -> Array {
    let mut all = theirs.clone();
    for word in ours.iter().filter_map(toml_edit::Value::as_str) {
        if !theirs.iter().any(|known| known.as_str() == Some(word)) {
            all.extend([word]);
        }
    }
    all
}

fn convert(value: &Value) -> toml_edit::Value {
    match value {
        Value::Array(items) => items.iter().map(convert).collect(),
        Value::String(text) => text.into(),
        number if number.is_f64() => number.as_f64().unwrap_or_default().into(),
        number => number.as_i64().unwrap_or_default().into(),
    }
}
