use std::sync::{Mutex, MutexGuard, PoisonError};

use futures::future::BoxFuture;
use serde_json::{Value, json};

use super::check::{Checks, Mismatch};
use super::format::{Call, Case, Reply, Verdict, Verification};
use super::project::Project;
use crate::error::{Code, Error, Result};
use crate::model::{self, Message, Tool, ToolCall};
use crate::roles::{Answer, CommandOutput, Description, Import, Imports, Kind, Outcome, Task};

const INPUT_LIMIT: u32 = 100_000;

/// Plays a case's script to a role, and checks each call as it comes.
pub struct ScriptedImports(Mutex<Play>);

struct Play {
    case: Case,
    project: Project,
    checks: Checks,
    warnings: Vec<String>,
    previous_request: Vec<Message>,
    used: Used,
    /// The role asked for more than the script holds, which ended it.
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
}

impl ScriptedImports {
    pub fn new(case: Case) -> Self {
        Self(Mutex::new(Play {
            project: Project::new(case.project.clone().unwrap_or_default()),
            case,
            checks: Checks::default(),
            warnings: Vec::new(),
            previous_request: Vec::new(),
            used: Used::default(),
            overran: false,
        }))
    }

    pub fn judge(&self, result: &Result<Outcome>) -> Vec<Mismatch> {
        let Play {
            case,
            project,
            checks,
            warnings,
            used,
            overran,
            ..
        } = &mut *self.play();
        if !*overran {
            checks.result(&case.expect, result, warnings, &project.files);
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

    fn play(&self) -> MutexGuard<'_, Play> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Imports for ScriptedImports {
    fn answer(&self, import: Import) -> BoxFuture<'_, Result<Answer>> {
        Box::pin(std::future::ready(self.play().answer(import)))
    }
}

impl Play {
    fn answer(&mut self, import: Import) -> Result<Answer> {
        let forbidden = |cause: &str| Err(Code::Forbidden.error(cause));
        Ok(match import {
            Import::Chat { messages, tools } => self.chat(messages, &tools)?,
            Import::InputLimit => Ok(json!(self.case.input_limit.unwrap_or(INPUT_LIMIT))),
            Import::Report { .. } => Ok(Value::Null),
            Import::Warn { text } => {
                self.warnings.push(text);
                Ok(Value::Null)
            }
            Import::Members => Ok(self
                .case
                .members
                .iter()
                .map(|name| json!(member(name)))
                .collect()),
            Import::RunMember { .. } if self.case.members.is_empty() => {
                forbidden("the case has no `members`")
            }
            Import::RunMember { member, task } => self.take_turn(&member, &task)?,
            _ if self.case.project.is_none() => {
                forbidden("the case has no [project], so it is a text call")
            }
            Import::Run { command, .. } => self.run(&command)?,
            Import::Baseline => Ok(verification(self.case.baseline.as_ref())),
            Import::Verify => Ok(verification(next_or_last(
                &self.case.verifications,
                &mut self.used.verifications,
            ))),
            Import::Diff if !self.case.diffs.is_empty() => {
                Ok(json!(next_or_last(&self.case.diffs, &mut self.used.diffs)))
            }
            about_files => self.project.answer(&about_files),
        })
    }

    fn chat(&mut self, messages: Vec<Message>, tools: &[Tool]) -> Result<Answer> {
        self.used.replies += 1;
        let (number, mut scripted) = (self.used.replies, 0);
        let place = format!("request {number}");
        let Some(reply) = self.case.replies.iter().find(|reply| {
            scripted += times(reply);
            scripted >= number
        }) else {
            return Err(self.overrun(
                &place,
                "replies",
                messages.last().map_or("", |message| &message.content),
            ));
        };
        self.checks.request(
            &place,
            &reply.expect,
            &messages,
            tools,
            &self.previous_request,
        );
        self.previous_request = messages;
        let tool_call = |(index, Call { name, arguments }): (usize, &Call)| ToolCall {
            id: format!("call_{number}_{index}"),
            name: name.clone(),
            arguments: arguments
                .as_str()
                .map_or_else(|| arguments.to_string(), String::from),
        };
        let message = Message {
            role: "assistant".into(),
            content: reply.text.clone(),
            reasoning: reply.reasoning.clone(),
            tool_calls: reply.calls.iter().enumerate().map(tool_call).collect(),
            tool_call_id: None,
            images: Vec::new(),
        };
        Ok(unless(
            reply.error,
            json!(model::Reply {
                message,
                cut_off: reply.cut_off,
                prompt_tokens: 0
            }),
        ))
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
        let exit_code = (!scripted.timed_out).then_some(scripted.exit_code);
        Ok(unless(
            scripted.error,
            json!(CommandOutput {
                exit_code,
                output: scripted.output.clone()
            }),
        ))
    }

    fn take_turn(&mut self, member: &str, task: &Task) -> Result<Answer> {
        self.used.turns += 1;
        let place = format!("turn {}", self.used.turns);
        let Some(turn) = self.case.turns.get(self.used.turns - 1) else {
            return Err(self.overrun(&place, "turns", &format!("{member}: {}", task.text)));
        };
        self.checks.turn(&place, turn, member, task);
        self.project.files.extend(turn.writes.clone());
        let (state, extras) = (
            turn.state.clone().map(String::into_bytes),
            turn.extras.clone().into_iter().collect(),
        );
        Ok(unless(
            turn.error,
            json!(Outcome {
                text: turn.text.clone(),
                state,
                extras
            }),
        ))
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

fn times(reply: &Reply) -> usize {
    reply.times.map_or(1, |times| times.get().into())
}

fn next_or_last<'a, T>(script: &'a [T], used: &mut usize) -> Option<&'a T> {
    *used += 1;
    script.get(*used - 1).or(script.last())
}

fn unless(error: Option<Code>, value: Value) -> Answer {
    error.map_or(Ok(value), |code| Err(code.error("a scripted failure")))
}

fn member(name: &str) -> Description {
    Description {
        name: name.into(),
        description: format!("The team's {name}."),
        version: "0".into(),
        kind: Kind::Worker,
    }
}

/// With nothing scripted, the project has no command to verify with.
fn verification(scripted: Option<&Verification>) -> Value {
    let none = Verification {
        verdict: Verdict::Unverified,
        command: None,
        output: String::new(),
        objections: Vec::new(),
    };
    let mut verification = scripted.cloned().unwrap_or(none);
    if verification.verdict != Verdict::Unverified {
        verification.command.get_or_insert_with(|| "verify".into());
    }
    json!(verification)
}
