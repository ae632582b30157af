//! Runs a reviewer's test without the change and with it, so that a regression is shown and not argued.

use std::fmt::Write;
use std::sync::Arc;

use futures::future::join;

use crate::facts::CommandRuns;
use crate::lab::{Lab, RunSpec};
use crate::named_files;
use crate::run::Run;
use crate::trial::select_files;
use base::error::{Code, Result};
use base::workspace::{Blob, normalize};
use base::{Change, ChangeSet, text};
use languages::ecosystems::{Outcome, TestResults, classify};

const LONGEST_TEST: usize = 100_000;
const MOST_SHOWN: usize = 20;

pub struct Experiment {
    /// The tests that pass without the change, and fail with it.
    pub regressions: Vec<String>,
    /// How each test fared on both.
    pub report: String,
}

/// No hidden test takes part, and nothing that the test writes is kept.
pub(crate) async fn run(
    lab: &Arc<dyn Lab>,
    runs: &CommandRuns,
    changes: &ChangeSet,
    path: &str,
    content: &str,
) -> Result<Experiment> {
    let file = new_test_file(&**lab, changes, path, content)?;
    let mut test = runs.test_command();
    if let Some(Ok(results)) = runs.before.as_ref().map(|run| &run.results) {
        let read = |path: &str| lab.original_text(path);
        test.command =
            named_files::with_files(&test.command, &test.folder, results, &[&file.path], &read);
    }
    test.selection = Some(select_files([&file.path]));
    let on = |version: &ChangeSet| {
        let spec = RunSpec::asking(test.clone(), &version.with(std::slice::from_ref(&file)));
        lab.run(RunSpec {
            has_hidden_tests: false,
            ..spec
        })
    };
    let (before, after) = join(on(&ChangeSet::default()), on(changes)).await;
    Ok(compare(&file.path, &before?, &after?))
}

fn new_test_file(lab: &dyn Lab, changes: &ChangeSet, path: &str, content: &str) -> Result<Change> {
    let path = normalize(path)?;
    if content.len() > LONGEST_TEST {
        return Err(Code::InvalidArgument.error("the test is over 100 KB. Write a shorter one"));
    }
    if !classify(&path).may_be_test() || changes.has(&path) || lab.original(&path)?.is_some() {
        return Err(Code::InvalidArgument
            .error("the path must be new, and named as the project's tests are"));
    }
    let after = Some(Blob::new(content.to_owned(), 0o644));
    Ok(Change {
        path,
        before: None,
        after,
    })
}

fn compare(path: &str, before: &Run, after: &Run) -> Experiment {
    let own = |run: &Run| {
        let mut results = run.results.clone().unwrap_or_default();
        results
            .tests
            .retain(|_, test| test.file.as_deref().is_none_or(|file| file == path));
        results
    };
    let sides: [TestResults; 2] = [own(before), own(after)];
    let mut report = String::new();
    for ((side, results), run) in ["Without the change", "With the change"]
        .iter()
        .zip(&sides)
        .zip([before, after])
    {
        let _ = writeln!(report, "{side}:");
        for (id, test) in results.tests.iter().take(MOST_SHOWN) {
            let _ = writeln!(report, "  {id}: {:?} {}", test.outcome, test.message);
        }
        if results.tests.is_empty() {
            let _ = writeln!(
                report,
                "  No test ran. The output ends:\n{}",
                text::tail(&run.output, 1500)
            );
        }
    }
    let failing = sides[1].with_outcome(Outcome::Failed).map(|(id, _)| id);
    let regressions = failing.filter(|id| sides[0].outcome(id) == Some(Outcome::Passed));
    Experiment {
        regressions: regressions.map(ToString::to_string).collect(),
        report,
    }
}
