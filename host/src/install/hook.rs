//! The hook in Claude Code's settings that runs `glm-crew hook` after each of our tools.

use jsonc_parser::cst::{CstArray, CstNode};
use serde_json::json;

use super::json::{close, input, merge, object, open, prune};
use super::{Broken, Launch};

const EVENT: &str = "PostToolUse";
const MATCHER: &str = "mcp__glm-crew__.*";
/// Seconds until Claude Code ends a hook that is still waiting.
const TIMEOUT: u32 = 4 * 3600;

pub fn add(source: &str, launch: &Launch) -> Result<String, Broken> {
    let (document, top) = open(source)?;
    let groups = object(&top, "hooks")?.array_value_or_create(EVENT);
    let groups = groups.ok_or_else(|| Broken::shape(&format!("`{EVENT}`"), "a list"))?;
    let hook = json!({"type": "command", "command": command(launch), "asyncRewake": true, "timeout": TIMEOUT});
    match groups
        .elements()
        .iter()
        .find_map(ours)
        .and_then(|(_, old)| old.as_object())
    {
        Some(old) => merge(&old, &hook)?,
        None => drop(groups.append(input(&json!({"matcher": MATCHER, "hooks": [hook]})))),
    }
    Ok(document.to_string())
}

pub fn remove(source: &str) -> Result<String, Broken> {
    let (document, top) = open(source)?;
    let Some(events) = top.object_value("hooks") else {
        return Ok(source.to_owned());
    };
    let groups = events
        .array_value(EVENT)
        .map(|groups| groups.elements())
        .unwrap_or_default();
    let Some((group, (hooks, hook))) = groups
        .into_iter()
        .find_map(|group| Some((group.clone(), ours(&group)?)))
    else {
        return Ok(source.to_owned());
    };
    if hooks.elements().len() == 1 {
        group
    } else {
        hook
    }
    .remove();
    prune(&events, EVENT);
    prune(&top, "hooks");
    Ok(close(&document))
}

/// A group's list of hooks and ours in it. The user may have hooks of their own on the same tools.
fn ours(group: &CstNode) -> Option<(CstArray, CstNode)> {
    let hooks = group
        .as_object()?
        .array_value("hooks")
        .filter(|_| field(group, "matcher") == MATCHER)?;
    let hook = hooks.elements().into_iter().find(|hook| {
        let command = field(hook, "command");
        command.contains("glm-crew") && command.ends_with(" hook")
    })?;
    Some((hooks, hook))
}

fn field(node: &CstNode, name: &str) -> String {
    node.to_serde_value()
        .and_then(|fields| Some(fields[name].as_str()?.to_owned()))
        .unwrap_or_default()
}

fn command(launch: &Launch) -> String {
    // Quoting fails only on a NUL, which no path holds.
    let quote = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
    let home = launch
        .home
        .as_deref()
        .map(|home| format!("GLM_CREW_HOME={} ", quote(home)))
        .unwrap_or_default();
    format!("{home}{} hook", quote(&launch.program))
}
