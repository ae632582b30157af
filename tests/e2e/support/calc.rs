//! A small project with a bug, for jobs to fix.

use serde_json::{Value, json};

use super::{Client, Outcome, Project, Reply, call};

pub const VERIFY: &str = "python3 -m unittest";
pub const TEST: &str = "import unittest\n\nimport calc\n\n\nclass Add(unittest.TestCase):\n    def test_add(self):\n        \
    self.assertEqual(calc.add(2, 2), 4)\n";

pub struct Calc {
    pub project: Project,
    pub client: Client,
}

impl Calc {
    pub fn new() -> Self {
        let project = Project::new();
        project.write("calc.py", buggy());
        project.write("test_calc.py", TEST);
        project.write(".gitignore", ".env\nlocal_*\n");
        project.commit_all();
        Self {
            client: project.serve(),
            project,
        }
    }

    /// Delegates the fix to a model that makes these replies. `arguments` add to the task and command, or replace them.
    pub fn delegate(&self, replies: impl IntoIterator<Item = Reply>, arguments: Value) -> Outcome {
        self.project.mock.work(replies);
        let mut all = json!({"task": "Fix add", "verify": VERIFY});
        all.as_object_mut()
            .unwrap()
            .extend(arguments.as_object().unwrap().clone());
        self.client.call("glm_delegate", all)
    }

    #[track_caller]
    pub fn receipt(&self, replies: impl IntoIterator<Item = Reply>) -> Value {
        self.delegate(replies, json!({})).json()
    }
}

pub fn buggy() -> String {
    (0..50).fold(
        "def add(a, b):\n    return a - b\n".into(),
        |code: String, n| code + &format!("\n\ndef spare_{n}():\n    return {n}\n"),
    )
}

pub fn fixed() -> String {
    buggy().replace("a - b", "a + b")
}

pub fn fix() -> Reply {
    edit("calc.py", "a - b", "a + b")
}

pub fn edit(path: &str, old: &str, new: &str) -> Reply {
    call("edit_file", json!({"path": path, "old": old, "new": new}))
}

pub fn write(path: &str, content: &str) -> Reply {
    call("write_file", json!({"path": path, "content": content}))
}

pub fn run(command: &str) -> Reply {
    call("run", json!({"command": command}))
}

/// The paths in a receipt.
pub fn changed(receipt: &Value) -> Vec<&str> {
    receipt["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(|file| file["path"].as_str().unwrap())
        .collect()
}

impl Client {
    /// `glm_job` with one action on one job.
    #[track_caller]
    pub fn job(&self, action: &str, id: &Value) -> Outcome {
        self.call("glm_job", json!({"action": action, "job_id": id}))
    }
}
