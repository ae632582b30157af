//! Works out the base of each follow-up, which formats before 5 did not record.

use std::collections::HashMap;

use rusqlite::{Connection, params};

use crate::db::chunks::read_blob;
use base::Change;
use base::diff::{self, Presence};
use base::error::Result;

/// The follow-ups that got a copy, and their attempts, each with the job that the caller knows.
const FOLLOW_UPS: &str = "SELECT id, links.job,
        EXISTS (SELECT 1 FROM changes WHERE job = id AND stage = 'inherited')
    FROM jobs JOIN links ON links.job = coalesce(parent, id) AND links.kind = 'continues'
    WHERE snapshot_at IS NOT NULL ORDER BY id DESC";

/// The changes of the job just before were taken over if their files, or the notes of their
/// conflicts, were inherited.
const FROM_LATEST: &str = "INSERT OR IGNORE INTO base_files
    SELECT ?2, job, path, EXISTS (SELECT 1 FROM changes WHERE job = ?1 AND stage = 'inherited'
        AND path IN (earlier.path, earlier.path || '.conflict'))
    FROM changes AS earlier WHERE job = ?3 AND stage = 'diff'";

/// Each change of an older job that was applied, beside the snapshot's version of an inherited file.
const FROM_OLDER: &str = "SELECT older.path, older.before_mode, older.before_chunks,
        older.after_mode, older.after_chunks, inherited.before_mode, inherited.before_chunks
    FROM changes AS older JOIN changes AS inherited USING (path)
    WHERE older.job = ?2 AND older.stage = 'diff' AND inherited.job = ?1 AND inherited.stage = 'inherited'
    AND EXISTS (SELECT 1 FROM changes WHERE job = ?2 AND stage = 'applied')";

pub fn fill(connection: &Connection) -> Result<()> {
    let continued = continued_jobs(connection)?;
    let mut query = connection.prepare(FOLLOW_UPS)?;
    let mut rows = query.query([])?;
    while let Some(row) = rows.next()? {
        let (id, owner, has_inherited): (i64, i64, bool) = row.try_into()?;
        let chain = std::iter::successors(continued.get(&owner), |job| continued.get(&job.id));
        let mut chain = chain.filter(|job| job.has_copy).map(|job| job.id);
        if let Some(latest) = chain.next() {
            let mut insert = connection.prepare_cached(FROM_LATEST)?;
            insert.execute([id, owner, latest])?;
        }
        if has_inherited {
            for older in chain {
                compare_with_older(connection, id, owner, older)?;
            }
        }
    }
    Ok(())
}

struct Continued {
    id: i64,
    has_copy: bool,
}

/// By the id of the job that continues each.
fn continued_jobs(connection: &Connection) -> rusqlite::Result<HashMap<i64, Continued>> {
    let mut query = connection.prepare(
        "SELECT job, other, snapshot_at IS NOT NULL FROM links JOIN jobs ON id = other
         WHERE links.kind = 'continues' AND other < job",
    )?;
    let jobs = query.query_map([], |row| {
        let (later, id, has_copy) = row.try_into()?;
        Ok((later, Continued { id, has_copy }))
    })?;
    jobs.collect()
}

/// Only the contents tell whether an inherited file holds the `older` job's change too.
fn compare_with_older(connection: &Connection, id: i64, owner: i64, older: i64) -> Result<()> {
    let mut query = connection.prepare_cached(FROM_OLDER)?;
    let mut rows = query.query([id, older])?;
    while let Some(row) = rows.next()? {
        let change = Change {
            path: row.get(0)?,
            before: read_blob(connection, row, 1)?,
            after: read_blob(connection, row, 3)?,
        };
        let in_snapshot = read_blob(connection, row, 5)?;
        let is_taken_over = diff::presence(&change, &in_snapshot) < Presence::Edited;
        connection
            .prepare_cached("INSERT OR IGNORE INTO base_files VALUES (?, ?, ?, ?)")?
            .execute(params![owner, older, change.path, is_taken_over])?;
    }
    Ok(())
}
