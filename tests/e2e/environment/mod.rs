//! What a private copy offers a project's commands, and what is said when that is not enough.

mod advice;
mod checkout;
mod kept;
mod machines;
mod obstacles;
mod services;
mod setup;

use crate::support::calc::changed;
use crate::support::*;

/// Delegates to a model that makes these replies, in one attempt and with no evidence.
fn delegate(project: &Project, verify: &str, replies: impl IntoIterator<Item = Reply>) -> Outcome {
    project.mock.work(replies);
    let arguments =
        json!({"task": "Do it", "verify": verify, "max_attempts": 1, "intent": "other"});
    project.serve().call("glm_delegate", arguments)
}

#[track_caller]
fn assert_passes(outcome: Outcome, files: &[&str]) {
    let receipt = outcome.json();
    assert_eq!(receipt["verdict"], "passed", "{receipt}");
    assert_eq!(changed(&receipt), files);
}

/// All that the worker's tools have answered.
fn tool_output(project: &Project) -> String {
    let requests = project.mock.requests();
    let last = requests.iter().rfind(|request| request.offers_tools());
    let mut output = String::new();
    for message in last.unwrap().messages() {
        if message["role"] == "tool" {
            output += message["content"].as_str().unwrap();
        }
    }
    output
}
