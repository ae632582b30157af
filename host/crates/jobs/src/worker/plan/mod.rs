//! Runs a plan. Its steps are jobs that run in this worker too, so that they share one budget.

mod head;
mod landing;
mod split;
mod start;
mod whole;

use std::collections::HashSet;
use std::sync::Arc;

use tokio::task::{JoinSet, block_in_place};

use super::process;
use crate::app::App;
use crate::delegation::copies;
use crate::plans::{self, Move, Phase, Situation, Step, Whole};
use crate::session::Services;
use crate::state::Event;
use crate::{Ending, JobId, JobStore};
use base::config::Settings;
use base::error::{Code, Error, Result};
use base::text;
use head::Head;
use whole::Graded;

/// The stage in which steps work. They have stages of their own.
const STEPS: &str = "The steps";

/// What all parts of a plan's work need.
#[derive(Clone)]
struct PlanWork {
    app: Arc<App>,
    services: Services,
    settings: Arc<Settings>,
    id: JobId,
    head: Arc<Head>,
}

/// What has come to its end.
enum Ended {
    Job(JobId),
    Landing,
}

pub async fn run(
    app: &Arc<App>,
    services: Services,
    settings: &Arc<Settings>,
    id: JobId,
) -> Result<Ending> {
    let jobs = &app.jobs;
    jobs.record(id, Event::Start)?;
    sandbox::probe(settings, true).await?;
    jobs.set_progress(id, "Copying the project");
    let plan = PlanWork {
        head: Arc::new(block_in_place(|| Head::open(jobs, settings, id))?),
        app: app.clone(),
        services,
        settings: settings.clone(),
        id,
    };
    let mut signals = app.signal.listen()?;
    let mut tasks = JoinSet::new();
    let (mut running, mut is_landing) = (HashSet::new(), false);
    let mut graded: Option<Graded> = None;
    loop {
        signals.mark_unchanged();
        let steps = jobs.steps(id)?;
        let whole = match &graded {
            Some(graded) => graded.standing(jobs, id, &steps)?,
            None => Whole::Ungraded,
        };
        let next = plans::next_move(
            &steps,
            &Situation {
                running: &running,
                is_landing,
                width: settings.jobs.workers.get() as usize,
                whole,
                share_a_file: &|one, other| {
                    !paths_of(jobs, one).is_disjoint(&paths_of(jobs, other))
                },
            },
        );
        match next {
            Move::Split => plan.split().await?,
            Move::Begin(step) => block_in_place(|| plan.begin(step, &steps))?,
            Move::SendBack(step) => plan.send_back(step)?,
            Move::Run(step) => {
                running.insert(step.job);
                tasks.spawn(plan.clone().run_job(step.job));
            }
            Move::Land(step) => {
                is_landing = true;
                let (plan, step) = (plan.clone(), step.clone());
                tasks.spawn(async move { plan.land(&step).await.map(|()| Ended::Landing) });
            }
            Move::Idle => {
                let line = progress(&steps, plan.services.pauses.end());
                if jobs.load(id)?.progress != line {
                    jobs.set_stage(id, STEPS, &line);
                }
                tokio::select! {
                    Some(joined) = tasks.join_next() => match joined?? {
                        Ended::Job(job) => drop(running.remove(&job)),
                        Ended::Landing => is_landing = false,
                    },
                    // The caller may have answered or resumed a step.
                    Ok(()) = signals.changed() => {}
                    () = plan.services.pauses.changed() => {}
                }
            }
            Move::Ask(step) => {
                let question = step.question.as_deref().unwrap_or_default();
                return Err(Code::Waiting.error(format!("Step `{}` asks: {question}", step.name)));
            }
            Move::GradeWhole => graded = Some(plan.grade_whole(&steps).await?),
            Move::Mend => plan.add_mend(&steps)?,
            Move::Conclude => return plan.conclude(graded, shortfall(&steps)),
        }
    }
}

impl PlanWork {
    fn jobs(&self) -> &JobStore {
        &self.app.jobs
    }

    async fn run_job(self, id: JobId) -> Result<Ended> {
        process::bring_to_end(self.app.clone(), self.services.clone(), id).await?;
        self.app.signal.notify();
        block_in_place(|| copies::remove_if_over(self.jobs(), id))?;
        Ok(Ended::Job(id))
    }
}

/// The files that a step has changed. One that has just been sent back has them in the job before.
fn paths_of(jobs: &JobStore, step: &Step) -> HashSet<String> {
    let mut ids = jobs.predecessors(step.job).unwrap_or_default();
    ids.push(step.job);
    let files = ids
        .into_iter()
        .flat_map(|id| jobs.file_totals(id).unwrap_or_default());
    files.map(|file| file.path).collect()
}

/// `pause_end` is when a spent quota is reset.
fn progress(steps: &[Step], pause_end: Option<i64>) -> String {
    let landed = steps.iter().filter(|step| step.has_landed()).count();
    let mut line = format!("{landed} of {} steps landed", steps.len());
    if let Some(end) = pause_end {
        line += &format!(
            "; the quota is spent, so it sleeps until {}",
            base::format_time(end)
        );
    }
    for (phase, label) in [
        (Phase::Working, "at work"),
        (Phase::Asking, "asking"),
        (Phase::Failed, "failed"),
    ] {
        let those = steps.iter().filter(|step| step.phase == phase);
        let names: Vec<&str> = those.map(|step| step.name.as_str()).collect();
        if !names.is_empty() {
            line += &format!("; {label}: {}", text::head(&names.join(", "), 100));
        }
    }
    line
}

/// The error of a plan with steps that have not landed, which lets it be resumed.
fn shortfall(steps: &[Step]) -> Option<Error> {
    let missing = steps.iter().filter(|step| !step.has_landed()).count();
    if missing == 0 {
        return None;
    }
    let count = format!("{missing} of {} steps did not land", steps.len());
    if let Some(error) = steps.iter().find_map(Step::error_for_all) {
        return Some(error.clone().during(count));
    }
    let failed = steps.iter().filter(|step| step.phase == Phase::Failed);
    let describe = |step: &Step| format!("`{}`: {}", step.name, text::head(&step.detail(), 200));
    let reasons: Vec<String> = failed.map(describe).collect();
    Some(Code::TeamFailed.error(format!(
        "{count}; `resume` or `tell` redoes only those. {}",
        reasons.join(" ")
    )))
}
