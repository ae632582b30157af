//! A project with a direct team, and what its jobs leave behind.

use crate::support::*;

pub const RECORDS: &str = ".glm-crew/memory";

/// A team `dev1`, and a notify command that appends its one argument to `../notices`.
pub fn with_direct_team(team: &str, notify: &str) -> Project {
    let project = Project::new();
    let command = json!(["sh", "-c", r#"echo "$0" >> ../notices"#, "{message}"]);
    project.configure(format!(
        "[teams.dev1]\ntype = 'direct'\n{team}\n[notify]\ncommand = {command}\n\
         message = '{{task_id}} {{status}}'\n{notify}"
    ));
    project
}

pub fn notices(project: &Project) -> Vec<String> {
    let text = std::fs::read_to_string(project.root.join("../notices")).unwrap_or_default();
    text.lines().map(String::from).collect()
}

pub fn dispatch(client: &Client, task: &str) -> Value {
    client
        .call("glm_dispatch", json!({"team": "dev1", "task": task}))
        .json()["job_id"]
        .clone()
}

pub fn events(client: &Client, arguments: Value) -> Vec<Value> {
    client.call("glm_inbox", arguments).json()["events"]
        .as_array()
        .unwrap()
        .clone()
}

pub fn record(project: &Project, folder: &str, id: &Value, extension: &str) -> String {
    project.read(format!(
        "{RECORDS}/{folder}/{}.{extension}",
        id.as_str().unwrap()
    ))
}
