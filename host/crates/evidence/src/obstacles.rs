//! Stops a job whose tests no model could make pass, before more is paid for it.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::baseline::Baseline;
use crate::facts::CommandRuns;
use crate::lab::Lab;
use crate::run::Run;
use crate::terms::Terms;
use base::error::{Code, Error, Result};
use base::text::{self, pattern};
use languages::ecosystems::Outcome;

/// A wrong guess costs one try, since a change that does not end the time-outs stops the job too.
static ABOUT_TIME: LazyLock<Regex> = pattern!(
    r"(?ix) \b ( hang(s|ing)? | hung | freez\w+ | deadlock\w* | infinite\w* | endless\w* | forever
    | never\ (end|finish|return|stop|terminate)s? | slow\w* | faster | speed\ up | tim(es|ed|ing)\ out ) \b"
);
/// How npm, pnpm, Yarn, Python and Make say that what they were told to run is not there.
static NOTHING_TO_RUN: LazyLock<Regex> = pattern!(
    r#"Missing script: \S+|Command "[^"]+" not found|Could not read package\.json|can't open file '[^']+'|No rule to make target '[^']+'\.  Stop"#
);
static OBJECT_ADDRESS: LazyLock<Regex> = pattern!("0x[0-9a-f]{6,}");

/// Refuses a job before its first request, unless its task may be to remove the obstacle.
pub fn require_chance(baseline: &Baseline, terms: &Terms, task: &str) -> Result<()> {
    baseline.run.require_program()?;
    if !terms.may_change.is_empty() {
        return Ok(());
    }
    baseline.require_chance()?;
    if baseline.run.exit_code.is_none() && !ABOUT_TIME.is_match(task) {
        return Err(out_of_time(&baseline.run, "before any change"));
    }
    Ok(())
}

/// Whether the run on the snapshot met something that the change has to remove in order to pass.
pub fn is_obstructed(runs: &CommandRuns, lab: &dyn Lab) -> bool {
    runs.before.as_ref().is_some_and(|before| {
        before.exit_code.is_none()
            || nothing_to_run(before).is_some()
            || !certain_causes(before, lab).is_empty()
    })
}

/// Ends the job if the run with its change has met the same obstacle as the run without.
pub fn require_removed(runs: &CommandRuns, lab: &dyn Lab) -> Result<()> {
    let (Some(before), Some(after)) = (&runs.before, &runs.after) else {
        return Ok(());
    };
    // If the program was there before, the change removed it, and that is a plain failure.
    if before.lacks_its_program() {
        after.require_program()?;
    }
    if after.succeeded() {
        return Ok(());
    }
    let earlier = certain_causes(before, lab);
    let mut causes = certain_causes(after, lab).into_iter();
    if let Some(cause) = causes.find(|cause| earlier.contains(cause)) {
        return Err(Code::VerifyUnavailable.error(format!(
            "`{}` cannot pass in a private copy, with the change or without it: {cause}",
            text::head(&after.command, 200)
        )));
    }
    // The task may have been to add it, so this is known only now.
    if let Some(complaint) = nothing_to_run(after)
        && nothing_to_run(before) == Some(complaint)
    {
        return Err(Code::VerifyUnavailable.error(format!(
            "`{}` finds nothing to run, with the change or without it: {}. Mend `verify`",
            text::head(&after.command, 200),
            text::head(complaint, 200)
        )));
    }
    if before.exit_code.is_none() && after.exit_code.is_none() {
        return Err(out_of_time(after, "with the change as without it"));
    }
    Ok(())
}

fn nothing_to_run(run: &Run) -> Option<&str> {
    if run.succeeded() || run.tally.is_some() {
        return None;
    }
    Some(NOTHING_TO_RUN.find(&run.output)?.as_str())
}

fn out_of_time(run: &Run, when: &str) -> Error {
    let command = text::head(&run.command, 100);
    // Tests may well wait for something that the sandbox keeps from them.
    let hint = run.hint.as_deref().unwrap_or(
        "If the task is to mend a hang, give `verify` a shorter limit of its own, as in `timeout 30 pytest`",
    );
    Code::VerifyUnavailable.error(format!(
        "`{command}` runs out of time {when}. Raise `[delegate] timeout`, or pass a `verify` that \
         runs fewer tests and does not watch for changes. {hint}"
    ))
}

fn certain_causes(run: &Run, lab: &dyn Lab) -> Vec<String> {
    let mut advice = lab.explain(run);
    advice.retain(|each| each.is_certain);
    advice.into_iter().map(|each| each.text).collect()
}

/// Whether the command fails just as it did on the snapshot, where the sandbox was the likely cause.
/// That is too unsure to stop a worker, and sure enough not to pay for a dearer one.
pub fn is_blocked_by_sandbox(runs: &CommandRuns) -> bool {
    let (Some(before), Some(after)) = (&runs.before, &runs.after) else {
        return false;
    };
    let has_same_hint = after.hint.is_some() && after.hint == before.hint;
    // Advice on tests that could not start is a mere guess.
    let names_a_cause = !runs.advice.is_empty() && before.has_failed_tests();
    let now = failures(after);
    let is_unmoved = !after.succeeded()
        && after.exit_code == before.exit_code
        && now.is_subset(&failures(before));
    is_unmoved && (has_same_hint || (names_a_cause && !now.is_empty()))
}

/// What failed and why, without what differs from one run to the next.
fn failures(run: &Run) -> BTreeSet<String> {
    let mut failures = BTreeSet::new();
    let Ok(results) = &run.results else {
        return failures;
    };
    let tests = results.with_outcome(Outcome::Failed);
    let tests = tests.map(|(id, test)| (&**id, &test.message));
    let units = results.broken.iter().map(|it| (&*it.name, &it.message));
    for (name, message) in tests.chain(units) {
        let message = OBJECT_ADDRESS.replace_all(message, "");
        failures.insert(format!("{name}: {message}"));
    }
    failures
}

#[cfg(test)]
mod tests {
    use super::*;
    use languages::ecosystems::TestResults;

    #[test]
    fn a_task_about_a_hang_is_told_from_others() {
        for (task, expected) in [
            ("parse() hangs on an empty line", true),
            ("Fix the infinite loop in retry", true),
            ("The import is too SLOW", true),
            ("test_sync times out", true),
            ("Change the tax rate", false),
            ("Add a timeout to the client", false),
        ] {
            assert_eq!(ABOUT_TIME.is_match(task), expected, "{task}");
        }
    }

    fn run(results: &str, message: &str, hint: Option<&str>) -> Option<Run> {
        let mut results = TestResults::of(results);
        for test in results.tests.values_mut() {
            test.message = message.to_owned();
        }
        let mut run = Run::new("test", Some(1), "");
        run.set_results(Ok(results));
        run.hint = hint.map(String::from);
        Some(run)
    }

    #[test]
    fn only_old_failures_that_point_at_the_sandbox_block_a_job() {
        let refused = "<Connection at 0x7f00aa11> refused";
        for (results, message, hint, expected) in [
            (
                "t::a- t::b+",
                "<Connection at 0x7f00bb22> refused",
                Some("ports"),
                true,
            ),
            ("t::a- t::b+", refused, None, false),
            ("t::a- t::b+", "3 != 4", Some("ports"), false),
            ("t::a- t::b-", refused, Some("ports"), false),
        ] {
            let runs = CommandRuns {
                before: run("t::a- t::b+", refused, hint),
                after: run(results, message, hint),
                ..CommandRuns::default()
            };
            assert_eq!(
                is_blocked_by_sandbox(&runs),
                expected,
                "{results} {message}"
            );
        }
    }
}
