//! What the examiner takes the task to ask for.

use glm_crew_sdk::Failure;
use glm_crew_sdk::forms::{self, Arguments, Forms};
use glm_crew_sdk::model::Tool;
use serde_json::{Value, json};

#[derive(Default)]
pub struct Requirements(Vec<Value>);

impl Requirements {
    pub fn extra(&self) -> Option<(String, String)> {
        (!self.0.is_empty()).then(|| ("requirements".into(), json!(self.0).to_string()))
    }
}

impl Forms for Requirements {
    fn tools(&self) -> Vec<Tool> {
        vec![forms::tool(
            "note_requirement",
            "Note one behaviour that the task asks for, with the names of your tests that check it. \
             `tests` is empty if none does.",
            &[("text", "string"), ("tests", "array")],
        )]
    }

    fn fill(&mut self, _name: &str, arguments: &Arguments) -> Result<String, Failure> {
        let text = arguments.text("text")?;
        self.0.retain(|known| known["text"] != text);
        self.0
            .push(json!({"text": text, "tests": forms::texts(arguments, "tests")}));
        Ok("Noted.".into())
    }
}
