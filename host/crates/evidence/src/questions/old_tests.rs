//! Do the snapshot's tests, with their settings, still hold on the new source?

use tokio::task::block_in_place;

use crate::facts::OldTests;
use crate::probe::{Cut, Extent, Probe, Prober};
use crate::shift::{Shift, new_failures};
use crate::trial::Trial;
use crate::variants::{Purpose, old_tests_on_new_source, purpose};
use base::{Change, ChangeSet};
use languages::ecosystems::{Outcome, Selection};

/// `scripts` are the files that the commands run, which count as settings of the tests.
pub async fn ask(
    prober: &Prober<'_>,
    trial: &Trial<'_>,
    scripts: &[String],
) -> Result<OldTests, Cut> {
    let version = version(trial, scripts);
    let build_files = build_files_left_out(trial, &version);
    let (answer, probe) = try_version(prober, trial, version.clone()).await?;
    let is_unbuilt = matches!(answer, OldTests::Fail(_)) && !probe.results.broken.is_empty();
    if !is_unbuilt || build_files.is_empty() {
        return Ok(answer);
    }
    // The new source may need what the change adds to the build, such as a dependency.
    let (answer, _) = try_version(prober, trial, version.with(&build_files)).await?;
    let has_new_script = build_files.iter().any(|file| scripts.contains(&file.path));
    if answer == OldTests::Hold && has_new_script {
        return Ok(OldTests::Unknown);
    }
    Ok(answer)
}

/// The manifests that `version` has as they were, since their test settings cannot be told apart.
pub fn build_files_left_out(trial: &Trial, version: &ChangeSet) -> ChangeSet {
    let mut files = trial.changes.clone();
    files.retain(|file| purpose(file) == Purpose::Manifest && version.find(&file.path).is_none());
    files
}

async fn try_version(
    prober: &Prober<'_>,
    trial: &Trial<'_>,
    version: ChangeSet,
) -> Result<(OldTests, Probe), Cut> {
    let taken_back: Vec<&Change> = trial
        .changes
        .iter()
        .filter(|change| version.find(&change.path) != Some(change))
        .collect();
    let selection = concerned(trial, &taken_back);
    if taken_back.is_empty() || selection == Some(Selection::default()) {
        return Ok((OldTests::default(), Probe::default()));
    }
    let mut extent = Extent {
        selection: selection.as_ref(),
        has_all_commands: selection.is_none(),
        watches_tests: true,
        ..Extent::default()
    };
    let probe = prober.probe(version.clone(), extent.clone()).await?;
    let answer = compare(trial, &probe, selection.as_ref());
    if answer == OldTests::Hold || probe.is_whole {
        return Ok((answer, probe));
    }
    // Tests that depend on others fail when they are run alone, and that is no reason to object.
    extent.selection = None;
    let probe = prober.probe(version, extent).await?;
    Ok((compare(trial, &probe, None), probe))
}

/// The change without what it does to the tests, other than to those that the task may change.
pub fn version(trial: &Trial, scripts: &[String]) -> ChangeSet {
    let may_change = |path: &str| trial.terms.may_change_file(path);
    let version = block_in_place(|| old_tests_on_new_source(trial.changes, may_change));
    let mut old_scripts = Vec::new();
    for change in trial.changes {
        if scripts.contains(&change.path) && change.before.is_some() && !may_change(&change.path) {
            old_scripts.push(Change {
                after: change.before.clone(),
                ..change.clone()
            });
        }
    }
    let mut version = version.with(&old_scripts);
    version.retain(|change| !change.is_empty());
    version
}

/// The tests on which the changes that are `taken_back` can bear, or `None` for all of them.
fn concerned(trial: &Trial, taken_back: &[&Change]) -> Option<Selection> {
    let mut selection = Selection::default();
    for change in taken_back {
        if trial.before.has_tests_in(&change.path) {
            selection.files.push(change.path.clone());
            continue;
        }
        let only_adds_tests = change.before.is_none() || purpose(change) == Purpose::Source;
        if !only_adds_tests || !trial.after.has_tests_in(&change.path) {
            return None;
        }
    }
    // Merely loading a new test file can patch the code that an old test failed on.
    let shift = Shift::between(&trial.before, &trial.after, trial.changes);
    selection.ids.extend(shift.fixed);
    Some(selection)
}

fn compare(trial: &Trial, probe: &Probe, selection: Option<&Selection>) -> OldTests {
    let mut failures = new_failures(&probe.results, &trial.after);
    if !failures.is_empty() {
        // The tests that the task may change are the new ones here, and may lack their new helpers.
        let may_change = |file: &String| trial.terms.may_change_file(file);
        failures.retain(|failure| !failure.file.as_ref().is_some_and(may_change));
        if failures.is_empty() {
            return OldTests::Unknown;
        }
        return OldTests::Fail(failures);
    }
    if probe.results.stopped_early || (selection.is_none() && probe.has_error) {
        return OldTests::Unknown;
    }
    for (id, test) in &trial.before.tests {
        let is_selected = selection.is_none_or(|selection| {
            let file = test.file.as_ref();
            file.is_some_and(|file| selection.files.contains(file))
        });
        let must_run = test.outcome != Outcome::Skipped && !trial.terms.may_change_test(test);
        if is_selected && must_run && probe.results.outcome(id) <= Some(Outcome::Skipped) {
            return OldTests::Unknown;
        }
    }
    OldTests::Hold
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::terms::Terms;
    use languages::ecosystems::TestResults;

    #[test]
    fn old_tests_hold_only_if_all_of_them_ran_and_none_fails_anew() {
        let trial = Trial {
            changes: &ChangeSet::default(),
            terms: &Terms::default(),
            before: TestResults::of("t::a+ t::b- t::known-"),
            after: TestResults::of("t::a+ t::b+ t::known-"),
        };
        for (results, has_error, expected) in [
            ("t::a+ t::b+ t::known-", false, "Hold"),
            ("t::a+ t::b- t::known-", false, "Fail"),
            ("!t", false, "Fail"),
            ("t::a+ t::b~ t::known-", false, "Unknown"),
            ("t::a+ t::known-", false, "Unknown"),
            ("t::a+ t::b+ t::known-", true, "Unknown"),
        ] {
            let probe = Probe {
                results: TestResults::of(results),
                has_error,
                ..Probe::default()
            };
            let answer = format!("{:?}", compare(&trial, &probe, None));
            assert!(answer.starts_with(expected), "{results}: {answer}");
        }
    }
}
