//! Finds out whether a command fails on the snapshot only because of our hooks, which may meet a
//! runner that they were not written for.

use std::time::Duration;

use crate::lab::{Lab, RunSpec, TestCommand};
use crate::run::Run;
use crate::terms::KnownFailures;
use base::ChangeSet;
use base::error::Result;
use languages::ecosystems::Outcome;

/// Gives the run of `test` on the snapshot with hooks, or one without them if they break it.
pub async fn run_unharmed(lab: &dyn Lab, test: TestCommand, known: &KnownFailures) -> Result<Run> {
    let run = |test| lab.run(RunSpec::deciding(test, &ChangeSet::default()));
    let hooked = run(test.clone()).await?;
    if test.report.is_some() || !test.has_hooks || !may_be_harmed(&hooked, known) {
        return Ok(hooked);
    }

    let mut plain_test = TestCommand {
        has_hooks: false,
        ..test.clone()
    };
    // A suite that is merely too slow must not cost its whole time twice.
    if hooked.exit_code.is_none() {
        plain_test.timeout /= 2;
    }
    let plain = run(plain_test).await?;
    if !is_better(&plain, &hooked) {
        return Ok(hooked);
    }

    // The first run may have failed by chance, or have been slow because it built from cold.
    let enough = 2 * plain.duration + Duration::from_secs(10);
    let second_test = TestCommand {
        timeout: enough
            .min(test.timeout / 2 + plain.duration)
            .min(test.timeout),
        ..test.clone()
    };
    let second = run(second_test).await?;
    if may_be_harmed(&second, known) && is_better(&plain, &second) {
        return Ok(plain);
    }
    Ok(second)
}

/// A hook can break a single test, such as one that starts another process. So only failures that the
/// user knows of are taken at their word, and a time-out of a runner that had been reporting tests.
fn may_be_harmed(run: &Run, known: &KnownFailures) -> bool {
    if run.exit_code.is_none() {
        return tests_run(run) == 0;
    }
    let Ok(results) = &run.results else {
        return !run.succeeded();
    };
    let tests = results.with_outcome(Outcome::Failed);
    let mut is_known: Vec<bool> = tests.map(|(id, _)| known.has_test(id)).collect();
    is_known.extend(results.broken.iter().map(|unit| known.has_unit(&unit.name)));
    let is_explained = !is_known.is_empty() && !is_known.contains(&false) && !results.stopped_early;
    !run.succeeded() && !is_explained
}

fn is_better(plain: &Run, hooked: &Run) -> bool {
    let got_further = hooked.results.is_err() && tests_run(plain) > tests_run(hooked);
    let has_ended = plain.exit_code.is_some();
    plain.succeeded() || (has_ended && (hooked.exit_code.is_none() || got_further))
}

fn tests_run(run: &Run) -> u64 {
    run.tally.as_ref().map_or(0, |tally| tally.ran)
}

#[cfg(test)]
mod tests {
    use super::*;
    use languages::ecosystems::TestResults;

    const SUMMARY: &str = "1 failed, 1 passed in 0.1s";

    fn run(exit_code: Option<i32>, output: &str, results: &str) -> Run {
        let mut run = Run::new("test", exit_code, output);
        if !results.is_empty() {
            run.set_results(Ok(TestResults::of(results)));
        }
        run
    }

    #[test]
    fn any_failure_but_a_known_one_is_tried_again() {
        let known = KnownFailures::new(&["*known".to_owned()]).unwrap();
        for (exit_code, output, results, expected) in [
            (Some(0), "", "", false),
            (Some(1), "", "t::known- t::a+ !known", false),
            (Some(1), "", "t::known- t::a-", true),
            (Some(1), "", "t::a+ !u", true),
            (Some(1), SUMMARY, "", true),
            (None, "", "t::a+", false),
            (Some(1), "TypeError", "", true),
            (Some(1), "", "!t", true),
            (Some(1), "", "t::a+", true),
            (None, "", "", true),
        ] {
            let run = run(exit_code, output, results);
            assert_eq!(may_be_harmed(&run, &known), expected, "{run:?}");
        }
    }

    #[test]
    fn a_run_is_better_if_it_passes_ends_or_gets_to_its_tests() {
        let (crash, hang) = (run(Some(1), "", ""), run(None, "", ""));
        let failing = run(Some(1), SUMMARY, "");
        assert!(is_better(&run(Some(0), "", ""), &crash));
        assert!(is_better(&failing, &crash));
        assert!(is_better(&failing, &hang));
        assert!(!is_better(&crash, &crash));
        assert!(!is_better(&hang, &hang));
        // Some summaries count a file that does not load as a test.
        assert!(!is_better(&failing, &run(Some(1), "", "!t")));
    }
}
