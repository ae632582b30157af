//! Gathers the evidence on a change: which commands to run, on what, and in which order.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::OnceCell;

use crate::assessment::DoubtCode;
use crate::baseline::Baseline;
use crate::decide::{self, Decision, decide};
use crate::facts::{CommandRuns, Evidence};
use crate::findings::Findings;
use crate::grading::{Grading, Intent};
use crate::inquiry::Inquiry;
use crate::judgement::Judgement;
use crate::known_failures::is_acceptable;
use crate::probe::Prober;
use crate::questions::exam::Examiner;
use crate::questions::failed_exams::FailedExams;
use crate::questions::old_tests;
use crate::runner::Runner;
use crate::shift::Shift;
use crate::stopwatch::Stopwatch;
use crate::terms::{KnownFailures, Terms};
use crate::trial::Trial;
use crate::{Verdict, doubts, hidden, links, obstacles, unresolved};
use base::ChangeSet;
use base::config::{Check, Settings};
use base::error::Result;
use base::workspace::globs::{globs, protected_in};
use languages::ecosystems::scripts_in;
use sandbox::copy::PrivateCopy;

/// Takes a line on what is going on.
pub type Report = Box<dyn Fn(&str) + Send + Sync>;

/// What a job was asked to do.
pub struct Assignment<'a> {
    pub verify: Option<&'a str>,
    pub checks: &'a [Check],
    pub grading: &'a Grading,
    pub task: &'a str,
    /// The files that came with the task.
    pub attached: &'a [String],
}

pub struct Verifier {
    runner: Runner,
    /// The main command, with its run on the snapshot alone.
    main: Option<CommandRuns>,
    baseline: Judgement,
    checks: Vec<CheckWithBaseline>,
    grading: Grading,
    terms: Arc<Terms>,
    conflicts: ChangeSet,
    failed_exams: Arc<dyn FailedExams>,
    asks_only_the_exam: bool,
    stopwatch: Stopwatch,
    has_seen_flaky: AtomicBool,
    report: Report,
}

struct CheckWithBaseline {
    check: Check,
    /// The check's run on the snapshot alone, which is made when a change first touches it.
    baseline: OnceCell<Baseline>,
}

impl Verifier {
    /// Runs the command on a copy that is as its snapshot, then leaves it holding `changes`.
    pub async fn with_baseline(
        settings: &Arc<Settings>,
        copy: &Arc<PrivateCopy>,
        assignment: Assignment<'_>,
        changes: ChangeSet,
        failed_exams: Arc<dyn FailedExams>,
        report: Report,
    ) -> Result<Self> {
        let Assignment {
            verify,
            checks: wanted_checks,
            grading: given_grading,
            task,
            attached,
        } = assignment;
        let runner = Runner {
            settings: settings.clone(),
            copy: copy.clone(),
        };
        let grading = given_grading.clone();
        let terms = Terms {
            intent: grading.intent,
            intents: grading.intents(),
            must_pass: grading.must_pass.clone(),
            may_change: protected_in(&settings.directory, &grading.may_change_tests)?,
            known_failures: KnownFailures::new(&grading.known_failures)?,
            hidden: copy.hidden().clone(),
            helpers: helpers(settings),
        };
        let mut main = None;
        let mut baseline = Judgement::of_run(None);
        if let Some(command) = verify {
            let mut runs = CommandRuns {
                command: command.to_owned(),
                report: grading.report,
                ..CommandRuns::default()
            };
            let first = Baseline::find_or_make(&runner, &runs).await?;
            // What a continued job has written so far may be the very thing that is missing.
            if changes.is_empty() {
                obstacles::require_chance(&first, &terms, task)?;
            }
            baseline = Judgement::of_run(Some(&first.run));
            first.add_to(&mut runs);
            main = Some(runs);
        }
        if let Some(runs) = &main
            && !terms.hidden.is_empty()
        {
            let visible = Baseline::find_or_make_visible(&runner, runs).await?.run;
            let output = format!("{}\n{}", visible.output, hidden::NOTICE);
            baseline = Judgement::of_run(Some(&visible)).telling_role(output);
        }
        let mut checks = Vec::new();
        for check in wanted_checks {
            let baseline = OnceCell::new();
            // A check that the task is likely to touch is tried before anything is spent.
            if changes.is_empty() && is_touched(check, attached.iter().map(String::as_str))? {
                runner.reset(ChangeSet::default()).await?;
                let first = Baseline::find_or_make(&runner, &CommandRuns::of_check(check)).await?;
                obstacles::require_chance(&first, &terms, task)?;
                let _ = baseline.set(first);
            }
            let check = check.clone();
            checks.push(CheckWithBaseline { check, baseline });
        }
        if !changes.is_empty() || !terms.hidden.is_empty() {
            runner.reset_for_role(changes).await?;
        }
        Ok(Self {
            runner,
            main,
            baseline,
            checks,
            grading: given_grading.clone(),
            terms: Arc::new(terms),
            conflicts: ChangeSet::default(),
            failed_exams,
            asks_only_the_exam: false,
            stopwatch: Stopwatch::default(),
            has_seen_flaky: AtomicBool::new(false),
            report,
        })
    }

    /// No change passes with anything left of the `conflicts` that its job began with.
    pub fn require_resolved(&mut self, conflicts: ChangeSet) {
        self.conflicts = conflicts;
    }

    /// For a change that has been questioned before, on another snapshot.
    pub fn ask_only_the_exam(&mut self) {
        self.asks_only_the_exam = true;
    }

    /// The main command's run on the snapshot as a role sees that, without the hidden tests.
    pub fn baseline(&self) -> &Judgement {
        &self.baseline
    }

    pub fn baseline_exit_code(&self) -> Option<i32> {
        self.main.as_ref()?.before.as_ref()?.exit_code
    }

    /// All the time that has gone into runs beyond the verification, and into the exam.
    pub fn evidence_time(&self) -> Duration {
        self.stopwatch.total()
    }

    /// The copy must hold `changes`, and does so again afterwards.
    pub async fn judge(
        &self,
        changes: ChangeSet,
        examiner: Option<&dyn Examiner>,
    ) -> Result<Judgement> {
        if changes.is_empty() {
            let decision = decide(&Evidence::default(), &changes);
            return Ok(self.baseline.clone().deciding(decision));
        }
        let judgement = self.gather_and_decide(&changes, examiner).await;
        self.runner.reset_for_role(changes).await?;
        judgement
    }

    async fn gather_and_decide(
        &self,
        changes: &ChangeSet,
        examiner: Option<&dyn Examiner>,
    ) -> Result<Judgement> {
        let mut evidence = self.gather(changes).await?;
        let mut findings = Findings::default();
        let work = self.question(
            &self.grading,
            &mut evidence,
            changes,
            examiner,
            &mut findings,
        );
        let decision = self.stopwatch.time(work).await;

        let mut ran = evidence.commands.iter().filter(|runs| runs.after.is_some());
        let first = ran.clone().next();
        let shown = ran.find(|runs| !is_acceptable(runs, &self.terms)).or(first);
        let mut judgement = Judgement::new(decision, shown, findings);
        if !self.terms.hidden.is_empty()
            && let Some(run) = shown.and_then(|runs| runs.after.as_ref())
        {
            judgement = judgement.telling_role(hidden::account(run, &self.terms));
        }
        Ok(judgement)
    }

    /// Decides with the help of the old tests, and then questions a pass.
    async fn question(
        &self,
        grading: &Grading,
        evidence: &mut Evidence,
        changes: &ChangeSet,
        examiner: Option<&dyn Examiner>,
        findings: &mut Findings,
    ) -> Decision {
        let mut decision = decide(evidence, changes);
        let Some((before, after)) = evidence.results() else {
            let reason = evidence
                .runs_after()
                .find_map(|run| run.results.as_ref().err());
            if let Some(reason) = reason
                && decision.verdict != Verdict::Failed
                && (grading.intent != Intent::Other || self.has_failures_to_clear())
            {
                findings.doubts.push(doubts::no_results(reason));
            }
            return decision;
        };
        let trial = Trial {
            changes,
            terms: &self.terms,
            before,
            after,
        };
        findings.shift = Shift::between(&trial.before, &trial.after, changes);
        let hidden_failures = hidden::failures(&trial.after, &self.terms);
        findings.independent.passed = trial.hidden_tests().len();
        findings.independent.ran = findings.independent.passed + hidden_failures.len();
        findings.doubts = doubts::independent_failed(&hidden_failures, &ChangeSet::default());
        findings
            .doubts
            .extend(doubts::regressions(&trial.regressions()));
        if decision.verdict == Verdict::Failed {
            return decision;
        }

        let time = grading.seconds.map(|seconds| seconds.0);
        let mut prober = Prober::new(&self.runner, &evidence.commands, time);
        prober.has_seen_flaky = self.has_seen_flaky.load(Ordering::Relaxed);
        if decide::had_tests(evidence) {
            (self.report)("Running the old tests on the new source");
            match old_tests::ask(&mut prober, &trial, &decide::scripts(evidence)).await {
                Ok(answer) => evidence.old_tests = answer,
                Err(cut) => {
                    findings.doubts.push(doubts::cut_short(&cut));
                    return decision;
                }
            }
            decision = decide(evidence, changes);
        }
        if decision.verdict == Verdict::Passed {
            let inquiry = Inquiry {
                prober,
                trial: &trial,
                copy: &self.runner.copy,
                subjects: &grading.subjects,
                examiner,
                failed_exams: &*self.failed_exams,
                report: &self.report,
                findings,
            };
            if self.asks_only_the_exam {
                inquiry.repeat_exam().await;
            } else {
                inquiry.conduct().await;
            }
        }
        if findings
            .doubts
            .iter()
            .any(|doubt| doubt.code == DoubtCode::Flaky)
        {
            self.has_seen_flaky.store(true, Ordering::Relaxed);
        }
        decision
    }

    fn has_failures_to_clear(&self) -> bool {
        let has_no_failed_exam = self.failed_exams.all().is_ok_and(|exams| exams.is_empty());
        !has_no_failed_exam || !self.terms.must_pass.is_empty()
    }

    /// Every command starts from the snapshot plus `changes` and nothing else.
    async fn gather(&self, changes: &ChangeSet) -> Result<Evidence> {
        // No run could make such a change pass, and its output would only distract.
        if !unresolved::find(&self.conflicts, changes).is_empty() {
            return Ok(Evidence {
                conflicts: self.conflicts.clone(),
                ..Evidence::default()
            });
        }
        let left_out = self.runner.reset(changes.clone()).await?;
        let refused_links = links::refused(&self.runner, changes.clone()).await?;
        let mut commands = self.commands_for(changes).await?;
        let mut has_failed = false;
        for (index, runs) in commands.iter_mut().enumerate() {
            // A check that cannot pass must not hide behind failures that the worker is paid to mend.
            if has_failed && !obstacles::is_obstructed(runs, &self.runner) {
                continue;
            }
            if index > 0 {
                self.runner.reset(changes.clone()).await?;
            }
            runs.after = Some(self.runner.run(&self.runner.test_command(runs)).await?);
            obstacles::require_removed(runs, &self.runner)?;
            has_failed |= !is_acceptable(runs, &self.terms);
        }
        Ok(Evidence {
            commands,
            left_out,
            refused_links,
            terms: self.terms.clone(),
            ..Evidence::default()
        })
    }

    /// The main command and the checks that `changes` touch, each with its baseline.
    async fn commands_for(&self, changes: &ChangeSet) -> Result<Vec<CommandRuns>> {
        let mut commands: Vec<CommandRuns> = self.main.iter().cloned().collect();
        for CheckWithBaseline { check, baseline } in &self.checks {
            if !is_touched(check, changes.iter().map(|change| change.path.as_str()))? {
                continue;
            }
            let mut runs = CommandRuns::of_check(check);
            if !baseline.initialized() {
                let first_run = async || {
                    self.runner.reset(ChangeSet::default()).await?;
                    Baseline::find_or_make(&self.runner, &runs).await
                };
                // The check's folder may not exist in the snapshot, so it can lack a baseline.
                if let Err(error) = baseline.get_or_try_init(first_run).await {
                    tracing::debug!("a check has no baseline: {error}");
                }
                self.runner.reset(changes.clone()).await?;
            }
            if let Some(baseline) = baseline.get() {
                baseline.add_to(&mut runs);
            }
            commands.push(runs);
        }
        Ok(commands)
    }
}

pub(super) fn is_touched<'a>(
    check: &Check,
    mut paths: impl Iterator<Item = &'a str>,
) -> Result<bool> {
    let (covered, excepted) = (globs(&check.paths)?, globs(&check.except)?);
    Ok(paths.any(|path| covered.is_match(path) && !excepted.is_match(path)))
}

/// The scripts that start the services and tell when they are ready.
fn helpers(settings: &Settings) -> Vec<String> {
    let services = settings.delegate.services.iter();
    let commands = services.flat_map(|service| [&service.command, &service.ready]);
    commands
        .flat_map(|command| scripts_in(command, Path::new("")))
        .collect()
}
