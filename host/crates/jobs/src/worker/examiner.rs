//! Runs the examiner's role on the job's snapshot: at most twice for one task, however often the job
//! is resumed. A message to the job changes its task.

use std::sync::Arc;

use futures::future::BoxFuture;
use tokio::task::spawn_blocking;

use crate::changes::Stage;
use crate::delegation::{JobWorkspace, follow_up};
use crate::graders::Graders;
use crate::session::{Grants, Place, RoleRun, Services, Session, run_role_in_time};
use crate::spec::{Delegation, PinnedRole, Spec, test_commands};
use crate::{ExamRound, Job, JobId, JobStore, plans};
use base::config::Settings;
use base::error::Result;
use base::{Lock, text};
use evidence::grading::Intent;
use evidence::{Exam, Examiner, LocalLab, NotedRequirement, Panel};
use roles::{Outcome, Task};

const MOST_REQUIREMENTS: usize = 100;

pub struct ExaminerRole {
    services: Services,
    settings: Arc<Settings>,
    job: Job,
    spec: Arc<Spec>,
    role: PinnedRole,
    lab: Arc<LocalLab>,
    /// What every round is given.
    task: Task,
    /// The job before, if this one's own task adds nothing that an exam could test.
    same_exam_as: Option<JobId>,
}

/// What an exam is to be about, and who writes it.
pub struct ExamOrder {
    role: PinnedRole,
    /// The oldest first.
    tasks: Vec<String>,
    intent: Intent,
    commands: String,
    same_exam_as: Option<JobId>,
}

impl ExamOrder {
    pub fn of_delegation(
        jobs: &JobStore,
        job: &Job,
        spec: &Spec,
        edit: &Delegation,
    ) -> Result<Option<Self>> {
        let Some(role) = &edit.examiner else {
            return Ok(None);
        };
        let tasks = match (job.plan, spec.mends()) {
            (Some(plan), Some(_)) => vec![plans::words::task_of_whole(jobs, plan)?],
            (Some(_), None) => vec![spec.task.clone()],
            (None, check) => {
                let check = check.map(|id| jobs.spec(id)).transpose()?;
                let checked = check.and_then(|it| it.work.graders()?.task.clone());
                let mut inherited = follow_up::inherited_tasks(jobs, job.id)?;
                // A plan's own task is only its goal.
                if let Some(plan) = follow_up::plan_within(jobs, job.id)? {
                    let goal = follow_up::task_with_notes(jobs, plan)?;
                    if let Some(task) = inherited.iter_mut().find(|task| **task == goal) {
                        *task = plans::words::task_of_whole(jobs, plan)?
                            + &follow_up::added_later(&jobs.notes(plan, 0)?);
                    }
                }
                checked
                    .into_iter()
                    .chain(inherited)
                    .chain([spec.task.clone()])
                    .collect()
            }
        };
        let asks_nothing_new = job.plan.is_some() || !edit.grading.own_intent().has_exam();
        let earlier = spec.continues().or(spec.mends());
        Ok(Some(Self {
            role: role.clone(),
            tasks,
            intent: edit.grading.intent,
            commands: test_commands(&edit.verify, &edit.checks),
            same_exam_as: earlier.filter(|_| asks_nothing_new),
        }))
    }

    pub fn of_graders(graders: &Graders) -> Option<Self> {
        Some(Self {
            role: graders.examiner.clone()?,
            tasks: vec![graders.task.clone()?],
            intent: graders.grading.intent,
            commands: test_commands(&graders.verify, &graders.checks),
            same_exam_as: None,
        })
    }
}

impl ExaminerRole {
    pub fn for_order(
        services: &Services,
        settings: &Arc<Settings>,
        job: &Job,
        spec: &Arc<Spec>,
        order: ExamOrder,
        lab: Arc<LocalLab>,
    ) -> Arc<dyn Examiner> {
        let task = Task {
            files: spec.files.clone(),
            extras: vec![
                ("intent".into(), order.intent.to_string()),
                ("test-command".into(), order.commands),
            ],
            ..Task::new(order.tasks.join("\n\nAnd then, as a follow-up:\n\n"))
        };
        Arc::new(Self {
            services: services.clone(),
            settings: settings.clone(),
            job: job.clone(),
            spec: spec.clone(),
            role: order.role,
            lab,
            task,
            same_exam_as: order.same_exam_as,
        })
    }

    /// Brings the round to its end, unless it is there already.
    async fn finish(&self, mut round: ExamRound) -> Result<Exam> {
        let jobs = &self.services.jobs;
        let id = self.job.id;
        let mut _turn = None;
        if !round.ended && id.attempt_number().is_some() {
            _turn = Some(self.wait_for_turn(&round).await?);
            round = self.shared_or_own(round)?;
        }
        if !round.ended {
            // A replay needs the same task, whatever the worker has changed since.
            jobs.save_exam_round(id, &round)?;
            match self.run(&round).await {
                Ok(outcome) => {
                    add_requirements(&mut round.requirements, &outcome);
                    round.state = outcome.state;
                }
                Err(error) if error.code.is_own_fault() => return Err(error),
                Err(error) => round.failure = Some(text::head(&error.to_string(), 400)),
            }
            round.ended = true;
            jobs.save_exam_round(id, &round)?;
        }
        Ok(Exam {
            changes: jobs.changes(id, Stage::Exam)?,
            problem: round.problem,
            failure: round.failure,
            requirements: round.requirements,
        })
    }

    /// Of the attempts whose signatures agree, one at a time has its exam written.
    async fn wait_for_turn(&self, round: &ExamRound) -> Result<Lock> {
        let home = self.settings.home.clone();
        let signatures = text::sha256(&round.signatures);
        let name = format!("exam-{}-{signatures}", self.job.id.owner());
        spawn_blocking(move || Lock::wait(&home, &name)).await?
    }

    /// The round as another attempt has ended it, or else as it is.
    fn shared_or_own(&self, round: ExamRound) -> Result<ExamRound> {
        let jobs = &self.services.jobs;
        jobs.share_exam(self.job.id, &round)?;
        let latest = jobs.latest_exam_round(self.job.id)?;
        let shared = latest.filter(|latest| latest.ended && latest.number >= round.number);
        Ok(shared.unwrap_or(round))
    }

    async fn run(&self, round: &ExamRound) -> Result<Outcome> {
        let mut task = self.task.clone();
        task.state.clone_from(&round.state);
        let signatures = self.settings.redact(&round.signatures);
        task.extras.push(("signatures".into(), signatures));
        if let Some(problem) = &round.problem {
            task.extras.push(("exam-problem".into(), problem.clone()));
        }
        let so_far = self.services.jobs.changes(self.job.id, Stage::Exam)?;
        let run = RoleRun {
            role: self.role.clone(),
            grants: Grants::WORKER,
            place: Place::Copy(
                JobWorkspace::for_examiner(self.settings.clone(), &self.lab, so_far).await?,
            ),
            panel: Panel::default(),
        };
        let session = Session::for_worker(
            self.services.clone(),
            self.settings.clone(),
            &self.job,
            self.spec.clone(),
            round.number,
        )?;
        run_role_in_time(&session, run, task).await
    }
}

/// One that is noted again keeps its place, and has the tests of both times.
fn add_requirements(known: &mut Vec<NotedRequirement>, outcome: &Outcome) {
    let noted = outcome
        .extra("requirements")
        .and_then(|json| serde_json::from_str(json).ok());
    let noted: Vec<NotedRequirement> = noted.unwrap_or_default();
    for new in noted {
        match known.iter_mut().find(|it| it.text == new.text) {
            Some(same) => same.tests.extend(new.tests),
            None => known.push(new),
        }
    }
    known.truncate(MOST_REQUIREMENTS);
}

impl Examiner for ExaminerRole {
    fn task(&self) -> Result<String> {
        let notes = follow_up::added_later(&self.services.jobs.notes(self.job.id, 0)?);
        Ok(format!("{}{notes}", self.task.text))
    }

    fn write(&self, signatures: String) -> BoxFuture<'_, Result<Exam>> {
        Box::pin(async move {
            let (jobs, id) = (&self.services.jobs, self.job.id);
            let last_note = jobs.notes(id, 0)?.last().map_or(0, |note| note.id as i64);
            if let Some(earlier) = self.same_exam_as {
                jobs.take_over_exam(id, earlier)?;
            }
            let round = match jobs.latest_exam_round(id)? {
                Some(round) if round.last_note >= last_note => round,
                outdated => {
                    jobs.discard_exam(id)?;
                    ExamRound {
                        number: outdated.map_or(1, |round| round.number + 1),
                        signatures,
                        last_note,
                        ..ExamRound::default()
                    }
                }
            };
            self.finish(round).await
        })
    }

    fn mend(&self, problem: String) -> BoxFuture<'_, Result<Exam>> {
        Box::pin(async move {
            let latest = self.services.jobs.latest_exam_round(self.job.id)?;
            let earlier = latest.unwrap_or_default();
            let round = ExamRound {
                number: earlier.number + 1,
                problem: Some(problem),
                ended: false,
                failure: None,
                ..earlier
            };
            self.finish(round).await
        })
    }
}
