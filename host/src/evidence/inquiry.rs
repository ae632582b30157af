//! Puts the questions to a change that has passed: the cheapest first, and no more once the grade
//! cannot change.

use std::collections::BTreeSet;

use tokio::task::block_in_place;

use super::doubts;
use super::findings::Findings;
use super::probe::{Cut, Prober, overlaid};
use super::questions::exam::{self, Examiner};
use super::questions::mutants::{self, Judges, Version};
use super::questions::{flips, old_tests, reruns, unrun};
use super::shift::is_in_changed_file;
use super::trial::{Trial, select_tests};
use super::variants::{self, Purpose, Variant, is_inert, purpose};
use crate::copy::{Blob, Change, PrivateCopy};
use crate::ecosystems::Outcome;
use crate::jobs::grading::{Intent, Subject};
use crate::syntax;

pub struct Inquiry<'a> {
    pub prober: Prober<'a>,
    pub trial: &'a Trial<'a>,
    pub copy: &'a PrivateCopy,
    pub subjects: &'a [Subject],
    pub examiner: Option<&'a dyn Examiner>,
    pub report: &'a (dyn Fn(&str) + Send + Sync),
    pub findings: &'a mut Findings,
}

impl Inquiry<'_> {
    /// Whatever keeps a question from its answer becomes a doubt.
    pub async fn conduct(mut self) {
        self.findings
            .doubts
            .extend(unrun::ask(self.trial, self.copy));
        let outcome = match self.trial.terms.intent {
            Intent::Change => self.question_change().await,
            Intent::Refactor => self.question_refactoring().await,
            Intent::Tests => self.question_tests().await,
            Intent::Other => Ok(()),
        };
        if let Err(cut) = outcome {
            self.findings.doubts.push(doubts::cut_short(&cut));
        }
    }

    /// Hidden tests have run with the others, so only an exam is left to sit.
    pub async fn repeat_exam(mut self) {
        if self.trial.terms.hidden.is_empty()
            && let Err(cut) = self.seek_confirmation().await
        {
            self.findings.doubts.push(doubts::cut_short(&cut));
        }
    }

    async fn question_change(&mut self) -> Result<(), Cut> {
        let trial = self.trial;
        (self.report)("Running the new tests on the old source");
        let mut flipped = flips::ask(&mut self.prober, trial).await?;
        self.findings.shift.fixed.clone_from(&flipped);
        if !self.is_repeatable(&flipped | &trial.new_tests()).await? {
            return Ok(());
        }
        if !self.prober.can_select {
            // The tests depend on others, so they may have failed only for having run alone.
            flipped = flips::ask(&mut self.prober, trial).await?;
            self.findings.shift.fixed.clone_from(&flipped);
        }
        if flipped.is_empty() {
            self.findings.doubts.push(doubts::no_effect(trial.changes));
            return Ok(());
        }
        let variants = block_in_place(|| variants::variants(trial.changes));
        if !variants.is_empty() && variants.iter().all(Variant::undoes_stub) {
            self.findings
                .doubts
                .push(doubts::untested(&variants[0], trial.changes));
            return Ok(());
        }
        let judges = Judges {
            likely: select_tests(&flipped),
            only: None,
        };
        self.try_variants(trial.changes, &variants, judges).await?;
        self.seek_confirmation().await
    }

    async fn question_refactoring(&mut self) -> Result<(), Cut> {
        let trial = self.trial;
        if block_in_place(|| trial.changes.iter().all(changes_only_prose)) {
            self.findings
                .doubts
                .push(doubts::no_code(&trial.changes[0]));
            return Ok(());
        }
        if !self.is_repeatable(trial.new_tests()).await? {
            return Ok(());
        }
        for change in changed_sources(trial.changes) {
            let content = change.after.as_ref();
            if content.is_some_and(|blob| syntax::parses(&change.path, &blob.bytes) != Some(true)) {
                self.findings.doubts.push(doubts::unparsed(change));
            }
        }
        let blanks = block_in_place(|| variants::blanked_functions(trial.changes));
        if blanks.is_empty() && changed_sources(trial.changes).is_empty() {
            let note = "no code that runs has changed, so independent tests could show nothing";
            self.findings.notes.push(note.to_owned());
            return Ok(());
        }
        let judges = Judges {
            likely: Default::default(),
            only: None,
        };
        self.try_variants(trial.changes, &blanks, judges).await?;
        self.seek_confirmation().await
    }

    async fn question_tests(&mut self) -> Result<(), Cut> {
        let trial = self.trial;
        for change in changed_sources(trial.changes) {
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
        let (sources, faults) = self.faults()?;
        if faults.is_empty() {
            self.findings.doubts.push(doubts::no_fault(self.subjects));
            return Ok(());
        }
        let judges = Judges {
            likely: select_tests(&tests),
            only: Some(tests),
        };
        self.try_variants(&sources, &faults, judges).await
    }

    /// The faults to plant in the subjects, and the change with an entry for each of those files.
    fn faults(&self) -> Result<(Vec<Change>, Vec<Variant>), Cut> {
        let mut sources = self.trial.changes.to_vec();
        let mut faults = Vec::new();
        for Subject { path, lines } in self.subjects {
            if Change::find(&sources, path).is_none() {
                let original = self.copy.original(path)?;
                let unchanged = Change {
                    path: path.clone(),
                    before: original.clone(),
                    after: original,
                };
                sources = overlaid(&sources, &[unchanged]);
            }
            if let Some(blob) = Change::find(&sources, path).and_then(|file| file.after.as_ref()) {
                faults.extend(block_in_place(|| {
                    variants::faults(path, blob, lines.clone())
                }));
            }
        }
        Ok((sources, faults))
    }

    /// A test that fails by chance would seem to catch variants, so this is asked before them.
    async fn is_repeatable(&mut self, tests: BTreeSet<String>) -> Result<bool, Cut> {
        (self.report)("Running the tests concerned again");
        let failures = reruns::ask(&mut self.prober, self.trial, &tests).await?;
        self.findings.doubts.extend(doubts::flaky(&failures));
        Ok(failures.is_empty())
    }

    async fn try_variants(
        &mut self,
        sources: &[Change],
        variants: &[Variant],
        judges: Judges,
    ) -> Result<(), Cut> {
        let count = variants.len();
        (self.report)(&format!(
            "Breaking the code to see if tests notice ({count})"
        ));
        let prober = &mut self.prober;
        mutants::ask(prober, self.trial, sources, variants, judges, self.findings).await
    }

    /// Only work that nothing is in doubt about is worth the cost of independent tests.
    async fn seek_confirmation(&mut self) -> Result<(), Cut> {
        let trial = self.trial;
        if !self.findings.doubts.is_empty() {
            return Ok(());
        }
        if !trial.terms.hidden.is_empty() {
            let version = Version {
                changes: trial.changes,
                usual: &trial.after,
            };
            let can_fail = mutants::can_fail(&mut self.prober, version, trial.hidden_tests());
            self.findings.set_confirmed(can_fail.await?);
            return Ok(());
        }
        let Some(examiner) = self.examiner else {
            let note = "there were no independent tests: neither `hidden` ones nor an exam";
            self.findings.notes.push(note.to_owned());
            return Ok(());
        };
        (self.report)("Setting an exam");
        // In a project that had no tests, the exam needs the runner that the worker has set up.
        let source = if trial.before.tests.is_empty() {
            trial.changes.to_vec()
        } else {
            let version = old_tests::version(trial, &[]);
            overlaid(&version, &old_tests::build_files_left_out(trial, &version))
        };
        exam::ask(&mut self.prober, trial, &source, examiner, self.findings).await
    }
}

fn changed_sources(changes: &[Change]) -> Vec<&Change> {
    let is_code = |change: &&Change| purpose(change) == Purpose::Source && !is_inert(change);
    block_in_place(|| changes.iter().filter(is_code).collect())
}

/// Whether the change is to a document, or only to the comments and layout of code.
fn changes_only_prose(change: &Change) -> bool {
    let (Some(old), Some(new)) = (&change.before, &change.after) else {
        return purpose(change) == Purpose::Document;
    };
    let code = |blob: &Blob| syntax::without_comments(&change.path, &blob.bytes);
    purpose(change) == Purpose::Document || (is_inert(change) && code(old) == code(new))
}
