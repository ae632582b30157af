//! Runs commands on a private copy, and resets it between them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::{block_in_place, spawn_blocking};

use crate::facts::CommandRuns;
use crate::run::Run;
use crate::test_run::{TestCommand, run_tests};
use base::ChangeSet;
use base::config::Settings;
use base::error::{Code, Result};
use sandbox::Finished;
use sandbox::copy::PrivateCopy;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
/// This is enough to hold every suite's summary line.
const OUTPUT_READ: usize = 4 << 20;

pub struct Runner {
    pub settings: Arc<Settings>,
    pub copy: Arc<PrivateCopy>,
}

impl Runner {
    /// Makes the copy the snapshot, hidden tests included, plus `changes`. Gives the paths that
    /// were in the way.
    pub async fn reset(&self, changes: ChangeSet) -> Result<Vec<String>> {
        let copy = self.copy.clone();
        spawn_blocking(move || copy.reset_with_hidden(&changes)).await?
    }

    /// Like [`Self::reset`], but without the hidden tests. No role may go on if this fails, since
    /// the copy could then hold a variant or an independent test.
    pub async fn reset_for_role(&self, changes: ChangeSet) -> Result<Vec<String>> {
        let copy = self.copy.clone();
        let outcome = spawn_blocking(move || copy.reset(&changes)).await?;
        outcome.map_err(|error| match error.code {
            Code::DiskFull => error,
            _ => Code::Internal.error(error.message),
        })
    }

    /// A run of the whole command, with hooks unless its baseline did better without.
    pub fn test_command(&self, runs: &CommandRuns) -> TestCommand {
        let timeout = match self.settings.delegate.timeout {
            Some(seconds) => seconds.0,
            None => DEFAULT_TIMEOUT,
        };
        TestCommand {
            folder: runs.cwd.to_string_lossy().into_owned(),
            output_limit: OUTPUT_READ,
            report: runs.report.clone(),
            has_hooks: !runs.before.as_ref().is_some_and(|run| run.is_without_hooks),
            ..TestCommand::new(&runs.command, timeout)
        }
    }

    /// Runs a command whose pass counts. If nothing has compiled the change, a second run without
    /// the build folders shows whether that pass was earned by old programs.
    pub async fn run(&self, test: &TestCommand) -> Result<Run> {
        let uncompiled = || block_in_place(|| self.copy.uncompiled_source());
        if uncompiled().is_none() {
            return self.run_once(test).await;
        }
        let changes = block_in_place(|| self.copy.changes())?;
        let mut run = self.run_once(test).await?;
        let Some(source) = uncompiled() else {
            return Ok(run);
        };
        // A run with failed tests passes too, if those are known to fail.
        if !run.succeeded() && !run.has_failed_tests() {
            return Ok(run);
        }
        self.reset(changes).await?;
        let from_cold = TestCommand {
            is_from_cold: true,
            ..test.clone()
        };
        let cold = self.run_once(&from_cold).await?;
        let passed = |run: &Run| {
            run.tally
                .as_ref()
                .map(|tally| tally.ran.saturating_sub(tally.failed))
        };
        if cold.exit_code != run.exit_code || passed(&cold) < passed(&run) {
            run.uncompiled = Some(source);
        }
        Ok(run)
    }

    pub async fn run_once(&self, test: &TestCommand) -> Result<Run> {
        let started = Instant::now();
        let tested = run_tests(&self.copy, &self.settings, test).await?;
        let exit_code = tested.finished.exit_code;
        let mut output = transcript(&tested.finished);
        if exit_code.is_none() {
            output += &format!(
                "\nIt was stopped after {} s, the limit that `[delegate] timeout` sets.",
                test.timeout.as_secs_f64()
            );
        }
        let mut run = Run::new(&test.command, exit_code, &output);
        run.duration = started.elapsed().saturating_sub(tested.finished.waited);
        run.ending = tested.ending;
        run.scripts = tested.scripts;
        run.is_without_hooks = !test.has_hooks;
        run.hint = tested.finished.hint;
        run.set_results(tested.results);
        Ok(run)
    }
}

/// All that a command printed, and the sandbox's hint on why it failed.
pub fn transcript(finished: &Finished) -> String {
    let hint = finished.hint.as_deref().unwrap_or_default();
    let mut parts = vec![
        finished.stdout.trim_end(),
        finished.stderr.trim_end(),
        hint.trim_end(),
    ];
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}
