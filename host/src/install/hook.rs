//! The hooks in Claude Code's settings that run `glm-crew hook`.

use jsonc_parser::cst::{CstArray, CstNode};
use serde_json::json;

use super::broken::Broken;
use super::json::{close, input, merge, object, open, prune, render};
use super::launch::Launch;

pub struct Hook {
    event: &'static str,
    matcher: Option<&'static str>,
    /// Until Claude Code ends it.
    seconds: u32,
    is_in_background: bool,
}

/// After each of our tools, this waits for the job that it left running.
pub const WAKING: &[Hook] = &[Hook {
    event: "PostToolUse",
    matcher: Some("mcp__glm-crew__.*"),
    seconds: 4 * 3600,
    is_in_background: true,
}];

/// These check what Claude has changed between a prompt and its stop.
pub const CHECKING: &[Hook] = &[
    Hook {
        event: "UserPromptSubmit",
        matcher: None,
        seconds: 30,
        is_in_background: false,
    },
    Hook {
        event: "Stop",
        matcher: None,
        seconds: 1800,
        is_in_background: false,
    },
];

pub fn add(source: &str, launch: &Launch, hooks: &[&Hook]) -> Result<String, Broken> {
    let (document, top) = open(source)?;
    for hook in hooks {
        let groups = object(&top, "hooks")?.array_value_or_create(hook.event);
        let groups = groups.ok_or_else(|| Broken::shape(&format!("`{}`", hook.event), "a list"))?;
        let mut entry = json!({"type": "command", "command": command(launch)});
        if hook.is_in_background {
            entry["asyncRewake"] = true.into();
        }
        entry["timeout"] = hook.seconds.into();
        let old = find(&groups, hook).and_then(|installed| installed.hook.as_object());
        match (old, hook.matcher) {
            (Some(old), _) => merge(&old, &entry)?,
            (None, Some(matcher)) => {
                drop(groups.append(input(&json!({"matcher": matcher, "hooks": [entry]}))))
            }
            (None, None) => drop(groups.append(input(&json!({"hooks": [entry]})))),
        }
    }
    Ok(render(&document))
}

pub fn remove(source: &str) -> Result<String, Broken> {
    let (document, top) = open(source)?;
    let Some(events) = top.object_value("hooks") else {
        return Ok(source.to_owned());
    };
    let mut has_removed = false;
    for hook in WAKING.iter().chain(CHECKING) {
        let groups = events.array_value(hook.event);
        let Some(installed) = groups.and_then(|groups| find(&groups, hook)) else {
            continue;
        };
        if installed.is_alone {
            installed.group.remove();
        } else {
            installed.hook.remove();
        }
        prune(&events, hook.event);
        has_removed = true;
    }
    if !has_removed {
        return Ok(source.to_owned());
    }
    prune(&top, "hooks");
    Ok(close(&document))
}

/// One of our hooks, in its group.
struct Installed {
    group: CstNode,
    hook: CstNode,
    /// The user may have hooks of their own in the same group.
    is_alone: bool,
}

fn find(groups: &CstArray, wanted: &Hook) -> Option<Installed> {
    for group in groups.elements() {
        if field(&group, "matcher") != wanted.matcher.unwrap_or_default() {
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
