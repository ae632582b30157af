//! Removes what is old: jobs with their journals and logs, and what dead processes left behind.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::Duration;

use super::{launch, log};
use crate::app::App;
use crate::delegation::{InTree, copies, follow_up};
use crate::link::LinkKind;
use crate::{JobId, JobStore, OldJob};
use base::Lock;
use base::config::replace_file;
use base::error::{Code, Result};
use sandbox::copy;

const DAY: Duration = Duration::from_secs(86_400);
const KEEP_COMPILED: Duration = Duration::from_secs(90 * 86_400);

/// Prunes, unless some process has within the last day.
pub fn daily(app: &App) -> Result<()> {
    remove_leftovers(&app.jobs)?;
    unpin_unneeded_roles(app);
    let mark = app.environment.home.data.join("store/pruned");
    if let Ok(pruned_at) = fs::metadata(&mark).and_then(|mark| mark.modified())
        && pruned_at.elapsed().is_ok_and(|since| since < DAY)
    {
        return Ok(());
    }
    replace_file(&mark, b"")?;
    // An unfinished job may need the very version of a role that it began with.
    if !app.jobs.has_unfinished()? {
        app.roles.compiler.prune(KEEP_COMPILED);
    }
    copy::prune_kept(&app.environment.home)?;
    older_than(app, app.settings()?.jobs.keep_days)?;
    Ok(())
}

/// Removes the jobs of all projects that ended over `days` ago and hold nothing that is still
/// needed, and says how many.
pub fn older_than(app: &App, days: u32) -> Result<usize> {
    let jobs = &app.jobs;
    let time = base::now() - i64::from(days) * DAY.as_millis() as i64;
    let mut by_project: BTreeMap<String, Vec<OldJob>> = BTreeMap::new();
    for job in jobs.old_jobs(time)? {
        by_project.entry(job.project.clone()).or_default().push(job);
    }
    let mut removed = 0;
    for (project, old_jobs) in by_project {
        let ids = needless(InTree::new(jobs, Path::new(&project)), &old_jobs)?;
        for id in &ids {
            follow_up::hand_down_tasks(jobs, *id)?;
        }
        removed += jobs.delete_old(&ids, time)?;
    }
    remove_logs_of_deleted_jobs(jobs)?;
    unpin_unneeded_roles(app);
    Ok(removed)
}

/// Those of a project's old jobs whose diff is in its tree or is not worth keeping, in the order given.
fn needless(mut in_tree: InTree, old_jobs: &[OldJob]) -> Result<Vec<JobId>> {
    let mut ids = Vec::new();
    for job in old_jobs {
        if job.has_diff_to_keep && !in_tree.standing(job.id)?.is_all_delivered() {
            continue;
        }
        // An earlier job that stays for now may count as applied only through this one.
        if let Some(earlier) = job.continues
            && !ids.contains(&earlier)
        {
            let standing = in_tree.standing(earlier)?;
            if standing.is_whole() && standing.follow_up().is_some() {
                continue;
            }
        }
        ids.push(job.id);
    }
    Ok(ids)
}

/// Removes one job at the user's word, with its diff, applied or not.
pub fn forget(app: &App, id: JobId) -> Result<()> {
    let job = app.jobs.find(id)?;
    if let Some(plan) = job.plan {
        return Err(
            Code::InvalidArgument.error(format!("{id} is a step, and goes with its plan {plan}"))
        );
    }
    if !job.state.is_over() {
        return Err(Code::InvalidArgument.error(format!("{id} has not ended. Cancel it first")));
    }
    if app.jobs.jobs_being_written()?.contains(&id) {
        return Err(Code::InvalidArgument.error(format!(
            "{id} is half applied or undone. Finish that with `job apply` or `job undo` first"
        )));
    }
    if app.jobs.step_count(id)? == 0
        && let Some(later) = app.jobs.linked_to(id, LinkKind::Mends)?.first()
    {
        return Err(Code::InvalidArgument.error(format!(
            "{later} is graded together with the change that {id} checked. Forget it first"
        )));
    }
    follow_up::hand_down_tasks(&app.jobs, id)?;
    app.jobs.delete(id)?;
    app.signal.notify();
    unpin_unneeded_roles(app);
    remove_logs_of_deleted_jobs(&app.jobs)
}

/// A failure here, as on a full disk, must not stop the pruning that makes room.
fn unpin_unneeded_roles(app: &App) {
    if let Err(error) = app
        .roles
        .compiler
        .unpin_unneeded(|| app.jobs.needed_roles())
    {
        tracing::warn!("cannot remove old copies of jobs' roles: {error}");
    }
}

fn remove_logs_of_deleted_jobs(jobs: &JobStore) -> Result<()> {
    for name in names_in(&log::folder(jobs.home())) {
        if let Ok(id) = name.trim_end_matches(".log").parse()
            && jobs.state(id)?.is_none()
        {
            let _ = fs::remove_file(log::path(jobs.home(), id));
        }
    }
    Ok(())
}

/// Removes the copies of ended jobs, the sandbox trials and the lock files of killed processes.
pub(super) fn remove_leftovers(jobs: &JobStore) -> Result<()> {
    let home = jobs.home();
    for name in names_in(&copies::folder(home)) {
        let Ok(id) = name.parse() else { continue };
        let Some(_no_worker) = Lock::try_take(home, &launch::lock_name(id))? else {
            continue;
        };
        copies::remove_if_over(jobs, id)?;
    }
    let trials = home.data.join(sandbox::TRIALS_FOLDER);
    for name in names_in(&trials) {
        let Some(_not_running) = Lock::try_take(home, &name)? else {
            continue;
        };
        let _ = sandbox::remove_tree(&trials.join(name));
    }
    // A lock removes its file when it is released.
    for name in names_in(&home.data.join("locks")) {
        Lock::try_take(home, &name)?;
    }
    Ok(())
}

fn names_in(folder: &Path) -> Vec<String> {
    let Ok(entries) = fs::read_dir(folder) else {
        return Vec::new();
    };
    entries
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect()
}
