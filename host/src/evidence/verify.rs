//! The host's verdict on a change. No role takes part in it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OnceCell;

use super::weakening;
use crate::config::{Check, Settings};
use crate::copy::{Change, Lane, PrivateCopy};
use crate::ecosystems::tally::Tally;
use crate::error::{Code, Result};
use crate::jobs::spec::Edit;
use crate::jobs::{Ending, Verdict, VerifySummary};
use crate::roles::Verification;
use crate::sandbox::{Command, Finished};
use crate::text;
use crate::workspace::globs::globs;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
/// Enough to hold every suite's summary line.
const OUTPUT_READ: usize = 4 << 20;
const OUTPUT_SHOWN: usize = 16_000;
const TAIL_LINES: usize = 8;

pub struct Verifier {
    runner: Runner,
    /// Each with its run on the snapshot alone, made when a change first touches it.
    checks: Vec<(Check, OnceCell<Run>)>,
    /// The main command's run on the snapshot alone.
    baseline: Option<Run>,
}

struct Runner {
    settings: Arc<Settings>,
    copy: Arc<PrivateCopy>,
}

#[derive(Clone)]
struct Run {
    command: String,
    exit_code: Option<i32>,
    output: String,
    tally: Option<Tally>,
}

#[derive(Clone)]
pub struct Judgement {
    pub verdict: Verdict,
    /// The run that failed, or else the first.
    run: Option<Run>,
    /// What the role can mend.
    objections: Vec<String>,
    remarks: Vec<String>,
}

impl Verifier {
    /// Runs the command on a copy that is as its snapshot, then leaves it holding `changes`.
    pub async fn with_baseline(
        settings: &Arc<Settings>,
        copy: &Arc<PrivateCopy>,
        edit: &Edit,
        changes: Arc<Vec<Change>>,
    ) -> Result<Self> {
        let runner = Runner {
            settings: settings.clone(),
            copy: copy.clone(),
        };
        let mut baseline = None;
        if let Some(command) = &edit.verify {
            let run = runner.run_on_snapshot(command, None).await?;
            // What a continued job has written so far may be the very program.
            baseline = Some(if changes.is_empty() {
                run.if_available()?
            } else {
                run
            });
        }
        if !changes.is_empty() {
            runner.reset(changes).await?;
        }
        Ok(Self {
            runner,
            checks: edit
                .checks
                .iter()
                .map(|check| (check.clone(), OnceCell::new()))
                .collect(),
            baseline,
        })
    }

    pub fn baseline(&self) -> Judgement {
        Judgement::of(self.baseline.iter().cloned().collect(), Vec::new())
    }

    /// Every command starts from the snapshot plus `changes` and nothing else, and what it writes is removed again.
    pub async fn judge(&self, changes: Arc<Vec<Change>>) -> Result<Judgement> {
        if changes.is_empty() {
            let remarks = vec!["nothing changed".into()];
            return Ok(Judgement {
                verdict: Verdict::Unverified,
                objections: Vec::new(),
                remarks,
                ..self.baseline()
            });
        }
        let left_out = self.runner.reset(changes.clone()).await?;
        let mut commands: Vec<_> = self
            .baseline
            .iter()
            .map(|before| (Some(before), &before.command, None))
            .collect();
        for (
            Check {
                paths,
                cwd,
                command,
            },
            before,
        ) in &self.checks
        {
            let paths = globs(paths)?;
            if changes.iter().any(|change| paths.is_match(&change.path)) {
                let first_run = async || {
                    self.runner.reset(Arc::default()).await?;
                    self.runner.run_on_snapshot(command, cwd.clone()).await
                };
                let is_first_run = !before.initialized();
                let before = before.get_or_try_init(first_run).await;
                if is_first_run {
                    self.runner.reset(changes.clone()).await?;
                }
                // Its folder may be new.
                commands.push((before.ok(), command, cwd.clone()));
            }
        }
        let (mut runs, mut shortfalls) = (Vec::<Run>::new(), Vec::new());
        for (before, command, cwd) in &commands {
            if runs.iter().all(|run| run.exit_code == Some(0)) {
                let run = self.runner.run(command, cwd.clone()).await?;
                self.runner.reset(changes.clone()).await?;
                shortfalls.extend(before.and_then(|before| run.shortfall(before.tally.as_ref()?)));
                runs.push(if before.is_some_and(Run::lacks_its_program) {
                    run.if_available()?
                } else {
                    run
                });
            }
        }

        let mut tallies = commands
            .iter()
            .map(|(before, ..)| before.and_then(|run| run.tally.as_ref()));
        let had_tests = commands.is_empty()
            || tallies.any(|tally| tally.is_none_or(|tally| tally.ran > 0 || tally.skipped > 0));
        let scripts = commands
            .iter()
            .flat_map(|(_, command, cwd)| weakening::scripts_in(command, cwd.as_deref()));
        let mut objections = [
            weakening::find(&changes, &scripts.collect::<Vec<_>>(), had_tests),
            shortfalls,
        ]
        .concat();
        let were_failing = commands
            .iter()
            .any(|(before, ..)| before.is_some_and(Run::has_failed_tests));
        if objections.is_empty() && were_failing && weakening::touches_only_tests(&changes) {
            objections.push("tests were failing, and nothing but tests has changed".into());
        }
        let mut judgement = Judgement::of(runs, objections);
        if !left_out.is_empty() {
            let notes = if judgement.verdict == Verdict::Failed {
                &mut judgement.objections
            } else {
                &mut judgement.remarks
            };
            notes.push(format!(
                "not part of the change, so removed before verifying: {}",
                text::head(&left_out.join(", "), 200)
            ));
        }
        Ok(judgement)
    }
}

/// Verifies a copy as it is, with no change to judge.
pub async fn verify_copy(
    settings: &Arc<Settings>,
    copy: Arc<PrivateCopy>,
    command: &str,
) -> Result<Ending> {
    let run = Runner {
        settings: settings.clone(),
        copy,
    }
    .run(command, None)
    .await?
    .if_available()?;
    let judgement = Judgement::of(vec![run], Vec::new());
    let verify = Some(VerifySummary {
        attempts: 1,
        ..judgement.summary()
    });
    Ok(Ending {
        verdict: Some(judgement.verdict),
        verify,
        warnings: judgement.warnings(),
        ..Ending::default()
    })
}

impl Runner {
    async fn reset(&self, changes: Arc<Vec<Change>>) -> Result<Vec<String>> {
        let copy = self.copy.clone();
        tokio::task::spawn_blocking(move || copy.reset(&changes)).await?
    }

    /// The copy must be as the snapshot, and is so again afterwards.
    async fn run_on_snapshot(&self, command: &str, cwd: Option<PathBuf>) -> Result<Run> {
        let run = self.run(command, cwd).await?;
        self.copy
            .note_test_artifacts(self.reset(Arc::default()).await?);
        Ok(run)
    }

    async fn run(&self, command: &str, cwd: Option<PathBuf>) -> Result<Run> {
        let timeout = self
            .settings
            .delegate
            .timeout
            .map_or(DEFAULT_TIMEOUT, |seconds| seconds.0);
        let shell = Command {
            cwd: cwd.unwrap_or_default(),
            timeout,
            output_limit: OUTPUT_READ,
            ..Command::shell(command)
        };
        let finished = self.copy.run(&self.settings, Lane::Verify, shell).await?;
        let mut output = console::strip_ansi_codes(&transcript(&finished)).into_owned();
        if finished.exit_code.is_none() {
            output += &format!(
                "\nIt was stopped after {} s, the limit that `[delegate] timeout` sets.",
                timeout.as_secs_f64()
            );
        }
        let tally = Tally::read(&output);
        Ok(Run {
            command: command.into(),
            exit_code: finished.exit_code,
            output: text::ends(&output, OUTPUT_SHOWN),
            tally,
        })
    }
}

impl Run {
    fn lacks_its_program(&self) -> bool {
        let lacks_runner = |line: &str| {
            let from_python = line
                .split_once(": No module named ")
                .is_some_and(|(program, _)| program.contains("python"));
            from_python
                || line.starts_with("error: Failed to spawn:")
                || line.contains("ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL")
        };
        let missing = matches!(self.exit_code, Some(126 | 127))
            || (self.exit_code != Some(0) && self.output.lines().any(lacks_runner));
        missing && self.tally.is_none()
    }

    /// Refuses a command whose program is not installed, which no change to the project could make pass.
    fn if_available(self) -> Result<Self> {
        if self.lacks_its_program() {
            let cause = text::tail(&text::one_line(&self.output), 300);
            return Err(Code::VerifyUnavailable.error(format!(
                "`{}` cannot run: {cause}. Install the project's dependencies first, or pass another `verify`",
                text::head(&self.command, 200)
            )));
        }
        Ok(self)
    }

    fn ran_no_test(&self) -> bool {
        self.tally
            .as_ref()
            .is_some_and(|tally| tally.ran == 0 && !tally.broken)
    }

    fn has_failed_tests(&self) -> bool {
        self.tally.as_ref().is_some_and(|tally| tally.failed > 0)
    }

    /// Whether it failed for having no test to run, and not in something after the tests.
    fn found_no_test(&self) -> bool {
        const PYTHONS_NO_TESTS: Option<i32> = Some(5);
        self.ran_no_test()
            && (self.exit_code == PYTHONS_NO_TESTS
                || self.tally.as_ref().is_some_and(Tally::says_none_found))
    }

    /// A run that exits 0 having done less than the baseline did was cut short somehow.
    fn shortfall(&self, before: &Tally) -> Option<String> {
        match &self.tally {
            _ if self.exit_code != Some(0) || before.ran == 0 || self.ran_no_test() => None,
            None => Some("the test runner exited without its usual summary".into()),
            Some(now) if now.ran < before.ran => Some(format!(
                "{} tests ran, but {} did before the change",
                now.ran, before.ran
            )),
            Some(_) => None,
        }
    }
}

impl Judgement {
    fn of(runs: Vec<Run>, mut objections: Vec<String>) -> Self {
        let failed = runs.iter().find(|run| run.exit_code != Some(0));
        let idle = runs.iter().filter(|run| run.ran_no_test());
        objections
            .extend(idle.map(|run| format!("`{}` ran no test", text::head(&run.command, 80))));
        let masked = runs
            .iter()
            .filter(|run| run.exit_code == Some(0) && run.has_failed_tests());
        objections.extend(masked.map(|run| {
            format!(
                "`{}` exited 0 although tests failed",
                text::head(&run.command, 80)
            )
        }));
        let verdict = match failed {
            Some(run) if !run.found_no_test() => Verdict::Failed,
            _ if runs.is_empty() || !objections.is_empty() => Verdict::Unverified,
            _ => Verdict::Passed,
        };
        let remarks = runs
            .is_empty()
            .then(|| "there is no command to verify with; pass `verify`".into())
            .into_iter()
            .collect();
        Self {
            verdict,
            run: failed.or(runs.first()).cloned(),
            objections,
            remarks,
        }
    }

    pub fn warnings(&self) -> Vec<String> {
        [self.objections.clone(), self.remarks.clone()].concat()
    }

    pub fn for_role(&self) -> Verification {
        Verification {
            verdict: self.verdict.to_string(),
            command: self.run.as_ref().map(|run| run.command.clone()),
            output: self
                .run
                .as_ref()
                .map(|run| run.output.clone())
                .unwrap_or_default(),
            objections: self.objections.clone(),
        }
    }

    pub fn summary(&self) -> VerifySummary {
        let Some(run) = &self.run else {
            return VerifySummary::default();
        };
        let gist = run.tally.as_ref().map_or(&[][..], |tally| &tally.gist);
        let mut lines: Vec<&str> = run
            .output
            .lines()
            .filter(|line| !line.trim().is_empty())
            .collect();
        let kept = if run.exit_code == Some(0) && !gist.is_empty() {
            0
        } else {
            TAIL_LINES
        };
        lines.drain(..lines.len().saturating_sub(kept));
        // A runner's last words need not be about its tests: Cargo's standard error comes after them.
        let missing = gist
            .iter()
            .filter(|line| !lines.iter().any(|shown| shown.contains(line.as_str())));
        let missing: Vec<&str> = missing.map(String::as_str).collect();
        let tail = text::tail(&[lines, missing].concat().join("\n"), 2000);
        VerifySummary {
            command: Some(run.command.clone()),
            exit_code: run.exit_code,
            tail,
            ..VerifySummary::default()
        }
    }
}

/// All that a command printed, and the sandbox's hint on why it failed.
pub fn transcript(finished: &Finished) -> String {
    let parts = [&finished.stdout, &finished.stderr]
        .into_iter()
        .chain(&finished.hint);
    parts
        .map(|part| part.trim_end())
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n")
}
