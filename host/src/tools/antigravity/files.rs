//! Reading and changing single files.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::Scope;
use super::reply::{Reply, text_page};
use crate::error::{Code, Context, Result};
use crate::workspace::{Charset, FILE_LIMIT};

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

pub fn read(
    scope: &Scope,
    Read {
        path,
        encoding,
        offset,
    }: Read,
) -> Result<Reply> {
    let named = Charset::named(&encoding)?;
    let bytes = scope.workspace()?.read(&path)?;
    // Clients fill in the default, so utf-8 cannot be told from no choice.
    let charset = if named == Charset::UTF_8 {
        Charset::of(&bytes).context(&path)?
    } else {
        named
    };
    let (content, next) = text_page(&scope.settings.redact(&charset.decode(&bytes)), offset);
    let data = json!({"content": content, "encoding": charset.name(), "size_bytes": bytes.len()});
    Ok(Reply::ok(format!("Read {path}"), data).continued_at(next))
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

pub fn create(
    scope: &Scope,
    Create {
        path,
        content,
        overwrite,
        encoding,
    }: Create,
) -> Result<Reply> {
    check_size("content", &content)?;
    let bytes = Charset::named(&encoding)?.encode(&content)?;
    scope.workspace()?.exclusively(|workspace| {
        if workspace.exists(&path)? && !overwrite {
            return Err(Code::AlreadyExists.error(format!("`{path}` exists. Pass overwrite=true, or edit it")));
        }
        let absolute = workspace.root().join(workspace.resolve(&path)?);
        let backup = workspace.write(&path, &bytes)?.map(|backup| backup.display().to_string());
        let data = json!({"path": absolute.to_string_lossy(), "size_bytes": bytes.len(), "backup_path": backup});
        Ok(Reply::ok(format!("Wrote {path}"), data))
    })
}

#[derive(Deserialize, JsonSchema)]
pub struct Edit {
    path: String,
    old_string: String,
    new_string: String,
}

pub fn edit(
    scope: &Scope,
    Edit {
        path,
        old_string,
        new_string,
    }: Edit,
) -> Result<Reply> {
    check_size("new_string", &new_string)?;
    let backup = scope
        .workspace()?
        .edit(&path, &old_string, &new_string)?
        .map(|backup| backup.display().to_string());
    Ok(Reply::ok(
        format!("Edited {path}"),
        json!({"changes": 1, "backup_path": backup}),
    ))
}

#[derive(Deserialize, JsonSchema)]
pub struct Delete {
    path: String,
}

pub fn delete(scope: &Scope, Delete { path }: Delete) -> Result<Reply> {
    let backup = scope
        .workspace()?
        .delete(&path)?
        .map(|backup| backup.display().to_string());
    Ok(Reply::ok(
        format!("Deleted {path}"),
        json!({"backup_path": backup}),
    ))
}

#[derive(Deserialize, JsonSchema)]
pub struct RollBack {
    path: String,
    /// -1 or 0 is the newest backup, 1 the one before. A rollback adds a backup too.
    #[serde(default = "newest")]
    version: i64,
}

pub fn roll_back(scope: &Scope, RollBack { path, version }: RollBack) -> Result<Reply> {
    let restored = scope.workspace()?.roll_back(&path, version)?;
    let ambiguous = !restored.namesakes.is_empty();
    let data = json!({"restored_from": restored.from.to_string_lossy(), "version": restored.version, "ambiguous": ambiguous});
    let reply = Reply::ok(format!("Restored {path}"), data);
    if !ambiguous {
        return Ok(reply);
    }
    Ok(reply.noting(&format!(
        "The backup is ambiguous: it records no folder, and may be that of {}. Check the file; another rollback \
         brings back what this one replaced",
        restored.namesakes.join(" or ")
    )))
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
