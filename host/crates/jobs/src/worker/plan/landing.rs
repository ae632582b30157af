//! The merge queue: a step lands if its work is good enough, merges onto the head, and passes there.

use tokio::task::block_in_place;

use super::PlanWork;
use crate::changes::Stage;
use crate::delegation::{self, Checkpoints};
use crate::plans::{Origin, Setback, Step, grade_to_land};
use crate::spec::Delegation;
use crate::worker::briefing;
use crate::{Ending, Job, PackedChanges};
use base::error::Result;
use base::{ChangeSet, text};
use evidence::Verdict;
use evidence::assessment::DoubtCode;
use evidence::grading::Intent;

const MOVED_ON: &str = "Other steps have landed since you began, and your copy now has their work \
    together with yours. Keep what both do.";

impl PlanWork {
    pub(super) async fn land(&self, step: &Step) -> Result<()> {
        let jobs = self.jobs();
        let outcome = self.merged_and_tested(step).await;
        jobs.set_progress(step.job, "");
        let landed = match outcome? {
            Ok(landed) => landed,
            Err(setback) => return jobs.refuse_landing(self.id, step.job, &setback),
        };
        let before = self.head.changes();
        let mut after = before.overlay(&landed).changes;
        after.retain(|change| !change.is_empty());
        let checkpoint = Checkpoints::new(Stage::Diff, before)
            .next(after.clone())
            .await?;
        let landed = block_in_place(|| PackedChanges::of(&landed));
        if jobs.land_step(self.id, step, &landed, &checkpoint)? {
            self.head.move_to(after);
        }
        Ok(())
    }

    /// The step's diff as it applies to the head.
    async fn merged_and_tested(&self, step: &Step) -> Result<Result<ChangeSet, Setback>> {
        let jobs = self.jobs();
        let (job, edit) = (
            jobs.load(step.job)?,
            &jobs.spec(step.job)?.work.into_edit()?,
        );
        if let Some(setback) = self.objection(step, &job, edit)? {
            return Ok(Err(setback));
        }
        let (head, diff) = (self.head.changes(), jobs.changes(job.id, Stage::Diff)?);
        let on_head = |path: &str| match head.find(path) {
            Some(change) => Ok(change.after.clone()),
            None => self.head.copy.original(path),
        };
        let merged = block_in_place(|| diff.rebase(on_head))?;
        if !merged.conflicts.is_empty() {
            let paths: Vec<&str> = merged.conflicts.iter().map(|it| &*it.change.path).collect();
            let paths = text::head(&paths.join(", "), 200);
            return Ok(Err(again(
                format!("it clashes with other steps in {paths}."),
                MOVED_ON,
            )));
        }
        let mut landed = merged.changes;
        landed.retain(|change| !change.is_empty());

        let tree = block_in_place(|| self.head.copy.manifest().with(&head).with(&landed));
        if landed.is_empty() || jobs.verified_tree(job.id, &diff)? == Some(tree) {
            return Ok(Ok(landed));
        }
        let verifying =
            delegation::verify_on_head(jobs, &self.settings, self.id, &job, head, &landed);
        let found = match verifying.await {
            Ok(found) => found,
            Err(error) if error.code.is_own_fault() => return Err(error),
            Err(error) => {
                return Ok(Err(at_last(
                    format!("its merge could not be tested: {error}"),
                    MOVED_ON,
                )));
            }
        };
        let Some(fault) = why_not(&found, edit) else {
            return Ok(Ok(landed));
        };
        let facts = briefing::of_findings(jobs, job.id, &found, &edit.grading)?;
        let request = format!("{MOVED_ON} Together they fall short, so mend that.\n{facts}");
        Ok(Err(again(
            format!("together with the other steps, {fault}"),
            request,
        )))
    }

    /// What speaks against the work by itself.
    fn objection(&self, step: &Step, job: &Job, edit: &Delegation) -> Result<Option<Setback>> {
        if let Some(error) = &job.error {
            return Ok(Some(again(error.message.clone(), MOVED_ON)));
        }
        if !self.jobs().unheard_notes(job.id)?.is_empty() {
            let request = "You have done this task, but a message came too late for it.";
            return Ok(Some(again(
                "it has not heard your message.".into(),
                request,
            )));
        }
        if self.is_mistaken_for_documents(step, edit)? {
            let request = "This task changes code, so it needs tests that fail without the change. \
                           Add any that are missing, and say what you have changed.";
            return Ok(Some(Setback {
                intent: Some(Intent::Change),
                ..again("it changes code, and has had no exam.".into(), request)
            }));
        }
        let found = job.findings();
        let Some(reason) = why_not(&found, edit) else {
            return Ok(None);
        };
        let facts = briefing::of_findings(self.jobs(), job.id, &found, &edit.grading)?;
        let request = format!(
            "Your work on this task is in your copy, and fell short. Look again, since what was \
             missing may be there now, and finish it.\n{facts}"
        );
        Ok(Some(at_last(reason, request)))
    }

    /// The guess can only be put right in this direction. A diff without code may be work left undone.
    fn is_mistaken_for_documents(&self, step: &Step, edit: &Delegation) -> Result<bool> {
        let is_guessed = step.origin == Origin::Caller
            && edit.step.as_ref().is_some_and(|it| !it.is_intent_callers);
        if !is_guessed || edit.grading.intent != Intent::Other {
            return Ok(false);
        }
        let diff = self.jobs().changes(step.job, Stage::Diff)?;
        Ok(block_in_place(|| evidence::intent_of(&diff)).has_exam())
    }
}

/// Why work with these findings may not land.
fn why_not(found: &Ending, edit: &Delegation) -> Option<String> {
    let (evidence, needed) = (found.evidence.as_ref(), grade_to_land(&edit.grading));
    let grade = evidence.map(|it| it.grade()).unwrap_or_default();
    let has_passed = found.verdict == Some(Verdict::Passed);
    let has_given_up = evidence.is_some_and(|it| it.has(DoubtCode::GaveUp));
    if has_passed && grade >= needed && !has_given_up {
        return None;
    }
    Some(match evidence.and_then(|it| it.doubts.first()) {
        Some(doubt) if has_given_up => text::one_line(&doubt.detail),
        Some(doubt) => format!(
            "it is {grade}, with {}.",
            doubt.headline().trim_end_matches('.')
        ),
        None if has_passed => format!("it is {grade}, and has to be {needed}."),
        None => format!(
            "its verdict is {}.",
            found.verdict.unwrap_or(Verdict::Unverified)
        ),
    })
}

fn again(reason: String, request: impl Into<String>) -> Setback {
    Setback {
        reason,
        request: request.into(),
        is_final: false,
        intent: None,
    }
}

fn at_last(reason: String, request: impl Into<String>) -> Setback {
    Setback {
        is_final: true,
        ..again(reason, request)
    }
}
