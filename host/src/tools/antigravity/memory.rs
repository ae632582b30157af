//! Notes that a client keeps for a project.

use rusqlite::{Connection, OptionalExtension, Row, params};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply::{Reply, local_time, page, text_page};
use super::{Scope, check_text, default};
use crate::error::{Code, Result};
use crate::{db, text};

const KEY_LIMIT: usize = 1000;
const VALUE_LIMIT: usize = 1 << 20;
const NOTE_LIMIT: i64 = 10_000;
const TOTAL_LIMIT: i64 = 64 << 20;
/// Where a key is looked for first when no category is named.
const USUAL_CATEGORIES: [&str; 4] = ["general", "code", "decision", "context"];

pub struct Note {
    pub key: String,
    pub category: String,
    pub created_at: i64,
    pub expires_at: Option<i64>,
    pub value: String,
}

impl Note {
    /// Stores the note, unless there is one of its key and category. Says whether it did.
    pub fn insert(&self, connection: &Connection, project: &str) -> Result<bool> {
        let row = params![
            project,
            self.key,
            self.category,
            self.created_at,
            self.expires_at,
            self.value
        ];
        Ok(connection.execute("INSERT OR IGNORE INTO notes (project, key, category, created_at, expires_at, value) VALUES (?, ?, ?, ?, ?, ?)", row)? > 0)
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            key: row.get("key")?,
            category: row.get("category")?,
            created_at: row.get("created_at")?,
            expires_at: row.get("expires_at")?,
            value: row.get("value")?,
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Save {
    key: String,
    value: String,
    #[serde(default = "general")]
    category: String,
    /// Hours until the note expires; 0 is never.
    ttl_hours: Option<u32>,
}

pub fn save(
    scope: &Scope,
    Save {
        key,
        value,
        category,
        ttl_hours,
    }: Save,
) -> Result<Reply> {
    check_text("key", &key, KEY_LIMIT)?;
    check_category(Some(&category))?;
    if value.len() > VALUE_LIMIT {
        return Err(Code::InvalidArgument
            .error("`value` is over the limit of 1 MiB. Keep it in a file instead"));
    }
    let (project, now) = (scope.project(), db::now());
    let expires_at = ttl_hours
        .filter(|hours| *hours > 0)
        .map(|hours| now + i64::from(hours) * 3_600_000);
    let [key, value] = [key, value].map(|text| scope.settings.redact(&text));
    let note = Note {
        key,
        category,
        created_at: now,
        expires_at,
        value,
    };
    scope.store().write_synced(|store| {
        store.execute(
            "DELETE FROM notes WHERE project = ? AND (expires_at <= ? OR (key = ? AND category = ?))",
            params![project, now, note.key, note.category],
        )?;
        note.insert(store, &project)?;
        let full = "SELECT count(*) > ? OR sum(octet_length(value)) > ? FROM notes WHERE project = ?";
        if store.query_row(full, params![NOTE_LIMIT, TOTAL_LIMIT, project], |row| row.get(0))? {
            return Err(Code::InvalidArgument.error(format!(
                "a project holds at most {NOTE_LIMIT} notes and {} MiB. Delete some first",
                TOTAL_LIMIT >> 20
            )));
        }
        Ok(())
    })?;
    Ok(Reply::ok(
        "Saved",
        json!({"key": note.key, "category": note.category}),
    ))
}

#[derive(Deserialize, JsonSchema)]
pub struct Get {
    key: String,
    category: Option<String>,
    /// Characters to skip.
    #[serde(default)]
    offset: usize,
}

pub fn get(
    scope: &Scope,
    Get {
        key,
        category,
        offset,
    }: Get,
) -> Result<Reply> {
    let note = scope
        .store()
        .read(|store| find(store, &scope.project(), &key, category.as_deref()))?;
    let (value, next) = text_page(&note.value, offset);
    let mut data = json!({"value": value, "created_at": local_time(note.created_at), "category": note.category});
    if let Some(expiry) = note.expires_at {
        data["expires_at"] = json!(expiry as f64 / 1000.0);
    }
    Ok(Reply::ok("Found", data).continued_at(next))
}

#[derive(Deserialize, JsonSchema)]
pub struct List {
    category: Option<String>,
    /// 1 to 100.
    #[serde(default = "default::count::<20>")]
    limit: usize,
    #[serde(default)]
    offset: usize,
}

pub fn list(
    scope: &Scope,
    List {
        category,
        limit,
        offset,
    }: List,
) -> Result<Reply> {
    check_category(category.as_deref())?;
    if !(1..=100).contains(&limit) {
        return Err(Code::InvalidArgument.error("`limit` must be from 1 to 100"));
    }
    let notes: Vec<Note> = scope.store().read(|store| {
        let mut query = store.prepare(
            "SELECT key, category, created_at, expires_at, substr(value, 1, 100) AS value FROM notes
             WHERE project = ?1 AND (?2 IS NULL OR category = ?2) AND (expires_at IS NULL OR expires_at > ?3)
             ORDER BY created_at DESC, rowid DESC",
        )?;
        let rows = query.query_map(params![scope.project(), category, db::now()], Note::from_row)?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    })?;
    let entry = |note: &Note| json!({"key": note.key, "category": note.category, "created_at": local_time(note.created_at), "preview": note.value});
    let (entries, next) = page(notes.iter().map(entry), offset, limit);
    Ok(Reply::ok(
        format!("Notes: {}", notes.len()),
        json!({"entries": entries, "total": notes.len()}),
    )
    .continued_at(next))
}

#[derive(Deserialize, JsonSchema)]
pub struct Delete {
    key: String,
    category: Option<String>,
}

pub fn delete(scope: &Scope, Delete { key, category }: Delete) -> Result<Reply> {
    let project = scope.project();
    scope.store().write_synced(|store| {
        let category = find(store, &project, &key, category.as_deref())?.category;
        store.execute(
            "DELETE FROM notes WHERE project = ? AND key = ? AND category = ?",
            [&project, &key, &category],
        )?;
        Ok(Reply::ok(format!("Deleted from {category}"), Value::Null))
    })
}

fn find(connection: &Connection, project: &str, key: &str, category: Option<&str>) -> Result<Note> {
    check_text("key", key, usize::MAX)?;
    check_category(category)?;
    let [first, second, third, fourth] = USUAL_CATEGORIES;
    let note = connection.query_row(
        "SELECT * FROM notes
         WHERE project = ?1 AND key = ?2 AND (?3 IS NULL OR category = ?3) AND (expires_at IS NULL OR expires_at > ?4)
         ORDER BY category != ?5, category != ?6, category != ?7, category != ?8, category",
        params![project, key, category, db::now(), first, second, third, fourth],
        Note::from_row,
    );
    note.optional()?.ok_or_else(|| {
        Code::NotFound.error(format!(
            "there is no note `{}`. glm_memory_list shows the keys",
            text::head(key, 100)
        ))
    })
}

fn check_category(category: Option<&str>) -> Result<()> {
    let allowed = |character: char| character.is_ascii_alphanumeric() || "_-".contains(character);
    if category.is_some_and(|name| !(1..=250).contains(&name.len()) || !name.chars().all(allowed)) {
        return Err(Code::InvalidArgument
            .error("`category` is 1 to 250 of the characters a-z, A-Z, 0-9, _ and -"));
    }
    Ok(())
}

fn general() -> String {
    USUAL_CATEGORIES[0].into()
}
