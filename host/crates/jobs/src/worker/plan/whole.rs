//! Grades all that has landed as one change, since parts that mock each other can each pass and still
//! not work together.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::task::block_in_place;

use super::PlanWork;
use crate::checking::CheckedChange;
use crate::delegation::follow_up::added_later;
use crate::delegation::{copies, require_merge};
use crate::graders::Graders;
use crate::journal::track_of_hearing;
use crate::link::LinkKind;
use crate::plans::{self, Order, Origin, Step, Whole, words};
use crate::spec::Delegation;
use crate::worker::briefing;
use crate::worker::finished::{self, FinishedChange};
use crate::{Ending, JobId, JobStore, Withheld};
use base::error::{Code, Error, Result};
use base::text;
use evidence::Verdict;
use evidence::assessment::{Assessment, DoubtCode, Review};
use roles::Outcome;
use sandbox::copy::PrivateCopy;

/// The grade of the head at one time.
pub struct Graded {
    landings: usize,
    /// The id of the caller's last message by then.
    heard: u64,
    found: Ending,
}

impl Graded {
    pub fn standing(&self, jobs: &JobStore, plan: JobId, steps: &[Step]) -> Result<Whole> {
        if self.landings != landed(steps).count() || self.heard != last_note(jobs, plan)? {
            return Ok(Whole::Ungraded);
        }
        let mut doubts = self.found.evidence.iter().flat_map(|it| &it.doubts);
        let has_faults = self.found.verdict == Some(Verdict::Failed)
            || doubts
                .any(|it| !matches!(it.code, DoubtCode::Incomplete | DoubtCode::NoTestResults));
        Ok(match has_faults && self.found.error.is_none() {
            true => Whole::HasFaults,
            false => Whole::Settled,
        })
    }
}

impl PlanWork {
    pub(super) async fn grade_whole(&self, steps: &[Step]) -> Result<Graded> {
        let jobs = self.jobs();
        let (landings, heard) = (landed(steps).count(), last_note(jobs, self.id)?);
        let mut spec = jobs.spec(self.id)?;
        let edit = spec.work.edit_mut()?;
        edit.grading = block_in_place(|| plans::grading_of_whole(jobs, edit, steps))?;
        jobs.update_spec(self.id, |spec| spec.work.set_grading(&edit.grading))?;
        let mut graders = graders(edit, words::task_of_whole(jobs, self.id)?);
        if steps.iter().any(|step| step.error_for_all().is_some()) {
            graders = graders
                .without_models("the plan stopped early, so the whole had no exam and no review");
        }
        let background =
            graders.task.clone().unwrap_or_default() + &added_later(&jobs.notes(self.id, 0)?);
        let snapshot = text::sha256(self.head.copy.manifest().encode());
        let mut change = FinishedChange {
            name: "the steps together".into(),
            checked: CheckedChange {
                changes: self.head.changes(),
                ..CheckedChange::default()
            },
            // Each head has a review of its own, which a worker that takes over replays.
            track: track_of_hearing(&format!("{landings} {snapshot} {background}")),
            background,
            graders,
            rulings: Vec::new(),
        };
        for step in landed(steps) {
            self.add_findings_of(step, &mut change)?;
        }
        let copy = block_in_place(|| self.copy_of_snapshot())?;
        let (job, spec) = (jobs.load(self.id)?, Arc::new(spec));
        let (mut found, review_error) =
            finished::grade(&self.services, &self.settings, &job, &spec, copy, change).await?;
        // The plan can then be resumed, which is cheaper than reading all of it.
        found.error = review_error.map(|error| error.during("the whole could not be reviewed"));
        jobs.save_findings(self.id, &found)?;
        Ok(Graded {
            landings,
            heard,
            found,
        })
    }

    /// The whole answers for what was found of a step, and has what the judge has cleared of that.
    fn add_findings_of(&self, step: &Step, whole: &mut FinishedChange) -> Result<()> {
        let jobs = self.jobs();
        let job = jobs.load(step.job)?;
        if !job.has_cleared_its_failures() {
            jobs.inherit_failed_exams(self.id, job.id)?;
        }
        whole
            .rulings
            .extend(job.evidence.into_iter().flat_map(|it| it.rulings));
        Ok(())
    }

    /// This blocks.
    pub(super) fn copy_of_snapshot(&self) -> Result<PrivateCopy> {
        let mut copy = copies::create_before_plan(&self.settings, self.id, self.id)?;
        copy.hide(|path| self.head.copy.hidden().contains(path));
        Ok(copy)
    }

    /// Adds a step that is graded together with the head, and so has to settle what was found there.
    pub(super) fn add_mend(&self, steps: &[Step]) -> Result<()> {
        let jobs = self.jobs();
        let spec = jobs.spec(self.id)?;
        let found = jobs.load(self.id)?.findings();
        let facts = briefing::of_findings(
            jobs,
            self.id,
            &found,
            &spec.work.clone().into_edit()?.grading,
        )?;
        let mut names = (1..).map(|number| format!("mend-{number}"));
        let is_free = |name: &String| steps.iter().all(|it| !it.name.eq_ignore_ascii_case(name));
        let order = Order {
            id: names.find(is_free).unwrap_or_default(),
            task: format!(
                "Mend what the check of the whole has found.\n\nAll steps of the plan are in your \
                 copy, and together they fall short.\n{facts}"
            ),
            after: steps.iter().map(|step| step.name.clone()).collect(),
            ..Order::default()
        };
        let mut step = plans::new_step(&self.settings, &spec, order, Origin::Mend)?;
        step.spec.links = LinkKind::Mends.to([self.id]);
        jobs.add_steps(self.id, &[step])
    }

    /// `shortfall` is the error for the steps that have not landed.
    pub(super) fn conclude(
        &self,
        graded: Option<Graded>,
        shortfall: Option<Error>,
    ) -> Result<Ending> {
        let jobs = self.jobs();
        let (heard, mut ending) = match graded {
            Some(graded) => (graded.heard, graded.found),
            None => (last_note(jobs, self.id)?, Ending::default()),
        };
        ending.error = shortfall.or(ending.error);
        if ending.error.is_none() && ending.evidence.is_none() {
            return Err(Code::Internal.error("the plan has ended without a grade"));
        }
        // With `apply`, the attempt to apply says this.
        if !jobs.spec(self.id)?.work.into_edit()?.apply
            && let Err(error) = block_in_place(|| require_merge(jobs, &self.settings, self.id))
            && error.code == Code::Conflict
        {
            ending.withhold(Withheld::Conflict(format!(
                "it does not merge with the project: {}",
                error.message
            )));
        }
        let mut extras = vec![("heard".to_owned(), heard.to_string())];
        extras.extend(ending.evidence.iter().flat_map(review_extras));
        ending.outcome = Some(Outcome {
            extras,
            ..Outcome::new(plans::summary(jobs, self.id, self.id, &ending)?)
        });
        Ok(ending)
    }
}

fn landed(steps: &[Step]) -> impl Iterator<Item = &Step> {
    steps.iter().filter(|step| step.has_landed())
}

fn last_note(jobs: &JobStore, plan: JobId) -> Result<u64> {
    Ok(jobs.notes(plan, 0)?.last().map_or(0, |note| note.id))
}

fn graders(edit: &Delegation, task: String) -> Graders {
    Graders {
        task: Some(task),
        is_task_callers: false,
        verify: edit.verify.clone(),
        checks: edit.checks.clone(),
        grading: edit.grading.clone(),
        examiner: edit.examiner.clone(),
        judge: edit.judge.clone(),
        why_no_exam: None,
        reviewer: edit.plan.as_ref().map(|plan| plan.reviewer.clone()),
        endpoints: edit.endpoints.clone(),
    }
}

/// The review as a role would report it, which is where a later verification and a follow-up look.
fn review_extras(evidence: &Assessment) -> [(String, String); 2] {
    let doubts = evidence.doubts.iter();
    let open = doubts.filter(|doubt| doubt.code == DoubtCode::ReviewOpen);
    let findings: Value = open
        .map(|doubt| {
            let at = doubt.at.as_ref();
            let line = at.and_then(|at| at.range()).map(|lines| *lines.start());
            json!({"path": at.and_then(|at| at.path()), "line": line, "text": doubt.text})
        })
        .collect();
    let review = match evidence.review {
        Review::None => "failed".to_owned(),
        other => other.to_string(),
    };
    [
        ("review".into(), review),
        ("open-findings".into(), findings.to_string()),
    ]
}
