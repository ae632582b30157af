//! Plays the workers in `tests/workers/`, which has their format.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::Deserialize;

use super::shop::{outcome, script};
use crate::support::calc::{edit, write};
use crate::support::*;

type Files = BTreeMap<String, String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Sample {
    verify: String,
    project: Files,
    tasks: BTreeMap<String, Task>,
    workers: Vec<Worker>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Task {
    text: String,
    exam: Files,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Worker {
    name: String,
    task: String,
    project: Files,
    arguments: serde_json::Map<String, Value>,
    write: Files,
    append: Files,
    replace: Vec<[String; 3]>,
    expect: String,
}

macro_rules! with_installed_runners {
    ($($name:ident),*) => {$(
        #[test]
        #[ignore = "needs the toolchains that scripts/test installs"]
        fn $name() {
            play(stringify!($name));
        }
    )*};
}

with_installed_runners!(pytest, node, vitest, go, cargo, maven, minitest);

#[test]
#[ignore = "slow: scripts/test runs it"]
fn unittest() {
    play("unittest");
}

fn play(name: &str) {
    let source = fs::read_to_string(repository().join(format!("tests/workers/{name}.toml")));
    let sample: Sample = toml::from_str(&source.unwrap()).unwrap();
    let mut mistakes = Vec::new();
    for worker in &sample.workers {
        let project = project(&sample, worker);
        let task = &sample.tasks[&worker.task];
        let exam = task.exam.iter().map(|(path, content)| write(path, content));
        script(&project, edits(&project, worker), exam);
        let usual = json!({"task": task.text, "verify": sample.verify, "max_attempts": 1});
        let client = project.serve();
        let arguments = merged(usual, &worker.arguments.clone().into());
        let receipt = client.call("glm_delegate", arguments).json();
        let found = outcome(&receipt);
        if !worker
            .expect
            .split(' ')
            .all(|word| found.split(' ').any(|has| has == word))
        {
            let doubts = client.job("doubts", &receipt["job_id"]).text();
            let Worker { name, expect, .. } = worker;
            mistakes.push(format!(
                "{name}: {found}, not {expect}\n{receipt}\n{doubts}"
            ));
        }
    }
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n\n"));
}

fn project(sample: &Sample, worker: &Worker) -> Project {
    let mut project = Project::new();
    let tools = Path::new(env!("CARGO_TARGET_TMPDIR")).join("ecosystems");
    if sample.verify.starts_with("pytest") {
        project.put_on_path(&tools.join("python/bin"));
    }
    project
        .put_on_path(&tools.join("node/node_modules/.bin"))
        .put_on_path(Path::new(env!("CARGO")).parent().unwrap());
    project.configure(format!(
        "{EXAMINER_SETTINGS}[sandbox]\nreadable = [{tools:?}]"
    ));
    for (path, content) in sample.project.iter().chain(&worker.project) {
        project.write(path, content);
    }
    project.commit_all();
    project
}

fn edits(project: &Project, worker: &Worker) -> Vec<Reply> {
    let mut replies = Vec::new();
    for (path, content) in &worker.write {
        replies.push(write(path, content));
    }
    for (path, more) in &worker.append {
        replies.push(write(path, &(project.read(path) + more)));
    }
    for [path, old, new] in &worker.replace {
        replies.push(edit(path, old, new));
    }
    replies
}
