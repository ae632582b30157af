//! Reads the notes, action log and schedules in the formats that antigravity_glm_mcp writes.

use std::path::{Path, PathBuf};

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::redact;
use crate::tables::actions::{ACTIONS_KEPT, Action};
use crate::tables::imports::Records;
use crate::tables::notes::Note;
use crate::tables::schedules::Schedule;
use base::config::Settings;
use base::error::{Code, Result};
use base::text;
use base::workspace::Workspace;
use tooling::arguments::Arguments;

const FILE_LIMIT: u64 = 256 << 20;

pub struct OldFile {
    pub path: PathBuf,
    format: Format,
}

enum Format {
    Notes,
    Actions,
    Schedules,
}

/// What could be read of one file.
#[derive(Default)]
pub struct Contents {
    pub records: Records,
    /// Why each of the other records could not.
    pub damaged: Vec<serde_json::Error>,
}

#[derive(Deserialize)]
#[serde(expecting = "struct Old")]
struct OldNote {
    value: String,
    created_at: Option<DateTime>,
    expires_at: Option<f64>,
}

#[derive(Deserialize)]
#[serde(expecting = "struct Old")]
struct OldAction {
    action: String,
    #[serde(default)]
    params: Arguments,
    success: bool,
    #[serde(default)]
    duration: f64,
    error: Option<String>,
    timestamp: Option<DateTime>,
}

#[derive(Deserialize)]
#[serde(expecting = "struct Old")]
struct OldSchedule {
    id: String,
    name: String,
    cron: String,
    command: String,
    created_at: Option<DateTime>,
}

impl OldFile {
    /// The files that a project may have. Not all of them need exist.
    pub fn all(workspace: &Workspace) -> Vec<Self> {
        let mut files = Vec::new();
        for path in workspace.list_own(Path::new("data/memory")) {
            if path.extension() == Some("json".as_ref()) {
                let format = Format::Notes;
                files.push(Self { path, format });
            }
        }
        files.push(Self {
            path: "data/action_logs.jsonl".into(),
            format: Format::Actions,
        });
        files.push(Self {
            path: "data/schedule.json".into(),
            format: Format::Schedules,
        });
        files
    }

    pub fn read(&self, workspace: &Workspace, settings: &Settings) -> Result<Contents> {
        let bytes = workspace.read_own(&self.path, FILE_LIMIT)?;
        let json = match self.format {
            // A crash may have cut one line of a log inside a character, and the others still count.
            Format::Actions => text::decode(&bytes),
            Format::Notes | Format::Schedules => text::utf8(&bytes)?.to_owned(),
        };
        let text = settings.redact(&text::mend_json(&json));
        let text = text.trim();
        match self.format {
            Format::Notes => {
                let category = self.path.file_stem().unwrap_or_default();
                read_notes(text, &category.to_string_lossy())
            }
            Format::Actions => Ok(read_actions(text, settings)),
            Format::Schedules => read_schedules(text, &settings.agent),
        }
    }
}

fn read_notes(text: &str, category: &str) -> Result<Contents> {
    let mut contents = Contents::default();
    for (key, record) in parse_whole::<Map<String, Value>>(text)? {
        match OldNote::deserialize(record) {
            Ok(old) => contents.records.notes.push(Note {
                key,
                category: category.to_owned(),
                created_at: store_time(old.created_at),
                expires_at: old
                    .expires_at
                    .map(|seconds| (seconds * 1000.0).round() as i64),
                value: old.value,
            }),
            Err(error) => contents.damaged.push(error),
        }
    }
    Ok(contents)
}

fn read_actions(text: &str, settings: &Settings) -> Contents {
    let mut contents = Contents::default();
    let newest_first = text.lines().rev().filter(|line| !line.trim().is_empty());
    let mut sound = Vec::new();
    for line in newest_first.take(ACTIONS_KEPT) {
        match serde_json::from_str::<OldAction>(line) {
            Ok(old) => sound.push(old),
            Err(error) => contents.damaged.push(error),
        }
    }
    for old in sound.into_iter().rev() {
        contents.records.actions.push(Action {
            at: store_time(old.timestamp),
            tool: text::head(&old.action, 100),
            arguments: redact::arguments(settings, &old.params),
            success: old.success,
            seconds: old.duration,
            error: old.error.map(|error| redact::free_text(settings, &error)),
        });
    }
    contents
}

fn read_schedules(text: &str, agent: &str) -> Result<Contents> {
    let mut contents = Contents::default();
    for record in parse_whole::<Vec<Value>>(text)? {
        match OldSchedule::deserialize(record) {
            Ok(old) => contents.records.schedules.push(Schedule {
                id: old.id,
                name: old.name,
                cron: Some(old.cron),
                once_at: None,
                time_zone: None,
                command: old.command,
                agent: agent.to_owned(),
                created_at: store_time(old.created_at),
                next_run: None,
            }),
            Err(error) => contents.damaged.push(error),
        }
    }
    Ok(contents)
}

/// Parses a file that is one JSON value, or blank.
fn parse_whole<T: DeserializeOwned + Default>(text: &str) -> Result<T> {
    if text.is_empty() {
        return Ok(T::default());
    }
    serde_json::from_str(text).map_err(|error| {
        Code::InvalidArgument.error(format!(
            "the whole file ({error}). Repair it, then run `glm-crew import`"
        ))
    })
}

/// The old files hold local times. A record without a valid one counts as made now.
fn store_time(local: Option<DateTime>) -> i64 {
    if let Some(local) = local
        && let Ok(zoned) = local.to_zoned_datetime(TimeZone::system())
    {
        return zoned.timestamp().as_millisecond();
    }
    base::now()
}
