//! The `files` argument.

use std::sync::Arc;

use tokio::task::spawn_blocking;

use base::config::Settings;
use base::error::Result;
use base::workspace::{self, Workspace};
use evidence::grading::{Grading, Subject};
use languages::ecosystems::{FileKind, classify};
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
    spawn_blocking(move || {
        read(
            &settings,
            &tree_for_models(&settings, &files)?,
            &files,
            room,
        )
    })
    .await?
}

pub(crate) fn read(
    settings: &Settings,
    tree: &Workspace,
    files: &[String],
    room: usize,
) -> Result<Vec<Attachment>> {
    let values = PrivateValues::of(settings)?;
    let found = workspace::attachments(tree, files, room)?;
    let attachments = found.into_iter().map(|file| Attachment {
        path: file.path,
        content: values.redact(&settings.redact(&file.content)),
    });
    Ok(attachments.collect())
}

/// Tests and documents may be attached as examples, and are not what the new tests are about.
pub fn choose_subjects(grading: &mut Grading, files: &[Attachment]) {
    let subjects: Vec<Subject> = files
        .iter()
        .map(|file| Subject::named(&file.path))
        .filter(|file| {
            let kinds = [
                FileKind::Source,
                FileKind::Settings,
                FileKind::Example,
                FileKind::Generated,
            ];
            kinds.contains(&classify(&file.path))
        })
        .collect();
    if !subjects.is_empty() {
        grading.subjects = subjects;
    }
}
