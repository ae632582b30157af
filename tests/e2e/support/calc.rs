//! A small project with a bug, for jobs to fix.

use serde_json::{Value, json};

use super::{Client, Outcome, Project, Reply, call, merged};

pub const VERIFY: &str = "python3 -m unittest";
pub const TEST: &str = "\
import unittest

import calc


class Add(unittest.TestCase):
    def test_add(self):
        self.assertEqual(calc.add(2, 2), 4)
";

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

    /// Delegates the fix to a model that makes these replies. `arguments` add to the task and
    /// command, or replace them.
    pub fn delegate(&self, replies: impl IntoIterator<Item = Reply>, arguments: Value) -> Outcome {
        self.project.mock.work(replies);
        let usual = json!({"task": "Fix add", "verify": VERIFY});
        self.client.call("glm_delegate", merged(usual, &arguments))
    }

    #[track_caller]
    pub fn apply(&self, id: &Value) -> Outcome {
        self.client.call("glm_apply", json!({"job_id": id}))
    }

    #[track_caller]
    pub fn undo(&self, id: &Value) -> Outcome {
        self.client
            .call("glm_apply", json!({"job_id": id, "undo": true}))
    }

    #[track_caller]
    pub fn receipt(&self, replies: impl IntoIterator<Item = Reply>) -> Value {
        self.delegate(replies, json!({})).json()
    }
}

pub fn buggy() -> String {
    let mut code = String::from("def add(a, b):\n    return a - b\n");
    for n in 0..50 {
        code += &format!("\n\ndef spare_{n}():\n    return {n}\n");
    }
    code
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

/// Writes `count` files of about 8 KB, and gives a call that reads each.
pub fn parts_to_read(project: &Project, count: usize) -> Vec<Reply> {
    let mut reads = Vec::new();
    for part in 0..count {
        let line = |n| format!("part {part}, line {n}: some words to fill it out\n");
        let path = format!("part{part}.txt");
        project.write(&path, (0..200).map(line).collect::<String>());
        reads.push(call("read_file", json!({"path": path})));
    }
    reads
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
