//! Runs one model on one task as an ordinary job, or takes up the job that an earlier run left, and
//! judges its diff.

use tokio::sync::watch;
use tokio::task::block_in_place;

use super::past_copy::PastCopy;
use super::plan::Plan;
use super::report::Score;
use super::tasks::Task;
use base::error::{Cause, Code, Error, Result};
use jobs::changes::Stage;
use jobs::spec::Replay;
use jobs::worker::{self, inbox, recovery};
use jobs::{Job, JobId, TrialRow};
use sandbox::copy;

const MOST_FAILURES_NAMED: usize = 5;

/// The trials of one run, which share its budget.
pub struct Trials<'a> {
    plan: &'a Plan,
    budget_usd: Option<f64>,
    /// By this run, on models whose price is known.
    pub spent_usd: f64,
    under_way: Option<UnderWay>,
}

struct UnderWay {
    row: TrialRow,
    job: JobId,
    /// What the job had cost before this run took it up.
    earlier_usd: f64,
}

impl<'a> Trials<'a> {
    pub fn new(plan: &'a Plan, budget_usd: Option<f64>) -> Self {
        Self {
            plan,
            budget_usd,
            spent_usd: 0.0,
            under_way: None,
        }
    }

    pub fn is_done(&self, task: &Task, model: &str) -> Result<bool> {
        let score: Option<Score> = self.plan.app.jobs.trial_score(&task.key, model)?;
        Ok(score.is_some())
    }

    pub fn forget(&self, task: &Task, model: &str) -> Result<()> {
        self.plan.app.jobs.forget_trial(&task.key, model)
    }

    /// Gives no score if the run's budget is spent first. After that or an error, the trial stays
    /// open, and a later run goes on with its job.
    pub async fn run(
        &mut self,
        task: &Task,
        model: &str,
        status: &watch::Sender<String>,
    ) -> Result<Option<Score>> {
        let app = &self.plan.app;
        let left_usd = self.budget_usd.map(|budget| budget - self.spent_usd);
        if left_usd.is_some_and(|left| left <= 0.0) {
            return Ok(None);
        }
        let under_way = self.start(task, model, left_usd).await?;
        let id = under_way.job;
        self.under_way = Some(under_way);
        let job = worker::wait(app, id, None, status).await?;
        let row = self.settle(&job)?;
        if let Some(error) = interruption(&job) {
            if error.cause == Some(Cause::EvalBudget) {
                return Ok(None);
            }
            return Err(error.clone().during(format!("{model} in {id}")));
        }

        status.send_replace("Running the commit's tests".to_owned());
        let mut failures = self.judge(task, id).await?;
        failures.truncate(MOST_FAILURES_NAMED);
        let score = Score {
            model: model.to_owned(),
            job_id: id,
            solved: failures.is_empty(),
            failures,
            verdict: job.verdict,
            grade: job.grade(),
            cost: job.spending.cost(),
            seconds: row.milliseconds as f64 / 1000.0,
            error: job.error,
        };
        app.jobs.save_trial_score(row.id, &score)?;
        Ok(Some(score))
    }

    /// Ends the job that a dropped [`Self::run`] was waiting for, so that it spends no more.
    pub fn stop(&mut self) -> Result<()> {
        if let Some(under_way) = &self.under_way {
            let job = worker::cancel(&self.plan.app, under_way.job)?;
            self.settle(&job)?;
        }
        Ok(())
    }

    async fn start(&self, task: &Task, model: &str, left_usd: Option<f64>) -> Result<UnderWay> {
        let app = &self.plan.app;
        let mut row = app.jobs.open_trial(&task.key, model)?;
        let Some(id) = app.jobs.job_of_trial(row.id)? else {
            let replay = Replay {
                commit: task.parent.clone(),
                trial: row.id,
            };
            let spec = self.plan.job(&task.commit.message, model, replay).await?;
            row.allowance_usd = left_usd;
            row.milliseconds = 0;
            row.started_at = Some(base::now());
            app.jobs.save_trial(&row)?;
            return Ok(UnderWay {
                row,
                job: worker::submit(app, &spec)?,
                earlier_usd: 0.0,
            });
        };

        let job = app.jobs.load(id)?;
        let must_resume = interruption(&job).is_some();
        let earlier_usd = job.spending.priced_usd;
        row.allowance_usd = left_usd.map(|left| earlier_usd + left);
        if must_resume {
            stop_clock(&mut row, &job);
            row.started_at = Some(base::now());
        }
        app.jobs.save_trial(&row)?;
        if must_resume {
            worker::resume(app, id)?;
        } else if relaunches(&recovery::recover(app, id)?) > relaunches(&job) {
            // Nobody knows when its worker died, and that may have been days ago.
            row.started_at = Some(base::now());
            app.jobs.save_trial(&row)?;
        }
        Ok(UnderWay {
            row,
            job: id,
            earlier_usd,
        })
    }

    /// Books the time and the money of the job that was under way, which has ended.
    fn settle(&mut self, job: &Job) -> Result<TrialRow> {
        let Some(mut under_way) = self.under_way.take() else {
            return Err(Code::Internal.error("no trial is under way"));
        };
        self.spent_usd += job.spending.priced_usd - under_way.earlier_usd;
        stop_clock(&mut under_way.row, job);
        self.plan.app.jobs.save_trial(&under_way.row)?;
        inbox::mark_fetched(&self.plan.app, job)?;
        Ok(under_way.row)
    }

    async fn judge(&self, task: &Task, id: JobId) -> Result<Vec<String>> {
        let settings = &self.plan.settings;
        let work = self.plan.app.jobs.changes(id, Stage::Diff)?;
        if work.is_empty() {
            return Ok(vec!["nothing was changed".to_owned()]);
        }
        let hash = &task.commit.hash;
        let changes = block_in_place(|| copy::changes_between(settings, &task.parent, hash))?;
        let copy = PastCopy::new(settings)?;
        let runner = copy.runner(settings, &task.parent, changes).await?;
        match runner.judge(&task.tests, &work).await {
            // The work has a file where the tests need a folder, or lacks a check's folder.
            Err(error) if matches!(error.code, Code::Conflict | Code::NotFound) => {
                Ok(vec![error.message])
            }
            outcome => outcome,
        }
    }
}

/// The job's error, unless that counts against its model. An outage, a missing key or the money that
/// other jobs have spent says nothing of it.
fn interruption(job: &Job) -> Option<&Error> {
    let error = job.error.as_ref()?;
    let is_own_failure = match error.code {
        _ if error.cause == Some(Cause::EndlessReply) => true,
        Code::RoleFailed | Code::ContextTooLong | Code::ContentFiltered | Code::EmptyReply => true,
        Code::BudgetExceeded => !matches!(error.cause, Some(Cause::EvalBudget | Cause::DayBudget)),
        // A server that refuses the very first request is not set up right.
        Code::InvalidArgument => job.spending.prompt_tokens > 0,
        _ => false,
    };
    if is_own_failure { None } else { Some(error) }
}

fn relaunches(job: &Job) -> u32 {
    job.state.launches().relaunches
}

/// The time between two runs of `eval` is no part of the job's.
fn stop_clock(row: &mut TrialRow, job: &Job) {
    if let (Some(start), Some(end)) = (row.started_at.take(), job.state.finished_at()) {
        row.milliseconds += (end - start).max(0);
    }
}
