//! Takes over the data of antigravity_glm_mcp. Each file is imported once, and none is changed.

use std::fmt::{self, Display};
use std::path::Path;

use serde::Serialize;

use crate::old_files::OldFile;
use crate::tables::imports;
use base::config::Settings;
use base::error::{Code, Result};
use base::text;
use base::workspace::Workspace;
use jobs::db::Db;

/// Imports the files that have not been imported yet. A damaged one is skipped, and tried again
/// the next time.
pub fn import(settings: &Settings, db: &Db) -> Result<Report> {
    let project = settings.project_key();
    let workspace = Workspace::project(settings)?;
    let mut report = Report {
        backups: workspace.old_backup_count(),
        ..Report::default()
    };
    for file in OldFile::all(&workspace) {
        let name = file.path.to_string_lossy().into_owned();
        if imports::is_imported(db, &project, &name)? {
            report.imported_before.push(name);
            continue;
        }
        let contents = match file.read(&workspace, settings) {
            Ok(contents) => contents,
            Err(error) if error.code == Code::NotFound => continue,
            Err(error) => {
                report.skip(&file.path, &error.message);
                continue;
            }
        };
        let Some(added) = imports::add(db, &project, &name, &contents.records)? else {
            // Another process imported the file while this one read it.
            report.imported_before.push(name);
            continue;
        };
        report.notes += added.notes;
        report.actions += added.actions;
        report.schedules += added.schedules;
        if let Some(first) = contents.damaged.first() {
            let count = contents.damaged.len();
            let reason = format!("damaged records: {count} (the first: {first})");
            report.skip(&file.path, &reason);
        }
    }
    imports::mark_tried(db, &project)?;
    Ok(report)
}

/// Imports unless that has been tried in this project, and says what came of it, if anything did.
pub(super) fn on_first_use(settings: &Settings, db: &Db) -> Option<String> {
    // A failure, such as a refused root, is the call's own to report if it matters to it.
    if imports::was_tried(db, &settings.project_key()).ok()? {
        return None;
    }
    let report = import(settings, db).ok()?;
    if report.notes + report.actions + report.schedules == 0 && report.skipped.is_empty() {
        return None;
    }
    tracing::warn!("{report}");
    Some(text::one_line(&report.to_string()))
}

#[derive(Debug, Default, Serialize)]
pub struct Report {
    notes: usize,
    actions: usize,
    schedules: usize,
    /// These stay where they are, and rollback reads them there.
    backups: usize,
    imported_before: Vec<String>,
    skipped: Vec<Skipped>,
}

#[derive(Debug, Serialize)]
struct Skipped {
    file: String,
    reason: String,
}

impl Report {
    fn skip(&mut self, file: &Path, reason: &str) {
        self.skipped.push(Skipped {
            file: text::one_line(&file.to_string_lossy()),
            reason: text::head(&text::one_line(reason), 300),
        });
    }
}

impl Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "Imported from antigravity_glm_mcp: notes {}, logged calls {}, schedules {}.",
            self.notes, self.actions, self.schedules
        )?;
        if self.schedules > 0 {
            formatter.write_str(
                "\nThe schedules are paused; start each with glm_schedule_task, action `resume`.",
            )?;
        }
        if self.backups > 0 {
            write!(
                formatter,
                "\nOld backups that glm_file_rollback can restore: {}.",
                self.backups
            )?;
        }
        if !self.imported_before.is_empty() {
            let files = self.imported_before.join(", ");
            write!(formatter, "\nImported earlier: {files}.")?;
        }
        for Skipped { file, reason } in &self.skipped {
            write!(formatter, "\nSkipped in {file}: {reason}.")?;
        }
        Ok(())
    }
}
