//! Answers a role's imports from a case, and checks each call as it comes.

use futures::future::BoxFuture;
use parking_lot::Mutex;

use super::check::{Checks, Mismatch};
use super::format::{self, Case, Verdict};
use super::project::Project;
use crate::{
    Answer, CallerCall, CommandOutput, CrewCall, Description, Findings, Import, Imports, Kind,
    ModelCall, Note, Outcome, ProgressCall, Reply, SourceCall, Task, Verification, WorkspaceCall,
};
use base::error::{Code, Error, Result};
use model::{Message, Tool, ToolCall};

const INPUT_LIMIT: u32 = 100_000;

pub struct ScriptedImports(Mutex<Script>);

struct Script {
    case: Case,
    project: Project,
    checks: Checks,
    warnings: Vec<String>,
    findings: Findings,
    /// The questions that the role has asked.
    questions: Vec<String>,
    previous_request: Vec<Message>,
    used: Used,
    /// Whether the role asked for more than the case holds, which ended it.
    overran: bool,
}

/// How many answers of each kind have been given.
#[derive(Default)]
struct Used {
    replies: usize,
    commands: usize,
    turns: usize,
    verifications: usize,
    diffs: usize,
    trials: usize,
}

impl ScriptedImports {
    pub fn new(case: Case) -> Self {
        Self(Mutex::new(Script {
            project: Project::new(case.project.clone().unwrap_or_default()),
            case,
            checks: Checks::default(),
            warnings: Vec::new(),
            findings: Findings::default(),
            questions: Vec::new(),
            previous_request: Vec::new(),
            used: Used::default(),
            overran: false,
        }))
    }

    /// Every way in which the role, having ended with `result`, departed from the case.
    pub fn mismatches(&self, result: &Result<Outcome>) -> Vec<Mismatch> {
        let Script {
            case,
            project,
            checks,
            warnings,
            findings,
            used,
            overran,
            ..
        } = &mut *self.0.lock();
        if !*overran {
            checks.result(&case.expect, result, warnings, &project.files);
            checks.findings(&case.expect, &findings.sorted());
            for (what, scripted, used) in [
                (
                    "requests",
                    case.replies.iter().map(times).sum(),
                    used.replies,
                ),
                ("commands", case.commands.len(), used.commands),
                ("turns", case.turns.len(), used.turns),
                (
                    "verifications",
                    case.verifications.len(),
                    used.verifications,
                ),
            ] {
                if used < scripted {
                    checks.fail(
                        &format!("number of {what}"),
                        scripted.to_string(),
                        &used.to_string(),
                    );
                }
            }
        }
        std::mem::take(&mut checks.0)
    }
}

impl Imports for ScriptedImports {
    fn answer(&self, import: Import) -> BoxFuture<'_, Result<Answer>> {
        Box::pin(std::future::ready(self.0.lock().answer(import)))
    }
}

impl Script {
    fn answer(&mut self, import: Import) -> Result<Answer> {
        let reply = match import {
            Import::Model(ModelCall::Chat { messages, tools }) => {
                return self.chat(messages, &tools);
            }
            Import::Model(ModelCall::InputLimit) => {
                Reply::Number(self.case.input_limit.unwrap_or(INPUT_LIMIT))
            }
            Import::Progress(ProgressCall::Report { .. }) => Reply::DONE,
            Import::Progress(ProgressCall::Warn { text }) => {
                self.warnings.push(text);
                Reply::DONE
            }
            Import::Workspace(call) => return self.use_workspace(call),
            Import::Crew(CrewCall::Members) => Reply::Members(
                self.case
                    .members
                    .iter()
                    .map(|name| describe_member(name))
                    .collect(),
            ),
            Import::Crew(CrewCall::RunMember { member, task }) => {
                return self.run_member(&member, &task);
            }
            Import::Source(_) if self.case.project.is_none() => return Ok(Err(no_project())),
            Import::Source(SourceCall::TryTest { path, .. }) => {
                match next_or_last(&self.case.trials, &mut self.used.trials) {
                    Some(trial) => Reply::Trial(trial.clone()),
                    None => return Err(self.overrun("a test", "trials", &path)),
                }
            }
            Import::Source(call) => {
                return Ok(self.project.answer_source(&call, &mut self.findings));
            }
            Import::Caller(CallerCall::Notes { after }) => {
                Reply::Notes(self.notes().into_iter().skip(after as usize).collect())
            }
            Import::Caller(CallerCall::Ask { question }) => return self.ask(question),
        };
        Ok(Ok(reply))
    }

    /// The notes that have come so far.
    fn notes(&self) -> Vec<Note> {
        let mut notes = Vec::new();
        for (note, id) in self.case.notes.iter().zip(1..) {
            let asked = note.question.as_ref().map(|part| {
                let mut questions = self.questions.iter();
                questions.find(|question| question.contains(part))
            });
            if note.after_requests > self.used.replies || asked == Some(None) {
                break;
            }
            notes.push(Note {
                id,
                text: note.text.clone(),
                question: asked.flatten().cloned(),
            });
        }
        notes
    }

    fn ask(&mut self, question: String) -> Result<Answer> {
        if !self.case.extras.contains_key("may-ask") {
            return Ok(Err(
                Code::Forbidden.error("the case lacks the extra `may-ask`")
            ));
        }
        let count_before = self.notes().len();
        self.questions.push(question.clone());
        if self.notes().len() == count_before {
            return Err(self.overrun("question", "notes", &question));
        }
        Ok(Ok(Reply::DONE))
    }

    fn use_workspace(&mut self, call: WorkspaceCall) -> Result<Answer> {
        let case = &self.case;
        if case.project.is_none() {
            return Ok(Err(no_project()));
        }
        if case.read_only && !call.only_reads() {
            return Ok(Err(Code::Forbidden.error("the case is `read_only`")));
        }
        let reply = match call {
            WorkspaceCall::Run { command, .. } => return self.run(&command),
            WorkspaceCall::Baseline => verification(case.baseline.as_ref()),
            WorkspaceCall::Verify => verification(next_or_last(
                &case.verifications,
                &mut self.used.verifications,
            )),
            WorkspaceCall::Diff => match next_or_last(&case.diffs, &mut self.used.diffs) {
                Some(diff) => Reply::Text(diff.clone()),
                None => Reply::Text(self.project.diff()),
            },
            about_files => return Ok(self.project.answer(&about_files)),
        };
        Ok(Ok(reply))
    }

    fn chat(&mut self, messages: Vec<Message>, tools: &[Tool]) -> Result<Answer> {
        self.used.replies += 1;
        let number = self.used.replies;
        let place = format!("request {number}");
        let mut replies = self
            .case
            .replies
            .iter()
            .flat_map(|reply| std::iter::repeat_n(reply, times(reply)));
        let Some(scripted) = replies.nth(number - 1) else {
            let last = messages.last().map_or("", |message| &message.content);
            return Err(self.overrun(&place, "replies", last));
        };
        self.checks.request(
            &place,
            &scripted.expect,
            &messages,
            tools,
            &self.previous_request,
        );
        self.previous_request = messages;
        let mut tool_calls = Vec::new();
        for (index, call) in scripted.calls.iter().enumerate() {
            let arguments = match call.arguments.as_str() {
                Some(text) => text.to_owned(),
                None => call.arguments.to_string(),
            };
            tool_calls.push(ToolCall {
                id: format!("call_{number}_{index}"),
                name: call.name.clone(),
                arguments,
            });
        }
        let message = Message {
            role: "assistant".into(),
            content: scripted.text.clone(),
            reasoning: scripted.reasoning.clone(),
            tool_calls,
            ..Message::default()
        };
        let reply = model::Reply {
            message,
            cut_off: scripted.cut_off,
            ..model::Reply::default()
        };
        Ok(unless_failing(scripted.error, Reply::Chat(reply)))
    }

    fn run(&mut self, command: &str) -> Result<Answer> {
        self.used.commands += 1;
        let place = format!("command {}", self.used.commands);
        let Some(scripted) = self.case.commands.get(self.used.commands - 1) else {
            return Err(self.overrun(&place, "commands", command));
        };
        self.checks
            .contains(&place, command, std::slice::from_ref(&scripted.command));
        self.project.files.extend(scripted.writes.clone());
        let exit_code = if scripted.timed_out {
            None
        } else {
            Some(scripted.exit_code)
        };
        let output = CommandOutput {
            exit_code,
            output: scripted.output.clone(),
        };
        Ok(unless_failing(scripted.error, Reply::Command(output)))
    }

    fn run_member(&mut self, member: &str, task: &Task) -> Result<Answer> {
        if self.case.members.is_empty() {
            return Ok(Err(Code::Forbidden.error("the case has no `members`")));
        }
        self.used.turns += 1;
        let place = format!("turn {}", self.used.turns);
        let Some(turn) = self.case.turns.get(self.used.turns - 1) else {
            return Err(self.overrun(&place, "turns", &format!("{member}: {}", task.text)));
        };
        self.checks.turn(&place, turn, member, task);
        self.project.files.extend(turn.writes.clone());
        let outcome = Outcome {
            text: turn.text.clone(),
            state: turn.state.clone().map(String::into_bytes),
            extras: turn.extras.clone().into_iter().collect(),
        };
        Ok(unless_failing(turn.error, Reply::Outcome(outcome)))
    }

    fn overrun(&mut self, place: &str, table: &str, actual: &str) -> Error {
        self.overran = true;
        self.checks.fail(
            place,
            format!("none, as the case has no more [[{table}]]"),
            actual,
        );
        Code::RoleFailed.error("the script has run out")
    }
}

fn no_project() -> Error {
    Code::Forbidden.error("the case has no [project], so it is a text call")
}

fn times(reply: &format::Reply) -> usize {
    reply.times.map_or(1, |times| times.get().into())
}

fn next_or_last<'a, T>(script: &'a [T], used: &mut usize) -> Option<&'a T> {
    *used += 1;
    script.get(*used - 1).or(script.last())
}

fn unless_failing(error: Option<Code>, reply: Reply) -> Answer {
    match error {
        Some(code) => Err(code.error("a scripted failure")),
        None => Ok(reply),
    }
}

fn describe_member(name: &str) -> Description {
    Description {
        name: name.into(),
        description: format!("The team's {name}."),
        version: "0".into(),
        kind: Kind::Worker,
    }
}

/// With nothing scripted, the project has no command to verify with.
fn verification(scripted: Option<&format::Verification>) -> Reply {
    let mut scripted = scripted.cloned().unwrap_or(format::Verification {
        verdict: Verdict::Unverified,
        command: None,
        output: String::new(),
        objections: Vec::new(),
    });
    if scripted.verdict != Verdict::Unverified {
        scripted.command.get_or_insert_with(|| "verify".into());
    }
    Reply::Verification(Verification {
        verdict: scripted.verdict.to_string(),
        command: scripted.command,
        output: scripted.output,
        objections: scripted.objections,
    })
}
