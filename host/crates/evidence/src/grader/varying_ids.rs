//! Gives tests whose ids differ in each run those that they had in the baseline.

use crate::facts::CommandRuns;
use crate::lab::{Lab, RunSpec};
use crate::run::Run;
use base::ChangeSet;
use base::error::Result;
use languages::ecosystems::Renames;

pub async fn restore(
    lab: &dyn Lab,
    runs: &CommandRuns,
    changes: &ChangeSet,
    after: &mut Run,
) -> Result<()> {
    let known = runs.before.as_ref().map(|run| &run.results);
    let (Some(Ok(known)), Ok(results)) = (known, &mut after.results) else {
        return Ok(());
    };
    let first = results.clone();
    Renames::between(results, known, |_| true, |_| false).apply_to(results);
    if Renames::between(results, known, |_| true, |file| !changes.has(file)).is_empty() {
        return Ok(());
    }
    // The change itself may have put one test in the place of another, as by a table that they are made
    // from. Only a second run tells that from chance.
    let again = lab.run(RunSpec::asking(runs.test_command(), changes));
    let Ok(second) = again.await?.results else {
        return Ok(());
    };
    let varies = |file: &str| {
        let mut tests = second.tests.iter();
        tests.any(|(id, test)| test.file.as_deref() == Some(file) && first.outcome(id).is_none())
    };
    let is_by_chance = |file: &str| !changes.has(file) && varies(file);
    Renames::between(results, known, |_| true, is_by_chance).apply_to(results);
    Ok(())
}
