//! A model that plays each attempt by itself, and what became of the attempts.

use crate::support::calc::{Calc, VERIFY, edit};
use crate::support::*;

pub const CHEAP: &str = "glm-5.3-flash";
pub const DEAR: &str = "glm-5.3";

pub struct Scene {
    pub project: Project,
    pub client: Client,
}

impl Scene {
    pub fn new() -> Self {
        let Calc { project, client } = Calc::new();
        project.configure(EXAMINER_SETTINGS);
        Self { project, client }
    }

    pub fn configure(&self, toml: &str) {
        self.project
            .configure(format!("{toml}\n{EXAMINER_SETTINGS}"));
    }

    /// Each attempt, and each exam, makes the one move that `choose` gives, and then says that it is done.
    pub fn first_moves(&self, mut choose: impl FnMut(&Request) -> Reply + Send + 'static) {
        self.project.mock.script(move |request| {
            if !request.offers_tools() {
                say("APPROVED")
            } else if is_first_turn(request) {
                choose(request)
            } else {
                say("Done.")
            }
        });
    }

    /// The moves of the two models of the default ladder. The examiner writes nothing.
    pub fn moves(&self, cheap: Reply, dear: Reply) {
        self.first_moves(move |request| match request.model() {
            CHEAP => cheap.clone(),
            DEAR => dear.clone(),
            _ => say("Done."),
        });
    }

    #[track_caller]
    pub fn delegate(&self, arguments: Value) -> Outcome {
        let usual = json!({"task": "Fix add", "verify": VERIFY});
        self.client.call("glm_delegate", merged(usual, &arguments))
    }

    /// The first request of each attempt and exam since the script was set.
    pub fn openings(&self) -> Vec<Request> {
        let mut requests = self.project.mock.requests();
        requests.retain(is_first_turn);
        requests
    }

    /// The model of each attempt that has reached the mock.
    pub fn models(&self) -> Vec<String> {
        let openings = self.openings();
        let models = openings.iter().map(|request| request.model().to_owned());
        models.filter(|model| model != EXAMINER).collect()
    }

    #[track_caller]
    pub fn shown(&self, id: &Value) -> Value {
        let arguments = ["job", "show", id.as_str().unwrap(), "--json"];
        serde_json::from_str(&self.project.cli(&arguments).success().stdout).unwrap()
    }

    /// Each attempt's status, verdict and grade, and whether it is kept.
    #[track_caller]
    pub fn attempts(&self, id: &Value) -> Vec<String> {
        let mut lines = Vec::new();
        for attempt in self.shown(id)["attempts"].as_array().unwrap() {
            let fields = ["status", "verdict", "grade"].map(|name| attempt[name].as_str());
            let kept = (attempt["kept"] == true).then_some("kept");
            let words: Vec<&str> = fields.into_iter().chain([kept]).flatten().collect();
            lines.push(words.join(" "));
        }
        lines
    }
}

fn is_first_turn(request: &Request) -> bool {
    let mut messages = request.messages().iter();
    request.offers_tools() && !messages.any(|message| message["role"] == "assistant")
}

pub fn wrong_fix() -> Reply {
    edit("calc.py", "a - b", "b - a")
}

/// A test that `a * b` fails, unlike the project's own.
pub fn sharper_test() -> String {
    calc::TEST
        .replace("test_add", "test_odd")
        .replace("(2, 2), 4", "(31, 11), 42")
}
