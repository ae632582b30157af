//! Tries one variant on the real source. A test catches it only by failing with it, passing without
//! it and failing with it again, so that luck or a busy machine does not raise a grade.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use tokio::sync::Mutex;

use super::Judges;
use super::mutant::{Fate, Mutant, Standing};
use crate::brief::Step;
use crate::probe::{Cut, Extent, Probe, Prober};
use crate::trial::select_tests;
use base::workspace::Blob;
use base::{Change, ChangeSet};
use languages::ecosystems::{Outcome, Selection, TestId, TestResults};

/// The files that variants are made from, and the results that those give.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub changes: &'a ChangeSet,
    pub usual: &'a TestResults,
}

pub struct Bench<'a> {
    pub prober: &'a Prober<'a>,
    pub version: Version<'a>,
    pub judges: &'a Judges,
    /// What some selections of tests give without any variant.
    controls: Mutex<Vec<(Selection, Arc<Probe>)>>,
    count: parking_lot::Mutex<Count>,
}

/// What is shown of a step's progress.
#[derive(Default)]
struct Count {
    step: Option<&'static str>,
    /// The numbers of the mutants that have had a try in it.
    tried: BTreeSet<usize>,
    all: usize,
}

impl Version<'_> {
    pub fn with(self, files: &[Change]) -> ChangeSet {
        let mut version = self.changes.with(files);
        version.retain(|change| !change.is_empty());
        version
    }

    /// The change that gives one of its files these `bytes`.
    pub fn rewritten(self, path: &str, bytes: Vec<u8>) -> Option<Change> {
        let file = self.changes.find(path)?;
        Some(Change {
            after: Some(Blob::new(bytes, file.after.as_ref()?.mode)),
            ..file.clone()
        })
    }

    pub fn bytes_of(&self, path: &str) -> Option<&[u8]> {
        Some(&self.changes.find(path)?.after.as_ref()?.bytes)
    }
}

impl<'a> Bench<'a> {
    pub fn new(prober: &'a Prober<'a>, version: Version<'a>, judges: &'a Judges) -> Self {
        Self {
            prober,
            version,
            judges,
            controls: Mutex::default(),
            count: Default::default(),
        }
    }

    /// The mutants with these numbers need no try in this `step`, and count among `all`.
    pub fn begin(&self, step: &'static str, done: Range<usize>, all: usize) {
        let (step, tried) = (Some(step), done.collect());
        *self.count.lock() = Count { step, tried, all };
        self.note_tried([]);
    }

    pub fn note_tried(&self, numbers: impl IntoIterator<Item = usize>) {
        let mut count = self.count.lock();
        count.tried.extend(numbers);
        if let Some(step) = count.step {
            self.prober
                .report(Step::counting(step, count.tried.len(), count.all));
        }
    }

    /// Runs the selected tests, or all, on each form that is still open.
    pub async fn try_on(
        &self,
        mutant: &mut Mutant<'_>,
        selection: Option<&Selection>,
    ) -> Result<(), Cut> {
        for form in mutant.forms.iter_mut().filter(|form| form.is_open()) {
            if mutant.caught_by.is_some() {
                break;
            }
            let version = self.version.with(std::slice::from_ref(&form.change));
            match self.fate(&version, selection).await? {
                (Fate::Caught(tests), _) => mutant.caught_by = Some(tests),
                (Fate::Unbuilt, _) => form.standing = Standing::Unbuilt,
                (Fate::Survived, true) => form.standing = Standing::Survived,
                (Fate::Survived, false) => {}
            }
            self.note_tried([mutant.number]);
        }
        Ok(())
    }

    /// The fate, and whether the whole suite has had its say.
    async fn fate(
        &self,
        version: &ChangeSet,
        selection: Option<&Selection>,
    ) -> Result<(Fate, bool), Cut> {
        // After a catch that does not hold, the tests that it kept from running get their turn.
        for extent in [self.extent(selection), self.extent_to_the_end(None)] {
            let probe = self.prober.probe(version.clone(), extent.clone()).await?;
            let Fate::Caught(tests) = self.read(&probe) else {
                return Ok((self.read(&probe), probe.is_whole));
            };
            // Most tests do not need the company of the whole suite.
            let alone = select_tests(&tests);
            let mut selections = vec![extent.selection.filter(|_| !probe.is_whole)];
            if probe.is_whole && !tests.is_empty() {
                selections.insert(0, Some(&alone));
            }
            for selection in selections {
                // Where tests run side by side or in any order, another may be the first to fail.
                let extent = self.extent_to_the_end(selection);
                if let Some(tests) = self.confirm(version, extent, &tests).await? {
                    return Ok((Fate::Caught(tests), false));
                }
            }
        }
        Ok((Fate::Survived, true))
    }

    async fn confirm(
        &self,
        version: &ChangeSet,
        extent: Extent<'_>,
        tests: &BTreeSet<TestId>,
    ) -> Result<Option<BTreeSet<TestId>>, Cut> {
        let control = match extent.selection {
            Some(selection) => Some(self.control(selection).await?),
            None => None,
        };
        let without = control
            .as_ref()
            .map_or(self.version.usual, |it| &it.results);
        // A hang takes long to see, and has been given far more time than the real code took.
        if tests.is_empty() {
            let is_sound = control.is_none_or(|control| self.read(&control) == Fate::Survived);
            return Ok(is_sound.then(BTreeSet::new));
        }
        let passes = |id: &TestId| without.outcome(id) == Some(Outcome::Passed);
        if !tests.iter().any(passes) {
            return Ok(None);
        }
        let probe = self.prober.probe(version.clone(), extent).await?;
        let Fate::Caught(mut again) = self.read(&probe) else {
            return Ok(None);
        };
        again.retain(|id| tests.contains(id) && passes(id));
        Ok((!again.is_empty()).then_some(again))
    }

    async fn control(&self, selection: &Selection) -> Result<Arc<Probe>, Cut> {
        let mut controls = self.controls.lock().await;
        if let Some((_, probe)) = controls.iter().find(|(known, _)| known == selection) {
            return Ok(probe.clone());
        }
        let extent = self.extent_to_the_end(Some(selection));
        let probe = Arc::new(self.prober.probe(self.version.with(&[]), extent).await?);
        controls.push((selection.clone(), probe.clone()));
        Ok(probe)
    }

    pub async fn note_control(&self, selection: Selection, probe: Probe) {
        self.controls
            .lock()
            .await
            .push((selection, Arc::new(probe)));
    }

    pub fn extent<'s>(&self, selection: Option<&'s Selection>) -> Extent<'s> {
        Extent {
            selection,
            // A test that does not count must not stop the run.
            fail_fast: !self.judges.are_alone,
            is_of_mutant: true,
            ..Extent::default()
        }
    }

    pub fn extent_to_the_end<'s>(&self, selection: Option<&'s Selection>) -> Extent<'s> {
        Extent {
            fail_fast: false,
            ..self.extent(selection)
        }
    }

    pub fn read(&self, probe: &Probe) -> Fate {
        let only = self.judges.are_alone.then_some(&self.judges.likely);
        read(&probe.results, probe.has_hung, self.version.usual, only)
    }
}

fn read(
    results: &TestResults,
    has_hung: bool,
    usual: &TestResults,
    only: Option<&BTreeSet<TestId>>,
) -> Fate {
    let mut catchers = BTreeSet::new();
    for (id, _) in results.with_outcome(Outcome::Failed) {
        let counts = only.is_none_or(|only| only.contains(id));
        if counts && usual.outcome(id) == Some(Outcome::Passed) {
            catchers.insert(id.clone());
        }
    }
    if !catchers.is_empty() {
        return Fate::Caught(catchers);
    }
    let mut has_crashed = has_hung || results.stopped_early;
    for unit in &results.broken {
        if usual.is_broken(&unit.name) {
            continue;
        }
        if unit.does_not_compile {
            return Fate::Unbuilt;
        }
        has_crashed = true;
    }
    if has_crashed {
        return Fate::Caught(catchers);
    }
    Fate::Survived
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_new_failure_catches_a_variant() {
        let usual = TestResults::of("t::a+ t::b+ t::known-");
        let only_b = BTreeSet::from(["t::b".into()]);
        for (results, only, expected) in [
            (
                "t::a- t::known-",
                None,
                Fate::Caught(["t::a".into()].into()),
            ),
            ("t::a+ t::known-", None, Fate::Survived),
            ("t::a~", None, Fate::Survived),
            ("t::a- t::b+", Some(&only_b), Fate::Survived),
            ("!t", None, Fate::Caught(BTreeSet::new())),
            ("!!t", None, Fate::Unbuilt),
        ] {
            let found = read(&TestResults::of(results), false, &usual, only);
            assert_eq!(found, expected, "{results}");
        }
    }
}
