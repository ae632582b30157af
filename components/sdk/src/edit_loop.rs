//! Delegated jobs: the model edits the private copy through tools until it replies without a call.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::conversation::Conversation;
use crate::delivery::{Delivery, Editor, Ending};
use crate::model::{Message, Reply, ToolCall};
use crate::tools::{self, Arguments, Effect};
use crate::{Brief, Failure, Outcome, Task, progress, project, text, text_calls};

const MAX_TURNS: usize = 150;
const MAX_IDLE_TURNS: usize = 6;
const MAX_CALLS_PER_TURN: usize = 32;
const SUMMARY_BYTES: usize = 1_500;

pub fn run(brief: Brief, task: &Task) -> Result<Outcome, Failure> {
    let system = brief.system_prompt(include_str!("prompts/delegated.md"), task);
    let mut conversation = Conversation::new(system, tools::definitions(), task.state.as_deref());
    let context = if conversation.is_new() {
        project::overview()?
    } else {
        text::paragraphs(&[
            "Files may have changed since you last read them.",
            &project::change_so_far()?,
        ])
    };
    conversation.set_task(text::paragraphs(&[
        &context,
        &earlier_job(task),
        &text::section("The task", &task.with_attachments()),
    ]));

    let mut session = Session {
        conversation,
        seen: BTreeSet::new(),
        changes: 0,
    };
    let ending = session.work()?;
    let mut delivery = Delivery::verify(session, ending, task)?;
    delivery.review_cycles(brief, task.review_cycles)?;

    let state = Some(delivery.editor.conversation.save());
    Ok(match delivery.ending {
        Ending::Done(summary) => Outcome {
            state,
            ..Outcome::from_text(text::clip(summary.trim(), SUMMARY_BYTES))
        },
        Ending::Stopped(reason) => {
            progress::warn(&reason);
            Outcome {
                state,
                extras: vec![("stopped".into(), reason.clone())],
                text: reason,
            }
        }
    })
}

/// What the host tells of a job that is continued without its conversation.
fn earlier_job(task: &Task) -> String {
    let tell = |heading: &str, extra: &str| {
        let found = task.extras.iter().find(|(name, _)| name == extra);
        found
            .map(|(_, value)| text::section(heading, &project::excerpt(value, 8_000)))
            .unwrap_or_default()
    };
    text::paragraphs(&[
        &tell("The task before this one", "earlier-task"),
        &tell("How it ended", "earlier-summary"),
    ])
}

struct Session {
    conversation: Conversation,
    /// Fingerprints of the calls made so far, to tell progress from repetition.
    seen: BTreeSet<u64>,
    /// How many different writes there have been.
    changes: usize,
}

enum Turn {
    Progress,
    Idle,
    Ended(Ending),
}

impl Editor for Session {
    fn edit(&mut self, request: &str) -> Result<Ending, Failure> {
        self.conversation.push(Message::user(request));
        self.seen.clear();
        self.work()
    }
}

impl Session {
    fn work(&mut self) -> Result<Ending, Failure> {
        let (mut idle_turns, mut was_empty) = (0, false);
        for _ in 0..MAX_TURNS {
            let reply = self.conversation.send();
            let empty_before = std::mem::replace(&mut was_empty, reply.is_err());
            let turn = match reply {
                Ok(reply) => self.take_turn(reply)?,
                Err(failure) if failure.code == "EMPTY_REPLY" && !empty_before => self.ask_again(
                    "Your reply was empty. Call a tool, or sum up the change if it is complete.",
                ),
                Err(failure) => return Err(failure),
            };
            match turn {
                Turn::Ended(ending) => return Ok(ending),
                Turn::Progress => idle_turns = 0,
                Turn::Idle => idle_turns += 1,
            }
            if idle_turns == MAX_IDLE_TURNS {
                let reason = format!(
                    "Stopped: the model made no progress in {MAX_IDLE_TURNS} turns in a row."
                );
                return Ok(Ending::Stopped(reason));
            }
        }
        Ok(Ending::Stopped(format!(
            "Stopped unfinished after {MAX_TURNS} turns. Continue the job, or split the task."
        )))
    }

    fn take_turn(&mut self, reply: Reply) -> Result<Turn, Failure> {
        let Reply {
            mut message,
            mut cut_off,
            ..
        } = reply;
        if message.tool_calls.is_empty() {
            match text_calls::extract(&message.content) {
                Ok((_, calls)) if calls.is_empty() => {}
                // Such a call has its closing tag, so it is whole even if the reply is not.
                Ok((prose, calls)) => {
                    (message.content, message.tool_calls, cut_off) = (prose, calls, false)
                }
                Err(_) if cut_off => {}
                Err(text_calls::Unreadable) => {
                    self.conversation.push(message);
                    return Ok(self.ask_again(
                        "That tool call was written as text and not run. Make it a real call.",
                    ));
                }
            }
        }
        if !message.tool_calls.is_empty() {
            return self.answer_calls(message, cut_off);
        }
        let summary = message.content.clone();
        self.conversation.push(message);
        Ok(if cut_off {
            self.ask_again(include_str!("prompts/cut_off.md"))
        } else {
            Turn::Ended(Ending::Done(summary))
        })
    }

    fn ask_again(&mut self, why: &str) -> Turn {
        self.conversation.push(Message::user(why));
        Turn::Idle
    }

    fn answer_calls(&mut self, mut message: Message, cut_off: bool) -> Result<Turn, Failure> {
        let (mut turn, mut results) = (Turn::Idle, Vec::<Message>::new());
        let calls = message.tool_calls.clone();
        for (index, call) in message.tool_calls.iter_mut().enumerate() {
            if call.id.is_empty() || calls[..index].iter().any(|earlier| earlier.id == call.id) {
                call.id = format!("call_{}_{index}", self.conversation.len());
            }
            let arguments = Arguments::parse(&call.arguments);
            // Some endpoints refuse a history that holds arguments which are not a JSON object.
            if !arguments.as_ref().is_ok_and(Arguments::were_well_formed) {
                call.arguments = arguments.as_ref().map_or("{}".into(), Arguments::to_json);
            }
            let result = match arguments {
                _ if matches!(turn, Turn::Ended(_)) => "Not run: the work has stopped.".into(),
                _ if cut_off && index + 1 == calls.len() => {
                    include_str!("prompts/cut_off.md").into()
                }
                _ if index >= MAX_CALLS_PER_TURN => {
                    format!("Not run: at most {MAX_CALLS_PER_TURN} calls a turn.")
                }
                _ if index > 0 && is_same(&calls[index - 1], &calls[index]) => {
                    "Not run twice: see above.".into()
                }
                Err(problem) => format!("Error: {problem}"),
                Ok(arguments) => self.perform(call, &arguments, &mut turn)?,
            };
            results.push(Message::tool_result(&call.id, result));
        }
        self.conversation.push(message);
        results
            .into_iter()
            .for_each(|result| self.conversation.push(result));
        Ok(turn)
    }

    /// Runs a call, notes in `turn` what it achieved, and gives the text for the model.
    fn perform(
        &mut self,
        call: &ToolCall,
        arguments: &Arguments,
        turn: &mut Turn,
    ) -> Result<String, Failure> {
        let (effect, output) = match tools::call(&call.name, arguments) {
            Ok(done) => done,
            Err(failure) if failure.is_fatal() => return Err(failure),
            Err(failure) => return Ok(format!("Error: {}", failure.message)),
        };
        let mut fingerprint = DefaultHasher::new();
        (&call.name, &call.arguments).hash(&mut fingerprint);
        match effect {
            Effect::Stops => {
                *turn = Turn::Ended(Ending::Stopped(format!(
                    "Stopped, and needs: {}",
                    text::clip(&output, 500)
                )));
                return Ok("Passed on to the user.".into());
            }
            Effect::Reads => (&output, self.conversation.compactions()).hash(&mut fingerprint),
            // Output holds timings, so a command is news only if a file has changed since it last ran.
            Effect::Runs => self.changes.hash(&mut fingerprint),
            Effect::Writes => {}
        }
        if !self.seen.insert(fingerprint.finish()) {
            return Ok(
                output + "\n\nYou have made this very call before. Try something else, or finish."
            );
        }
        self.changes += usize::from(matches!(effect, Effect::Writes));
        *turn = Turn::Progress;
        Ok(output)
    }
}

fn is_same(one: &ToolCall, other: &ToolCall) -> bool {
    one.name == other.name && one.arguments == other.arguments
}
