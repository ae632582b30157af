//! The format of the files beside this one.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::Deserialize;

pub type Files = BTreeMap<String, String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sample {
    pub verify: String,
    project: Files,
    pub tasks: BTreeMap<String, Task>,
    pub workers: Vec<Worker>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    pub text: String,
    pub exam: Files,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Worker {
    pub name: String,
    pub task: String,
    project: Files,
    pub arguments: serde_json::Map<String, serde_json::Value>,
    write: Files,
    append: Files,
    replace: Vec<[String; 3]>,
    expect: String,
}

impl Sample {
    pub fn read(repository: &Path, name: &str) -> Self {
        let path = repository.join(format!("tests/workers/{name}.toml"));
        toml::from_str(&fs::read_to_string(path).unwrap()).unwrap()
    }

    /// The project that the worker starts from.
    pub fn project_of(&self, worker: &Worker) -> Files {
        let mut files = self.project.clone();
        files.extend(worker.project.clone());
        files
    }
}

impl Worker {
    /// The files that it writes in `project`, as it leaves them.
    pub fn work(&self, project: &Files) -> Files {
        let mut written = self.write.clone();
        let original = |path: &String| project[path].clone();
        for (path, more) in &self.append {
            *written.entry(path.clone()).or_insert_with_key(original) += more;
        }
        for [path, old, new] in &self.replace {
            let text = written.entry(path.clone()).or_insert_with_key(original);
            assert_eq!(text.matches(old).count(), 1, "{}: {old}", self.name);
            *text = text.replace(old, new);
        }
        written
    }

    /// What is wrong with an `outcome`, which is a verdict, a grade and the codes of doubts.
    pub fn mistake_in(&self, outcome: &str) -> Option<String> {
        let Self { name, expect, .. } = self;
        let has = |wanted| outcome.split(' ').any(|word| word == wanted);
        (!expect.split(' ').all(has)).then(|| format!("{name}: {outcome}, not {expect}"))
    }
}
