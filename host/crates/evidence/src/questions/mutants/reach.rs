//! Finds the tests that enter some blocks of the source, by a run with a guard in each.

use std::collections::{BTreeMap, BTreeSet};

use tokio::task::block_in_place;

use super::bench::Bench;
use crate::probe::{Cut, Extent};
use crate::trial::select_tests;
use languages::ecosystems::{Outcome, Reach, RunMode, Selection, TestId, TestResults};
use languages::syntax;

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
    let mut by_file: BTreeMap<&str, Vec<(usize, usize)>> = BTreeMap::new();
    for (part, (path, start)) in blocks.iter().enumerate() {
        by_file.entry(path).or_default().push((part, *start));
    }
    let (mut files, mut guarded) = (Vec::new(), Vec::new());
    for (path, parts) in by_file {
        let source = bench.version.bytes_of(path).unwrap_or_default();
        if let Some((bytes, parts)) = block_in_place(|| syntax::with_records(path, source, &parts))
        {
            files.extend(bench.version.rewritten(path, bytes));
            guarded.extend(parts);
        }
    }
    if guarded.is_empty() || !bench.prober.has_shortcuts() {
        return Ok(Reached::default());
    }

    let usual = bench.version.usual;
    let selection = among.map_or_else(|| select_all(usual), select_tests);
    let extent = Extent {
        mode: RunMode::Reach,
        ..bench.extent_to_the_end(Some(&selection))
    };
    let probe = bench
        .prober
        .probe_once(&bench.version.with(&files), extent)
        .await?;
    let mut unseen = not_passing(usual, &probe.results);
    unseen.retain(|id| among.is_none_or(|among| among.contains(id)));
    let mut reached = Reached::default();
    if probe.results.tests.is_empty() {
        return Ok(reached);
    }
    for part in guarded {
        if let Some(tests) = passing_tests_of(&probe.reach, part, usual) {
            reached.0.insert(blocks[part].clone(), &tests | &unseen);
        }
    }
    Ok(reached)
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
