//! Looks for a test that notices each variant: among the likely tests, then among those that run its
//! code, and in the whole suite only where it cannot tell which those are.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::{join, join_all};
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio::task::block_in_place;

use super::bench::Bench;
use super::mutant::{Form, Mutant, Standing};
use super::reach::{self, BlockPlace, Reached};
use super::rounds;
use crate::probe::Cut;
use crate::trial::select_tests;
use crate::variants::Variant;
use base::ChangeSet;
use languages::ecosystems::{Selection, TestId};
use languages::syntax::{self, Splice, Swapping, swapping};

/// So many of the tests that run a variant's code get a try in the rounds.
const FEW_TESTS: usize = 20;
/// More than this may not fit a command line, and save little beside the whole suite.
const MOST_SELECTED: usize = 500;

pub struct Search<'a> {
    pub bench: &'a Bench<'a>,
    pub variants: &'a [Variant],
    by_likely_tests: OnceCell<Reached>,
    by_all_tests: OnceCell<Reached>,
    /// The tests that fail when all the open variants are made at once, if that run got through.
    /// A test can depend on code without entering it, as through a cache that another has filled.
    dependents: Mutex<Option<BTreeSet<TestId>>>,
    /// A file whose tests caught one variant in the whole suite is likely to catch the next.
    proven: Mutex<Selection>,
}

impl<'a> Search<'a> {
    pub fn new(bench: &'a Bench<'a>, variants: &'a [Variant]) -> Self {
        Self {
            bench,
            variants,
            by_likely_tests: OnceCell::new(),
            by_all_tests: OnceCell::new(),
            dependents: Mutex::default(),
            proven: Mutex::default(),
        }
    }

    pub async fn try_likely_tests(&self, mutants: &mut [Mutant<'_>]) -> Result<(), Cut> {
        let (bench, likely) = (self.bench, &self.bench.judges.likely);
        if likely.is_empty() || !mutants.iter().any(Mutant::is_open) {
            return Ok(());
        }
        // Otherwise a large change would run each of its tests on each of its variants.
        let mut reached = &Reached::default();
        let are_many = bench.judges.are_alone && likely.len() > 2 * FEW_TESTS;
        if are_many || self.variants.len() > rounds::BATCH && likely.len() > 1 {
            let watch = || self.watch(Some(likely));
            reached = self.by_likely_tests.get_or_try_init(watch).await?;
        }
        let tests_for = |mutant: &Mutant| select_tests(tests_of(reached, mutant).unwrap_or(likely));
        rounds::try_all(bench, mutants, &tests_for).await?;

        // Reloads that catch nothing may be running code that the command has built beforehand.
        let has_catch = mutants.iter().any(|it| it.caught_by.is_some());
        let is_missed = |form: &Form| {
            let is_credible = has_catch || swapping(&form.change.path) == Some(Swapping::Switch);
            is_credible && !bench.judges.are_alone && form.standing != Standing::Open
        };
        let left = mutants
            .iter_mut()
            .filter(|it| !it.forms.iter().all(is_missed))
            // A slip that is missed by mistake only leaves a line to read.
            .filter(|it| !it.variant.is_condition() || it.forms[0].standing == Standing::Open);
        let tries = left.map(|mutant| async {
            let own = tests_of(reached, mutant)
                .filter(|_| !bench.judges.are_alone || mutant.variant.is_condition());
            match own.unwrap_or(likely) {
                tests if tests.is_empty() => Ok(()),
                tests => bench.try_on(mutant, Some(&select_tests(tests))).await,
            }
        });
        join_all(tries).await.into_iter().collect()
    }

    /// Learns which tests could still notice the open mutants, where that takes fewer runs of the
    /// whole suite than trying them would.
    pub async fn narrow_down(&self, mutants: &mut [Mutant<'_>]) -> Result<(), Cut> {
        let mut by_function = BTreeMap::new();
        for form in mutants
            .iter()
            .filter(|it| it.is_open())
            .flat_map(|it| &it.forms)
        {
            if let Some(enclosure) = form.enclosure.as_ref().filter(|_| form.is_open()) {
                let function = (form.change.path.as_str(), enclosure.body.start);
                by_function.entry(function).or_insert(form);
            }
        }
        *self.dependents.lock() = None;
        if by_function.len() < 2
            || self.bench.judges.are_alone
            || !self.bench.prober.has_shortcuts()
        {
            return Ok(());
        }
        let all_at_once = self.all_at_once(by_function.into_values());
        let watching = self.by_all_tests.get_or_try_init(|| self.watch(None));
        let (reached, dependents) = join(watching, self.dependents_of(all_at_once)).await;
        *self.dependents.lock() = dependents?;
        let reached = reached?;
        let few_for = |mutant: &Mutant| {
            let tests = tests_of(reached, mutant).into_iter().flatten();
            let untried = tests.filter(|id| !self.bench.judges.likely.contains(*id));
            select_tests(&untried.take(FEW_TESTS).cloned().collect())
        };
        rounds::try_all(self.bench, mutants, &few_for).await
    }

    /// Gives every test that could notice the mutant its try, on the real source.
    pub async fn finish(&self, mutant: &mut Mutant<'_>) -> Result<(), Cut> {
        let bench = self.bench;
        if bench.judges.are_alone || !mutant.is_open() {
            return Ok(());
        }
        let reached = self.by_all_tests.get();
        if let Some(tests) = reached.and_then(|reached| tests_of(reached, mutant)) {
            // A result can only be handed on from code that has run.
            if tests.is_empty() {
                return Ok(());
            }
            let dependents = self.dependents.lock().clone();
            let all = tests | dependents.as_ref().unwrap_or(tests);
            if all.len() <= MOST_SELECTED {
                bench.try_on(mutant, Some(&select_tests(&all))).await?;
                if dependents.is_some() {
                    return Ok(());
                }
            }
        }
        let proven = self.proven.lock().clone();
        if proven != Selection::default() {
            bench.try_on(mutant, Some(&proven)).await?;
        }
        bench.try_on(mutant, None).await?;
        let catchers = mutant.caught_by.iter().flatten();
        let files = catchers.filter_map(|id| bench.version.usual.tests.get(id)?.file.clone());
        let mut proven = self.proven.lock();
        for file in files {
            if !proven.files.contains(&file) {
                proven.files.push(file);
            }
        }
        Ok(())
    }

    async fn watch(&self, among: Option<&BTreeSet<TestId>>) -> Result<Reached, Cut> {
        let sources = self.bench.version.changes;
        let block = |it: &Variant| block_of(&Form::new(&it.path, it.content(), sources));
        let blocks = block_in_place(|| self.variants.iter().filter_map(block).collect());
        reach::watch(self.bench, &blocks, among).await
    }

    /// The version with each of the `forms`, which are in different functions.
    fn all_at_once<'f>(&self, forms: impl Iterator<Item = &'f Form>) -> ChangeSet {
        let mut edits: BTreeMap<&str, Vec<Splice>> = BTreeMap::new();
        for form in forms {
            let edit = form.enclosure.as_ref().map(|enclosure| {
                let body = &form.bytes()[enclosure.variant_body.clone()];
                Splice::replace(enclosure.body.clone(), body)
            });
            edits.entry(&form.change.path).or_default().extend(edit);
        }
        let version = self.bench.version;
        let files = edits.into_iter().filter_map(|(path, edits)| {
            version.rewritten(path, syntax::apply(version.bytes_of(path)?, &edits))
        });
        version.with(&files.collect::<Vec<_>>())
    }

    async fn dependents_of(&self, version: ChangeSet) -> Result<Option<BTreeSet<TestId>>, Cut> {
        let usual = self.bench.version.usual;
        let all = reach::select_all(usual);
        let extent = self.bench.extent_to_the_end(Some(&all));
        let probe = self.bench.prober.probe_once(&version, extent).await?;
        let has_run = !probe.results.tests.is_empty();
        Ok(has_run.then(|| reach::not_passing(usual, &probe.results)))
    }
}

fn block_of(form: &Form) -> Option<BlockPlace> {
    Some((form.change.path.clone(), form.enclosure.as_ref()?.block))
}

/// Only the first form's block is watched, and a second form blanks the same function.
fn tests_of<'r>(reached: &'r Reached, mutant: &Mutant) -> Option<&'r BTreeSet<TestId>> {
    reached.tests_of(&block_of(mutant.forms.first()?)?)
}
