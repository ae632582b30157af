//! All that the host has observed about a change, as plain data.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::lab::TestCommand;
use crate::run::Run;
use crate::symlinks::RefusedLink;
use crate::terms::Terms;
use base::ChangeSet;
use languages::ecosystems::{BrokenUnit, TestId, TestResult, TestResults};

#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// The main command, then each check that the change touches.
    pub commands: Vec<CommandRuns>,
    /// Files that were in the copy but are no part of the change, and so were removed.
    pub left_out: Vec<String>,
    /// Symlinks in the change that could not be applied.
    pub refused_links: Vec<RefusedLink>,
    /// The conflicts that the job began with, as they were then.
    pub conflicts: ChangeSet,
    pub old_tests: OldTests,
    pub terms: Arc<Terms>,
}

/// One command's runs without the change and with it.
#[derive(Clone, Debug, Default)]
pub struct CommandRuns {
    pub command: String,
    /// The folder that it runs in, relative to the root.
    pub cwd: PathBuf,
    /// The JUnit XML that it writes, if its runner is not known.
    pub report: Option<String>,
    pub timeout: Duration,
    /// Whether the user has set no limit, so that the baseline decides that of later runs.
    pub follows_baseline: bool,
    pub is_check: bool,
    /// A check's folder may not exist in the snapshot, so it can lack a baseline.
    pub before: Option<Run>,
    /// On what the sandbox may have done to that run.
    pub advice: Vec<String>,
    /// A command is not run once an earlier one has failed.
    pub after: Option<Run>,
}

/// How the snapshot's tests, with their settings, fare on the new source.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum OldTests {
    /// They were not run, or their run did not say.
    #[default]
    Unknown,
    Hold,
    Fail(Vec<Failure>),
}

/// A test that failed, or a file or package of tests that did not load.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub name: TestId,
    pub file: Option<String>,
    pub message: String,
}

impl Failure {
    pub fn of(id: &TestId, test: &TestResult) -> Self {
        Self {
            name: id.clone(),
            file: test.file.clone(),
            message: test.message.clone(),
        }
    }

    pub fn of_unit(unit: &BrokenUnit) -> Self {
        Self {
            name: unit.name.as_str().into(),
            file: unit.file.clone(),
            message: unit.message.clone(),
        }
    }
}

impl CommandRuns {
    /// A run of the whole command, with hooks unless its baseline did better without.
    pub fn test_command(&self) -> TestCommand {
        TestCommand {
            folder: self.cwd.to_string_lossy().into_owned(),
            report: self.report.clone(),
            has_hooks: !self.before.as_ref().is_some_and(|run| run.is_without_hooks),
            ..TestCommand::new(&self.command, self.timeout)
        }
    }
}

impl Evidence {
    pub fn runs_before(&self) -> impl Iterator<Item = &Run> {
        self.commands.iter().filter_map(|runs| runs.before.as_ref())
    }

    pub fn runs_after(&self) -> impl Iterator<Item = &Run> {
        self.commands.iter().filter_map(|runs| runs.after.as_ref())
    }

    /// The results without the change and with it, of all commands that have some with it.
    pub fn results(&self) -> Option<(TestResults, TestResults)> {
        let mut all = None;
        for runs in &self.commands {
            let Some(Ok(after)) = runs.after.as_ref().map(|run| &run.results) else {
                continue;
            };
            let (all_before, all_after): &mut (TestResults, TestResults) =
                all.get_or_insert_default();
            all_after.merge(after.clone());
            match runs.before.as_ref().map(|run| &run.results) {
                Some(Ok(before)) => all_before.merge(before.clone()),
                // The command did not get as far as its tests, as when a build comes first.
                _ => all_before.stopped_early = true,
            }
        }
        all
    }
}
