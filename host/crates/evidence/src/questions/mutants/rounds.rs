//! Tries many variants in one start of the runner, or on one build.
//!
//! Only a failing test counts here. After a first control, each variant gets three rounds: itself, a
//! control and itself again. What one round leaves behind then cannot make another seem caught.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;
use tokio::task::block_in_place;

use super::bench::Bench;
use super::mutant::{Fate, Form, Mutant, Standing};
use crate::probe::{Cut, Extent, Probe};
use languages::ecosystems::{Outcome, RunMode, Selection, TestResults};
use languages::syntax::{self, Swapping, SwitchedBody};

/// Each round runs the tests of its whole batch.
pub const BATCH: usize = 16;
/// So many variants whose tests are in the same files are worth a start of their own.
const WORTH_A_START: usize = 4;
/// A batch starts again without the forms that broke its build or ended its rounds.
const MOST_STARTS: usize = 3;

pub type TestsFor<'a> = dyn Fn(&Mutant) -> Selection + Sync + 'a;

/// Marks the mutants that are caught, and the forms that are missed. Those that cannot be tried in
/// this way stay as they are.
pub async fn try_all(
    bench: &Bench<'_>,
    mutants: &mut [Mutant<'_>],
    tests_for: &TestsFor<'_>,
) -> Result<(), Cut> {
    for form in 0..2 {
        let mut waiting: Vec<(Swapping, &mut Mutant)> = Vec::new();
        for mutant in mutants.iter_mut().filter(|mutant| mutant.is_open()) {
            if let Some(way) = mutant.forms.get(form).and_then(|form| way_for(bench, form))
                && (form == 0 || mutant.forms[0].standing != Standing::Open)
                && tests_for(mutant) != Selection::default()
            {
                waiting.push((way, mutant));
            }
        }
        waiting.sort_by_key(|(_, it)| it.variant.path.clone());
        let test_files = |mutant: &Mutant| {
            let ids = tests_for(mutant).ids;
            let tests = ids
                .iter()
                .filter_map(|id| bench.version.usual.tests.get(id));
            tests.filter_map(|test| test.file.clone()).collect()
        };
        let mut groups = grouped(waiting, |mutant| test_files(mutant));
        let batches = groups.iter_mut().flat_map(|group| {
            let size = group.len().div_ceil(group.len().div_ceil(BATCH));
            group.chunks_mut(size)
        });
        let outcomes =
            join_all(batches.map(|batch| try_batch(bench, batch, form, tests_for))).await;
        outcomes.into_iter().collect::<Result<(), Cut>>()?;
    }
    Ok(())
}

/// Keeps, say, the variants of a back end from running the tests of its front end in each round. That
/// is not worth a second build.
fn grouped<T>(
    waiting: Vec<(Swapping, T)>,
    test_files: impl Fn(&T) -> BTreeSet<String>,
) -> Vec<Vec<(Swapping, T)>> {
    let (mut switched, mut by_files) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for (way, item) in waiting {
        match way {
            Swapping::Switch => switched.push((way, item)),
            Swapping::Reload => by_files
                .entry(test_files(&item))
                .or_default()
                .push((way, item)),
        }
    }
    let (mut groups, small): (Vec<_>, Vec<_>) = by_files
        .into_values()
        .partition(|group| group.len() >= WORTH_A_START);
    let rest: Vec<_> = small.into_iter().flatten().collect();
    groups.extend([rest, switched].into_iter().filter(|it| !it.is_empty()));
    groups
}

fn way_for(bench: &Bench, form: &Form) -> Option<Swapping> {
    let path = &form.change.path;
    let has_both = form.change.after.is_some() && bench.version.bytes_of(path).is_some();
    let way = syntax::swapping(path).filter(|_| has_both && form.is_open())?;
    let is_possible = match way {
        Swapping::Reload => bench.prober.may_reload(),
        Swapping::Switch => form.enclosure.is_some(),
    };
    (is_possible && bench.prober.has_shortcuts()).then_some(way)
}

async fn try_batch(
    bench: &Bench<'_>,
    batch: &mut [(Swapping, &mut Mutant<'_>)],
    form: usize,
    tests_for: &TestsFor<'_>,
) -> Result<(), Cut> {
    let mut selection = Selection::default();
    for (_, mutant) in batch.iter() {
        selection.ids.extend(tests_for(mutant).ids);
    }
    selection.ids.sort();
    selection.ids.dedup();
    let mut waiting: Vec<usize> = (0..batch.len()).collect();
    for _ in 0..MOST_STARTS {
        let forms: Vec<&Form> = batch
            .iter()
            .map(|(_, mutant)| &mutant.forms[form])
            .collect();
        let (rounds, at_fault) = match batch[0].0 {
            Swapping::Reload => (
                reload(bench, &forms, &waiting, &selection).await?,
                Vec::new(),
            ),
            Swapping::Switch => switch(bench, &forms, &waiting, &selection).await?,
        };
        for (turn, index) in waiting.iter().enumerate() {
            let mutant = &mut batch[*index].1;
            match fate_in(bench, &rounds, turn) {
                Some(Fate::Caught(tests)) => mutant.caught_by = Some(tests),
                Some(Fate::Survived) => mutant.forms[form].standing = Standing::MissedInRounds,
                Some(Fate::Unbuilt) | None => {}
            }
        }
        bench.note_tried(
            batch
                .iter()
                .filter(|(_, it)| !it.is_open())
                .map(|(_, it)| it.number),
        );
        // The rounds may have ended early, as at a variant that hangs.
        let reached = rounds
            .iter()
            .rposition(Option::is_some)
            .map_or(0, |last| last.div_ceil(3));
        let is_sound = fate_of(bench, &rounds, 0) == Some(Fate::Survived);
        if at_fault.is_empty() && !(is_sound && reached > 0) {
            break;
        }
        waiting.drain(..reached);
        waiting.retain(|index| !at_fault.contains(index));
        if waiting.is_empty() {
            break;
        }
    }
    Ok(())
}

type Rounds = Vec<Option<TestResults>>;

fn schedule(tried: &[usize]) -> Vec<Option<usize>> {
    let turns = tried
        .iter()
        .flat_map(|index| [Some(*index), None, Some(*index)]);
    [None].into_iter().chain(turns).collect()
}

/// `tried` has places in `forms`.
async fn reload(
    bench: &Bench<'_>,
    forms: &[&Form],
    tried: &[usize],
    selection: &Selection,
) -> Result<Rounds, Cut> {
    let file = |round: Option<usize>| Some(forms[round?].change.clone());
    let extent = Extent {
        mode: RunMode::Reload(schedule(tried).into_iter().map(file).collect()),
        ..bench.extent(Some(selection))
    };
    let probe = bench
        .prober
        .probe_once(&bench.version.with(&[]), extent)
        .await?;
    if !probe.rounds.is_empty() {
        return Ok(probe.rounds);
    }
    // The runner cannot be kept warm, and has made a usual run.
    bench.prober.stop_reloading();
    if bench.read(&probe) == Fate::Survived && !probe.results.tests.is_empty() {
        bench.note_control(selection.clone(), probe).await;
    }
    Ok(Rounds::new())
}

/// Also gives the forms that kept the source from building.
async fn switch(
    bench: &Bench<'_>,
    forms: &[&Form],
    tried: &[usize],
    selection: &Selection,
) -> Result<(Rounds, Vec<usize>), Cut> {
    let mut bodies: BTreeMap<&str, Vec<SwitchedBody>> = BTreeMap::new();
    for index in tried {
        let form = forms[*index];
        let switched = form.enclosure.as_ref().map(|enclosure| SwitchedBody {
            number: index + 1,
            enclosure,
            variant: form.bytes(),
        });
        bodies
            .entry(&form.change.path)
            .or_default()
            .extend(switched);
    }
    let (mut files, mut changes) = (Vec::new(), Vec::new());
    for (path, bodies) in bodies {
        let source = bench.version.bytes_of(path).unwrap_or_default();
        let Some(file) = block_in_place(|| syntax::with_switches(path, source, &bodies)) else {
            return Ok(Default::default());
        };
        changes.extend(bench.version.rewritten(path, file.source.clone()));
        files.push((path, file));
    }
    let number = |round: Option<usize>| round.map_or(0, |index| index + 1);
    let extent = Extent {
        mode: RunMode::Switch(schedule(tried).into_iter().map(number).collect()),
        ..bench.extent(Some(selection))
    };
    let probe = bench
        .prober
        .probe_once(&bench.version.with(&changes), extent)
        .await?;
    if probe.rounds.iter().flatten().any(|it| !it.tests.is_empty()) {
        return Ok((probe.rounds, Vec::new()));
    }
    let blamed = files
        .iter()
        .flat_map(|(path, file)| file.blamed_by(path, &probe.output));
    Ok((Rounds::new(), blamed.map(|number| number - 1).collect()))
}

fn fate_of(bench: &Bench, rounds: &Rounds, round: usize) -> Option<Fate> {
    Some(bench.read(&Probe::of(rounds.get(round)?.clone()?)))
}

/// What the rounds show of the form that had this `turn`, if they agree. A hang or a crash may come
/// of the rounds' own limits, and so shows nothing.
fn fate_in(bench: &Bench, rounds: &Rounds, turn: usize) -> Option<Fate> {
    let fate = |round| fate_of(bench, rounds, round);
    let (first, control, second) = (3 * turn + 1, 3 * turn + 2, 3 * turn + 3);
    if fate(0)? != Fate::Survived {
        return None;
    }
    if fate(first)? == Fate::Survived {
        return Some(Fate::Survived);
    }
    let (Fate::Caught(failed), Fate::Survived, Fate::Caught(again)) =
        (fate(first)?, fate(control)?, fate(second)?)
    else {
        return None;
    };
    let without = rounds[control].as_ref()?;
    let mut tests = &failed & &again;
    tests.retain(|id| without.outcome(id) == Some(Outcome::Passed));
    (!tests.is_empty()).then_some(Fate::Caught(tests))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variants_go_together_by_the_files_of_their_tests_if_there_are_enough() {
        let groups = |way, files: &str| {
            let waiting = files.chars().map(|file| (way, file)).collect();
            let groups = grouped(waiting, |file| BTreeSet::from([file.to_string()]));
            let names = groups
                .iter()
                .map(|group| group.iter().map(|it| it.1).collect());
            names.collect::<Vec<String>>()
        };
        assert_eq!(
            groups(Swapping::Reload, "abababcabdd"),
            ["aaaa", "bbbb", "cdd"]
        );
        assert_eq!(groups(Swapping::Switch, "abababab"), ["abababab"]);
    }
}
