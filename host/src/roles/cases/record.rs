//! Turns the calls that a role made in a real job into a case.

use std::collections::BTreeSet;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::format::{Call, Case, Command, ExpectedRequest, Files, Reply, Turn};
use super::project::{Project, normalize};
use crate::error::{Code, Result};
use crate::model::{self, Tool};
use crate::roles::{Answer, CommandOutput, Import, Outcome, Task};
use crate::text;

impl Case {
    /// The case in which a role is given `task` and these answers, and must end with `result`.
    pub fn record(
        task: &Task,
        input_limit: u32,
        members: Vec<String>,
        calls: Vec<(Import, Answer)>,
        result: Result<&str, Code>,
    ) -> Result<Self> {
        let case = Self {
            task: task.text.clone(),
            review_cycles: task.review_cycles,
            max_attempts: task.delegated.then_some(task.max_attempts),
            level: Some(task.level.clone()).filter(|level| level != "normal"),
            standards: task.standards.clone(),
            state: task
                .state
                .as_deref()
                .map(|state| String::from_utf8_lossy(state).into()),
            files: task
                .files
                .iter()
                .map(|file| (file.path.clone(), file.content.clone()))
                .collect(),
            input_limit: Some(input_limit),
            members,
            ..Self::default()
        };
        let mut recorder = Recorder {
            case,
            ..Recorder::default()
        };
        for (import, answer) in calls {
            recorder.add(import, answer)?;
        }
        let Recorder {
            mut case,
            project,
            diffs_differ,
            ..
        } = recorder;
        match result {
            Ok(answer) => case.expect.text = opening(answer),
            Err(code) => case.expect.error = Some(code),
        }
        if !diffs_differ {
            case.diffs.clear();
        }
        let Project {
            snapshot,
            mut files,
        } = project;
        case.expect.absent = snapshot
            .keys()
            .filter(|path| !files.contains_key(*path))
            .cloned()
            .collect();
        files.retain(|path, content| snapshot.get(path) != Some(content));
        case.expect.project = files;
        case.project = task.delegated.then_some(snapshot);
        Ok(case)
    }

    pub fn to_toml(&self) -> Result<String> {
        let unwritable = |error: toml::ser::Error| {
            Code::Internal.error(format!("cannot write the case: {error}"))
        };
        let mut table = toml::Table::try_from(self).map_err(unwritable)?;
        drop_defaults(&mut table);
        toml::to_string_pretty(&table).map_err(unwritable)
    }
}

#[derive(Default)]
struct Recorder {
    case: Case,
    /// Holds only the files that the role looked at or changed.
    project: Project,
    /// Paths whose content, or absence, the role has seen or caused.
    known: BTreeSet<String>,
    /// The job's diff had changes that the case's files do not give, such as those of a command.
    diffs_differ: bool,
}

impl Recorder {
    fn add(&mut self, import: Import, answer: Answer) -> Result<()> {
        let error = answer.as_ref().err().map(|error| error.code);
        match (&import, answer.ok()) {
            (Import::Chat { tools, .. }, value) => {
                let scripted = value.map(read).transpose()?.map(reply).unwrap_or_default();
                self.case.replies.push(Reply {
                    error,
                    expect: expected_request(tools),
                    ..scripted
                });
            }
            (Import::Run { command, .. }, value) => {
                let mut scripted = Command {
                    command: command.clone(),
                    error,
                    ..Command::default()
                };
                if let Some(CommandOutput { exit_code, output }) = value.map(read).transpose()? {
                    scripted = Command {
                        exit_code: exit_code.unwrap_or(0),
                        timed_out: exit_code.is_none(),
                        output,
                        ..scripted
                    };
                }
                self.case.commands.push(scripted);
            }
            (Import::RunMember { member, .. }, value) => {
                let mut turn = Turn {
                    member: member.clone(),
                    error,
                    ..Turn::default()
                };
                // The member's state is left out: it is large, and the lead only hands it back.
                if let Some(Outcome { text, extras, .. }) = value.map(read).transpose()? {
                    turn = Turn {
                        text,
                        extras: extras.into_iter().collect(),
                        ..turn
                    };
                }
                self.case.turns.push(turn);
            }
            (Import::Read { path }, value) => self.saw(path, value.map(read).transpose()?),
            (
                Import::Write { path, .. } | Import::Edit { path, .. } | Import::Delete { path },
                Some(_),
            ) => {
                if let Import::Edit { old, .. } = &import {
                    self.assume(path, old);
                } else if let Import::Delete { .. } = import {
                    self.assume(path, "");
                }
                self.known.extend(normalize(path));
                self.diffs_differ |= self.project.answer(&import).is_err();
            }
            (Import::Diff, Some(value)) => {
                let diff: String = read(value)?;
                self.diffs_differ |= changed_lines(&diff) != changed_lines(&self.project.diff());
                self.case.diffs.push(diff);
            }
            (Import::Baseline, Some(value)) => self.case.baseline = read(value)?,
            (Import::Verify, Some(value)) => self.case.verifications.push(read(value)?),
            _ => {}
        }
        Ok(())
    }

    /// A file's first sight puts it in the snapshot. A later surprise is the work of the latest member or command.
    fn saw(&mut self, path: &str, content: Option<String>) {
        let Ok(path) = normalize(path) else { return };
        let is_first_sight = self.known.insert(path.clone());
        let Some(content) =
            content.filter(|content| self.project.files.get(&path) != Some(content))
        else {
            return;
        };
        self.project.files.insert(path.clone(), content.clone());
        let latest_turn = self.case.turns.last_mut().map(|turn| &mut turn.writes);
        let latest = latest_turn.or(self
            .case
            .commands
            .last_mut()
            .map(|command| &mut command.writes));
        let origin: &mut Files = latest
            .filter(|_| !is_first_sight)
            .unwrap_or(&mut self.project.snapshot);
        origin.insert(path, content);
    }

    /// Stands in for a file that the role changed without reading it.
    fn assume(&mut self, path: &str, content: &str) {
        if normalize(path).is_ok_and(|path| !self.known.contains(&path)) {
            self.saw(path, Some(content.into()));
        }
    }
}

fn read<T: DeserializeOwned>(value: Value) -> Result<T> {
    Ok(serde_json::from_value(value)?)
}

fn reply(
    model::Reply {
        message, cut_off, ..
    }: model::Reply,
) -> Reply {
    // Arguments stay text, so that malformed ones replay as they came.
    let calls = message.tool_calls.into_iter().map(|call| Call {
        name: call.name,
        arguments: call.arguments.into(),
    });
    Reply {
        text: message.content,
        reasoning: message.reasoning,
        cut_off,
        calls: calls.collect(),
        ..Reply::default()
    }
}

/// Only what should outlast a reworded prompt; the case's author adds the rest.
fn expected_request(tools: &[Tool]) -> ExpectedRequest {
    let tools = Some(tools.iter().take(1).map(|tool| tool.name.clone()).collect());
    ExpectedRequest {
        tools,
        ..ExpectedRequest::default()
    }
}

fn opening(text: &str) -> Vec<String> {
    let line = text.trim_start().lines().take(1);
    line.map(|line| text::head(line, 120).trim_end_matches('…').to_owned())
        .collect()
}

fn changed_lines(diff: &str) -> BTreeSet<&str> {
    diff.lines()
        .filter(|line| line.starts_with(['+', '-']))
        .collect()
}

/// Keeps a recorded case short. The keys named here mean something even when they are empty.
fn drop_defaults(table: &mut toml::Table) {
    table.retain(|key, value| {
        match value {
            toml::Value::Table(_) if matches!(key, "files" | "project" | "writes" | "extras") => {}
            toml::Value::Table(inner) => drop_defaults(inner),
            toml::Value::Array(items) => items
                .iter_mut()
                .filter_map(toml::Value::as_table_mut)
                .for_each(drop_defaults),
            _ => {}
        }
        let is_empty = matches!(
            value.to_string().as_str(),
            "\"\"" | "0" | "false" | "[]" | "{}"
        );
        !is_empty
            || matches!(
                key,
                "task" | "project" | "tools" | "max_attempts" | "name" | "arguments"
            )
    });
}
