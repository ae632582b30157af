//! The notes that clients keep for a project. An expired note counts as gone.

use rusqlite::{Connection, OptionalExtension, Row, params};

use base::error::{Code, Result};
use base::now;
use jobs::db::Db;

/// Where a key is looked for first when no category is named.
pub const USUAL_CATEGORIES: [&str; 4] = ["general", "code", "decision", "context"];
const NOTE_LIMIT: i64 = 10_000;
const TOTAL_LIMIT: i64 = 64 << 20;

pub struct Note {
    pub key: String,
    pub category: String,
    pub created_at: i64,
    pub expires_at: Option<i64>,
    pub value: String,
}

/// Stores the note in place of any with the same key and category, if the project has room.
pub fn save(db: &Db, project: &str, note: &Note) -> Result<()> {
    db.write_synced(|transaction| {
        transaction.execute(
            "DELETE FROM notes
             WHERE project = ? AND (expires_at <= ? OR (key = ? AND category = ?))",
            params![project, now(), note.key, note.category],
        )?;
        insert(transaction, project, note)?;
        let is_over_limit = transaction.query_row(
            "SELECT count(*) > ? OR sum(octet_length(value)) > ? FROM notes WHERE project = ?",
            params![NOTE_LIMIT, TOTAL_LIMIT, project],
            |row| row.get(0),
        )?;
        if is_over_limit {
            return Err(Code::InvalidArgument.error(format!(
                "a project holds at most {NOTE_LIMIT} notes and {} MiB. Delete some first",
                TOTAL_LIMIT >> 20
            )));
        }
        Ok(())
    })
}

pub fn find(db: &Db, project: &str, key: &str, category: Option<&str>) -> Result<Option<Note>> {
    db.read(|connection| select(connection, project, key, category))
}

/// The notes, newest first, each with only the first 100 characters of its value.
pub fn previews(db: &Db, project: &str, category: Option<&str>) -> Result<Vec<Note>> {
    db.read(|connection| {
        let mut query = connection.prepare_cached(
            "SELECT key, category, created_at, expires_at, substr(value, 1, 100) AS value
             FROM notes
             WHERE project = ?1 AND (?2 IS NULL OR category = ?2)
                 AND (expires_at IS NULL OR expires_at > ?3)
             ORDER BY created_at DESC, rowid DESC",
        )?;
        let rows = query.query_map(params![project, category, now()], from_row)?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    })
}

/// Deletes and returns the note that [`find`] would give.
pub fn delete(db: &Db, project: &str, key: &str, category: Option<&str>) -> Result<Option<Note>> {
    db.write_synced(|transaction| {
        let Some(note) = select(transaction, project, key, category)? else {
            return Ok(None);
        };
        transaction.execute(
            "DELETE FROM notes WHERE project = ? AND key = ? AND category = ?",
            [project, key, &note.category],
        )?;
        Ok(Some(note))
    })
}

/// Stores the note unless there is one of its key and category, and returns how many it stored.
pub(super) fn insert(connection: &Connection, project: &str, note: &Note) -> Result<usize> {
    let mut insert = connection.prepare_cached(
        "INSERT OR IGNORE INTO notes (project, key, category, created_at, expires_at, value)
         VALUES (?, ?, ?, ?, ?, ?)",
    )?;
    Ok(insert.execute(params![
        project,
        note.key,
        note.category,
        note.created_at,
        note.expires_at,
        note.value
    ])?)
}

fn select(
    connection: &Connection,
    project: &str,
    key: &str,
    category: Option<&str>,
) -> Result<Option<Note>> {
    let mut query = connection.prepare_cached(
        "SELECT * FROM notes
         WHERE project = ?1 AND key = ?2 AND (?3 IS NULL OR category = ?3)
             AND (expires_at IS NULL OR expires_at > ?4)
         ORDER BY category != ?5, category != ?6, category != ?7, category != ?8, category",
    )?;
    let [first, second, third, fourth] = USUAL_CATEGORIES;
    let values = params![project, key, category, now(), first, second, third, fourth];
    Ok(query.query_row(values, from_row).optional()?)
}

fn from_row(row: &Row) -> rusqlite::Result<Note> {
    Ok(Note {
        key: row.get("key")?,
        category: row.get("category")?,
        created_at: row.get("created_at")?,
        expires_at: row.get("expires_at")?,
        value: row.get("value")?,
    })
}
