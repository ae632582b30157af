//! A tool's arguments: the flat schema that clients are shown, and parsing that forgives how they
//! send values.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use base::error::{Code, Error, Result};
use base::text;

pub type Arguments = Map<String, Value>;
pub type Schema = Map<String, Value>;

/// A caller relies on these to hold a tool back or to steer it, so a tool that lacks one says so.
const NEVER_IGNORED: &[&str] = &[
    "verify",
    "protect",
    "apply",
    "require",
    "continue_job",
    "model",
    "role",
    "team",
    "max_attempts",
    "review_cycles",
    "files",
    "paths",
    "dry_run",
    "depends_on",
    "after",
    "steps",
    "append",
];

/// What clients and models add to any call, to tell their user about it or to order their own
/// calls. These are in lower case, without underscores.
const REMARKS: &[&str] = &[
    "comment",
    "description",
    "explanation",
    "justification",
    "rationale",
    "reason",
    "reasoning",
    "summary",
    "taskprogress",
    "thought",
    "title",
    "toolaction",
    "toolcallid",
    "toolsummary",
    "waitforprevious",
    "waitforprevioustools",
];

/// The schema of `T` with only the keywords that every client accepts, and one `type` for each
/// property.
pub fn schema<T: JsonSchema>() -> Schema {
    let generator = SchemaSettings::draft2020_12()
        .with(|settings| settings.inline_subschemas = true)
        .into_generator();
    flatten_root(&generator.into_root_schema_for::<T>().to_value())
}

fn flatten_root(generated: &Value) -> Schema {
    let mut properties = Schema::new();
    if let Some(generated) = generated["properties"].as_object() {
        for (name, property) in generated {
            properties.insert(name.clone(), flatten(property));
        }
    }
    let mut schema = Schema::new();
    schema.insert("type".into(), "object".into());
    schema.insert("properties".into(), properties.into());
    if let Some(required) = generated.get("required") {
        schema.insert("required".into(), required.clone());
    }
    schema
}

fn flatten(property: &Value) -> Value {
    let mut flat = match property.get("properties") {
        Some(_) => flatten_root(property),
        None => Map::new(),
    };
    let first_type = match &property["type"] {
        Value::Array(types) => types.iter().find(|name| *name != "null").cloned(),
        Value::String(name) => Some(json!(name)),
        _ => None,
    };
    flat.insert("type".into(), first_type.unwrap_or(json!("string")));
    if let Some(items) = property.get("items") {
        flat.insert("items".into(), flatten(items));
    }
    if let Some(choices) = property["enum"].as_array() {
        let choices = choices.iter().filter(|choice| !choice.is_null());
        flat.insert("enum".into(), choices.cloned().collect());
    }
    if let Some(default) = property.get("default")
        && ![json!(null), json!([]), json!("")].contains(default)
    {
        flat.insert("default".into(), default.clone());
    }
    if let Some(description) = property["description"].as_str() {
        flat.insert("description".into(), text::one_line(description).into());
    }
    flat.into()
}

/// The names of the arguments that a call must give.
pub fn required(schema: &Schema) -> Vec<&str> {
    match schema.get("required") {
        Some(Value::Array(names)) => names.iter().filter_map(Value::as_str).collect(),
        _ => Vec::new(),
    }
}

/// Some clients add arguments of their own, so unknown ones pass, with the remark that this
/// returns. A misspelt `protect` or `read_only` must not pass.
pub fn screen(schema: &Schema, given: &Arguments) -> Result<Option<String>> {
    let known = names(schema);
    let mut ignored = Vec::new();
    for (name, value) in given {
        if value.is_null() || known.contains(&name.as_str()) {
            continue;
        }
        let name = text::head(name, 40);
        let is_misspelt = known.iter().any(|known| is_near(known, &name));
        if is_misspelt || NEVER_IGNORED.contains(&name.as_str()) {
            return Err(unknown(&name, known));
        }
        ignored.push(name);
    }
    if ignored.is_empty() {
        return Ok(None);
    }
    let names = text::head(&ignored.join(", "), 200);
    Ok(Some(format!("Unknown arguments were ignored: {names}")))
}

/// For a tool that starts work or writes. No list could hold every name by which a caller might
/// try to steer it, so only those that are known to steer nothing pass.
pub fn refuse_unknown(schema: &Schema, given: &Arguments) -> Result<()> {
    let known = names(schema);
    for (name, value) in given {
        let is_blank = value.is_null() || value.as_str().is_some_and(|it| it.trim().is_empty());
        let plain = name.to_lowercase().replace('_', "");
        let is_remark = name.starts_with('_') || REMARKS.contains(&plain.as_str());
        if !is_blank && !is_remark && !known.contains(&name.as_str()) {
            return Err(unknown(&text::head(name, 40), known));
        }
    }
    Ok(())
}

fn names(schema: &Schema) -> Vec<&str> {
    match schema.get("properties") {
        Some(Value::Object(properties)) => properties.keys().map(String::as_str).collect(),
        _ => Vec::new(),
    }
}

fn unknown(name: &str, known: Vec<&str>) -> Error {
    let choices = text::suggest(name, known);
    Code::InvalidArgument.error(format!("this tool has no argument `{name}`. {choices}"))
}

fn is_near(known: &str, given: &str) -> bool {
    strsim::damerau_levenshtein(known, &given.to_lowercase()) <= 1 + known.len() / 6
}

/// Converts values that a client sent as text to the schema's type, then checks them.
pub fn parse<T: DeserializeOwned>(schema: &Schema, mut arguments: Arguments) -> Result<T> {
    arguments.retain(|_, value| !value.is_null());
    for (name, value) in &mut arguments {
        if let Some(properties) = schema.get("properties")
            && let Some(wanted) = properties[name]["type"].as_str()
            && let Some(converted) = convert(value, wanted)
        {
            *value = converted;
        }
    }
    serde_path_to_error::deserialize(Value::Object(arguments)).map_err(|error| {
        let cause = text::in_plain_types(&error.inner().to_string())
            .replace("field", "argument")
            .replace("variant", "value");
        let cause = text::head(&cause, 400);
        match error.path().iter().next() {
            Some(name) => Code::InvalidArgument.error(format!("`{name}`: {cause}")),
            None => Code::InvalidArgument.error(cause),
        }
    })
}

/// `value` as the JSON type `wanted`, or `None` if it is to stay as it is.
fn convert(value: &Value, wanted: &str) -> Option<Value> {
    match (value, wanted) {
        (Value::Number(number), "integer") if number.is_f64() => {
            let float = number.as_f64()?;
            if float.fract() != 0.0 {
                return None;
            }
            Some(json!(float as i64))
        }
        (Value::String(text), "integer" | "number") => {
            let number = Value::Number(text.trim().parse().ok()?);
            Some(convert(&number, wanted).unwrap_or(number))
        }
        (Value::String(text), "boolean") => {
            let flag = text.trim().to_lowercase().parse().ok()?;
            Some(Value::Bool(flag))
        }
        (Value::String(text), "object") => serde_json::from_str(&base::text::mend_json(text))
            .ok()
            .filter(Value::is_object),
        (Value::String(text), "array") if text.trim().is_empty() => Some(json!([])),
        (Value::String(text), "array") => {
            match serde_json::from_str(&base::text::mend_json(text)) {
                Ok(list @ Value::Array(_)) => Some(list),
                _ => Some(json!([text])),
            }
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde::Deserialize;

    use super::*;

    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    struct Sample {
        text: String,
        limit: Option<i64>,
        recursive: bool,
        files: Vec<String>,
    }

    fn parsed(arguments: Value) -> Result<Sample> {
        parse(&schema::<Sample>(), arguments.as_object().unwrap().clone())
    }

    proptest! {
        #![proptest_config(base::testing::seeded())]

        #[test]
        fn values_sent_as_text_mean_the_same(
            text: String,
            limit: i64,
            recursive: bool,
            files: Vec<String>,
        ) {
            let as_text = json!({
                "text": text,
                "limit": limit.to_string(),
                "recursive": recursive.to_string(),
                "files": json!(files).to_string(),
            });
            let expected = Sample { text, limit: Some(limit), recursive, files };
            prop_assert_eq!(parsed(as_text), Ok(expected));
        }
    }

    #[test]
    fn strings_that_look_like_json_stay_strings_and_one_path_is_a_list() {
        let sample = parsed(
            json!({"text": "[5]", "limit": null, "recursive": "False", "files": "[id].tsx"}),
        );
        assert_eq!(
            sample,
            Ok(Sample {
                text: "[5]".into(),
                limit: None,
                recursive: false,
                files: vec!["[id].tsx".into()]
            })
        );
    }

    #[test]
    fn a_wrong_value_is_named() {
        let error = parsed(json!({"text": "", "limit": "many", "recursive": true, "files": []}))
            .unwrap_err();
        assert!(
            error.message.starts_with("`limit`: invalid type"),
            "{error}"
        );
    }
}
