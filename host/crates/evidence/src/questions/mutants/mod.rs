//! Is each changed part under test? A variant breaks one part, and some test has to notice.
//!
//! `bench` tries one variant on the real source, and could settle all of them. The rest saves time:
//! `rounds` tries many in one start of the runner, `search` finds the few tests that could notice
//! one, and `kept` knows those that were caught before.

mod bench;
mod kept;
mod mutant;
mod reach;
mod rounds;
mod search;

use std::collections::BTreeSet;

use futures::future::join_all;
use tokio::task::block_in_place;

use crate::court::{Matter, MatterKind};
use crate::doubts;
use crate::findings::Findings;
use crate::probe::{Cut, Prober};
use crate::trial::select_tests;
use crate::variants::{Variant, VariantKind, blanked_functions, variants};
use bench::Bench;
pub use bench::Version;
use kept::Catches;
use languages::ecosystems::TestId;
use mutant::{Fate, Mutant};
pub use reach::steps_run;
use search::Search;

/// More would not change the grade.
const MOST_SURVIVORS: usize = 5;
/// So many variants that build are tried to see whether independent tests notice any.
const MOST_TRIES: usize = 8;
/// So many variants are held in memory, and tried before the survivors are counted.
const AT_ONCE: usize = 64;

/// Which tests may catch a variant.
pub struct Judges {
    /// The tests to try first.
    pub likely: BTreeSet<TestId>,
    /// Whether no other test counts.
    pub are_alone: bool,
}

/// The `version` has a change for each file that a variant is in, even if that does nothing. A slip
/// in a condition meets only the likely tests, and goes into `slips` if they miss it.
pub async fn ask(
    prober: &Prober<'_>,
    version: Version<'_>,
    variants: &[Variant],
    judges: &Judges,
    findings: &mut Findings,
    slips: &mut Vec<Variant>,
) -> Result<(), Cut> {
    let bench = Bench::new(prober, version, judges);
    let search = Search::new(&bench, variants);
    let mut catches = Catches::recall(&bench).await?;
    let mut tally = Tally::default();
    for (index, part) in variants.chunks(AT_ONCE).enumerate() {
        let start = index * AT_ONCE;
        bench.begin(
            "Breaking the code to see if tests notice",
            0..start,
            variants.len(),
        );
        let numbered = (start..).zip(part);
        let wanted = numbered.filter(|(_, variant)| !tally.has_survivor_beside(variant));
        let make = |(number, variant)| Mutant::new(number, variant, version.changes);
        let mut mutants: Vec<Mutant> = block_in_place(|| wanted.map(make).collect());
        catches.apply_to(&mut mutants);
        mutants.sort_by_key(|mutant| mutant.variant.is_condition());
        let mut outcome = search.try_likely_tests(&mut mutants).await;
        let required = mutants.partition_point(|mutant| !mutant.variant.is_condition());
        let missed = mutants[required..]
            .iter()
            .filter(|it| it.fate() == Fate::Survived);
        slips.extend(missed.map(|mutant| mutant.variant.clone()));
        if outcome.is_ok() {
            outcome = settle(&search, &mut mutants[..required], &mut tally, findings).await;
        }
        catches.keep(&mutants);
        outcome?;
        if tally.is_over {
            return Ok(());
        }
    }
    let unbuilt = tally.unbuilt;
    if unbuilt > 0 && findings.mutants.tried == 0 {
        findings.doubts.push(doubts::nothing_built(&variants[0]));
    } else if unbuilt > 0 {
        let note = format!("variants that did not build, and so prove nothing: {unbuilt}");
        findings.notes.push(note);
    }
    Ok(())
}

/// What has been counted besides the findings.
#[derive(Default)]
struct Tally<'a> {
    survivors: Vec<&'a Variant>,
    unbuilt: usize,
    is_over: bool,
}

impl Tally<'_> {
    /// One doubt about a function is enough.
    fn has_survivor_beside(&self, variant: &Variant) -> bool {
        let mut survivors = self.survivors.iter();
        variant.function.is_some()
            && survivors.any(|it| it.function == variant.function && it.path == variant.path)
    }
}

async fn settle<'a>(
    search: &Search<'_>,
    mutants: &mut [Mutant<'a>],
    tally: &mut Tally<'a>,
    findings: &mut Findings,
) -> Result<(), Cut> {
    let prober = search.bench.prober;
    let total = search
        .variants
        .iter()
        .filter(|it| !it.is_condition())
        .count();
    let open = mutants.iter().filter(|mutant| mutant.is_open()).count();
    if open > 0 {
        search
            .bench
            .begin("Looking for other tests that notice", 0..0, open);
    }
    search.narrow_down(mutants).await?;
    for wave in mutants.chunks_mut(prober.width()) {
        let open = wave
            .iter_mut()
            .filter(|it| !tally.has_survivor_beside(it.variant));
        let outcomes = join_all(open.map(|mutant| search.finish(mutant))).await;
        outcomes.into_iter().collect::<Result<(), Cut>>()?;
        for mutant in wave {
            let variant = mutant.variant;
            if tally.has_survivor_beside(variant) {
                continue;
            }
            if tally.survivors.len() == MOST_SURVIVORS {
                findings
                    .doubts
                    .push(doubts::untried(variant, total - mutant.number));
                tally.is_over = true;
                return Ok(());
            }
            match mutant.fate() {
                Fate::Caught(_) => {
                    findings.mutants.tried += 1;
                    findings.mutants.caught += 1;
                }
                Fate::Survived => {
                    findings.mutants.tried += 1;
                    let sources = search.bench.version.changes;
                    let doubt = doubts::untested(variant, sources);
                    if variant.kind == VariantKind::UndoneHunk && doubt.excerpt.more == 0 {
                        findings.matters.push(Matter::of_doubt(
                            MatterKind::UnnoticedChange,
                            &doubt,
                            sources,
                        ));
                    }
                    findings.doubts.push(doubt);
                    tally.survivors.push(variant);
                }
                Fate::Unbuilt => tally.unbuilt += 1,
            }
        }
    }
    Ok(())
}

/// The places among `variants` of those that one of these `tests` notices.
pub async fn noticed(
    prober: &Prober<'_>,
    version: Version<'_>,
    variants: &[Variant],
    tests: &BTreeSet<TestId>,
) -> Result<Vec<usize>, Cut> {
    let judges = Judges {
        likely: tests.clone(),
        are_alone: true,
    };
    let bench = Bench::new(prober, version, &judges);
    let make = |(number, variant)| Mutant::new(number, variant, version.changes);
    let mut mutants: Vec<Mutant> =
        block_in_place(|| variants.iter().enumerate().map(make).collect());
    Search::new(&bench, variants)
        .try_likely_tests(&mut mutants)
        .await?;
    let caught = mutants
        .iter()
        .filter(|it| matches!(it.fate(), Fate::Caught(_)));
    Ok(caught.map(|it| it.number).collect())
}

/// Whether one of the independent `tests`, which pass on `version`, fails when a changed function
/// is blanked. Undone hunks stand in where no function can be.
pub async fn can_fail(
    prober: &Prober<'_>,
    version: Version<'_>,
    tests: BTreeSet<TestId>,
) -> Result<bool, Cut> {
    let judges = Judges {
        likely: tests,
        are_alone: true,
    };
    let bench = Bench::new(prober, version, &judges);
    let blanks = block_in_place(|| blanked_functions(version.changes));
    if let Some(answer) = catches_any(&bench, &blanks).await? {
        return Ok(answer);
    }
    let mut hunks = block_in_place(|| variants(version.changes));
    hunks.retain(|variant| variant.kind == VariantKind::UndoneHunk);
    Ok(catches_any(&bench, &hunks).await? == Some(true))
}

/// `None` if the tests got to run on none of the variants.
async fn catches_any(bench: &Bench<'_>, variants: &[Variant]) -> Result<Option<bool>, Cut> {
    let selection = select_tests(&bench.judges.likely);
    let mut tries = 0;
    for (number, variant) in variants.iter().enumerate() {
        let mut mutant = [block_in_place(|| {
            Mutant::new(number, variant, bench.version.changes)
        })];
        // The first is nearly always caught. One that is not has to be tried on the real source.
        if number == 0 {
            rounds::try_all(bench, &mut mutant, &|_| selection.clone()).await?;
        }
        bench.try_on(&mut mutant[0], Some(&selection)).await?;
        match mutant[0].fate() {
            Fate::Caught(tests) if !tests.is_empty() => return Ok(Some(true)),
            Fate::Survived => tries += 1,
            // A blank that stops the program from starting says nothing of the tests.
            Fate::Caught(_) | Fate::Unbuilt => {}
        }
        if tries == MOST_TRIES || number == 2 * MOST_TRIES {
            break;
        }
    }
    Ok((tries > 0).then_some(false))
}
