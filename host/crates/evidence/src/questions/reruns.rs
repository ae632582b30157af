//! Is the pass repeatable?

use std::collections::BTreeSet;
use std::time::Duration;

use crate::facts::Failure;
use crate::probe::{Cut, Extent, Probe, Prober};
use crate::trial::{Trial, select_tests};
use languages::ecosystems::{Outcome, RunMode, TestId, TestResults};

const LEAST_RERUNS: usize = 2;
const MOST_RERUNS: usize = 10;
/// Beyond the least, reruns go on for this long, or for a quarter of the time that the suite takes.
const RERUN_TIME: Duration = Duration::from_millis(1500);
/// Tests that fail so often in a row when they are run alone may depend on others.
const FAILURES_ALONE: usize = 3;

/// Gives those of `tests` that pass only some of the time. Where they pass only together with the
/// others, this makes the prober stop selecting.
pub async fn ask(
    prober: &Prober<'_>,
    trial: &Trial<'_>,
    tests: &BTreeSet<TestId>,
) -> Result<Vec<Failure>, Cut> {
    if tests.is_empty() {
        return Ok(Vec::new());
    }
    let selection = select_tests(tests);
    let mut failed_runs: Vec<Vec<Failure>> = Vec::new();
    let (mut passes, mut spent) = passes_in_one_start(prober, trial, tests).await?;
    let mut latest = spent;
    loop {
        // Otherwise each further attempt would be another draw.
        let is_time_up =
            !prober.has_seen_flaky && spent + latest > (prober.suite_time / 4).max(RERUN_TIME);
        if passes == MOST_RERUNS || (passes >= LEAST_RERUNS && is_time_up) {
            return Ok(Vec::new());
        }
        let probe = prober.run(trial.changes.clone(), Some(&selection)).await?;
        let failures = failures(trial, tests, &probe);
        if failures.is_empty() {
            passes += 1;
        } else if probe.is_whole {
            return Ok(failures);
        } else {
            failed_runs.push(failures);
        }

        if passes > 0
            && let Some(failures) = failed_runs.pop()
        {
            return Ok(failures);
        }
        if failed_runs.len() == FAILURES_ALONE {
            prober.stop_selecting();
            failed_runs.clear();
        }
        latest = probe.time;
        spent += latest;
    }
}

/// The least reruns in a runner that is kept warm, and their time. A failure there may come of the
/// warmth, so then none counts.
async fn passes_in_one_start(
    prober: &Prober<'_>,
    trial: &Trial<'_>,
    tests: &BTreeSet<TestId>,
) -> Result<(usize, Duration), Cut> {
    // A quick suite has time for several starts, each of which orders its sets anew.
    if prober.suite_time < RERUN_TIME || !prober.has_shortcuts() {
        return Ok((0, Duration::ZERO));
    }
    let selection = select_tests(tests);
    let extent = Extent {
        selection: Some(&selection),
        mode: RunMode::Reload(vec![None; LEAST_RERUNS]),
        ..Extent::default()
    };
    let probe = prober.probe_once(trial.changes, extent).await?;
    let runs = match probe.rounds.is_empty() {
        true => vec![&probe.results],
        false => probe.rounds.iter().flatten().collect(),
    };
    let passes = |run: &&TestResults| {
        tests
            .iter()
            .all(|id| run.outcome(id) == Some(Outcome::Passed))
    };
    Ok((
        if runs.iter().all(passes) {
            runs.len()
        } else {
            0
        },
        probe.time,
    ))
}

fn failures(trial: &Trial, tests: &BTreeSet<TestId>, probe: &Probe) -> Vec<Failure> {
    let mut failures = Vec::new();
    for id in tests {
        match probe.results.tests.get(id) {
            Some(test) if test.outcome == Outcome::Failed => failures.push(Failure::of(id, test)),
            None if probe.results.stopped_early => failures.push(Failure {
                message: "the run ended or hung before this test had a result".to_owned(),
                ..Failure::of(id, &trial.after.tests[id])
            }),
            _ => {}
        }
    }
    failures
}
