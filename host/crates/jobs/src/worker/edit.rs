//! A job in which a role edits a private copy.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::examiner::{ExamOrder, ExaminerRole};
use super::judge::JudgeRole;
use super::{briefing, queue, recall};
use crate::delegation::{JobWorkspace, sensitive};
use crate::session::{Grants, Place, RoleRun, Services, Session, run_role, time_is_up};
use crate::spec::{Delegation, Spec};
use crate::usage::out_of_time;
use crate::{Ending, Job, Warning};
use base::config::Settings;
use base::error::{Code, Result};
use evidence::Panel;
use evidence::grading::Subject;

/// How much of `[budget] job_seconds` a job's ended attempts have used. Time side by side counts once.
pub type TimeUsed = Mutex<Duration>;

/// Does the work of a job, or the rest of it. An error means that its role never started.
pub async fn run(
    services: Services,
    settings: &Arc<Settings>,
    job: &Job,
    spec: &Arc<Spec>,
    edit: &Delegation,
    time_used: &TimeUsed,
) -> Result<Ending> {
    let jobs = &services.jobs;
    // Plans have places of their own, so that a long or sleeping one holds up no delegation.
    let lane = match job.plan {
        Some(_) => format!("{} for plans", edit.role.model),
        None => edit.role.model.clone(),
    };
    let _place = queue::take_place(jobs, settings, job.id, &lane).await?;
    sandbox::probe(settings, true).await?;
    let attached: Vec<String> = spec
        .files
        .iter()
        .map(|file| Subject::named(&file.path).path)
        .collect();
    let workspace = JobWorkspace::set_up(jobs, settings, job, edit, &attached).await?;
    let mut task = spec.role_task();
    let lost_conversation = recall::recall(jobs, job, edit, &mut task)?;

    if let (Some(check), None) = (spec.mends(), spec.continues().or(job.plan)) {
        task.text += &format!("\n\n{}", briefing::of_check(jobs, check)?);
    }

    let lab = workspace.lab()?.clone();
    let judge = edit.judge.as_ref();
    let mut panel = Panel {
        judge: judge.map(|role| JudgeRole::of(&services, settings, job, spec, role, &lab)),
        examiner: ExamOrder::of_delegation(jobs, job, spec, edit)?
            .map(|order| ExaminerRole::for_order(&services, settings, job, spec, order, lab)),
    };
    let session = Session::for_worker(services.clone(), settings.clone(), job, spec.clone(), 0)?;
    let run = RoleRun {
        role: edit.role.clone(),
        grants: Grants {
            crew: edit.dispatch.is_some(),
            ask: edit.may_ask,
            ..Grants::WORKER
        },
        place: Place::Copy(workspace.clone()),
        panel: panel.clone(),
    };
    let limit = settings.budget.job_seconds.0;
    let (used_before, started) = (*time_used.lock(), Instant::now());
    let paused_before = services.pauses.total();
    let not_its_own =
        || workspace.evidence_time() + services.pauses.total().saturating_sub(paused_before);
    let used = || used_before + started.elapsed().saturating_sub(not_its_own());
    let mut ending = tokio::select! {
        biased;
        error = workspace.until_hopeless() => return Ok(error.into()),
        outcome = run_role(&session, run, task) => Ending::of(outcome),
        () = time_is_up(used, limit) => out_of_time(&settings.budget).into(),
    };
    {
        let mut longest = time_used.lock();
        *longest = used().max(*longest);
    }
    if ending.question.is_some() {
        return Ok(ending);
    }
    if ending.error_code().is_some_and(Code::is_own_fault) {
        // The copy may be ahead of the stored diff, and a verdict is for that diff alone.
        return Ok(ending);
    }

    jobs.set_progress(job.id, "Verifying");
    // Unfinished work is weak whatever an exam would say.
    if ending.error.is_some() {
        panel = Panel::default();
    }
    if let Err(error) = conclude(&workspace, &panel, &mut ending).await {
        ending.error.get_or_insert(error);
    }
    ending
        .warnings
        .extend(sensitive::among(workspace.changed_names().into_iter()));
    ending.note(workspace.sparse_warning().await?);
    ending.note(lost_conversation);
    ending.note(session.warnings(""));
    // An error with no change says all there is to say.
    if ending.error.is_none() || !workspace.changes().is_empty() {
        ending.warn_of_evidence();
    }
    ending
        .warnings
        .splice(..0, workspace.values_warning().map(Warning::Note));
    Ok(ending)
}

/// Adds the verdict and the grade to the role's `ending`.
async fn conclude(workspace: &JobWorkspace, panel: &Panel, ending: &mut Ending) -> Result<()> {
    let (judgement, summary, assessment) =
        workspace.conclude(panel, ending.outcome.as_ref()).await?;
    ending.verdict = Some(judgement.verdict());
    ending.verify = Some(summary);
    ending.note(judgement.warnings());
    ending.evidence = Some(assessment);
    Ok(())
}
