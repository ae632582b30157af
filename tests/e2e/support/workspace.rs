//! Calling the tools of toolset `workspace`, whose replies are envelopes.

use serde_json::Value;

use super::{Client, Project};

/// A project whose servers offer that toolset.
pub fn workspace_project() -> Project {
    let mut project = Project::new();
    project.set("GLM_CREW_TOOLSETS", "workspace");
    project
}

/// `tool` is a name without its `glm_`.
impl Client {
    /// Checks what holds for every envelope: its keys, its size, and that `isError` agrees with it.
    #[track_caller]
    pub fn envelope(&self, tool: &str, arguments: Value) -> Value {
        let outcome = self.call(&format!("glm_{tool}"), arguments);
        let envelope = outcome.json();
        assert!(
            envelope
                .as_object()
                .unwrap()
                .keys()
                .eq(["success", "code", "message", "data"]),
            "{envelope}"
        );
        assert_eq!(envelope["success"], !outcome.is_error, "{envelope}");
        assert_eq!(
            envelope["code"] == "SUCCESS",
            !outcome.is_error,
            "{envelope}"
        );
        assert!(outcome.text().chars().count() < 40_000);
        envelope
    }

    /// The `data` of a success.
    #[track_caller]
    pub fn data(&self, tool: &str, arguments: Value) -> Value {
        let mut envelope = self.envelope(tool, arguments.clone());
        assert_eq!(
            envelope["code"], "SUCCESS",
            "{tool} {arguments}: {envelope}"
        );
        envelope["data"].take()
    }

    /// The `message` of a failure with `code`.
    #[track_caller]
    pub fn refusal(&self, tool: &str, arguments: Value, code: &str) -> String {
        let envelope = self.envelope(tool, arguments.clone());
        assert_eq!(envelope["code"], code, "{tool} {arguments}: {envelope}");
        envelope["message"].as_str().unwrap().to_owned()
    }

    /// The value of `key` in every page, following `next_offset`.
    #[track_caller]
    pub fn pages(&self, tool: &str, mut arguments: Value, key: &str) -> Vec<Value> {
        let mut pages = Vec::new();
        loop {
            let mut data = self.data(tool, arguments.clone());
            pages.push(data[key].take());
            if data["next_offset"].is_null() {
                return pages;
            }
            assert_eq!(data["truncated"], true);
            arguments["offset"] = data["next_offset"].take();
        }
    }
}

/// One field of each object in a list.
#[track_caller]
pub fn column(list: &Value, field: &str) -> Vec<Value> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item[field].clone())
        .collect()
}
