//! Tool calls that a model wrote into its reply, because it or the endpoint slipped out of the
//! calling format.

use serde_json::{Map, Value};

use crate::model::ToolCall;

const OPEN: &str = "<tool_call>";
const CLOSE: &str = "</tool_call>";

/// The reply holds a call that cannot be made out.
#[derive(Debug)]
pub struct Unreadable;

/// Splits a reply into its prose and its calls, which have no ids yet.
pub fn extract(content: &str) -> Result<(String, Vec<ToolCall>), Unreadable> {
    let unfenced = content
        .trim()
        .trim_start_matches("```json")
        .trim_matches('`');
    if let Some((calls, rest)) = json_calls(unfenced)
        && rest.trim().is_empty()
    {
        return Ok((String::new(), calls));
    }
    let mut prose = String::new();
    let mut calls = Vec::new();
    let mut rest = content;
    while let Some((before, after)) = rest.split_once(OPEN) {
        prose += before;
        // In inline code the tag is being talked about.
        if before.ends_with('`') {
            prose += OPEN;
            rest = after;
            continue;
        }
        let (found, after) = json_calls(after)
            .or_else(|| tagged_call(after).map(|(call, rest)| (vec![call], rest)))
            .ok_or(Unreadable)?;
        rest = after.trim_start().strip_prefix(CLOSE).ok_or(Unreadable)?;
        calls.extend(found);
    }
    prose += rest;
    Ok((prose.trim().into(), calls))
}

/// `{"name": …, "arguments": …}` or a list of such, and what follows it.
fn json_calls(text: &str) -> Option<(Vec<ToolCall>, &str)> {
    let mut values = serde_json::Deserializer::from_slice(text.as_bytes()).into_iter::<Value>();
    let items = match values.next()?.ok()? {
        Value::Array(items) if !items.is_empty() => items,
        other => vec![other],
    };
    let mut calls = Vec::new();
    for item in items {
        calls.push(call(item["name"].as_str()?, item.get("arguments")?));
    }
    Some((calls, &text[values.byte_offset()..]))
}

/// GLM's own form, `name<arg_key>…</arg_key><arg_value>…</arg_value>`, and what follows it.
fn tagged_call(text: &str) -> Option<(ToolCall, &str)> {
    let (name, mut rest) = text.split_at(text.find('<')?);
    let mut arguments = Map::new();
    while let Some(pair) = rest.trim_start().strip_prefix("<arg_key>") {
        let (key, pair) = pair.split_once("</arg_key>")?;
        let (value, after) = pair
            .trim_start()
            .strip_prefix("<arg_value>")?
            .split_once("</arg_value>")?;
        arguments.insert(key.trim().into(), value.into());
        rest = after;
    }
    let name = name.trim();
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_name {
        return None;
    }
    Some((call(name, &arguments.into()), rest))
}

fn call(name: &str, arguments: &Value) -> ToolCall {
    ToolCall {
        id: String::new(),
        name: name.into(),
        arguments: arguments.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn reads_each_form() {
        for content in [
            "<tool_call>read_file<arg_key>path</arg_key><arg_value>a.py</arg_value></tool_call>",
            "<tool_call>read_file\n<arg_key>path</arg_key>\n\
             <arg_value>a.py</arg_value>\n</tool_call>",
            "<tool_call>\n{\"name\": \"read_file\", \
             \"arguments\": {\"path\": \"a.py\"}}\n</tool_call>",
            r#"<tool_call>[{"name": "read_file", "arguments": {"path": "a.py"}}]</tool_call>"#,
            "```json\n{\"name\": \"read_file\", \"arguments\": {\"path\": \"a.py\"}}\n```",
        ] {
            let (prose, calls) = extract(content).unwrap();
            let calls: Vec<_> = calls
                .iter()
                .map(|call| (call.name.as_str(), call.arguments.as_str()))
                .collect();
            assert_eq!(prose, "", "{content}");
            assert_eq!(calls, [("read_file", r#"{"path":"a.py"}"#)], "{content}");
        }
    }

    #[test]
    fn talk_about_calls_is_prose() {
        for content in ["Parses `<tool_call>` tags now.", r#"{"name": "shop"}"#] {
            let (prose, calls) = extract(content).unwrap();
            assert_eq!(prose, content);
            assert!(calls.is_empty());
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn values_survive_and_half_a_call_is_never_run(
            value in "(\\PC|\n| |</tool_call>|<tool_call>){0,20}",
            cut in 1..40usize,
        ) {
            let argument = format!("<arg_key>command</arg_key><arg_value>{value}</arg_value>");
            let content = format!("So: {OPEN}run{argument}{CLOSE}");
            let (prose, calls) = extract(&content).unwrap();
            let arguments: Value = serde_json::from_str(&calls[0].arguments).unwrap();
            prop_assert_eq!(prose, "So:");
            prop_assert_eq!(arguments["command"].as_str(), Some(value.as_str()));
            let half = &content[..content.floor_char_boundary(content.len() - cut)];
            prop_assert!(extract(half).is_err());
        }
    }
}
