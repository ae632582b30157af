//! Removes what is old: jobs with their journals, and what dead processes left behind.

use std::fs;
use std::time::Duration;

use rusqlite::{OptionalExtension, params};

use super::launch;
use crate::app::App;
use crate::config::replace_file;
use crate::db::{self, Lock};
use crate::delegation;
use crate::error::{Code, Result};
use crate::jobs::{Job, JobId};
use crate::sandbox;

const DAY: Duration = Duration::from_secs(86_400);
const KEEP_COMPILED: Duration = Duration::from_secs(90 * 86_400);
/// Jobs removed in one transaction, so that other processes are not kept waiting.
const BATCH: usize = 500;
/// The jobs that can still run or be resumed, each with the earlier job whose conversation it needs for that.
const CONTINUATIONS: &str =
    "SELECT id AS later, spec ->> '$.work.continues' AS earlier FROM jobs JOIN specs ON job = id
    WHERE kind != 'text' AND status != 'done' AND earlier IS NOT NULL";

/// Prunes, unless some process has within the last day.
pub fn daily(app: &App) -> Result<()> {
    remove_leftovers(app)?;
    let mark = app.environment.home.data.join("store/pruned");
    let last = fs::metadata(&mark).and_then(|mark| mark.modified()).ok();
    if last
        .and_then(|last| last.elapsed().ok())
        .is_some_and(|since| since < DAY)
    {
        return Ok(());
    }
    replace_file(&mark, b"")?;
    // An unfinished job may need the very version of a role that it began with.
    if app
        .db
        .read(|connection| Job::select(connection, "finished_at IS NULL LIMIT 1", []))?
        .is_empty()
    {
        app.roles.compiler.prune(KEEP_COMPILED);
    }
    older_than(app, app.settings()?.jobs.keep_days).map(drop)
}

/// Removes the jobs of all projects that ended over `days` ago, and says how many. A job stays while its diff has a file
/// that is not applied, its completion is not acknowledged, or a job that can still run continues it.
pub fn older_than(app: &App, days: u32) -> Result<usize> {
    let delete = &format!("DELETE FROM jobs WHERE id IN (SELECT id FROM jobs WHERE finished_at <= ?
        AND NOT EXISTS (SELECT 1 FROM events WHERE job = id AND (NOT acknowledged OR notice_due IS NOT NULL))
        AND NOT EXISTS (SELECT 1 FROM changes AS own WHERE job = id AND (stage IN ('applying', 'undoing') OR stage = 'diff'
            AND NOT EXISTS (SELECT 1 FROM changes WHERE job = id AND stage = 'applied' AND path = own.path)))
        AND 'task-' || id NOT IN (SELECT earlier FROM ({CONTINUATIONS})) LIMIT ?)");
    let before = db::now() - i64::from(days) * DAY.as_millis() as i64;
    let mut total = 0;
    loop {
        let removed = app
            .db
            .write(|transaction| Ok(transaction.execute(delete, params![before, BATCH as i64])?))?;
        total += removed;
        if removed < BATCH {
            break;
        }
    }
    app.db.read(|connection| {
        Ok(connection
            .prepare("PRAGMA incremental_vacuum")?
            .query([])?
            .mapped(|_| Ok(()))
            .count())
    })?;
    Ok(total)
}

/// Removes one job at the user's word, with its diff, applied or not.
pub fn forget(app: &App, id: JobId) -> Result<()> {
    if !Job::find(app, id)?.is_finished() {
        return Err(Code::InvalidArgument.error(format!("{id} has not ended. Cancel it first")));
    }
    app.db.write(|transaction| {
        let query = format!("SELECT later FROM ({CONTINUATIONS}) WHERE earlier = ?");
        match transaction
            .query_row(&query, [id.to_string()], |row| row.get::<_, JobId>(0))
            .optional()?
        {
            Some(later) => Err(Code::InvalidArgument.error(format!(
                "{later} continues {id} and can be resumed. Forget it first"
            ))),
            None => Ok(transaction.execute("DELETE FROM jobs WHERE id = ?", [id])?),
        }
    })?;
    app.signal.notify();
    Ok(())
}

/// The copies of ended jobs, the sandbox trials and the lock files that killed processes could not remove.
fn remove_leftovers(app: &App) -> Result<()> {
    let home = &app.environment.home;
    let names = |folder| {
        fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok())
    };
    for id in names(delegation::copies_folder(home)).filter_map(|name| name.parse().ok()) {
        let Some(_no_worker) = Lock::try_take(home, &launch::lock_name(id))? else {
            continue;
        };
        if app
            .db
            .read(|connection| Job::select(connection, "id = ? AND finished_at IS NULL", [id]))?
            .is_empty()
        {
            delegation::remove_copy(app, id);
        }
    }
    let trials = home.data.join(sandbox::TRIALS_FOLDER);
    for name in names(trials.clone()) {
        let Some(_not_running) = Lock::try_take(home, &name)? else {
            continue;
        };
        let _ = sandbox::remove_tree(&trials.join(name));
    }
    for name in names(home.data.join("locks")) {
        Lock::try_take(home, &name)?;
    }
    Ok(())
}
