//! Notes that a client keeps for a project.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::default;
use crate::limits::check_text;
use crate::reply::{Reply, local_time};
use crate::scope::Scope;
use crate::tables::notes::{self, Note, USUAL_CATEGORIES};
use base::error::{Code, Error, Result};
use base::text;
use tooling::page::{json_page, list_page};
use tooling::{Definition, Effect};

const KEY_LIMIT: usize = 1000;
const VALUE_LIMIT: usize = 1 << 20;
const HOUR_MS: i64 = 3_600_000;

#[derive(Deserialize, JsonSchema)]
pub struct Save {
    key: String,
    value: String,
    #[serde(default = "general")]
    category: String,
    /// Hours until the note expires; 0 is never.
    ttl_hours: Option<u32>,
}

impl Definition<Scope, Reply> for Save {
    const NAME: &str = "glm_memory_save";
    const DESCRIPTION: &str =
        "Keep a note for this project, replacing one of the same key and category.";
    const EFFECT: Effect = Effect::Changes;

    async fn run(self, scope: Scope) -> Result<Reply> {
        scope.blocking(|scope| save(scope, self)).await
    }
}

fn save(scope: &Scope, given: Save) -> Result<Reply> {
    check_text("key", &given.key, KEY_LIMIT)?;
    check_category(Some(&given.category))?;
    if given.value.len() > VALUE_LIMIT {
        let message = "`value` is over the limit of 1 MiB. Keep it in a file instead";
        return Err(Code::InvalidArgument.error(message));
    }
    let now = base::now();
    let expires_at = match given.ttl_hours {
        None | Some(0) => None,
        Some(hours) => Some(now + i64::from(hours) * HOUR_MS),
    };
    let note = Note {
        key: scope.settings.redact(&given.key),
        category: given.category,
        created_at: now,
        expires_at,
        value: scope.settings.redact(&given.value),
    };
    notes::save(scope.db(), &scope.project(), &note)?;
    let data = json!({"key": note.key, "category": note.category});
    Ok(Reply::ok("Saved", data))
}

#[derive(Deserialize, JsonSchema)]
pub struct Get {
    key: String,
    category: Option<String>,
    /// Characters to skip.
    #[serde(default)]
    offset: usize,
}

impl Definition<Scope, Reply> for Get {
    const NAME: &str = "glm_memory_get";
    const DESCRIPTION: &str = "Read a note.";
    const EFFECT: Effect = Effect::ReadsOnly;

    async fn run(self, scope: Scope) -> Result<Reply> {
        scope.blocking(|scope| get(scope, self)).await
    }
}

fn get(scope: &Scope, given: Get) -> Result<Reply> {
    let category = given.category.as_deref();
    check_text("key", &given.key, usize::MAX)?;
    check_category(category)?;
    let Some(note) = notes::find(scope.db(), &scope.project(), &given.key, category)? else {
        return Err(no_such_note(&given.key));
    };
    let page = json_page(&note.value, given.offset);
    let mut data = json!({
        "value": page.text,
        "created_at": local_time(note.created_at),
        "category": note.category,
    });
    if let Some(expiry) = note.expires_at {
        data["expires_at"] = json!(expiry as f64 / 1000.0);
    }
    Ok(Reply::ok("Found", data).continued_at(page.next_offset))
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

impl Definition<Scope, Reply> for List {
    const NAME: &str = "glm_memory_list";
    const DESCRIPTION: &str = "List notes, newest first.";
    const EFFECT: Effect = Effect::ReadsOnly;

    async fn run(self, scope: Scope) -> Result<Reply> {
        scope.blocking(|scope| list(scope, self)).await
    }
}

fn list(scope: &Scope, given: List) -> Result<Reply> {
    let category = given.category.as_deref();
    check_category(category)?;
    if !(1..=100).contains(&given.limit) {
        return Err(Code::InvalidArgument.error("`limit` must be from 1 to 100"));
    }
    let previews = notes::previews(scope.db(), &scope.project(), category)?;
    let page = list_page(previews.iter().map(describe), given.offset, given.limit);
    let total = previews.len();
    let data = json!({"entries": page.items, "total": total});
    Ok(Reply::ok(format!("Notes: {total}"), data).continued_at(page.next_offset))
}

fn describe(preview: &Note) -> Value {
    json!({
        "key": preview.key,
        "category": preview.category,
        "created_at": local_time(preview.created_at),
        "preview": preview.value,
    })
}

#[derive(Deserialize, JsonSchema)]
pub struct Delete {
    key: String,
    category: Option<String>,
}

impl Definition<Scope, Reply> for Delete {
    const NAME: &str = "glm_memory_delete";
    const DESCRIPTION: &str = "Delete a note.";
    const EFFECT: Effect = Effect::Changes;

    async fn run(self, scope: Scope) -> Result<Reply> {
        scope.blocking(|scope| delete(scope, self)).await
    }
}

fn delete(scope: &Scope, given: Delete) -> Result<Reply> {
    let category = given.category.as_deref();
    check_text("key", &given.key, usize::MAX)?;
    check_category(category)?;
    let Some(note) = notes::delete(scope.db(), &scope.project(), &given.key, category)? else {
        return Err(no_such_note(&given.key));
    };
    let message = format!("Deleted from {}", note.category);
    Ok(Reply::ok(message, Value::Null))
}

fn no_such_note(key: &str) -> Error {
    Code::NotFound.error(format!(
        "there is no note `{}`. glm_memory_list shows the keys",
        text::head(key, 100)
    ))
}

fn check_category(category: Option<&str>) -> Result<()> {
    let Some(name) = category else {
        return Ok(());
    };
    let allowed = |character: char| character.is_ascii_alphanumeric() || "_-".contains(character);
    if !(1..=250).contains(&name.len()) || !name.chars().all(allowed) {
        let message = "`category` is 1 to 250 of the characters a-z, A-Z, 0-9, _ and -";
        return Err(Code::InvalidArgument.error(message));
    }
    Ok(())
}

fn general() -> String {
    USUAL_CATEGORIES[0].into()
}
