//! Plays the workers in `tests/workers/` through the real binary and the real test runners.

#[path = "../../workers/sample.rs"]
mod sample;

use std::path::Path;

use super::shop::{outcome, script};
use crate::support::calc::write;
use crate::support::*;
use sample::{Sample, Worker};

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
    let sample = Sample::read(&repository(), name);
    let mut mistakes = Vec::new();
    for worker in &sample.workers {
        let project = project(&sample, worker);
        let task = &sample.tasks[&worker.task];
        let exam = task.exam.iter().map(|(path, content)| write(path, content));
        let work = worker.work(&sample.project_of(worker));
        let work = work.iter().map(|(path, content)| write(path, content));
        script(&project, work, exam);
        let usual = json!({"task": task.text, "verify": sample.verify, "max_attempts": 1});
        let client = project.serve();
        let arguments = merged(usual, &worker.arguments.clone().into());
        let receipt = client.call("glm_delegate", arguments).json();
        if let Some(mistake) = worker.mistake_in(&outcome(&receipt)) {
            let doubts = client.job("doubts", &receipt["job_id"]).text();
            mistakes.push(format!("{mistake}\n{receipt}\n{doubts}"));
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
    for (path, content) in &sample.project_of(worker) {
        project.write(path, content);
    }
    project.commit_all();
    project
}
