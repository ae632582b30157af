//! Reading and changing single files.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::reply::Reply;
use crate::scope::Scope;
use base::error::{Code, Context, Result};
use base::workspace::{Charset, FILE_LIMIT};
use tooling::page::json_page;
use tooling::{Definition, Effect};

#[derive(Deserialize, JsonSchema)]
pub struct Read {
    path: String,
    /// Such as cp949 or gbk. With utf-8, another encoding is detected.
    #[serde(default = "utf_8")]
    encoding: String,
    /// Characters to skip.
    #[serde(default)]
    offset: usize,
}

impl Definition<Scope, Reply> for Read {
    const NAME: &str = "glm_file_read";
    const DESCRIPTION: &str = "Read a text file of the project, up to 10 MiB.";
    const EFFECT: Effect = Effect::ReadsOnly;

    async fn run(self, scope: Scope) -> Result<Reply> {
        scope.blocking(|scope| read(scope, self)).await
    }
}

fn read(scope: &Scope, given: Read) -> Result<Reply> {
    let path = &given.path;
    let mut charset = Charset::named(&given.encoding)?;
    let bytes = scope.workspace()?.read(path)?;
    // Clients fill in the default, so utf-8 cannot be told from no choice.
    if charset == Charset::UTF_8 {
        charset = Charset::of(&bytes).context(path)?;
    }
    let content = scope.settings.redact(&charset.decode(&bytes));
    let content = scope.private_values().redact(&content);
    let page = json_page(&content, given.offset);
    let data = json!({"content": page.text, "encoding": charset.name(), "size_bytes": bytes.len()});
    Ok(Reply::ok(format!("Read {path}"), data).continued_at(page.next_offset))
}

#[derive(Deserialize, JsonSchema)]
pub struct Create {
    path: String,
    content: String,
    #[serde(default)]
    overwrite: bool,
    #[serde(default = "utf_8")]
    encoding: String,
}

impl Definition<Scope, Reply> for Create {
    const NAME: &str = "glm_file_create";
    const DESCRIPTION: &str =
        "Create a file and its folders. One that is overwritten is backed up.";
    const EFFECT: Effect = Effect::Changes;

    async fn run(self, scope: Scope) -> Result<Reply> {
        scope.blocking(|scope| create(scope, self)).await
    }
}

fn create(scope: &Scope, given: Create) -> Result<Reply> {
    let path = &given.path;
    check_size("content", &given.content)?;
    let bytes = Charset::named(&given.encoding)?.encode(&given.content)?;
    scope.workspace()?.exclusively(|workspace| {
        if workspace.exists(path)? && !given.overwrite {
            let message = format!("`{path}` exists. Pass overwrite=true, or edit it");
            return Err(Code::AlreadyExists.error(message));
        }
        let absolute = workspace.root().join(workspace.resolve(path)?);
        let backup = workspace.write(path, &bytes)?;
        let data = json!({
            "path": absolute.to_string_lossy(),
            "size_bytes": bytes.len(),
            "backup_path": backup_path(backup),
        });
        Ok(Reply::ok(format!("Wrote {path}"), data))
    })
}

#[derive(Deserialize, JsonSchema)]
pub struct EditFile {
    path: String,
    old_string: String,
    new_string: String,
}

impl Definition<Scope, Reply> for EditFile {
    const NAME: &str = "glm_file_edit";
    const DESCRIPTION: &str = "Replace text that occurs exactly once in a file, after a backup.";
    const EFFECT: Effect = Effect::Changes;

    async fn run(self, scope: Scope) -> Result<Reply> {
        scope.blocking(|scope| edit(scope, self)).await
    }
}

fn edit(scope: &Scope, given: EditFile) -> Result<Reply> {
    check_size("new_string", &given.new_string)?;
    let workspace = scope.workspace()?;
    let backup = workspace.edit(&given.path, &given.old_string, &given.new_string)?;
    let data = json!({"changes": 1, "backup_path": backup_path(backup)});
    Ok(Reply::ok(format!("Edited {}", given.path), data))
}

#[derive(Deserialize, JsonSchema)]
pub struct Delete {
    path: String,
}

impl Definition<Scope, Reply> for Delete {
    const NAME: &str = "glm_file_delete";
    const DESCRIPTION: &str = "Delete a file, after a backup.";
    const EFFECT: Effect = Effect::Changes;

    async fn run(self, scope: Scope) -> Result<Reply> {
        scope.blocking(|scope| delete(scope, self)).await
    }
}

fn delete(scope: &Scope, given: Delete) -> Result<Reply> {
    let backup = scope.workspace()?.delete(&given.path)?;
    let data = json!({"backup_path": backup_path(backup)});
    Ok(Reply::ok(format!("Deleted {}", given.path), data))
}

#[derive(Deserialize, JsonSchema)]
pub struct RollBack {
    path: String,
    /// -1 or 0 is the newest backup, 1 the one before. A rollback adds a backup too.
    #[serde(default = "newest")]
    version: i64,
}

impl Definition<Scope, Reply> for RollBack {
    const NAME: &str = "glm_file_rollback";
    const DESCRIPTION: &str = "Restore a file from one of its last ten backups.";
    const EFFECT: Effect = Effect::Changes;

    async fn run(self, scope: Scope) -> Result<Reply> {
        scope.blocking(|scope| roll_back(scope, self)).await
    }
}

fn roll_back(scope: &Scope, given: RollBack) -> Result<Reply> {
    let restored = scope.workspace()?.roll_back(&given.path, given.version)?;
    let ambiguous = !restored.namesakes.is_empty();
    let data = json!({
        "restored_from": restored.from.to_string_lossy(),
        "version": restored.version,
        "ambiguous": ambiguous,
    });
    let reply = Reply::ok(format!("Restored {}", given.path), data);
    if !ambiguous {
        return Ok(reply);
    }
    Ok(reply.noting(&format!(
        "The backup is ambiguous: it records no folder, and may be that of {}. Check the file; \
         another rollback brings back what this one replaced",
        restored.namesakes.join(" or ")
    )))
}

fn backup_path(backup: Option<PathBuf>) -> Option<String> {
    backup.map(|path| path.display().to_string())
}

fn check_size(name: &str, text: &str) -> Result<()> {
    if text.len() as u64 > FILE_LIMIT {
        return Err(Code::InvalidArgument.error(format!(
            "`{name}` is over the limit of {} MiB",
            FILE_LIMIT >> 20
        )));
    }
    Ok(())
}

fn utf_8() -> String {
    "utf-8".into()
}

fn newest() -> i64 {
    -1
}
