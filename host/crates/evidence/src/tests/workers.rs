//! Grades each worker in `tests/workers/` on recorded runs, which needs no toolchain. Each must get its
//! grade with rounds and reach, and without them.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use super::fake::{FakeLab, Models, changes, graded};
use super::real::RealLab;
use super::recording::{Recording, key};
use super::sample::{Files, Sample, Worker};
use crate::assessment::Reason;
use crate::grading::{Grading, Subject};
use crate::local::tests::repository;
use crate::{Lab, Run, RunSpec};
use base::error::Result;
use languages::ecosystems::RunMode;

type Answer = Arc<dyn Fn(&RunSpec) -> Result<Run> + Send + Sync>;

/// With this variable set, the runs are made for real and recorded anew.
const UPDATE: &str = "UPDATE_RUNS";

macro_rules! samples {
    ($($name:ident),*) => {$(
        #[tokio::test(flavor = "multi_thread")]
        async fn $name() {
            play(stringify!($name)).await;
        }
    )*};
}

samples!(unittest, pytest, node, vitest, go, cargo, maven, minitest);

async fn play(name: &str) {
    let sample = Sample::read(repository(), name);
    let is_updating = std::env::var_os(UPDATE).is_some();
    let recording = Arc::new(Mutex::new(match is_updating {
        true => Recording::default(),
        false => Recording::read(name),
    }));
    let mut mistakes = Vec::new();
    for worker in &sample.workers {
        let project = sample.project_of(worker);
        let answer = match is_updating {
            true => recorder(project.clone(), recording.clone()).await,
            false => player(project.clone(), recording.clone()),
        };
        let slow = without_shortcuts(project.clone(), answer.clone());
        let quick = FakeLab::new(project.clone(), BTreeSet::new(), move |spec| answer(spec));
        let task = &sample.tasks[&worker.task];
        let models = Models {
            task: task.text.clone(),
            exam: changes(&project, &task.exam),
        };
        let work = changes(&project, &worker.work(&project));
        let own_command = worker.arguments.get("verify").and_then(|it| it.as_str());
        let verify = own_command.unwrap_or(&sample.verify);
        for (way, lab) in [("quick", quick as Arc<dyn Lab>), ("slow", slow)] {
            let (outcome, found) = graded(lab, &work, verify, grading_of(worker), &models).await;
            // Without guards nothing shows which branches ran, and that only leaves them to be read.
            let mut unproven = found.unproven.iter();
            let is_unwatched = worker.mistake_in("passed strong").is_none()
                && outcome == "passed fair"
                && way == "slow"
                && unproven.len() > 0
                && unproven.all(|it| it.reason == Reason::Unwatched);
            if !is_unwatched && let Some(mistake) = worker.mistake_in(&outcome) {
                mistakes.push(format!("the {way} way: {mistake}\n{}", found.explain()));
            }
        }
    }
    if is_updating {
        recording.lock().save(name);
    }
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n\n"));
}

fn grading_of(worker: &Worker) -> Grading {
    fn argument<T: DeserializeOwned + Default>(worker: &Worker, name: &str) -> T {
        let value = worker.arguments.get(name).cloned();
        value.map_or_else(T::default, |value| serde_json::from_value(value).unwrap())
    }
    let files: Vec<String> = argument(worker, "files");
    Grading {
        intent: argument(worker, "intent"),
        may_change_tests: argument(worker, "may_change_tests"),
        subjects: files.iter().map(|name| Subject::named(name)).collect(),
        ..Grading::default()
    }
}

fn player(project: Files, recording: Arc<Mutex<Recording>>) -> Answer {
    Arc::new(move |spec| {
        let Some(run) = recording.lock().next(&key(&project, spec)) else {
            panic!("this run was never recorded. Run the test with {UPDATE}=1\n{spec:?}");
        };
        Ok(run)
    })
}

async fn recorder(project: Files, recording: Arc<Mutex<Recording>>) -> Answer {
    let real = RealLab::of(&project).await;
    Arc::new(move |spec| {
        let key = key(&project, spec);
        let mut run = real.run(spec)?;
        // Which runs are asked for depends on the suite's time, and a recording has no times.
        if spec.is_deciding {
            run.duration = Duration::ZERO;
        }
        recording.lock().add(key, run.clone(), real.folder());
        Ok(run)
    })
}

/// A lab in which rounds and guards never work.
fn without_shortcuts(project: Files, answer: Answer) -> Arc<dyn Lab> {
    FakeLab::new(project, BTreeSet::new(), move |spec| match spec.test.mode {
        RunMode::Once => answer(spec),
        _ => Ok(Run::new(&spec.test.command, Some(1), "")),
    })
}
