//! Finds the tests that run some parts of the source, by a run with a guard at each.

use std::collections::{BTreeMap, BTreeSet};

use tokio::task::block_in_place;

use super::bench::{Bench, Version};
use crate::accounts::StepPlace;
use crate::probe::{Cut, Extent, Probe, Prober};
use crate::trial::select_tests;
use languages::ecosystems::{Outcome, Reach, RunMode, Selection, TestId, TestResults};
use languages::syntax::{self, Watched};

/// A file, and the byte at which a block of it starts.
pub type BlockPlace = (String, usize);

/// For each block that could be watched, the tests that may depend on it.
#[derive(Default)]
pub struct Reached(BTreeMap<BlockPlace, BTreeSet<TestId>>);

impl Reached {
    /// `None` if any test may.
    pub fn tests_of(&self, block: &BlockPlace) -> Option<&BTreeSet<TestId>> {
        self.0.get(block)
    }
}

/// Looks among these tests, or all.
pub async fn watch(
    bench: &Bench<'_>,
    blocks: &BTreeSet<BlockPlace>,
    among: Option<&BTreeSet<TestId>>,
) -> Result<Reached, Cut> {
    let blocks = Vec::from_iter(blocks);
    let parts = blocks
        .iter()
        .map(|(path, start)| (path.as_str(), Watched::Block(*start)));
    let usual = bench.version.usual;
    let selection = among.map_or_else(|| select_all(usual), select_tests);
    let Some((probe, guarded)) =
        run_guarded(bench.prober, bench.version, parts, &selection).await?
    else {
        return Ok(Reached::default());
    };
    let mut unseen = not_passing(usual, &probe.results);
    unseen.retain(|id| among.is_none_or(|among| among.contains(id)));
    let mut reached = Reached::default();
    for part in guarded {
        if let Some(tests) = passing_tests_of(&probe.reach, part, usual) {
            reached.0.insert(blocks[part].clone(), &tests | &unseen);
        }
    }
    Ok(reached)
}

/// Those of the `steps` that these `tests` run. `None` if that cannot be watched.
pub async fn steps_run(
    prober: &Prober<'_>,
    version: Version<'_>,
    steps: &BTreeSet<StepPlace>,
    tests: &BTreeSet<TestId>,
) -> Result<Option<BTreeSet<StepPlace>>, Cut> {
    if steps.is_empty() {
        return Ok(Some(BTreeSet::new()));
    }
    let parts = steps
        .iter()
        .map(|(path, start, end)| (path.as_str(), Watched::Step(*start..*end)));
    let Some((probe, _)) = run_guarded(prober, version, parts, &select_tests(tests)).await? else {
        return Ok(None);
    };
    if tests
        .iter()
        .any(|id| probe.results.outcome(id) == Some(Outcome::Failed))
        || probe.results.is_cut_short()
    {
        return Ok(None);
    }
    // What runs outside of any test, as on import, is theirs if no test of another file ran.
    let files: BTreeSet<_> = tests
        .iter()
        .filter_map(|id| Some(&version.usual.tests.get(id)?.file))
        .collect();
    let mut ran = probe
        .results
        .tests
        .values()
        .filter(|test| test.outcome != Outcome::Skipped);
    let are_alone = ran.all(|test| files.contains(&test.file));
    let is_run = |part| {
        probe
            .reach
            .tests_of(part)
            .map_or(are_alone, |found| !found.is_disjoint(tests))
    };
    let run = steps.iter().enumerate().filter(|(part, _)| is_run(*part));
    Ok(Some(run.map(|(_, step)| step.clone()).collect()))
}

/// The run with a guard at each part, and the numbers of those that got one.
async fn run_guarded<'a>(
    prober: &Prober<'_>,
    version: Version<'_>,
    parts: impl Iterator<Item = (&'a str, Watched)>,
    selection: &Selection,
) -> Result<Option<(Probe, Vec<usize>)>, Cut> {
    let mut by_file: BTreeMap<&str, Vec<(usize, Watched)>> = BTreeMap::new();
    for (number, (path, part)) in parts.enumerate() {
        by_file.entry(path).or_default().push((number, part));
    }
    let (mut files, mut guarded) = (Vec::new(), Vec::new());
    for (path, parts) in by_file {
        let source = version.bytes_of(path).unwrap_or_default();
        if let Some((bytes, parts)) = block_in_place(|| syntax::with_records(path, source, &parts))
        {
            files.extend(version.rewritten(path, bytes));
            guarded.extend(parts);
        }
    }
    if guarded.is_empty() || !prober.has_shortcuts() {
        return Ok(None);
    }
    let extent = Extent {
        selection: Some(selection),
        is_of_mutant: true,
        mode: RunMode::Reach,
        ..Extent::default()
    };
    let probe = prober.probe_once(&version.with(&files), extent).await?;
    Ok((!probe.results.tests.is_empty()).then_some((probe, guarded)))
}

fn passing_tests_of(reach: &Reach, part: usize, usual: &TestResults) -> Option<BTreeSet<TestId>> {
    let mut tests = reach.tests_of(part)?;
    tests.retain(|id| usual.outcome(id) == Some(Outcome::Passed));
    Some(tests)
}

/// The tests that pass as a rule, and have failed or not run this time.
pub fn not_passing(usual: &TestResults, now: &TestResults) -> BTreeSet<TestId> {
    let passing = usual.with_outcome(Outcome::Passed).map(|(id, _)| id);
    let others = passing.filter(|id| now.outcome(id) != Some(Outcome::Passed));
    others.cloned().collect()
}

/// Unlike no selection, this turns off the linters, which would refuse a guard.
pub fn select_all(results: &TestResults) -> Selection {
    let mut files = BTreeSet::new();
    let mut ids = Vec::new();
    for (id, test) in &results.tests {
        match &test.file {
            Some(file) => _ = files.insert(file.clone()),
            None => ids.push(id.clone()),
        }
    }
    let files = files.into_iter().collect();
    Selection { files, ids }
}
