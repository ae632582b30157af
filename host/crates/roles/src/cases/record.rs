//! Turns the calls that a role made in a real job into a case.

use std::collections::BTreeSet;

use super::format::{self, Call, Case, Command, ExpectedRequest, Turn, Verdict};
use super::project::Project;
use crate::{Answer, CrewCall, Import, ModelCall, Note, Reply, Task, Verification, WorkspaceCall};
use base::error::{Code, Result};
use base::text;
use base::workspace::normalize;
use model::Tool;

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
            level: (task.level != "normal").then(|| task.level.clone()),
            extras: task.extras.iter().cloned().collect(),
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
            recorder.add(import, answer);
        }
        let Recorder {
            mut case,
            project,
            diffs_differ,
            has_read,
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
            ..
        } = project;
        case.expect.absent = snapshot
            .keys()
            .filter(|path| !files.contains_key(*path))
            .cloned()
            .collect();
        files.retain(|path, content| snapshot.get(path) != Some(content));
        case.expect.project = files;
        case.read_only = has_read && !task.delegated;
        case.project = (task.delegated || has_read).then_some(snapshot);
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
    has_read: bool,
    /// The id of the last note that the case has.
    last_note: u64,
}

impl Recorder {
    fn add(&mut self, import: Import, answer: Answer) {
        match import {
            Import::Model(ModelCall::Chat { tools, .. }) => self.add_chat(&tools, answer),
            Import::Workspace(call) => self.add_workspace_call(call, answer),
            Import::Crew(CrewCall::RunMember { member, .. }) => self.add_turn(member, answer),
            Import::Source(_) | Import::Caller(_) => match answer {
                Ok(Reply::Trial(trial)) => self.case.trials.push(trial),
                Ok(Reply::Files(instructions)) => {
                    for file in instructions {
                        // The host has trimmed these, so a read of the file itself knows better.
                        let path = file.path;
                        if !self.known.contains(&path) {
                            self.project
                                .files
                                .insert(path.clone(), file.content.clone());
                            self.project.snapshot.insert(path, file.content);
                        }
                    }
                }
                Ok(Reply::Notes(notes)) => self.add_notes(notes),
                _ => {}
            },
            Import::Model(ModelCall::InputLimit)
            | Import::Crew(CrewCall::Members)
            | Import::Progress(_) => {}
        }
    }

    fn add_notes(&mut self, notes: Vec<Note>) {
        for note in notes {
            if note.id > self.last_note {
                self.last_note = note.id;
                self.case.notes.push(format::Note {
                    text: note.text,
                    after_requests: self.case.replies.len(),
                    question: note.question,
                });
            }
        }
    }

    fn add_chat(&mut self, tools: &[Tool], answer: Answer) {
        let mut scripted = format::Reply {
            error: error_code(&answer),
            expect: expected_request(tools),
            ..format::Reply::default()
        };
        if let Ok(Reply::Chat(reply)) = answer {
            scripted.reasoning = reply.message.thought().to_owned();
            scripted.text = reply.message.content;
            scripted.cut_off = reply.cut_off;
            // Arguments stay text, so that malformed ones replay as they came.
            for call in reply.message.tool_calls {
                scripted.calls.push(Call {
                    name: call.name,
                    arguments: call.arguments.into(),
                });
            }
        }
        self.case.replies.push(scripted);
    }

    /// The member's state is left out, since it is large and the lead only hands it back.
    fn add_turn(&mut self, member: String, answer: Answer) {
        let mut turn = Turn {
            member,
            error: error_code(&answer),
            ..Turn::default()
        };
        if let Ok(Reply::Outcome(outcome)) = answer {
            turn.text = outcome.text;
            turn.extras = outcome.extras.into_iter().collect();
        }
        self.case.turns.push(turn);
    }

    fn add_command(&mut self, command: String, answer: Answer) {
        let mut scripted = Command {
            command,
            error: error_code(&answer),
            ..Command::default()
        };
        if let Ok(Reply::Command(ran)) = answer {
            scripted.exit_code = ran.exit_code.unwrap_or(0);
            scripted.timed_out = ran.exit_code.is_none();
            scripted.output = ran.output;
        }
        self.case.commands.push(scripted);
    }

    fn add_workspace_call(&mut self, call: WorkspaceCall, answer: Answer) {
        self.has_read = true;
        match (&call, answer) {
            (WorkspaceCall::Run { command, .. }, answer) => {
                self.add_command(command.clone(), answer)
            }
            (WorkspaceCall::Read { path }, Ok(Reply::Text(content))) => {
                self.note_read(path, Some(content))
            }
            (WorkspaceCall::Read { path }, _) => self.note_read(path, None),
            (WorkspaceCall::Write { path, .. }, Ok(_)) => self.note_change(path, &call, None),
            (WorkspaceCall::Edit { path, old, .. }, Ok(_)) => {
                self.note_change(path, &call, Some(old))
            }
            (WorkspaceCall::Delete { path }, Ok(_)) => self.note_change(path, &call, Some("")),
            (WorkspaceCall::Save | WorkspaceCall::Restore { .. }, Ok(_)) => {
                self.diffs_differ |= self.project.answer(&call).is_err();
            }
            (WorkspaceCall::Diff, Ok(Reply::Text(diff))) => {
                self.diffs_differ |= changed_lines(&diff) != changed_lines(&self.project.diff());
                self.case.diffs.push(diff);
            }
            (WorkspaceCall::Baseline, Ok(Reply::Verification(run))) => {
                self.case.baseline = Some(verification(run))
            }
            (WorkspaceCall::Verify, Ok(Reply::Verification(run))) => {
                self.case.verifications.push(verification(run))
            }
            _ => {}
        }
    }

    /// A file that is seen for the first time goes into the snapshot. A later surprise is the work
    /// of the latest member or command.
    fn note_read(&mut self, path: &str, content: Option<String>) {
        let Ok(path) = normalize(path) else { return };
        let is_first_sight = self.known.insert(path.clone());
        let Some(content) = content else { return };
        if self.project.files.get(&path) == Some(&content) {
            return;
        }
        self.project.files.insert(path.clone(), content.clone());
        let origin = match (self.case.turns.last_mut(), self.case.commands.last_mut()) {
            (Some(turn), _) if !is_first_sight => &mut turn.writes,
            (None, Some(command)) if !is_first_sight => &mut command.writes,
            _ => &mut self.project.snapshot,
        };
        origin.insert(path, content);
    }

    /// `assumed` stands in for the content of a file that the role changed without reading it.
    fn note_change(&mut self, path: &str, call: &WorkspaceCall, assumed: Option<&str>) {
        if normalize(path).is_ok_and(|path| !self.known.contains(&path)) {
            self.note_read(path, assumed.map(String::from));
        }
        self.diffs_differ |= self.project.answer(call).is_err();
    }
}

fn error_code(answer: &Answer) -> Option<Code> {
    answer.as_ref().err().map(|error| error.code)
}

fn verification(run: Verification) -> format::Verification {
    let verdict = match run.verdict.as_str() {
        "passed" => Verdict::Passed,
        "failed" => Verdict::Failed,
        _ => Verdict::Unverified,
    };
    format::Verification {
        verdict,
        command: run.command,
        output: run.output,
        objections: run.objections,
    }
}

/// Expects only what should outlast a reworded prompt. The case's author adds the rest.
fn expected_request(tools: &[Tool]) -> ExpectedRequest {
    let tools = Some(tools.iter().take(1).map(|tool| tool.name.clone()).collect());
    ExpectedRequest {
        tools,
        ..ExpectedRequest::default()
    }
}

fn opening(text: &str) -> Vec<String> {
    match text.trim_start().lines().next() {
        Some(line) => vec![text::head(line, 120).trim_end_matches('…').to_owned()],
        None => Vec::new(),
    }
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
