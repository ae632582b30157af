//! Runs a project's commands on a copy as it is, with no change to judge.

use std::sync::Arc;

use crate::baseline::Baseline;
use crate::facts::CommandRuns;
use crate::judgement::Judgement;
use crate::runner::Runner;
use base::config::{Check, Settings};
use base::error::Result;
use sandbox::copy::PrivateCopy;

/// Verifies a copy as it is, with no change to judge.
pub async fn verify_copy(
    settings: &Arc<Settings>,
    copy: Arc<PrivateCopy>,
    command: &str,
) -> Result<Judgement> {
    copy.prepare(settings).await?;
    let runner = Runner {
        settings: settings.clone(),
        copy,
    };
    let runs = CommandRuns {
        command: command.to_owned(),
        ..CommandRuns::default()
    };
    let run = Baseline::make(&runner, &runs).await?.run;
    run.require_program()?;
    Ok(Judgement::of_run(Some(&run)))
}

/// How one of the project's commands fares in a private copy.
pub struct Rehearsal {
    pub title: String,
    pub has_passed: bool,
    /// The end of its output.
    pub tail: String,
    pub problems: Vec<String>,
}

/// Runs the command and every check on the snapshot, anew.
pub async fn rehearse(
    settings: &Arc<Settings>,
    copy: Arc<PrivateCopy>,
    command: Option<String>,
    checks: &[Check],
) -> Result<Vec<Rehearsal>> {
    let runner = Runner {
        settings: settings.clone(),
        copy,
    };
    let main = command.map(|command| CommandRuns {
        command,
        report: settings.delegate.report.clone(),
        ..CommandRuns::default()
    });
    let mut rehearsals = Vec::new();
    for runs in main
        .into_iter()
        .chain(checks.iter().map(CommandRuns::of_check))
    {
        let Baseline { run, advice, .. } = Baseline::make(&runner, &runs).await?;
        let mut problems: Vec<String> = advice.into_iter().map(|each| each.text).collect();
        if let Err(error) = run.require_program() {
            problems.push(error.message);
        } else if let Err(reason) = &run.results
            && (run.is_without_hooks || (run.succeeded() && !runs.is_check))
        {
            problems.push(format!("no job can be better than `weak`, since {reason}"));
        } else if problems.is_empty() && run.has_failed_tests() {
            let advice = "nothing points at the sandbox. If these tests fail for you too, and are \
                          not what you will delegate, list them in `[delegate] known_failures`";
            problems.push(advice.to_owned());
        }
        let judgement = Judgement::of_run(Some(&run));
        problems.extend(judgement.warnings());
        let mut title = format!("`{}`", runs.command);
        if !runs.cwd.as_os_str().is_empty() {
            title += &format!(" in {}", runs.cwd.display());
        }
        title += &match run.exit_code {
            Some(code) => format!(" exits {code} after {:.1} s", run.duration.as_secs_f64()),
            None => " runs out of time".to_owned(),
        };
        rehearsals.push(Rehearsal {
            title,
            has_passed: run.succeeded(),
            tail: judgement.summary().tail,
            problems,
        });
    }
    Ok(rehearsals)
}
