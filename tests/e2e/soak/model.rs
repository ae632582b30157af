//! The soak's model: it does each job right unless it is asked as the bungler, fails one request in
//! five, and notices a request whose answer is journalled.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

use rand::RngExt;
use regex::Regex;
use rusqlite::Connection;

use super::plan::{self, Plan};
use super::scene::Soak;
use crate::support::*;

static NOTE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("({}|{}) <.*?>", plan::ADVICE, plan::ANSWER)).unwrap());

pub struct Model(Arc<Mutex<State>>);

struct State {
    plan: Plan,
    store: Connection,
    tries: HashMap<Step, usize>,
    faults: usize,
    repeats: Vec<String>,
    /// For each of the lead's messages, how often one request of a worker has held it at most.
    heard: HashMap<String, usize>,
}

/// A job's number, the model, the system prompt, the length of the conversation, and the id of its
/// first tool call, which tells candidates apart.
type Step = (usize, String, String, usize, Option<String>);

impl Model {
    pub fn take_over(soak: &Soak) -> Self {
        let state = State {
            plan: soak.plan,
            store: soak.project.store(),
            tries: HashMap::new(),
            faults: 0,
            repeats: Vec::new(),
            heard: HashMap::new(),
        };
        let state = Arc::new(Mutex::new(state));
        let shared = state.clone();
        soak.project
            .mock
            .script(move |request| shared.lock().unwrap().answer(request));
        Self(state)
    }

    pub fn faults(&self) -> usize {
        self.0.lock().unwrap().faults
    }

    pub fn heard(&self) -> HashMap<String, usize> {
        self.0.lock().unwrap().heard.clone()
    }

    pub fn repeats(&self) -> Vec<String> {
        self.0.lock().unwrap().repeats.clone()
    }
}

impl State {
    fn answer(&mut self, request: &Request) -> Reply {
        let Some(number) = plan::number_in(&request.text()) else {
            return say("ok");
        };
        let text = request.text();
        let notes: Vec<&str> = NOTE.find_iter(&text).map(|found| found.as_str()).collect();
        for note in &notes {
            let most = self.heard.entry(note.to_string()).or_default();
            if request.offers_tools() {
                *most = text.matches(note).count().max(*most);
            }
        }
        let mut messages = request.messages().iter();
        let first_call = messages.find_map(|message| message["tool_call_id"].as_str());
        // Until they have made a call, and in their reviews, all candidates ask the same.
        let askers = match first_call {
            Some(_) => 1,
            None => self.plan.attempts(number).candidates,
        };
        let step = (
            number,
            request.model().to_owned(),
            request.text_of("system") + &notes.concat(),
            request.messages().len(),
            first_call.map(String::from),
        );
        let mark = format!("mark-{number}-{}", self.plan.random(&step).random::<u64>());
        let tries = *self
            .tries
            .entry(step.clone())
            .and_modify(|tries| *tries += 1)
            .or_default();
        if tries > 0 {
            let sql = "SELECT count(*) FROM journal WHERE request ->> 'call' = 'chat' AND instr(answer, ?)";
            let journalled = self
                .store
                .query_row(sql, [&mark], |row| row.get::<_, i64>(0));
            if journalled.unwrap() >= askers as i64 {
                self.repeats.push(mark.clone());
            }
        }
        let fault = match self.plan.random((step, tries)).random_range(0..25) {
            0 => fail(429, "1302"),
            1 => fail(429, "1305"),
            2 => fail(500, "1234"),
            3 => stall(),
            4 => stream([chunk("Half of an ans"), Piece::Cut]),
            _ => return self.good_reply(request, number, &format!("{mark}-{tries}")),
        };
        self.faults += 1;
        fault
    }

    fn good_reply(&self, request: &Request, number: usize, mark: &str) -> Reply {
        if !request.offers_tools() {
            // Serves as an answer, a review and a lead's plan alike.
            return say(format!(
                "APPROVED\n{mark}\n{}",
                json!([{"member": "backend", "task": plan::task(number)}])
            ));
        }
        let mut messages = request.messages().iter();
        if messages.any(|message| message["tool_calls"].to_string().contains("write_file")) {
            return say(format!("Done. {mark}"));
        }
        let may_ask = request.body["tools"].to_string().contains("ask_lead");
        if may_ask && !request.text().contains(plan::ANSWER) {
            let arguments = json!({"question": format!("May I? {mark}")}).to_string();
            let function = json!({"name": "ask_lead", "arguments": arguments});
            let call = json!({"index": 0, "id": mark, "function": function});
            return message(json!({"tool_calls": [call]}), "tool_calls");
        }
        let mut edits = self.plan.edits(number);
        if request.model() == plan::BUNGLER {
            edits.truncate(1);
            edits[0].path = format!("parts/{number}-bungled.txt");
        }
        let mut calls = Vec::new();
        for (index, edit) in edits.into_iter().enumerate() {
            let name = if edit.after.is_some() {
                "write_file"
            } else {
                "delete_file"
            };
            let arguments = json!({"path": edit.path, "content": edit.after}).to_string();
            calls.push(json!({
                "index": index,
                "id": format!("{mark}-{index}"),
                "function": {"name": name, "arguments": arguments},
            }));
        }
        message(json!({"tool_calls": calls}), "tool_calls")
    }
}
