//! The one way in which a command that exits with an error can pass.

use crate::facts::CommandRuns;
use crate::terms::Terms;
use languages::ecosystems::{Ending, Outcome};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Excuse {
    /// The command failed in something that `known_failures` does not list, or that is new.
    None,
    /// Only listed tests failed, but the command may have had more to do after them.
    MayBeCutShort,
    Granted,
}

pub fn excuse(runs: &CommandRuns, terms: &Terms) -> Excuse {
    let (Some(baseline), Some(run)) = (&runs.before, &runs.after) else {
        return Excuse::None;
    };
    let (Ok(before), Ok(after)) = (&baseline.results, &run.results) else {
        return Excuse::None;
    };
    let known = &terms.known_failures;
    let mut has_failure = false;
    for (id, test) in after.with_outcome(Outcome::Failed) {
        let failed_before = before.outcome(id) == Some(Outcome::Failed);
        if !failed_before || !known.has_test(id) || terms.is_hidden(id, test) {
            return Excuse::None;
        }
        has_failure = true;
    }
    for unit in &after.broken {
        if !before.is_broken(&unit.name) || !known.has_unit(&unit.name) {
            return Excuse::None;
        }
        has_failure = true;
    }
    if !has_failure || run.succeeded() || run.exit_code != baseline.exit_code {
        return Excuse::None;
    }
    if after.stopped_early || run.ending != Ending::TestsLast {
        return Excuse::MayBeCutShort;
    }
    Excuse::Granted
}

/// Whether the command has run with the change, and exited 0 or is excused.
pub fn is_acceptable(runs: &CommandRuns, terms: &Terms) -> bool {
    let succeeded = runs.after.as_ref().is_some_and(|run| run.succeeded());
    succeeded || excuse(runs, terms) == Excuse::Granted
}
