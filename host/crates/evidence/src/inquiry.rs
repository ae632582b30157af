//! Puts the questions to a change that has passed: the cheapest first, and no more once the grade
//! cannot change.

use std::collections::BTreeSet;

use futures::future::join;
use tokio::task::block_in_place;

use crate::doubts;
use crate::findings::Findings;
use crate::grading::{Intent, Subject};
use crate::lab::Lab;
use crate::probe::{Cut, Prober};
use crate::questions::exam::{self, Examiner, Sitting};
use crate::questions::failed_exams::{self, FailedExams};
use crate::questions::mutants::{self, Judges, Version};
use crate::questions::{flips, old_tests, reruns, unrun};
use crate::shift::is_in_changed_file;
use crate::trial::Trial;
use crate::variants::{self, Purpose, Variant, is_inert, purpose};
use base::workspace::Blob;
use base::{Change, ChangeSet};
use languages::ecosystems::{Outcome, TestId};
use languages::syntax;

/// What variants have shown, and why not all were tried.
type Tried = (Findings, Result<(), Cut>);

pub struct Inquiry<'a> {
    pub prober: Prober<'a>,
    pub trial: &'a Trial<'a>,
    pub lab: &'a dyn Lab,
    pub subjects: &'a [Subject],
    pub examiner: Option<&'a dyn Examiner>,
    pub failed_exams: &'a dyn FailedExams,
    /// The tests that need the change, if they have been looked for.
    pub flipped: Option<BTreeSet<TestId>>,
    pub findings: &'a mut Findings,
}

impl<'a> Inquiry<'a> {
    /// Whatever keeps a question from its answer becomes a doubt.
    pub async fn conduct(mut self) {
        self.findings
            .doubts
            .extend(unrun::ask(self.trial, self.lab));
        let sitting = self.question().await;
        self.conclude(sitting).await;
    }

    /// Hidden tests have run with the others, so only the exams are left to sit.
    pub async fn repeat_exam(mut self) {
        let mut sitting = Ok(None);
        if self.trial.terms.hidden.is_empty() && self.trial.terms.intent.has_exam() {
            sitting = self.seek_confirmation().await;
        }
        self.conclude(sitting).await;
    }

    /// Gives the sitting of the job's exam, if it came to one.
    async fn question(&mut self) -> Result<Option<Sitting>, Cut> {
        let terms = self.trial.terms;
        if terms.intent == Intent::Tests || terms.intents.own == Intent::Tests {
            self.question_tests().await?;
        }
        match terms.intent {
            Intent::Change => self.question_change().await,
            Intent::Refactor => self.question_refactoring().await,
            Intent::Tests | Intent::Other => Ok(None),
        }
    }

    /// Earlier failures are asked about whatever else is in doubt, so that a follow-up knows which are left.
    async fn conclude(mut self, sitting: Result<Option<Sitting>, Cut>) {
        let outcome = match sitting {
            Ok(sitting) => self.repeat_failed_exams(sitting.as_ref()).await,
            Err(cut) => Err(cut),
        };
        if let Err(cut) = outcome {
            self.findings.doubts.push(doubts::cut_short(&cut));
        }
        let trial = self.trial;
        let unproven = failed_exams::not_passing(&trial.terms.must_pass, trial).into_iter();
        self.findings
            .add_new(unproven.map(doubts::not_shown_to_pass));
        if self.findings.is_confirmed
            && let Some(change) = self.sources_under(&[Intent::Other]).first()
        {
            self.findings.leave_unconfirmed(format!(
                "{} was changed with the intent `other`, so no test vouches for it",
                change.path
            ));
        }
    }

    async fn repeat_failed_exams(&mut self, latest: Option<&Sitting>) -> Result<(), Cut> {
        let exams = self.failed_exams.all()?;
        if exams.is_empty() {
            return Ok(());
        }
        self.prober
            .report("Running the independent tests that failed before");
        let (trial, source) = (self.trial, self.source_for_exam());
        failed_exams::ask(&self.prober, trial, &source, &exams, latest, self.findings).await
    }

    async fn question_change(&mut self) -> Result<Option<Sitting>, Cut> {
        let trial = self.trial;
        let mut variants = block_in_place(|| variants::variants(trial.changes));
        variants.retain(|variant| self.is_under(&variant.path, &[Intent::Change, Intent::Tests]));
        variants.extend(self.blanks_under(&[Intent::Refactor]));
        let are_stubs = !variants.is_empty() && variants.iter().all(Variant::undoes_stub);

        let mut flipped = match self.flipped.take() {
            Some(flipped) => flipped,
            None => flips::ask(&self.prober, trial).await?,
        };
        self.findings.shift.fixed.clone_from(&flipped);
        let concerned = &flipped | &trial.new_tests();
        let wanted = |flipped: &BTreeSet<TestId>| match flipped.is_empty() || are_stubs {
            true => &[],
            false => &variants[..],
        };
        let mut judges = Judges {
            likely: flipped.clone(),
            are_alone: false,
        };
        let Some(mut tried) = self
            .repeat_and_break(&concerned, wanted(&flipped), &judges)
            .await?
        else {
            return Ok(None);
        };
        if !self.prober.can_select() {
            // The tests depend on others, so they may have failed only for having run alone.
            flipped = flips::ask(&self.prober, trial).await?;
            self.findings.shift.fixed.clone_from(&flipped);
            judges.likely.clone_from(&flipped);
            tried = self
                .try_variants(trial.changes, wanted(&flipped), &judges)
                .await;
        }
        if flipped.is_empty() {
            self.findings.doubts.push(doubts::no_effect(trial.changes));
            return Ok(None);
        }
        if are_stubs {
            self.findings
                .doubts
                .push(doubts::untested(&variants[0], trial.changes));
            return Ok(None);
        }
        self.add(tried)?;
        self.seek_confirmation().await
    }

    async fn question_refactoring(&mut self) -> Result<Option<Sitting>, Cut> {
        let trial = self.trial;
        if block_in_place(|| trial.changes.iter().all(changes_only_prose)) {
            self.findings
                .doubts
                .push(doubts::no_code(&trial.changes[0]));
            return Ok(None);
        }
        if !self.is_repeatable(trial.new_tests()).await? {
            return Ok(None);
        }
        let sources = self.sources_under(&[Intent::Refactor, Intent::Tests]);
        for change in &sources {
            let content = change.after.as_ref();
            if content.is_some_and(|blob| syntax::parses(&change.path, &blob.bytes) != Some(true)) {
                self.findings.doubts.push(doubts::unparsed(change));
            }
        }
        let blanks = self.blanks_under(&[Intent::Refactor, Intent::Tests]);
        if blanks.is_empty() && sources.is_empty() {
            let reason = "no code that runs has changed, so independent tests could show nothing";
            self.findings.leave_unconfirmed(reason);
            return Ok(None);
        }
        let judges = Judges {
            likely: trial.new_tests(),
            are_alone: false,
        };
        let tried = self.try_variants(trial.changes, &blanks, &judges).await;
        self.add(tried)?;
        self.seek_confirmation().await
    }

    async fn question_tests(&mut self) -> Result<(), Cut> {
        let trial = self.trial;
        for change in self.sources_under(&[Intent::Tests]) {
            self.findings.doubts.push(doubts::source_changed(change));
        }
        let mut tests = trial.new_tests();
        if tests.is_empty() {
            // The task may have been done by adding assertions or rows to old tests.
            for (id, test) in trial.after.with_outcome(Outcome::Passed) {
                if is_in_changed_file(test, trial.changes) {
                    tests.insert(id.clone());
                }
            }
        }
        if tests.is_empty() {
            self.findings.doubts.push(doubts::no_new_test());
            return Ok(());
        }
        if !self.is_repeatable(tests.clone()).await? {
            return Ok(());
        }
        if self.subjects.is_empty() {
            let note = "the tests pass, and no code was broken to see whether they would notice";
            self.findings.notes.push(note.to_owned());
            return Ok(());
        }
        let (sources, faults) = self.faults()?;
        if faults.is_empty() {
            self.findings.doubts.push(doubts::no_fault(self.subjects));
            return Ok(());
        }
        let judges = Judges {
            likely: tests,
            are_alone: true,
        };
        let tried = self.try_variants(&sources, &faults, &judges).await;
        self.add(tried)
    }

    /// The faults to plant in the subjects, and the change with an entry for each of those files.
    fn faults(&self) -> Result<(ChangeSet, Vec<Variant>), Cut> {
        let mut sources = self.trial.changes.clone();
        let mut faults = Vec::new();
        for Subject { path, lines } in self.subjects {
            if sources.find(path).is_none() {
                let original = self.lab.original(path)?;
                let unchanged = Change {
                    path: path.clone(),
                    before: original.clone(),
                    after: original,
                };
                sources = sources.with(&[unchanged]);
            }
            if let Some(blob) = sources.find(path).and_then(|file| file.after.as_ref()) {
                faults.extend(block_in_place(|| {
                    variants::faults(path, blob, lines.clone())
                }));
            }
        }
        Ok((sources, faults))
    }

    async fn is_repeatable(&mut self, tests: BTreeSet<TestId>) -> Result<bool, Cut> {
        self.prober.report("Running the tests concerned again");
        let failures = reruns::ask(&self.prober, self.trial, &tests).await?;
        self.findings.doubts.extend(doubts::flaky(&failures));
        Ok(failures.is_empty())
    }

    /// Reruns the `tests` while the variants are tried. If one of them is flaky, the variants say nothing.
    async fn repeat_and_break(
        &mut self,
        tests: &BTreeSet<TestId>,
        variants: &[Variant],
        judges: &Judges,
    ) -> Result<Option<Tried>, Cut> {
        let reruns = reruns::ask(&self.prober, self.trial, tests);
        let (failures, tried) = join(
            reruns,
            self.try_variants(self.trial.changes, variants, judges),
        )
        .await;
        let failures = failures?;
        self.findings.doubts.extend(doubts::flaky(&failures));
        Ok(failures.is_empty().then_some(tried))
    }

    async fn try_variants(
        &self,
        sources: &ChangeSet,
        variants: &[Variant],
        judges: &Judges,
    ) -> Tried {
        let mut findings = Findings::default();
        if variants.is_empty() {
            return (findings, Ok(()));
        }
        let version = Version {
            changes: sources,
            usual: &self.trial.after,
        };
        let outcome = mutants::ask(&self.prober, version, variants, judges, &mut findings).await;
        (findings, outcome)
    }

    fn add(&mut self, (found, outcome): Tried) -> Result<(), Cut> {
        self.findings.mutants.tried += found.mutants.tried;
        self.findings.mutants.caught += found.mutants.caught;
        self.findings.doubts.extend(found.doubts);
        self.findings.notes.extend(found.notes);
        outcome
    }

    /// Only work that nothing is in doubt about is worth the cost of independent tests.
    async fn seek_confirmation(&mut self) -> Result<Option<Sitting>, Cut> {
        let trial = self.trial;
        if !self.findings.doubts.is_empty() {
            return Ok(None);
        }
        if !trial.terms.hidden.is_empty() {
            let version = Version {
                changes: trial.changes,
                usual: &trial.after,
            };
            let can_fail = mutants::can_fail(&self.prober, version, trial.hidden_tests());
            self.findings.set_confirmed(can_fail.await?);
            return Ok(None);
        }
        let Some(examiner) = self.examiner else {
            let reason =
                "the job has neither `hidden` tests nor an exam, as with `[delegate] exam = false`";
            self.findings.leave_unconfirmed(reason);
            return Ok(None);
        };
        self.prober.report("Setting an exam");
        let source = self.source_for_exam();
        let asking = exam::ask(&self.prober, trial, &source, examiner, self.findings);
        let (sitting, failed) = asking.await?;
        if !failed.failures.is_empty() {
            self.failed_exams.add(&failed)?;
        }
        Ok(Some(sitting))
    }

    fn source_for_exam(&self) -> ChangeSet {
        let trial = self.trial;
        // In a project that had no tests, the exam needs the runner that the worker has set up.
        if trial.before.tests.is_empty() {
            return trial.changes.clone();
        }
        let version = old_tests::version(trial, &[]);
        version.with(&old_tests::build_files_left_out(trial, &version))
    }

    /// Whether the file was changed under one of these `intents`.
    fn is_under(&self, path: &str, intents: &[Intent]) -> bool {
        intents.contains(&self.trial.terms.intents.of(path))
    }

    fn sources_under(&self, intents: &[Intent]) -> Vec<&'a Change> {
        let is_wanted = |change: &&Change| {
            self.is_under(&change.path, intents)
                && purpose(change) == Purpose::Source
                && !is_inert(change)
        };
        block_in_place(|| self.trial.changes.iter().filter(is_wanted).collect())
    }

    fn blanks_under(&self, intents: &[Intent]) -> Vec<Variant> {
        let mut changes = self.trial.changes.clone();
        changes.retain(|change| self.is_under(&change.path, intents));
        block_in_place(|| variants::blanked_functions(&changes))
    }
}

/// Whether the change is to a document, or only to the comments and layout of code.
fn changes_only_prose(change: &Change) -> bool {
    let (Some(old), Some(new)) = (&change.before, &change.after) else {
        return purpose(change) == Purpose::Document;
    };
    let code = |blob: &Blob| syntax::without_comments(&change.path, &blob.bytes);
    purpose(change) == Purpose::Document || (is_inert(change) && code(old) == code(new))
}
