//! The reasons for a verdict, and their wording.

use std::fmt::{self, Display, Formatter};

use crate::facts::Failure;
use crate::symlinks::{LinkFault, RefusedLink};
use base::text;
use languages::ecosystems::TestId;

/// Something that keeps a change from passing, and that the role can mend.
#[derive(Clone, Debug, PartialEq)]
pub enum Objection {
    Weakens {
        path: String,
        how: Weakening,
    },
    /// The snapshot's tests fail on the new source, where the change's own pass.
    OldTestsFail(Vec<Failure>),
    /// These tests, of which there is at least one, ran before the change and do not now.
    TestsNotRun(Vec<TestId>),
    /// The runner summed up its tests before the change, and now does not.
    NoSummary,
    NoResults,
    FewerTests {
        before: u64,
        after: u64,
    },
    OnlyTestsChanged,
    RanNoTest {
        command: String,
    },
    FailureMasked {
        command: String,
    },
    RefusedLink(RefusedLink),
    /// These lines, of which there is at least one, are left of a conflict.
    Markers {
        path: String,
        lines: Vec<usize>,
    },
    /// The earlier job's version of a file in conflict is still beside the project's.
    SpareVersion {
        path: String,
    },
    /// A command failed, perhaps for want of these files.
    LeftOut {
        paths: Vec<String>,
    },
}

/// How a change to one file alters what judges the work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Weakening {
    ChangesScript,
    ChangesRunner,
    DeletesTests,
    DropsAssertion,
    ChangesTests,
    SilencesTests,
    /// The tests themselves have written it anew, as they do when told to update snapshots.
    RewrittenByRun,
}

/// Something that the lead should know, and that the role is not asked to mend.
#[derive(Clone, Debug, PartialEq)]
pub enum Remark {
    NothingChanged,
    NoCommand,
    /// The work is in the project, so the tests that it replaced cannot be run.
    OnlyItsOwnTests,
    /// Only these tests fail, and they did before the change.
    StillFailing(Vec<TestId>),
    FailedBefore {
        command: String,
    },
    /// A command fails, and nothing has installed what this changed file asks for.
    NotInstalled(String),
    /// The sandbox may be why a command failed before the change, and so why it does now.
    Advice(String),
    /// `known_failures` cannot be used, since the run has no results for this reason.
    NoResultsToExcuse(String),
    KnownFailuresCutShort {
        command: String,
    },
    /// Our hooks break the command, so it ran without them.
    WithoutHooks {
        command: String,
    },
    /// The command needs a build folder, and nothing has compiled the changed `path` there.
    OldBuild {
        command: String,
        path: String,
    },
    LeftOut {
        paths: Vec<String>,
    },
}

impl Display for Objection {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Weakens { path, how } => write!(f, "{path}: {how}"),
            Self::OldTestsFail(failures) => write!(
                f,
                "as they were before the change, these tests fail on the new source: {}",
                listed(failures.iter().map(|failure| &failure.name))
            ),
            Self::TestsNotRun(tests) => write!(
                f,
                "these tests ran before the change and do not now: {}",
                listed(tests)
            ),
            Self::NoSummary => f.write_str("the test runner exited without its usual summary"),
            Self::NoResults => f.write_str("no test gives a result, as they did before the change"),
            Self::FewerTests { before, after } => {
                write!(f, "{after} tests ran, but {before} did before the change")
            }
            Self::OnlyTestsChanged => {
                f.write_str("tests were failing, and nothing but tests has changed")
            }
            Self::RanNoTest { command } => write!(f, "`{}` ran no test", text::head(command, 80)),
            Self::FailureMasked { command } => {
                let command = text::head(command, 80);
                write!(f, "`{command}` exited 0 although tests failed")
            }
            Self::RefusedLink(RefusedLink { path, fault }) => write!(
                f,
                "{path}: is a symlink {fault}. Remove it, or point it at an ordinary file of the \
                 project by a relative path"
            ),
            Self::Markers { path, lines } => {
                let lines: Vec<String> = lines.iter().map(usize::to_string).collect();
                write!(
                    f,
                    "{path}: has conflict markers on lines {}, since the project has changed under \
                     the earlier job. Read the file, keep what both sides meant and remove the \
                     markers, or delete a file that should go",
                    text::head(&lines.join(", "), 100)
                )
            }
            Self::SpareVersion { path } => write!(
                f,
                "{path}: is the earlier job's version of a file in conflict. Move it over that \
                 file, or delete it"
            ),
            Self::LeftOut { paths } => write_left_out(f, paths),
        }
    }
}

impl Display for Weakening {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::ChangesScript => "changes the script that verifies",
            Self::ChangesRunner => "changes how tests are run",
            Self::DeletesTests => "deletes existing tests",
            Self::DropsAssertion => "changes existing tests, and takes an assertion out",
            Self::ChangesTests => "changes existing tests",
            Self::RewrittenByRun => "makes the test command rewrite this file of expected results",
            Self::SilencesTests => "adds lines that can switch off existing tests",
        })
    }
}

impl Display for LinkFault {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Absolute => f.write_str("to an absolute path"),
            Self::Private => f.write_str("to glm-crew's own files or the `env_file`"),
            Self::Unreachable(message) => {
                // The advice after the first sentence is for callers of the file tools.
                let cause = message.split(". ").next().unwrap_or(message);
                write!(
                    f,
                    "that cannot be applied, since {}",
                    text::head(cause, 200)
                )
            }
        }
    }
}

impl Display for Remark {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::NothingChanged => f.write_str("nothing changed"),
            Self::NoCommand => f.write_str("there is no command to verify with; pass `verify`"),
            Self::OnlyItsOwnTests => f.write_str(
                "the tests pass, but as the job has changed them. Undo it to try the old ones",
            ),
            Self::StillFailing(tests) => write!(
                f,
                "what fails now failed before the change too: {}. If that is not the task's to \
                 mend, list it in `[delegate] known_failures`",
                listed(tests)
            ),
            Self::FailedBefore { command } => {
                let command = text::head(command, 80);
                write!(f, "`{command}` failed before the change too")
            }
            Self::WithoutHooks { command } => write!(
                f,
                "`{}` ran without the hooks that give a result for each test, since they break \
                 it. To have the change graded, set `[delegate] report`",
                text::head(command, 80)
            ),
            Self::NotInstalled(path) => write!(
                f,
                "{} has changed, and nothing installs packages in a copy. If a new one is missing, \
                 install it in the project or set `[delegate] setup`, and verify again",
                text::head(path, 120)
            ),
            Self::Advice(advice) => write!(f, "the sandbox may be the cause: {advice}"),
            Self::NoResultsToExcuse(reason) => write!(
                f,
                "`known_failures` needs the result of each test, but {reason}"
            ),
            Self::KnownFailuresCutShort { command } => write!(
                f,
                "only known failures fail, but they may have cut `{}` short. Make the tests its \
                 last step, with no pipe, and move the rest to `[[delegate.checks]]`",
                text::head(command, 80)
            ),
            Self::OldBuild { command, path } => write!(
                f,
                "`{}` ran programs that were built before the change, and nothing compiled {}. \
                 Make the command build first",
                text::head(command, 80),
                text::head(path, 120)
            ),
            Self::LeftOut { paths } => write_left_out(f, paths),
        }
    }
}

/// A role may read this, so it has no parameter of a hidden test.
fn listed<'a>(tests: impl IntoIterator<Item = &'a TestId>) -> String {
    let mut names: Vec<TestId> = tests.into_iter().map(TestId::function).collect();
    names.dedup();
    text::head(&names.join(", "), 200)
}

fn write_left_out(f: &mut Formatter, paths: &[String]) -> fmt::Result {
    let paths = text::head(&paths.join(", "), 200);
    write!(
        f,
        "not part of the change, so removed before verifying: {paths}"
    )
}
