//! What real test runners gave for each run that the grader asked for, kept in `tests/workers/runs/`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::sample::Files;
use crate::local::tests::{repository, tools};
use crate::{Run, RunSpec};
use base::text;

/// For each question, the answers in order. The last one holds from then on.
#[derive(Default)]
pub struct Recording(BTreeMap<String, Vec<Run>>);

impl Recording {
    pub fn read(name: &str) -> Self {
        let mut recording = Self::default();
        for line in fs::read_to_string(path(name)).unwrap().lines() {
            let (key, run) = line.split_once(' ').unwrap();
            let answers = recording.0.entry(key.to_owned()).or_default();
            answers.push(serde_json::from_str(run).unwrap());
        }
        recording
    }

    pub fn save(&self, name: &str) {
        let mut lines = String::new();
        for (key, runs) in &self.0 {
            let mut answers: Vec<String> = runs.iter().map(as_json).collect();
            while answers.ends_with(&[&answers[answers.len() - 1]; 2].map(String::clone)) {
                answers.pop();
            }
            for answer in answers {
                writeln!(lines, "{key} {answer}").unwrap();
            }
        }
        fs::write(path(name), lines).unwrap();
    }

    /// It keeps nothing that differs from one machine or one time to the next.
    pub fn add(&mut self, key: String, mut run: Run, folder: &Path) {
        if run.results.is_ok() {
            run.output.clear();
        }
        for place in [folder, &tools(), repository()] {
            run.output = run.output.replace(place.to_str().unwrap(), "");
        }
        if let Some(tally) = &mut run.tally {
            tally.gist.clear();
        }
        (run.duration, run.preparation) = (Duration::ZERO, Duration::ZERO);
        run.peak_memory = 0;
        self.0.entry(key).or_default().push(run);
    }

    pub fn next(&mut self, key: &str) -> Option<Run> {
        let answers = self.0.get_mut(key)?;
        match answers.len() {
            1 => answers.first().cloned(),
            _ => Some(answers.remove(0)),
        }
    }
}

/// Tells apart all runs that could give different results.
pub fn key(project: &Files, spec: &RunSpec) -> String {
    let mut test = spec.test.clone();
    (test.timeout, test.round_timeout, test.memory_limit) = (Duration::ZERO, None, None);
    let mut facts = format!("{project:?} {test:?} {}", spec.has_hidden_tests);
    for change in &spec.changes {
        let after = change.after.as_ref();
        let content = after.map(|blob| (text::sha256(&blob.bytes), blob.mode));
        write!(facts, " {} {content:?}", change.path).unwrap();
    }
    text::sha256(facts)[..12].to_owned()
}

fn as_json(run: &Run) -> String {
    serde_json::to_string(run).unwrap()
}

fn path(name: &str) -> PathBuf {
    repository().join(format!("tests/workers/runs/{name}.txt"))
}
