//! Runs the tests on other versions of a change, within the time that there is for evidence.

use std::time::Duration;

use crate::facts::CommandRuns;
use crate::lab::{Lab, RunSpec, TestCommand};
use crate::named_files;
use crate::run::Run;
use base::error::Error;
use base::{ChangeSet, text};
use languages::ecosystems::{BrokenUnit, Selection, TestResults};

const LEAST_TIME: Duration = Duration::from_secs(300);
/// By default there is time for so many baselines, if that is more than the least.
const BASELINES: u32 = 4;
/// With a `report`, no test can be selected, so each question costs a whole run.
const BASELINES_WITH_REPORT: u32 = 16;

/// Why a question was left without an answer.
#[derive(Debug)]
pub enum Cut {
    OutOfTime,
    Failed(Error),
}

impl From<Error> for Cut {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// What the commands gave on one version.
#[derive(Debug, Default)]
pub struct Probe {
    pub results: TestResults,
    /// Whether no test was left out on purpose.
    pub is_whole: bool,
    pub has_hung: bool,
    /// Whether a command exited with an error although it exits 0 with the real change.
    pub has_error: bool,
    pub time: Duration,
}

pub struct Prober<'a> {
    lab: &'a dyn Lab,
    targets: Vec<Target>,
    time_left: Duration,
    /// How long one run of all commands took with the change.
    pub suite_time: Duration,
    /// Tests that depend on each other fail when they are run alone.
    pub can_select: bool,
    /// Whether an earlier attempt had a test that passed only some of the time.
    pub has_seen_flaky: bool,
}

/// One command, and what it gave with the real change.
struct Target {
    /// Its time limit is the one beyond which a version counts as hanging.
    test: TestCommand,
    /// The command as the user gave it.
    command: String,
    has_results: bool,
    succeeded: bool,
}

#[derive(Clone, Copy, Default)]
struct Extent<'a> {
    selection: Option<&'a Selection>,
    fail_fast: bool,
    /// Builds and linters run too.
    has_all_commands: bool,
}

impl<'a> Prober<'a> {
    pub fn new(lab: &'a dyn Lab, commands: &[CommandRuns], time: Option<Duration>) -> Self {
        let mut targets = Vec::new();
        let mut suite_time = Duration::ZERO;
        let mut usual_time = Duration::ZERO;
        for runs in commands {
            let Some(after) = &runs.after else {
                continue;
            };
            let before = runs.before.as_ref().unwrap_or(after).duration;
            suite_time += after.duration;
            usual_time += match runs.report {
                Some(_) => BASELINES_WITH_REPORT * before,
                None => BASELINES * before,
            };
            let mut test = runs.test_command();
            // The baseline stands for what a rebuild can cost, but may have begun from cold.
            let rebuild = before.min(Duration::from_secs(60));
            test.timeout = test
                .timeout
                .min(3 * after.duration + rebuild + Duration::from_secs(10));
            targets.push(Target {
                test,
                command: runs.command.clone(),
                has_results: after.results.is_ok(),
                succeeded: after.succeeded(),
            });
        }
        Self {
            lab,
            targets,
            time_left: time.unwrap_or(LEAST_TIME.max(usual_time)),
            suite_time,
            can_select: true,
            has_seen_flaky: false,
        }
    }

    pub fn require_time(&self) -> Result<(), Cut> {
        if self.time_left.is_zero() {
            return Err(Cut::OutOfTime);
        }
        Ok(())
    }

    /// From now on, a command that names tests from `results` runs `files` instead.
    pub fn point_at(&mut self, files: &ChangeSet, results: &TestResults) {
        let paths: Vec<&str> = files.iter().map(|file| file.path.as_str()).collect();
        let lab = self.lab;
        let read = |path: &str| Some(text::decode(&lab.original(path).ok()??.bytes));
        for Target { test, command, .. } in &mut self.targets {
            test.command = named_files::with_files(command, &test.folder, results, &paths, &read);
        }
    }

    /// Runs the selected tests, or all.
    pub async fn run(
        &mut self,
        changes: ChangeSet,
        selection: Option<&Selection>,
    ) -> Result<Probe, Cut> {
        let extent = Extent {
            selection,
            ..Extent::default()
        };
        self.run_or_widen(changes, extent).await
    }

    pub async fn run_until_failure(
        &mut self,
        changes: ChangeSet,
        selection: Option<&Selection>,
    ) -> Result<Probe, Cut> {
        let extent = Extent {
            selection,
            fail_fast: true,
            ..Extent::default()
        };
        self.run_or_widen(changes, extent).await
    }

    /// Runs every command whole, those without tests too.
    pub async fn run_everything(&mut self, changes: ChangeSet) -> Result<Probe, Cut> {
        let extent = Extent {
            has_all_commands: true,
            ..Extent::default()
        };
        self.run_once(&changes, extent).await
    }

    /// A selection that runs nothing may be one that the runner does not understand.
    async fn run_or_widen(
        &mut self,
        changes: ChangeSet,
        mut extent: Extent<'_>,
    ) -> Result<Probe, Cut> {
        let changes = changes;
        if !self.can_select {
            extent.selection = None;
        }
        let probe = self.run_once(&changes, extent).await?;
        if probe.is_whole || !probe.results.tests.is_empty() || probe.results.is_cut_short() {
            return Ok(probe);
        }
        extent.selection = None;
        self.run_once(&changes, extent).await
    }

    async fn run_once(&mut self, changes: &ChangeSet, extent: Extent<'_>) -> Result<Probe, Cut> {
        let mut probe = Probe {
            is_whole: true,
            ..Probe::default()
        };
        for target in &self.targets {
            if !target.has_results && !extent.has_all_commands {
                continue;
            }
            self.require_time()?;
            let test = TestCommand {
                timeout: target.test.timeout.min(self.time_left),
                selection: extent.selection.cloned(),
                // A known failure would stop the run before any other test had its turn.
                fail_fast: extent.fail_fast && target.succeeded,
                ..target.test.clone()
            };
            let spec = RunSpec {
                is_deciding: false,
                ..RunSpec::deciding(test.clone(), changes)
            };
            let run = self.lab.run(spec).await?;
            probe.time += run.preparation + run.duration;
            self.time_left = self
                .time_left
                .saturating_sub(run.preparation + run.duration);
            if run.exit_code.is_none() && test.timeout < target.test.timeout {
                return Err(Cut::OutOfTime);
            }
            probe.is_whole &= test.selection.is_none() || test.report.is_some();
            probe.add(run, target);
        }
        Ok(probe)
    }
}

impl Probe {
    /// Whether the run hung or crashed, as against failing to load or build.
    pub fn breaks_off(&self) -> bool {
        self.has_hung || (self.results.stopped_early && self.results.broken.is_empty())
    }

    fn add(&mut self, run: Run, target: &Target) {
        let has_hung = run.exit_code.is_none();
        let has_failed = !run.succeeded();
        let was_killed = run.exit_code.is_none_or(|code| (129..160).contains(&code));
        self.has_hung |= has_hung;
        self.has_error |= has_failed && target.succeeded;
        match run.results {
            Ok(results) => self.results.merge(results),
            Err(_) if !target.has_results => {}
            Err(_) if was_killed || !has_failed => self.results.stopped_early |= was_killed,
            // The command failed before its tests began, which is most often in a build.
            Err(_) => self.results.broken.push(BrokenUnit {
                name: text::head(&run.command, 80),
                file: None,
                message: text::tail(&text::one_line(&run.output), 300),
                does_not_compile: true,
            }),
        }
    }
}
