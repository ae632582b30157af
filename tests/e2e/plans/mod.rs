//! Plans, and jobs that come after others.

mod after;
mod landing;
mod limits;
mod split;
mod steering;
mod whole;

use crate::support::calc::VERIFY;
use crate::support::*;

pub struct Scene {
    pub project: Project,
    pub client: Client,
}

impl Scene {
    pub fn new() -> Self {
        let project = team::project();
        Self {
            client: project.serve(),
            project,
        }
    }

    /// The usual team answers wherever `exception` does not.
    pub fn except(&self, mut exception: impl FnMut(&Request) -> Option<Reply> + Send + 'static) {
        self.project
            .mock
            .script(move |request| exception(request).unwrap_or_else(|| team::answer(request)));
    }

    pub fn dispatch(&self, arguments: Value) -> Outcome {
        let usual = json!({"task": "Modules for the till.", "verify": VERIFY, "model": "glm-5"});
        self.client.call("glm_dispatch", merged(usual, &arguments))
    }

    /// The receipt at the end.
    pub fn plan(&self, arguments: Value) -> Value {
        self.wait(&self.dispatch(arguments).json()["job_id"])
    }

    pub fn wait(&self, id: &Value) -> Value {
        self.client.job("wait", id).json()
    }

    pub fn tell(&self, id: &Value, message: &str) -> Outcome {
        let arguments =
            json!({"action": "tell", "job_id": id, "message": message, "wait_seconds": 0});
        self.client.call("glm_job", arguments)
    }

    /// Those of the worker that writes this module.
    pub fn requests_for(&self, name: &str) -> Vec<Request> {
        let mut requests = self.project.mock.requests();
        requests.retain(|request| team::name_in(request).as_deref() == Some(name));
        requests
    }
}

pub fn is_for(name: &str, request: &Request) -> bool {
    team::name_in(request).as_deref() == Some(name)
}

pub fn blocker() -> Reply {
    call("report_blocker", json!({"needs": "the tables"}))
}

/// The status, the grade, and each step with its state.
pub fn outline(receipt: &Value) -> String {
    let word = |value: &Value, otherwise: &str| value.as_str().unwrap_or(otherwise).to_owned();
    let mut words = vec![
        word(&receipt["status"], ""),
        word(&receipt["evidence"]["grade"], "-"),
    ];
    for step in receipt["steps"]
        .as_array()
        .unwrap_or_else(|| panic!("no steps in {receipt}"))
    {
        words.push(format!(
            "{}:{}",
            word(&step["id"], ""),
            word(&step["state"], "landed")
        ));
    }
    words.join(" ")
}
