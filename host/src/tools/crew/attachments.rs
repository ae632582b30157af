//! The `files` argument.

use std::sync::Arc;

use tokio::task::spawn_blocking;

use base::config::Settings;
use base::error::Result;
use base::workspace;
use model::catalog;
use roles::Attachment;
use sandbox::copy::{PrivateValues, tree_for_models};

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
    let settings = settings.clone();
    spawn_blocking(move || read(&settings, &files, room)).await?
}

fn read(settings: &Settings, files: &[String], room: usize) -> Result<Vec<Attachment>> {
    let values = PrivateValues::of(settings)?;
    let found = workspace::attachments(&tree_for_models(settings, files)?, files, room)?;
    let attachments = found.into_iter().map(|file| Attachment {
        path: file.path,
        content: values.redact(&settings.redact(&file.content)),
    });
    Ok(attachments.collect())
}
