//! Compares what a role did with what its case expects.

use std::fmt::{self, Debug, Display};

use serde::Serialize;
use serde_json::json;

use super::format::{ExpectedRequest, ExpectedResult, Files, Turn};
use crate::{Finding, Outcome, Task};
use base::error::Result;
use base::text;
use model::{Message, Tool};

const SHOWN_BYTES: usize = 1500;

#[derive(Serialize)]
pub struct Mismatch {
    /// What was looked at, such as `request 2, system prompt`.
    pub place: String,
    pub expected: String,
    pub actual: String,
}

impl Display for Mismatch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A role chooses this text, so no control character of it may reach the terminal.
        let shown = |text: &str| -> String {
            let show = |character: char| match character {
                '\n' => "\n              ".into(),
                _ if character.is_control() => character.escape_debug().to_string(),
                _ => character.to_string(),
            };
            text.trim_end_matches('\n').chars().map(show).collect()
        };
        write!(
            formatter,
            "  {}\n    expected: {}\n    actual:   {}",
            self.place,
            shown(&self.expected),
            shown(&self.actual)
        )
    }
}

#[derive(Default)]
pub struct Checks(pub Vec<Mismatch>);

impl Checks {
    pub fn request(
        &mut self,
        place: &str,
        expected: &ExpectedRequest,
        sent: &[Message],
        tools: &[Tool],
        previous: &[Message],
    ) {
        let system = sent
            .iter()
            .filter(|message| message.role == "system")
            .map(whole_text)
            .collect::<String>();
        let everything = sent.iter().map(whole_text).collect::<String>();
        self.contains(
            &format!("{place}, system prompt"),
            &system,
            &expected.system,
        );
        self.contains(
            &format!("{place}, last message"),
            &sent.last().map(whole_text).unwrap_or_default(),
            &expected.last,
        );
        self.contains(place, &everything, &expected.contains);
        self.lacks(place, &everything, &expected.lacks);
        self.equal(
            &format!("{place}, number of messages"),
            expected.messages,
            sent.len(),
        );
        let extends = sent
            .get(..previous.len())
            .is_some_and(|start| json!(start) == json!(previous));
        self.equal(
            &format!("{place}, starts with the whole previous request"),
            expected.extends_previous,
            extends,
        );

        let offered: Vec<_> = tools.iter().map(|tool| tool.name.clone()).collect();
        if let Some(wanted) = &expected.tools
            && (wanted.is_empty() != offered.is_empty()
                || wanted.iter().any(|name| !offered.contains(name)))
        {
            self.fail(
                &format!("{place}, tools"),
                format!("{wanted:?}"),
                &format!("{offered:?}"),
            );
        }
        // An endpoint refuses a request in which they do not pair up.
        let mut calls: Vec<_> = sent
            .iter()
            .flat_map(|message| &message.tool_calls)
            .map(|call| &call.id)
            .collect();
        let mut results: Vec<_> = sent
            .iter()
            .flat_map(|message| &message.tool_call_id)
            .collect();
        calls.sort();
        results.sort();
        self.equal(
            &format!("{place}, ids of the tool results"),
            Some(calls),
            results,
        );
    }

    pub fn turn(&mut self, place: &str, turn: &Turn, member: &str, task: &Task) {
        self.equal(
            &format!("{place}, member"),
            Some(turn.member.as_str()),
            member,
        );
        self.contains(&format!("{place}, task"), &task.text, &turn.expect.contains);
        self.equal(
            &format!("{place}, max_attempts"),
            turn.expect.max_attempts,
            task.max_attempts,
        );
        let state = String::from_utf8_lossy(task.state.as_deref().unwrap_or_default());
        self.equal(
            &format!("{place}, state"),
            turn.expect.state.as_deref(),
            &state,
        );
    }

    pub fn result(
        &mut self,
        expected: &ExpectedResult,
        result: &Result<Outcome>,
        warnings: &[String],
        project: &Files,
    ) {
        let text = result
            .as_ref()
            .map_or_else(ToString::to_string, |outcome| outcome.text.clone());
        if expected.error != result.as_ref().err().map(|error| error.code) {
            return self.fail(
                "result",
                expected
                    .error
                    .map_or("success".into(), |code| code.to_string()),
                &text,
            );
        }
        self.contains("result", &text, &expected.text);
        self.lacks("result", &text, &expected.lacks);
        if let Ok(outcome) = result {
            self.extras(expected, outcome);
        }
        match expected.warnings.as_deref() {
            Some([]) if !warnings.is_empty() => {
                self.fail("warnings", "none".into(), &warnings.join("\n"))
            }
            wanted => self.contains("warnings", &warnings.join("\n"), wanted.unwrap_or_default()),
        }
        for (path, content) in &expected.project {
            match project.get(path) {
                Some(actual) => self.equal(path, Some(content), actual),
                None => self.fail(path, format!("{content:?}"), "no such file"),
            }
        }
        for (path, content) in project
            .iter()
            .filter(|(path, _)| expected.absent.contains(path))
        {
            self.fail(path, "no such file".into(), content);
        }
    }

    pub fn findings(&mut self, expected: &ExpectedResult, findings: &[Finding]) {
        let show = |found: &Finding| format!("{}:{} {}", found.path, found.line, found.severity);
        let actual: Vec<String> = findings.iter().map(show).collect();
        self.equal("findings", expected.findings.as_ref(), &actual);
    }

    fn extras(&mut self, expected: &ExpectedResult, outcome: &Outcome) {
        for (name, part) in &expected.extras {
            let place = format!("extra `{name}`");
            match outcome.extras.iter().find(|(key, _)| key == name) {
                Some((_, actual)) if part.is_empty() => self.fail(&place, "none".into(), actual),
                Some((_, actual)) => self.contains(&place, actual, std::slice::from_ref(part)),
                None if part.is_empty() => {}
                None => self.fail(&place, format!("to contain {part:?}"), ""),
            }
        }
    }

    pub fn contains(&mut self, place: &str, actual: &str, parts: &[String]) {
        let missing: Vec<_> = parts
            .iter()
            .filter(|part| !actual.contains(*part))
            .map(|part| format!("{part:?}"))
            .collect();
        if !missing.is_empty() {
            self.fail(
                place,
                format!("to contain {}", missing.join(" and ")),
                actual,
            );
        }
    }

    fn lacks(&mut self, place: &str, actual: &str, parts: &[String]) {
        for (part, start) in parts
            .iter()
            .filter_map(|part| Some((part, actual.find(part)?)))
        {
            let around =
                text::tail(&actual[..start], 100) + &text::head(&actual[start..], part.len() + 100);
            self.fail(place, format!("not to contain {part:?}"), &around);
        }
    }

    fn equal<T: Debug + PartialEq>(&mut self, place: &str, expected: Option<T>, actual: T) {
        if let Some(expected) = expected.filter(|expected| *expected != actual) {
            self.fail(place, format!("{expected:?}"), &format!("{actual:?}"));
        }
    }

    pub fn fail(&mut self, place: &str, expected: String, actual: &str) {
        let actual = if actual.is_empty() {
            "nothing".into()
        } else {
            text::ends(actual, SHOWN_BYTES)
        };
        self.0.push(Mismatch {
            place: place.into(),
            expected: text::ends(&expected, SHOWN_BYTES),
            actual,
        });
    }
}

fn whole_text(message: &Message) -> String {
    let arguments = message.tool_calls.iter().map(|call| &call.arguments);
    let parts = [&message.reasoning, &message.content]
        .into_iter()
        .chain(arguments);
    parts
        .filter(|part| !part.is_empty())
        .map(|part| format!("{part}\n"))
        .collect()
}
