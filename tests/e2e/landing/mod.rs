//! Getting jobs into a project that has moved on: conflicts, verifying again, branches, checkouts.

mod automatic;
mod branch;
mod checkout;
mod conflicts;
mod several;
mod subfolder;
mod verify;

use crate::support::calc::Calc;
use crate::support::*;

impl Calc {
    fn follow_up(&self, id: &Value, replies: impl IntoIterator<Item = Reply>) -> Value {
        let arguments = json!({"task": "Resolve", "continue_job": id, "max_attempts": 2});
        self.delegate(replies, arguments).json()
    }

    fn branch(&self, id: &Value, name: &str) -> Outcome {
        let arguments = json!({"job_id": id, "branch": name});
        self.client.call("glm_apply", arguments)
    }

    /// All that the model has been sent since it got its script.
    fn sent(&self) -> String {
        let requests = self.project.mock.requests();
        requests.iter().map(Request::text).collect()
    }
}
