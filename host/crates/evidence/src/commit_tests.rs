//! A commit's own tests as the judge of other work on the same task.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;

use crate::baseline::Baseline;
use crate::brief::Brief;
use crate::grader::is_touched;
use crate::lab::{Lab, RunSpec};
use crate::obstacles;
use crate::run::Run;
use crate::shift::is_in_changed_file;
use crate::variants::{Purpose, new_tests_on_old_source, old_tests_on_new_source, purpose};
use base::config::Check;
use base::error::{Code, Result};
use base::{Change, ChangeSet, text};
use languages::ecosystems::{Outcome, TestId};

/// What the commit achieves in each command that can tell.
#[derive(Clone, Serialize, Deserialize)]
pub struct CommitTests(Vec<Standard>);

#[derive(Clone, Serialize, Deserialize)]
struct Standard {
    check: Check,
    /// The tests that pass on the commit.
    passing: BTreeSet<TestId>,
    /// Those of them that do not pass without its source.
    fixed: BTreeSet<TestId>,
    /// The command fails without the commit's source, though in no test that it reports.
    goes_by_exit_code: bool,
}

/// Runs commands in a lab that has a commit's parent, on versions of that commit.
pub struct CommitRunner {
    lab: Arc<dyn Lab>,
    brief: Brief,
    changes: ChangeSet,
}

/// Why a commit with these changes cannot be a task, as far as that shows without a run.
pub fn lack_of_a_task(changes: &ChangeSet) -> Option<&'static str> {
    let tests = new_tests_on_old_source(changes);
    let is_test = |change: &Change| {
        change.after.is_some() && matches!(purpose(change), Purpose::Tests | Purpose::Source)
    };
    if !tests.iter().any(is_test) {
        Some("it adds or changes no test")
    } else if tests == *changes {
        Some("it changes no source besides its tests")
    } else {
        None
    }
}

impl CommitRunner {
    pub fn new(lab: Arc<dyn Lab>, brief: Brief, changes: ChangeSet) -> Self {
        Self {
            lab,
            brief,
            changes,
        }
    }

    /// Finds the tests that tell the commit from its parent. There are none if they all pass on the
    /// parent, and it is an error if they do not pass on the commit.
    pub async fn find_tests(
        &self,
        verify: Option<&str>,
        checks: &[Check],
    ) -> Result<Option<CommitTests>> {
        let mut commands = Vec::new();
        if let Some(command) = verify {
            commands.push(Check {
                paths: Vec::new(),
                cwd: None,
                command: command.to_owned(),
                report: self.brief.grading.report.clone(),
                except: Vec::new(),
            });
        }
        for check in checks {
            if is_touched(check, self.changes.iter().map(|change| &*change.path))? {
                commands.push(check.clone());
            }
        }
        let only_tests = block_in_place(|| new_tests_on_old_source(&self.changes));
        let mut standards = Vec::new();
        let mut unmoved = Vec::new();
        let mut failure = None;
        for check in commands {
            let before = self.run(&check, &only_tests).await?;
            before.require_program()?;
            if before.succeeded() {
                unmoved.push(check);
                continue;
            }
            let after = self.run(&check, &self.changes).await?;
            if !after.succeeded() && passing(&after).is_subset(&passing(&before)) {
                failure = failure.or(own_failure(&after, &self.changes));
                standards.push(Standard::between(check, &[], &after));
                continue;
            }
            if passing(&before).is_empty() || before.exit_code.is_none() {
                self.require_that_a_job_can_start(&check).await?;
            }
            // A test that failed by chance would make a task that is solved by doing anything.
            let again = self.run(&check, &only_tests).await?;
            standards.push(Standard::between(check, &[before, again], &after));
        }
        if standards.iter().any(Standard::tells_them_apart) {
            for check in unmoved {
                let after = self.run(&check, &self.changes).await?;
                standards.push(Standard::between(check, &[], &after));
            }
            standards.retain(|standard| standard.goes_by_exit_code || !standard.passing.is_empty());
            return Ok(Some(CommitTests(standards)));
        }
        match failure {
            Some(failure) => Err(Code::VerifyUnavailable.error(failure)),
            None => Ok(None),
        }
    }

    /// The tests, or else the commands, that pass on the commit and not with `work` in its place.
    pub async fn judge(&self, tests: &CommitTests, work: &ChangeSet) -> Result<Vec<String>> {
        let version = block_in_place(|| with_tests_of(&self.changes, work));
        let mut failures = Vec::new();
        for standard in &tests.0 {
            let run = self.run(&standard.check, &version).await?;
            let passed = passing(&run);
            if standard.goes_by_exit_code && !run.succeeded() {
                failures.push(standard.check.command.clone());
            }
            let mut missing: BTreeSet<&TestId> = standard.passing.difference(&passed).collect();
            // The work does its task, so a test of something else may only have been unlucky.
            if !missing.is_empty() && standard.fixed.is_subset(&passed) {
                let second = passing(&self.run(&standard.check, &version).await?);
                missing.retain(|id| !second.contains(*id));
            }
            let (own, others): (Vec<_>, Vec<_>) = missing
                .into_iter()
                .partition(|id| standard.fixed.contains(*id));
            failures.extend(own.into_iter().chain(others).map(TestId::to_string));
        }
        Ok(failures)
    }

    async fn run(&self, check: &Check, version: &ChangeSet) -> Result<Run> {
        let command = self.brief.command_of(check).test_command();
        self.lab.run(RunSpec::deciding(command, version)).await
    }

    async fn require_that_a_job_can_start(&self, check: &Check) -> Result<()> {
        let terms = self.brief.terms(&*self.lab)?;
        let runs = self.brief.command_of(check);
        let baseline = Baseline::make(&*self.lab, &runs, &terms.known_failures).await?;
        obstacles::require_chance(&baseline, &terms, "")
    }
}

impl Standard {
    /// `before` has the runs of the commit's tests on the parent's source, if they did worse there.
    fn between(check: Check, before: &[Run], after: &Run) -> Self {
        let mut standard = Self {
            check,
            passing: passing(after),
            fixed: BTreeSet::new(),
            goes_by_exit_code: false,
        };
        if before.is_empty() || before.iter().any(Run::succeeded) {
            return standard;
        }
        standard.fixed = standard.passing.clone();
        for run in before {
            standard.fixed = &standard.fixed - &passing(run);
        }
        standard.goes_by_exit_code = standard.fixed.is_empty() && after.succeeded();
        standard
    }

    fn tells_them_apart(&self) -> bool {
        self.goes_by_exit_code || !self.fixed.is_empty()
    }
}

fn passing(run: &Run) -> BTreeSet<TestId> {
    let Ok(results) = &run.results else {
        return BTreeSet::new();
    };
    let passed = results.with_outcome(Outcome::Passed);
    passed.map(|(id, _)| id.clone()).collect()
}

/// Why the commit's tests fail on it. There is no such reason if only tests of other files do.
fn own_failure(run: &Run, changes: &ChangeSet) -> Option<String> {
    let mut cause = text::tail(&text::one_line(&run.output), 200);
    if let Ok(results) = &run.results {
        let mut failed = results.with_outcome(Outcome::Failed);
        let has_passed = !passing(run).is_empty();
        if let Some((id, test)) =
            failed.find(|(_, test)| !has_passed || is_in_changed_file(test, changes))
        {
            cause = format!("{id}: {}", test.message);
        } else if let Some(unit) = results.broken.first() {
            cause = format!("{}: {}", unit.name, unit.message);
        } else if has_passed && !results.stopped_early {
            return None;
        }
    }
    Some(format!("its tests fail on the commit itself: {cause}"))
}

/// The source that `work` makes of the parent, under the tests of the `commit` and none of its own.
/// Manifests and documents that the work leaves alone are the commit's, since tests may need them.
fn with_tests_of(commit: &ChangeSet, work: &ChangeSet) -> ChangeSet {
    let mut from_commit = Vec::new();
    for change in commit {
        let after = match work.find(&change.path) {
            Some(own) => own.after.clone(),
            None if purpose(change) == Purpose::Source => change.before.clone(),
            None => continue,
        };
        from_commit.push(Change {
            after,
            ..change.reversed()
        });
    }
    let elsewhere = |own: &&Change| commit.find(&own.path).is_none();
    from_commit.extend(work.iter().filter(elsewhere).cloned());

    let mut version = BTreeMap::new();
    for change in commit {
        version.insert(change.path.clone(), change.clone());
    }
    for change in old_tests_on_new_source(&from_commit.into(), |_| false) {
        match version.get_mut(&change.path) {
            Some(known) => known.after = change.after,
            None => drop(version.insert(change.path.clone(), change)),
        }
    }
    let changes = version.into_values();
    changes.filter(|change| !change.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use base::workspace::Blob;
    use languages::ecosystems::TestResults;

    #[test]
    fn a_task_needs_both_tests_and_source() {
        for (paths, expected) in [
            ("a.py test_a.py", None),
            ("README.md a.py", Some("it adds or changes no test")),
            (
                "README.md test_a.py",
                Some("it changes no source besides its tests"),
            ),
        ] {
            let changes: Vec<_> = paths
                .split(' ')
                .map(|path| Change::of(path, "0", "1"))
                .collect();
            assert_eq!(lack_of_a_task(&changes.into()), expected, "{paths}");
        }
    }

    #[test]
    fn work_is_judged_with_the_commits_tests_and_none_of_its_source() {
        let commit = [
            Change::of("a.py", "old", "theirs"),
            Change::of("b.py", "-", "theirs"),
            Change::of("test_a.py", "old", "theirs"),
            Change::of("uv.lock", "old", "theirs"),
        ];
        let work = [
            Change::of("a.py", "old", "ours"),
            Change::of("c.py", "-", "ours"),
            Change::of("conftest.py", "-", "ours"),
            Change::of("test_a.py", "old", "ours"),
            Change::of("test_c.py", "old", "-"),
        ];
        let expected = [&work[0], &work[1], &commit[2], &commit[3]].map(Change::clone);
        assert_eq!(
            *with_tests_of(&commit.clone().into(), &work.into()),
            expected
        );
    }

    #[test]
    fn tests_inside_a_source_file_are_the_commits_too() {
        let file = |value: &str, test: &str| {
            let source = format!(
                "fn a() -> u8 {{ {value} }}\n#[cfg(test)]\nmod tests {{\n#[test]\nfn {test}() {{}}\n}}\n"
            );
            Some(Blob {
                bytes: source.into(),
                mode: 0o644,
            })
        };
        let change = |after| Change {
            path: "src/lib.rs".into(),
            before: file("0", "old"),
            after,
        };
        let commit = [change(file("1", "theirs"))];
        assert_eq!(lack_of_a_task(&commit.clone().into()), None);
        let version = with_tests_of(&commit.clone().into(), &[change(file("2", "ours"))].into());
        assert_eq!(*version, [change(file("2", "theirs"))]);
    }

    #[test]
    fn only_what_fails_every_time_before_tells_a_commit_from_its_parent() {
        let run = |words: &str| {
            let mut run = Run::new("test", Some(words.contains(['-', '!']).into()), "");
            run.set_results(Ok(TestResults::of(words)));
            run
        };
        for (first, second, after, fixed, goes_by_exit_code) in [
            ("t::a- t::b-", "t::a- t::b+", "t::a+ t::b+", "t::a", false),
            ("!t", "!t", "t::a+ t::b-", "t::a", false),
            ("t::a-", "t::a+", "t::a+", "", false),
            ("!types", "!types", "", "", true),
        ] {
            let check = toml::from_str("paths = []\ncommand = 'test'").unwrap();
            let standard = Standard::between(check, &[run(first), run(second)], &run(after));
            assert_eq!(Vec::from_iter(standard.fixed).join(" "), fixed);
            assert_eq!(standard.goes_by_exit_code, goes_by_exit_code);
        }
    }
}
