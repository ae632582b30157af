//! A tool's arguments: the flat schema that clients are shown, and parsing that forgives how they send values.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::error::{Code, Result};
use crate::text;

pub type Arguments = Map<String, Value>;
pub type Schema = Map<String, Value>;

/// The schema of `T` with only the keywords that every client accepts, and one `type` for each property.
pub fn schema<T: JsonSchema>() -> Schema {
    let generator = SchemaSettings::draft2020_12()
        .with(|settings| settings.inline_subschemas = true)
        .into_generator();
    let generated = generator.into_root_schema_for::<T>().to_value();
    let properties = generated["properties"].as_object().into_iter().flatten();
    let properties: Schema = properties
        .map(|(name, property)| (name.clone(), flatten(property)))
        .collect();
    let mut schema = Schema::from_iter([
        ("type".into(), json!("object")),
        ("properties".into(), properties.into()),
    ]);
    if let Some(required) = generated.get("required") {
        schema.insert("required".into(), required.clone());
    }
    schema
}

fn flatten(property: &Value) -> Value {
    let mut flat = Map::new();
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
        flat.insert(
            "enum".into(),
            choices
                .iter()
                .filter(|choice| !choice.is_null())
                .cloned()
                .collect(),
        );
    }
    if let Some(default) = property
        .get("default")
        .filter(|value| ![json!(null), json!([]), json!("")].contains(value))
    {
        flat.insert("default".into(), default.clone());
    }
    if let Some(description) = property["description"].as_str() {
        flat.insert("description".into(), text::one_line(description).into());
    }
    flat.into()
}

/// Some clients add arguments of their own, so unknown ones pass, with the remark that this returns. A misspelt
/// `protect` or `read_only` must not pass, nor one that its caller relies on to hold a tool back.
pub fn screen(schema: &Schema, given: &Arguments) -> Result<Option<String>> {
    #[rustfmt::skip]
    const NEVER_IGNORED: &[&str] = &[
        "verify", "protect", "apply", "continue_job", "model", "role", "team", "max_attempts", "review_cycles", "files",
        "paths", "dry_run",
    ];
    let known = || {
        schema["properties"]
            .as_object()
            .into_iter()
            .flat_map(|all| all.keys().map(String::as_str))
    };
    let unknown = given
        .iter()
        .filter(|(name, value)| !value.is_null() && known().all(|known| known != *name));
    let unknown: Vec<String> = unknown.map(|(name, _)| text::head(name, 40)).collect();
    for name in &unknown {
        let is_near = |known: &str| {
            strsim::damerau_levenshtein(known, &name.to_lowercase()) <= 1 + known.len() / 6
        };
        if known().any(is_near) || NEVER_IGNORED.contains(&name.as_str()) {
            let choices = text::suggest(name, known());
            return Err(Code::InvalidArgument
                .error(format!("this tool has no argument `{name}`. {choices}")));
        }
    }
    Ok((!unknown.is_empty()).then(|| {
        format!(
            "Unknown arguments were ignored: {}",
            text::head(&unknown.join(", "), 200)
        )
    }))
}

/// Converts values that a client sent as text to the schema's type, then checks them.
pub fn parse<T: DeserializeOwned>(schema: &Schema, mut arguments: Arguments) -> Result<T> {
    arguments.retain(|_, value| !value.is_null());
    for (name, value) in &mut arguments {
        let wanted = schema
            .get("properties")
            .and_then(|properties| properties[name]["type"].as_str());
        if let Some(converted) = wanted.and_then(|wanted| convert(value, wanted)) {
            *value = converted;
        }
    }
    serde_path_to_error::deserialize(Value::Object(arguments)).map_err(|error| {
        let cause = text::head(
            &text::in_plain_types(&error.inner().to_string())
                .replace("field", "argument")
                .replace("variant", "value"),
            400,
        );
        match error.path().iter().next() {
            Some(name) => Code::InvalidArgument.error(format!("`{name}`: {cause}")),
            None => Code::InvalidArgument.error(cause),
        }
    })
}

fn convert(value: &Value, wanted: &str) -> Option<Value> {
    match (value, wanted) {
        (Value::Number(number), "integer") if number.is_f64() => number
            .as_f64()
            .filter(|float| float.fract() == 0.0)
            .map(|whole| json!(whole as i64)),
        (Value::String(text), "integer" | "number") => {
            let number = Value::Number(text.trim().parse().ok()?);
            convert(&number, wanted).or(Some(number))
        }
        (Value::String(text), "boolean") => {
            text.trim().to_lowercase().parse().ok().map(Value::Bool)
        }
        (Value::String(text), "object") => serde_json::from_str(text).ok().filter(Value::is_object),
        (Value::String(text), "array") if text.trim().is_empty() => Some(json!([])),
        (Value::String(text), "array") => serde_json::from_str(text)
            .ok()
            .filter(Value::is_array)
            .or(Some(json!([text]))),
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
        #![proptest_config(crate::seeded())]

        #[test]
        fn values_sent_as_text_mean_the_same(text: String, limit: i64, recursive: bool, files: Vec<String>) {
            let as_text = json!({
                "text": text, "limit": limit.to_string(), "recursive": recursive.to_string(),
                "files": json!(files).to_string(),
            });
            prop_assert_eq!(parsed(as_text), Ok(Sample { text, limit: Some(limit), recursive, files }));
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
