//! A lab whose runs are a function, and models that have their answers ready.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use futures::future::{self, BoxFuture};
use parking_lot::Mutex;
use serde_json::Value;

use super::sample::Files;
use crate::assessment::Assessment;
use crate::grading::Grading;
use crate::symlinks::RefusedLink;
use crate::{
    Brief, Exam, Examiner, Grader, Lab, Panel, Reviewed, Run, RunSpec, Testimony, Verdict, Witness,
};
use base::config::DelegateSection;
use base::error::Result;
use base::workspace::Blob;
use base::{Change, ChangeSet};

type Answer = dyn Fn(&RunSpec) -> Result<Run> + Send + Sync;

pub struct FakeLab {
    files: Files,
    hidden: BTreeSet<String>,
    answer: Box<Answer>,
    kept: Mutex<BTreeMap<String, Value>>,
    /// Whether it makes other runs while one decides.
    pub has_idle_core: AtomicBool,
    /// How many runs it was asked for in their turn.
    pub runs_in_turn: AtomicUsize,
}

impl FakeLab {
    pub fn new(
        files: Files,
        hidden: BTreeSet<String>,
        answer: impl Fn(&RunSpec) -> Result<Run> + Send + Sync + 'static,
    ) -> Arc<Self> {
        let answer = Box::new(answer);
        Arc::new(Self {
            files,
            hidden,
            answer,
            kept: Mutex::default(),
            has_idle_core: false.into(),
            runs_in_turn: 0.into(),
        })
    }
}

impl Lab for FakeLab {
    fn run(&self, spec: RunSpec) -> BoxFuture<'_, Result<Run>> {
        self.runs_in_turn.fetch_add(1, Ordering::Relaxed);
        Box::pin(async move {
            if spec.is_deciding {
                tokio::task::yield_now().await;
            }
            (self.answer)(&spec)
        })
    }

    fn run_if_idle(&self, spec: RunSpec) -> BoxFuture<'_, Option<Run>> {
        let is_idle = self.has_idle_core.load(Ordering::Relaxed);
        Box::pin(future::ready(
            is_idle.then(|| (self.answer)(&spec).ok()).flatten(),
        ))
    }

    fn original(&self, path: &str) -> Result<Option<Blob>> {
        Ok(blob(&self.files, path))
    }

    fn paths(&self) -> BTreeSet<String> {
        self.files.keys().cloned().collect()
    }

    fn hidden(&self) -> &BTreeSet<String> {
        &self.hidden
    }

    fn keep(&self, name: &str, finding: Value) {
        self.kept.lock().insert(name.to_owned(), finding);
    }

    fn recall(&self, name: &str) -> Option<Value> {
        self.kept.lock().get(name).cloned()
    }

    fn refused_links(&self, _changes: ChangeSet) -> BoxFuture<'_, Result<Vec<RefusedLink>>> {
        Box::pin(future::ok(Vec::new()))
    }
}

/// An examiner that writes this exam however often it is asked, and a reviewer that approves.
#[derive(Clone)]
pub struct Models {
    pub task: String,
    pub exam: ChangeSet,
}

impl Models {
    fn exam(&self, problem: Option<String>) -> BoxFuture<'_, Result<Exam>> {
        Box::pin(future::ok(Exam {
            changes: self.exam.clone(),
            problem,
            failure: None,
            requirements: Vec::new(),
        }))
    }
}

impl Examiner for Models {
    fn task(&self) -> Result<String> {
        Ok(self.task.clone())
    }

    fn write(&self, _signatures: String) -> BoxFuture<'_, Result<Exam>> {
        self.exam(None)
    }

    fn mend(&self, problem: String) -> BoxFuture<'_, Result<Exam>> {
        self.exam(Some(problem))
    }
}

impl Witness for Models {
    fn panel(&self) -> Panel {
        Panel {
            examiner: Some(Arc::new(self.clone())),
            judge: None,
        }
    }

    fn testify<'a>(&'a self, _: Verdict, _: &'a Arc<Grader>) -> BoxFuture<'a, Result<Testimony>> {
        Box::pin(future::ok(Testimony {
            review: Reviewed::Approved,
            ..Testimony::default()
        }))
    }
}

fn blob(files: &Files, path: &str) -> Option<Blob> {
    Some(Blob::new(files.get(path)?.clone(), 0o644))
}

pub fn changes(project: &Files, written: &Files) -> ChangeSet {
    let change = |path: &String| Change {
        path: path.clone(),
        before: blob(project, path),
        after: blob(written, path),
    };
    written.keys().map(change).collect()
}

/// The verdict, the grade and the codes of the doubts, with all that was found.
pub async fn graded(
    lab: Arc<dyn Lab>,
    work: &ChangeSet,
    verify: &str,
    grading: Grading,
    models: &Models,
) -> (String, Assessment) {
    let brief = Brief::new(Path::new("/shop"), &DelegateSection::default(), grading)
        .with_commands(Some(verify.to_owned()), Vec::new());
    let (judgement, found) = crate::grade(lab, work, brief, models).await.unwrap();
    let mut words = vec![judgement.verdict().to_string(), found.grade.to_string()];
    words.extend(found.doubts.iter().map(|doubt| doubt.code.to_string()));
    (words.join(" "), found)
}
