//! Is each changed part under test? A variant breaks one part, and some test has to notice.

use std::collections::BTreeSet;

use tokio::task::block_in_place;

use crate::doubts;
use crate::findings::Findings;
use crate::probe::{Cut, Probe, Prober};
use crate::trial::{Trial, select_tests};
use crate::variants::{Variant, VariantKind, blanked_functions, variants};
use base::workspace::Blob;
use base::{Change, ChangeSet};
use languages::ecosystems::{Outcome, Selection, TestId, TestResults};

/// Each survivor costs a run of the whole suite, and more would not change the grade.
const MOST_SURVIVORS: usize = 5;
/// So many variants that build are tried to see whether independent tests notice any.
const MOST_TRIES: usize = 8;

/// Which tests may catch a variant.
pub struct Judges {
    /// The tests to try first.
    pub likely: Selection,
    /// If these are given, no other test counts.
    pub only: Option<BTreeSet<TestId>>,
}

#[derive(Debug, PartialEq)]
enum Fate {
    /// By these tests. A variant that hangs or crashes the run has none.
    Caught(Vec<TestId>),
    Survived,
    Unbuilt,
}

/// `sources` has a change for each file that a variant is in, even if that does nothing.
pub async fn ask(
    prober: &mut Prober<'_>,
    trial: &Trial<'_>,
    sources: &ChangeSet,
    variants: &[Variant],
    mut judges: Judges,
    findings: &mut Findings,
) -> Result<(), Cut> {
    let mut survivors: Vec<&Variant> = Vec::new();
    let mut unbuilt = 0;
    for (index, variant) in variants.iter().enumerate() {
        let is_known = survivors.iter().any(|survivor| {
            variant.function.is_some()
                && survivor.function == variant.function
                && survivor.path == variant.path
        });
        if is_known {
            continue;
        }
        if survivors.len() == MOST_SURVIVORS {
            let left = variants.len() - index;
            findings.doubts.push(doubts::untried(variant, left));
            return Ok(());
        }
        let version = Version {
            changes: sources,
            usual: &trial.after,
        };
        match version.fate(prober, variant, &judges).await? {
            Fate::Caught(tests) => {
                findings.mutants.tried += 1;
                findings.mutants.caught += 1;
                judges.learn(&tests, &trial.after);
            }
            Fate::Survived => {
                findings.mutants.tried += 1;
                findings.doubts.push(doubts::untested(variant, sources));
                survivors.push(variant);
            }
            Fate::Unbuilt => unbuilt += 1,
        }
    }
    if unbuilt > 0 && findings.mutants.tried == 0 {
        findings.doubts.push(doubts::nothing_built(&variants[0]));
    } else if unbuilt > 0 {
        let note = format!("variants that did not build, and so prove nothing: {unbuilt}");
        findings.notes.push(note);
    }
    Ok(())
}

/// Whether one of the independent `tests`, which pass on `version`, fails when a changed function
/// is blanked. Undone hunks stand in where no function can be.
pub async fn can_fail(
    prober: &mut Prober<'_>,
    version: Version<'_>,
    tests: BTreeSet<TestId>,
) -> Result<bool, Cut> {
    let judges = Judges {
        likely: select_tests(&tests),
        only: Some(tests),
    };
    let blanks = block_in_place(|| blanked_functions(version.changes));
    if let Some(answer) = version.has_caught(prober, &blanks, &judges).await? {
        return Ok(answer);
    }
    let mut hunks = block_in_place(|| variants(version.changes));
    hunks.retain(|variant| variant.kind == VariantKind::UndoneHunk);
    Ok(version.has_caught(prober, &hunks, &judges).await? == Some(true))
}

/// The files that variants are made from, and the results that those give.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub changes: &'a ChangeSet,
    pub usual: &'a TestResults,
}

impl Version<'_> {
    /// Whether a test caught any of the variants, or `None` if none of them built.
    async fn has_caught(
        self,
        prober: &mut Prober<'_>,
        variants: &[Variant],
        judges: &Judges,
    ) -> Result<Option<bool>, Cut> {
        let mut tries = 0;
        for variant in variants {
            match self.fate(prober, variant, judges).await? {
                Fate::Caught(tests) if !tests.is_empty() => return Ok(Some(true)),
                Fate::Caught(_) | Fate::Survived => tries += 1,
                Fate::Unbuilt => {}
            }
            if tries == MOST_TRIES {
                break;
            }
        }
        Ok((tries > 0).then_some(false))
    }

    /// Tries the likely tests on each form of the variant, and only then the whole suite.
    async fn fate(
        self,
        prober: &mut Prober<'_>,
        variant: &Variant,
        judges: &Judges,
    ) -> Result<Fate, Cut> {
        let mut contents = vec![variant.content()];
        if let Some(second) = variant.second_content() {
            contents.push(Some(second));
        }
        let has_likely = judges.likely != Selection::default();
        let selection = has_likely.then_some(&judges.likely);
        let mut fate = Fate::Unbuilt;
        let mut undecided = Vec::new();
        for content in contents {
            let version = self.with(&variant.path, content);
            // A test that does not count must not stop the run.
            let probe = match judges.only {
                Some(_) => prober.run(version.clone(), selection).await?,
                None => prober.run_until_failure(version.clone(), selection).await?,
            };
            match read(&probe, self.usual, judges.only.as_ref()) {
                Fate::Unbuilt => {}
                Fate::Survived => {
                    fate = Fate::Survived;
                    if !probe.is_whole && judges.only.is_none() {
                        undecided.push(version);
                    }
                }
                caught => return Ok(caught),
            }
        }
        for version in undecided {
            let probe = prober.run_until_failure(version, None).await?;
            if let Fate::Caught(tests) = read(&probe, self.usual, None) {
                return Ok(Fate::Caught(tests));
            }
        }
        Ok(fate)
    }

    fn with(self, path: &str, content: Option<Blob>) -> ChangeSet {
        let change = Change {
            path: path.to_owned(),
            before: self
                .changes
                .find(path)
                .and_then(|change| change.before.clone()),
            after: content,
        };
        let mut version = self.changes.with(&[change]);
        version.retain(|change| !change.is_empty());
        version
    }
}

impl Judges {
    /// A file whose tests caught one variant is likely to catch the next.
    fn learn(&mut self, catchers: &[TestId], results: &TestResults) {
        for id in catchers {
            if self.only.is_none()
                && !self.likely.ids.contains(id)
                && let Some(file) = &results.tests[id].file
                && !self.likely.files.contains(file)
            {
                self.likely.files.push(file.clone());
            }
        }
    }
}

fn read(probe: &Probe, usual: &TestResults, only: Option<&BTreeSet<TestId>>) -> Fate {
    let mut catchers = Vec::new();
    for (id, _) in probe.results.with_outcome(Outcome::Failed) {
        let counts = only.is_none_or(|only| only.contains(id));
        if counts && usual.outcome(id) == Some(Outcome::Passed) {
            catchers.push(id.clone());
        }
    }
    if !catchers.is_empty() {
        return Fate::Caught(catchers);
    }
    let mut has_crashed = probe.has_hung || probe.results.stopped_early;
    for unit in &probe.results.broken {
        if usual.is_broken(&unit.name) {
            continue;
        }
        if unit.does_not_compile {
            return Fate::Unbuilt;
        }
        has_crashed = true;
    }
    if has_crashed {
        return Fate::Caught(Vec::new());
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
            ("t::a- t::known-", None, Fate::Caught(vec!["t::a".into()])),
            ("t::a+ t::known-", None, Fate::Survived),
            ("t::a~", None, Fate::Survived),
            ("t::a- t::b+", Some(&only_b), Fate::Survived),
            ("!t", None, Fate::Caught(Vec::new())),
            ("!!t", None, Fate::Unbuilt),
        ] {
            let probe = Probe {
                results: TestResults::of(results),
                ..Probe::default()
            };
            assert_eq!(read(&probe, &usual, only), expected, "{results}");
        }
    }
}
