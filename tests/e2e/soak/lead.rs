//! A lead agent with a server of its own, which it starts again whenever it dies.

use std::thread::sleep;
use std::time::{Duration, Instant};

use rand::RngExt;

use super::plan::{self, Apply, Kind};
use super::scene::{Havoc, Soak};
use crate::support::*;

pub struct Lead<'a> {
    soak: &'a Soak,
    server: RawClient,
    /// Its server is never killed, so that its memory can be watched.
    spared: bool,
    /// The number and id of each job for which a server gave this lead an id.
    pub acknowledged: Vec<(usize, String)>,
    /// The messages that a server has accepted.
    pub told: Vec<String>,
}

impl<'a> Lead<'a> {
    pub fn new(soak: &'a Soak, spared: bool) -> Self {
        Self {
            soak,
            server: start_server(soak),
            spared,
            acknowledged: Vec::new(),
            told: Vec::new(),
        }
    }

    pub fn process_id(&self) -> u32 {
        self.server.process_id()
    }

    /// Starts a job, waits for its end and applies it as planned.
    pub fn work(&mut self, number: usize) {
        let kind = self.soak.plan.kind(number);
        let task = plan::task(number);
        let is_steered = self.soak.plan.is_steered(number);
        let edit = |apply| {
            let verify = format!(
                "grep -q new parts/{number}-changed.txt && test ! -e parts/{number}-removed.txt"
            );
            let apply = apply == Apply::ByWorker;
            json!({"task": task, "verify": verify, "apply": apply, "require": "weak", "may_ask": is_steered, "wait_seconds": 0})
        };
        let reply = match kind {
            Kind::Generate => self.call("glm_generate", json!({"prompt": task})),
            Kind::Answer => self.call("glm_backend", json!({"task": task})),
            Kind::Delegate(apply) => {
                let attempts = self.soak.plan.attempts(number);
                let mut arguments = edit(apply);
                arguments["candidates"] = json!(attempts.candidates);
                arguments["model"] = match attempts.climbs {
                    true => json!(format!("{},glm-5", plan::BUNGLER)),
                    false => json!("glm-5"),
                };
                if attempts.races {
                    arguments["intent"] = json!("other");
                }
                self.call("glm_delegate", arguments)
            }
            Kind::Dispatch(apply) => self.call("glm_dispatch", edit(apply)),
        };
        let Some(items) = reply else {
            // Or one full disk would use up all the jobs that are left.
            return sleep(Duration::from_millis(200));
        };
        // A text call that was answered names its id in the second item, and any other reply in
        // the first.
        let id = items
            .iter()
            .find_map(|item| {
                item.split(['"', ' '])
                    .find(|word| word.starts_with("task-"))
            })
            .unwrap();
        self.acknowledged.push((number, id.to_owned()));
        if is_steered {
            self.tell(id, plan::ADVICE);
        }
        let receipt = loop {
            let receipt = self.insist(
                "glm_job",
                json!({"action": "wait", "job_id": id, "wait_seconds": 5}),
            );
            if receipt["status"] == "waiting" {
                self.tell(id, plan::ANSWER);
            } else if receipt["status"] != "queued" && receipt["status"] != "running" {
                break receipt;
            }
        };
        if let Kind::Delegate(apply) | Kind::Dispatch(apply) = kind
            && matches!(apply, Apply::ByLead | Apply::ThenUndo)
            && receipt["status"] == "done"
            && receipt["verdict"] == "passed"
        {
            self.apply(number, id, false);
            if apply == Apply::ThenUndo {
                self.apply(number, id, true);
            }
        }
    }

    /// A server may die before or after it has kept the message, so each try has its own wording.
    fn tell(&mut self, id: &str, text: &str) {
        let message = format!("{text} <{}>", uuid::Uuid::new_v4());
        let arguments =
            json!({"action": "tell", "job_id": id, "message": message, "wait_seconds": 0});
        if self.call("glm_job", arguments).is_some() {
            self.told.push(message);
        }
    }

    fn apply(&mut self, number: usize, id: &str, undo: bool) {
        let arguments = json!({"job_id": id, "undo": undo});
        let edits = self.soak.plan.edits(number);
        let project = &self.soak.project;
        let written = || {
            edits
                .iter()
                .filter(|edit| edit.is_applied(project) != undo)
                .count()
        };
        if self.soak.havoc == Havoc::Kills && !self.spared {
            // A kill at a random moment would hardly ever land between two files.
            self.server.post(
                "tools/call",
                json!({"name": "glm_apply", "arguments": arguments}),
            );
            let enough = self.soak.plan.random((number, undo)).random_range(1..3);
            let asked = Instant::now();
            while written() < enough && asked.elapsed() < Duration::from_secs(2) {
                sleep(Duration::from_micros(200));
            }
            self.restart();
        }
        while self.call("glm_apply", arguments.clone()).is_none() && written() < edits.len() {
            sleep(Duration::from_millis(50));
        }
        assert_eq!(written(), edits.len(), "{id} is applied in part");
    }

    /// Calls until the call succeeds, and gives its JSON.
    pub fn insist(&mut self, tool: &str, arguments: Value) -> Value {
        loop {
            match self.call(tool, arguments.clone()) {
                Some(items) => return serde_json::from_str(&items[0]).unwrap(),
                None => sleep(Duration::from_millis(50)),
            }
        }
    }

    /// The result's items, or `None` if the server died or the call failed for a reason that the
    /// soak has given it.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Option<Vec<String>> {
        assert!(
            Instant::now() < self.soak.deadline,
            "out of time at {tool} {arguments}"
        );
        let Some(response) = self
            .server
            .try_request("tools/call", json!({"name": tool, "arguments": arguments}))
        else {
            assert!(
                self.soak.havoc == Havoc::Kills && !self.spared,
                "a server died by itself at {tool} {arguments}"
            );
            self.restart();
            return None;
        };
        self.server.skipped.clear();
        let content = response["result"]["content"]
            .as_array()
            .unwrap_or_else(|| panic!("{response}"));
        let items: Vec<String> = content
            .iter()
            .map(|item| item["text"].as_str().unwrap().to_owned())
            .collect();
        if response["result"]["isError"] != true {
            return Some(items);
        }
        let finished_by_another = items[0].contains("nothing to undo")
            || items[0].contains("has ended. Give the message");
        let explained = self.soak.havoc == Havoc::FullDisk && items[0].starts_with("DISK_FULL");
        assert!(
            finished_by_another || explained,
            "{tool} {arguments} failed: {}",
            items[0]
        );
        None
    }

    fn restart(&mut self) {
        self.server.kill();
        self.server = start_server(self.soak);
    }
}

impl Drop for Lead<'_> {
    fn drop(&mut self) {
        self.server.kill();
    }
}

fn start_server(soak: &Soak) -> RawClient {
    let hello = json!({
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "soak", "version": "1"},
    });
    loop {
        assert!(Instant::now() < soak.deadline, "no server starts");
        let mut server = soak.project.serve_raw();
        if server.try_request("initialize", hello.clone()).is_some() {
            return server;
        }
        server.kill();
    }
}
