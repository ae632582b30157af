//! A test runner: how a command starts it, how hooks reach it, and how its results are read.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::lists::{Pairs, Patterns, Words};
use super::results::{Reason, Selection, TestResults};
use super::summary::Summary;
use super::tree::Tree;

/// Embeds files from the folder `hooks` beside the caller.
macro_rules! hooks {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("hooks/", $name)))),*]
    };
}
pub(super) use hooks;

/// The name and text of each file that tells the hooks what to do in one run.
pub type HookFiles = Vec<(&'static str, String)>;
/// Makes the files that narrow a run to a selection, and notes the ids that those account for.
type Narrow = for<'s> fn(&'s Selection, &Tree, placed: &mut BTreeSet<&'s str>) -> HookFiles;
type ReadOutput = fn(output: &str, &Tree) -> Option<TestResults>;

/// One runner, or several that are reached by the same hooks, such as pytest and unittest.
pub struct Runner {
    /// Whether this command runs tests, and does nothing after them. `program` has no folder.
    pub is_started_by: fn(program: &str, arguments: &[&str]) -> bool,
    /// How it is told which tests to run. The first that fits a command counts.
    pub invocations: &'static [Invocation],
    /// Options whose value may look like the name of a test, and names none to run.
    pub value_options: Words,
    /// Folders that hold only tests and their data. That data may be code in any language.
    pub test_folders: Patterns,
    pub settings: Option<RunnerSettings>,
    pub hooks: Hooks,
    /// `None` if the hooks write `.events` or `.junit` files, which shared code reads.
    pub own_reports: Option<OwnReports>,
    /// `None` if the hooks read the shared file `selection`, or always run every test.
    pub narrow: Option<Narrow>,
    /// `None` if its tests are counted from the reports alone.
    pub output: Option<RunnerOutput>,
}

pub struct Invocation {
    /// The words that start it, in this order, perhaps with others between them.
    pub words: &'static str,
    pub takes: Takes,
    /// Its options that choose tests by name.
    pub name_filters: Words,
}

/// What a runner takes as arguments, besides the paths of test files.
#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    Nothing,
    Folders,
    /// Any part of a test file's path.
    Filters,
    /// The dotted names of Python's packages, modules, classes and methods.
    Labels,
    /// Any part of a test's name.
    Names,
}

/// Where a project steers the runner.
pub struct RunnerSettings {
    /// Paths that do nothing else.
    pub files: Patterns,
    /// The part of a file that steers tests, if a file of that name can have one.
    pub part_of: fn(name: &str, content: &str) -> Option<String>,
}

pub struct Hooks {
    /// What [`hooks!`] gives. Each `*-preload.sh` is sourced before the command, to set variables.
    pub files: Pairs,
    /// Programs that get a shim on `PATH`. It runs the hook `PROGRAM.sh`, if there is one.
    pub shims: Words,
    /// Makes the files that the hooks need in every run of this project.
    pub prepare: Option<fn(&Tree) -> HookFiles>,
}

/// Reports in a format of the runner's own.
pub struct OwnReports {
    pub extension: &'static str,
    pub read: fn(&ReportFile, &Tree) -> Result<TestResults, Reason>,
    /// Otherwise all of them count as one start of the runner.
    pub is_one_for_each_start: bool,
    /// Reads what only the command's output tells, such as the errors of a build.
    pub read_output: Option<ReadOutput>,
}

/// A file that a hook has written.
pub struct ReportFile<'a> {
    pub text: &'a str,
    /// Whether the run was to stop at its first failure.
    pub fail_fast: bool,
    pub(super) stem: &'a str,
    pub(super) all: &'a BTreeMap<String, Vec<u8>>,
}

/// What the runner prints.
pub struct RunnerOutput {
    /// Finds the lines that count tests.
    pub summaries: fn(lines: &[&str]) -> Vec<Summary>,
    /// Lines that name a failed test.
    pub failure_lines: Patterns,
    /// Lines that say that tests could not be loaded, where the summary does not.
    pub load_failure_lines: Patterns,
    /// Lines that say that the runner is not installed.
    pub missing_runner_lines: Patterns,
    /// The exit code when it found no test.
    pub no_tests_exit_code: Option<i32>,
}

impl Invocation {
    pub const fn new(words: &'static str, takes: Takes, name_filters: Words) -> Self {
        Self {
            words,
            takes,
            name_filters,
        }
    }
}

impl ReportFile<'_> {
    /// The file of the same name with another extension.
    pub fn beside(&self, extension: &str) -> Option<Cow<'_, str>> {
        let bytes = self.all.get(&format!("{}.{extension}", self.stem))?;
        Some(String::from_utf8_lossy(bytes))
    }
}

/// The lines of a settings file that start with one of `keys`, without their spaces.
pub fn lines_that_set(content: &str, keys: &[&str]) -> String {
    content
        .lines()
        .map(|line| line.replace(' ', ""))
        .filter(|line| keys.iter().any(|key| line.starts_with(key)))
        .collect()
}
