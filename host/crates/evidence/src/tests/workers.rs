//! Grades each worker in `tests/workers/` on recorded runs, which needs no toolchain.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::runtime::Handle;
use tokio::task::block_in_place;

use super::fake::{FakeLab, Models, changes, graded};
use super::recording::{Recording, key};
use super::sample::{Files, Sample, Worker};
use crate::grading::{Grading, Subject};
use crate::local::tests::{repository, settings_for};
use crate::{Lab, LocalLab};
use base::config::Backend;
use base::testing::write_file;
use sandbox::copy::PrivateCopy;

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
        let grading = grading_of(worker);
        let lab = match is_updating {
            true => recording_lab(project.clone(), recording.clone()).await,
            false => replaying_lab(project.clone(), recording.clone()),
        };
        let task = &sample.tasks[&worker.task];
        let models = Models {
            task: task.text.clone(),
            exam: changes(&project, &task.exam),
        };
        let work = changes(&project, &worker.work(&project));
        let own_command = worker.arguments.get("verify").and_then(|it| it.as_str());
        let verify = own_command.unwrap_or(&sample.verify);
        let (outcome, found) = graded(lab, &work, verify, grading, &models).await;
        if let Some(mistake) = worker.mistake_in(&outcome) {
            mistakes.push(format!("{mistake}\n{}", found.explain()));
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

fn replaying_lab(project: Files, recording: Arc<Mutex<Recording>>) -> Arc<dyn Lab> {
    FakeLab::new(project.clone(), BTreeSet::new(), move |spec| {
        let Some(run) = recording.lock().next(&key(&project, spec)) else {
            panic!("this run was never recorded. Run the test with {UPDATE}=1\n{spec:?}");
        };
        Ok(run)
    })
}

async fn recording_lab(project: Files, recording: Arc<Mutex<Recording>>) -> Arc<dyn Lab> {
    let folder = tempfile::tempdir().unwrap();
    let settings = Arc::new(settings_for(folder.path(), Backend::Auto));
    for (path, content) in &project {
        write_file(&settings.directory, path, content);
    }
    let copy = PrivateCopy::create(&folder.path().join("copy"), &settings).unwrap();
    let real = LocalLab::open(&settings, Arc::new(copy)).await.unwrap();
    FakeLab::new(project.clone(), BTreeSet::new(), move |spec| {
        let run = block_in_place(|| Handle::current().block_on(real.run(spec.clone())))?;
        let key = key(&project, spec);
        recording.lock().add(key, run.clone(), folder.path());
        Ok(run)
    })
}
