//! The `files` argument.

use std::sync::Arc;

use tokio::task::spawn_blocking;

use crate::config::Settings;
use crate::error::Result;
use crate::model::catalog;
use crate::roles::Attachment;
use crate::workspace::{self, Workspace};

/// Reads `files`, if they leave room for `task` in the model's context.
pub async fn attach(
    settings: &Arc<Settings>,
    model: &str,
    task: &str,
    files: Vec<String>,
) -> Result<Vec<Attachment>> {
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let room = catalog::input_bytes(settings, model).saturating_sub(task.len());
    let workspace = Workspace::project(settings)?;
    let found = spawn_blocking(move || workspace::attachments(&workspace, &files, room)).await??;
    let attachments = found.into_iter().map(|file| Attachment {
        path: file.path,
        content: settings.redact(&file.content),
    });
    Ok(attachments.collect())
}
