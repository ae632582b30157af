//! The hook in Claude Code's settings that runs `glm-crew hook` after each of our tools.

use jsonc_parser::cst::{CstArray, CstNode};
use serde_json::json;

use super::broken::Broken;
use super::json::{close, input, merge, object, open, prune, render};
use super::launch::Launch;

const EVENT: &str = "PostToolUse";
const MATCHER: &str = "mcp__glm-crew__.*";
/// Seconds until Claude Code ends a hook that is still waiting.
const TIMEOUT: u32 = 4 * 3600;

pub fn add(source: &str, launch: &Launch) -> Result<String, Broken> {
    let (document, top) = open(source)?;
    let groups = object(&top, "hooks")?.array_value_or_create(EVENT);
    let groups = groups.ok_or_else(|| Broken::shape(&format!("`{EVENT}`"), "a list"))?;
    let hook = json!({
        "type": "command",
        "command": command(launch),
        "asyncRewake": true,
        "timeout": TIMEOUT,
    });
    if let Some(installed) = find(&groups)
        && let Some(old) = installed.hook.as_object()
    {
        merge(&old, &hook)?;
    } else {
        groups.append(input(&json!({"matcher": MATCHER, "hooks": [hook]})));
    }
    Ok(render(&document))
}

pub fn remove(source: &str) -> Result<String, Broken> {
    let (document, top) = open(source)?;
    let Some(events) = top.object_value("hooks") else {
        return Ok(source.to_owned());
    };
    let Some(installed) = events.array_value(EVENT).as_ref().and_then(find) else {
        return Ok(source.to_owned());
    };
    if installed.is_alone {
        installed.group.remove();
    } else {
        installed.hook.remove();
    }
    prune(&events, EVENT);
    prune(&top, "hooks");
    Ok(close(&document))
}

/// Our hook, in the group of hooks for our tools.
struct Installed {
    group: CstNode,
    hook: CstNode,
    /// The user may have hooks of their own in the same group.
    is_alone: bool,
}

fn find(groups: &CstArray) -> Option<Installed> {
    for group in groups.elements() {
        if field(&group, "matcher") != MATCHER {
            continue;
        }
        let Some(hooks) = group
            .as_object()
            .and_then(|group| group.array_value("hooks"))
        else {
            continue;
        };
        for hook in hooks.elements() {
            let command = field(&hook, "command");
            if command.contains("glm-crew") && command.ends_with(" hook") {
                let is_alone = hooks.elements().len() == 1;
                return Some(Installed {
                    group,
                    hook,
                    is_alone,
                });
            }
        }
    }
    None
}

fn field(node: &CstNode, name: &str) -> String {
    let fields = node.to_serde_value().unwrap_or_default();
    fields[name].as_str().unwrap_or_default().to_owned()
}

fn command(launch: &Launch) -> String {
    // Quoting fails only on a NUL, which no path holds.
    let quote = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
    let program = quote(&launch.program);
    match &launch.home {
        Some(home) => format!("GLM_CREW_HOME={} {program} hook", quote(home)),
        None => format!("{program} hook"),
    }
}
