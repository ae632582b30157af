//! What the caller has told a job. Its attempts all hear the same, and so do all jobs of one step,
//! which also hear what their plan is told.

use rusqlite::{Connection, params};

use super::rows::outcome_of;
use super::store::JobStore;
use crate::id::JobId;
use crate::journal::TRACK_SHIFT;
use base::error::{Code, Result};
use roles::Note;

const MOST_NOTES: usize = 200;
const FOR_THE_PLAN: &str = "(This is for the whole plan. Heed it where it bears on your step.) ";

impl JobStore {
    /// The notes whose id is greater than `after`, in order.
    pub fn notes(&self, id: JobId, after: u64) -> Result<Vec<Note>> {
        self.db.read(|connection| notes_of(connection, id, after))
    }

    pub fn unheard_notes(&self, id: JobId) -> Result<Vec<Note>> {
        self.db.read(|connection| unheard(connection, id))
    }

    /// The question of an attempt of the job that waits for an answer, if one does.
    pub fn open_question(&self, id: JobId) -> Result<Option<String>> {
        let sql = "SELECT min(question) FROM jobs WHERE parent = ?";
        self.db.read(|connection| {
            let mut query = connection.prepare_cached(sql)?;
            Ok(query.query_row([id.owner()], |row| row.get(0))?)
        })
    }
}

fn notes_of(connection: &Connection, id: JobId, after: u64) -> Result<Vec<Note>> {
    let mut query = connection.prepare_cached(
        "SELECT note.id, iif(note.job = own.plan, ?3 || text, text), note.question
         FROM jobs AS own CROSS JOIN job_notes AS note ON note.job IN (
             SELECT own.id UNION SELECT own.plan
             UNION SELECT id FROM jobs WHERE plan = own.plan AND step = own.step)
         WHERE own.id = ?1 AND note.id > ?2 AND (note.job IS NOT own.plan OR note.question IS NULL)
         ORDER BY note.id",
    )?;
    let after = i64::try_from(after).unwrap_or(i64::MAX);
    let notes = query.query_map(params![id.owner(), after, FOR_THE_PLAN], |row| {
        Ok(Note {
            id: row.get::<_, i64>(0)?.unsigned_abs(),
            text: row.get(1)?,
            question: row.get(2)?,
        })
    })?;
    Ok(notes.collect::<rusqlite::Result<_>>()?)
}

/// The notes that the work of a job or an attempt does not take into account.
pub(super) fn unheard(connection: &Connection, id: JobId) -> Result<Vec<Note>> {
    // An outcome can be large, and few jobs are told anything.
    let mut notes = notes_of(connection, id, 0)?;
    if !notes.is_empty() {
        let heard = match outcome_of(connection, id)? {
            Some(outcome) => outcome.heard(),
            None => last_heard(connection, id)?,
        };
        notes.retain(|note| note.id > heard);
    }
    Ok(notes)
}

/// A role that stops early says nothing, but it has always asked for the notes after the last that
/// it had passed on.
fn last_heard(connection: &Connection, id: JobId) -> Result<u64> {
    let sql = "SELECT coalesce(max(request ->> 'after'), 0) FROM journal
               WHERE job = (SELECT coalesce(kept, id) FROM jobs WHERE id = ?)
               AND step >> ? = 0 AND request ->> 'call' = 'notes'";
    let heard: i64 = connection.query_row(sql, params![id, TRACK_SHIFT], |row| row.get(0))?;
    Ok(heard.unsigned_abs())
}

pub(super) fn add(connection: &Connection, id: JobId, text: &str) -> Result<()> {
    if notes_of(connection, id, 0)?.len() >= MOST_NOTES {
        return Err(Code::InvalidArgument.error(format!(
            "{id} has been told {MOST_NOTES} things, which is the limit. Cancel it, and go on with \
             `continue_job`"
        )));
    }
    connection.execute(
        "INSERT INTO job_notes (job, text, question) SELECT id, ?, question FROM jobs WHERE id = ?",
        params![text, id],
    )?;
    Ok(())
}
