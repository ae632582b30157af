//! Taking over the data of antigravity_glm_mcp. Each of its files is imported once, and none is changed.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use rusqlite::Connection;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::log::{ACTIONS_KEPT, Action};
use super::memory::Note;
use crate::app::App;
use crate::config::Settings;
use crate::error::{Code, Result};
use crate::schedules::{Schedule, Timing};
use crate::tools::arguments::Arguments;
use crate::workspace::Workspace;
use crate::{db, text};

const FILE_LIMIT: u64 = 256 << 20;

/// Imports the files that have not been imported yet. A damaged one is skipped, and tried again the next time.
pub fn import(app: &App) -> Result<Report> {
    let settings = app.settings()?;
    let project = settings.project_key();
    let workspace = Workspace::project(&settings, &app.db)?;
    let mut report = Report {
        backups: workspace.old_backup_count(),
        ..Report::default()
    };
    app.db.write_synced(|store| {
        for (file, take) in old_files(&workspace) {
            let name = file.to_string_lossy();
            if is_marked(store, &project, &name)? {
                report.imported_before.push(name.into_owned());
                continue;
            }
            let taken = workspace.read_own(&file, FILE_LIMIT).and_then(|bytes| {
                let text = settings.redact(&text::decode(&bytes));
                take(
                    &mut Import {
                        store,
                        settings: &settings,
                        file: &file,
                        report: &mut report,
                    },
                    text.trim(),
                )
            });
            match taken {
                Ok(()) => mark(store, &project, &name)?,
                Err(error) if error.code == Code::NotFound => {}
                Err(error) => report.skip(&file, error.message),
            }
        }
        mark(store, &project, "")
    })?;
    Ok(report)
}

/// Imports unless that has been tried in this project, and says what came of it, if anything did.
pub(super) fn on_first_use(app: &App) -> Option<String> {
    let project = app.settings().ok()?.project_key();
    if app.db.read(|store| is_marked(store, &project, "")).ok()? {
        return None;
    }
    // A failure, such as a refused root, is the call's own to report if it matters to it.
    let report = import(app)
        .ok()
        .filter(|report| report.count() + report.skipped.len() > 0)?;
    tracing::warn!("{report}");
    Some(text::one_line(&report.to_string()))
}

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub notes: usize,
    pub actions: usize,
    pub schedules: usize,
    /// These stay where they are, and rollback reads them there.
    pub backups: usize,
    pub imported_before: Vec<String>,
    pub skipped: Vec<Skipped>,
}

#[derive(Debug, Serialize)]
pub struct Skipped {
    pub file: String,
    pub reason: String,
}

impl Report {
    fn count(&self) -> usize {
        self.notes + self.actions + self.schedules
    }

    fn skip(&mut self, file: &Path, reason: impl Display) {
        let [file, reason] =
            [file.display().to_string(), reason.to_string()].map(|part| text::one_line(&part));
        self.skipped.push(Skipped {
            file,
            reason: text::head(&reason, 300),
        });
    }
}

impl Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            notes,
            actions,
            schedules,
            backups,
            ..
        } = self;
        write!(
            formatter,
            "Imported from antigravity_glm_mcp: notes {notes}, logged calls {actions}, schedules {schedules}."
        )?;
        if *schedules > 0 {
            write!(
                formatter,
                "\nThe schedules are paused; start each with glm_schedule_task, action `resume`."
            )?;
        }
        if *backups > 0 {
            write!(
                formatter,
                "\nOld backups that glm_file_rollback can restore: {backups}."
            )?;
        }
        if !self.imported_before.is_empty() {
            write!(
                formatter,
                "\nImported earlier: {}.",
                self.imported_before.join(", ")
            )?;
        }
        self.skipped
            .iter()
            .try_for_each(|Skipped { file, reason }| {
                write!(formatter, "\nSkipped in {file}: {reason}.")
            })
    }
}

type Take = fn(&mut Import, &str) -> Result<()>;

fn old_files(workspace: &Workspace) -> Vec<(PathBuf, Take)> {
    let mut memory = workspace.list_own(Path::new("data/memory"));
    memory.retain(|file| {
        file.extension()
            .is_some_and(|extension| extension == "json")
    });
    let others = [
        ("data/action_logs.jsonl".into(), actions as Take),
        ("data/schedule.json".into(), schedules),
    ];
    memory
        .into_iter()
        .map(|file| (file, notes as Take))
        .chain(others)
        .collect()
}

/// The import of one file.
struct Import<'a> {
    store: &'a Connection,
    settings: &'a Settings,
    file: &'a Path,
    report: &'a mut Report,
}

impl Import<'_> {
    /// The records that can be read; the rest are reported as one.
    fn sound<T>(&mut self, records: impl Iterator<Item = serde_json::Result<T>>) -> Vec<T> {
        let (sound, damaged): (Vec<_>, Vec<_>) = records.partition(Result::is_ok);
        if let Some(Err(example)) = damaged.first() {
            self.report.skip(
                self.file,
                format!("damaged records: {} (the first: {example})", damaged.len()),
            );
        }
        sound.into_iter().flatten().collect()
    }
}

fn notes(import: &mut Import, text: &str) -> Result<()> {
    #[derive(Deserialize)]
    struct Old {
        value: String,
        created_at: Option<DateTime>,
        expires_at: Option<f64>,
    }
    let category = import
        .file
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    let records = whole::<Map<String, Value>>(text)?.into_iter();
    for (key, old) in import.sound(records.map(|(key, note)| Ok((key, Old::deserialize(note)?)))) {
        let expires_at = old
            .expires_at
            .map(|seconds| (seconds * 1000.0).round() as i64);
        let note = Note {
            key,
            category: category.clone(),
            created_at: moment(old.created_at),
            expires_at,
            value: old.value,
        };
        import.report.notes +=
            usize::from(note.insert(import.store, &import.settings.project_key())?);
    }
    Ok(())
}

fn actions(import: &mut Import, text: &str) -> Result<()> {
    #[derive(Deserialize)]
    struct Old {
        action: String,
        #[serde(default)]
        params: Arguments,
        success: bool,
        #[serde(default)]
        duration: f64,
        error: Option<String>,
        timestamp: Option<DateTime>,
    }
    let latest = text
        .lines()
        .rev()
        .filter(|line| !line.trim().is_empty())
        .take(ACTIONS_KEPT);
    for old in import
        .sound(latest.map(serde_json::from_str::<Old>))
        .iter()
        .rev()
    {
        let (tool, arguments, error) = (
            &text::head(&old.action, 100),
            &old.params,
            old.error.as_deref(),
        );
        let action = Action {
            at: moment(old.timestamp),
            tool,
            arguments,
            success: old.success,
            seconds: old.duration,
            error,
        };
        action.insert(import.store, import.settings)?;
        import.report.actions += 1;
    }
    Ok(())
}

fn schedules(import: &mut Import, text: &str) -> Result<()> {
    #[derive(Deserialize)]
    struct Old {
        id: String,
        name: String,
        cron: String,
        command: String,
        created_at: Option<DateTime>,
    }
    for old in import.sound(whole::<Vec<Value>>(text)?.into_iter().map(Old::deserialize)) {
        let schedule = Schedule {
            id: old.id,
            name: old.name,
            timing: Timing {
                cron: Some(old.cron),
                once_at: None,
                time_zone: None,
            },
            command: old.command,
            agent: import.settings.agent.clone(),
            created_at: moment(old.created_at),
            next_run: None,
        };
        import.report.schedules +=
            usize::from(schedule.insert(import.store, &import.settings.project_key())?);
    }
    Ok(())
}

/// A file that is one JSON value, or blank.
fn whole<T: DeserializeOwned + Default>(text: &str) -> Result<T> {
    if text.is_empty() {
        return Ok(T::default());
    }
    serde_json::from_str(text).map_err(|error| {
        Code::InvalidArgument.error(format!(
            "the whole file ({error}). Repair it, then run `glm-crew import`"
        ))
    })
}

fn moment(local: Option<DateTime>) -> i64 {
    let zoned = local.and_then(|local| local.to_zoned_datetime(TimeZone::system()).ok());
    zoned.map_or_else(db::now, |zoned| zoned.timestamp().as_millisecond())
}

fn is_marked(connection: &Connection, project: &str, file: &str) -> Result<bool> {
    Ok(connection
        .prepare_cached("SELECT 1 FROM imports WHERE project = ? AND file = ?")?
        .exists([project, file])?)
}

fn mark(connection: &Connection, project: &str, file: &str) -> Result<()> {
    connection.execute(
        "INSERT OR IGNORE INTO imports (project, file) VALUES (?, ?)",
        [project, file],
    )?;
    Ok(())
}
