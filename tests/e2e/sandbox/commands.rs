//! Running code in the sandbox through `glm_code_run`.

use crate::support::*;

pub fn code_running(script: &str) -> Value {
    json!({
        "code": format!("import os\nos.dup2(1, 2)\nos.system({})", json!(script)),
        "timeout": 300,
    })
}

/// Both outputs of a shell script run in the project.
pub fn sh(client: &Client, script: &str) -> String {
    stdout(client, code_running(script))
}

pub fn python(client: &Client, code: &str) -> String {
    stdout(client, json!({"code": code, "timeout": 300}))
}

fn stdout(client: &Client, arguments: Value) -> String {
    client.call("glm_code_run", arguments).json()["data"]["stdout"]
        .as_str()
        .unwrap()
        .to_owned()
}
