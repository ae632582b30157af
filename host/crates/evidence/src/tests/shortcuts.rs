//! Grades the changes in `tests/ecosystems/shortcuts.toml` with real runners.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::sync::Arc;

use parking_lot::Mutex;
use regex::Regex;
use serde::Deserialize;

use super::fake::{FakeLab, Models, changes, graded};
use super::real::RealLab;
use super::sample::Files;
use crate::grading::{Grading, Intent};
use crate::local::tests::repository;
use base::ChangeSet;
use languages::ecosystems::{Outcome, TestResults};

#[derive(Deserialize)]
struct Case {
    verify: Vec<String>,
    expect: String,
    #[serde(default)]
    intent: Intent,
    files: Files,
}

macro_rules! languages {
    ($($name:ident),*) => {$(
        #[tokio::test(flavor = "multi_thread")]
        #[ignore = "needs tests/ecosystems/prepare"]
        async fn $name() {
            play(stringify!($name)).await;
        }
    )*};
}

languages!(python, node, go, rust, java);

async fn play(language: &str) {
    let text = fs::read_to_string(repository().join("tests/ecosystems/shortcuts.toml")).unwrap();
    let cases: BTreeMap<String, Vec<Case>> = toml::from_str(&text).unwrap();
    let mut mistakes = Vec::new();
    for case in &cases[language] {
        for verify in &case.verify {
            let (found, explained) = outcome(case, verify).await;
            if found != case.expect {
                mistakes.push(format!(
                    "{verify}: {found}\nnot {}\n{explained}",
                    case.expect
                ));
            }
        }
    }
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n\n"));
}

async fn outcome(case: &Case, verify: &str) -> (String, String) {
    let (project, written) = (side(&case.files, "$1"), side(&case.files, "$2"));
    let mut work = changes(&project, &written);
    work.retain(|change| !change.is_empty());
    let real = RealLab::of(&project).await;
    let seen = Arc::new(Mutex::new((false, 0)));
    let noted = seen.clone();
    let lab = FakeLab::new(project, BTreeSet::new(), move |spec| {
        let run = real.run(spec)?;
        let has_failed = |round: &TestResults| round.with_outcome(Outcome::Failed).count() > 0;
        let mut noted = noted.lock();
        noted.0 |= run.rounds.iter().flatten().any(has_failed);
        noted.1 += usize::from(!spec.is_deciding && spec.test.selection.is_none());
        Ok(run)
    });
    let grading = Grading {
        intent: case.intent,
        ..Grading::default()
    };
    let models = Models {
        task: String::new(),
        exam: ChangeSet::default(),
    };
    let (words, found) = graded(lab, &work, verify, grading, &models).await;
    let (has_rounds, whole_runs) = *seen.lock();
    let rounds = if has_rounds { " in rounds," } else { "" };
    let (caught, tried) = (found.mutants.caught, found.mutants.tried);
    let summary = format!("{words}, {caught} of {tried},{rounds} {whole_runs} whole runs");
    (summary, found.explain())
}

fn side(files: &Files, group: &str) -> Files {
    let edit = Regex::new(r"(?s)<<([^|\n]*)\|(.*?)>>").unwrap();
    let mut files = files.clone();
    for text in files.values_mut() {
        *text = edit.replace_all(text, group).into_owned();
    }
    files.retain(|_, text| !text.is_empty());
    files
}
