//! The doubts before the judge, and its rulings on them.

use std::collections::BTreeMap;

use glm_crew_sdk::forms::{self, Arguments, Forms};
use glm_crew_sdk::model::Tool;
use glm_crew_sdk::{Failure, Task, text};
use serde_json::{Value, json};

pub struct Docket {
    task: String,
    doubts: Vec<Value>,
    rulings: BTreeMap<u32, Value>,
}

fn invalid(message: &str) -> Failure {
    Failure::new("INVALID_ARGUMENT", message)
}

/// Without letter case, spacing and punctuation.
fn plain(text: &str) -> String {
    text.to_lowercase()
        .chars()
        .filter(|letter| letter.is_alphanumeric())
        .collect()
}

impl Docket {
    pub fn of(task: &Task) -> Result<Self, Failure> {
        let doubts = task
            .extra("doubts")
            .map(|json| serde_json::from_slice(json.as_bytes()));
        let Some(Ok(Value::Array(doubts))) = doubts else {
            return Err(invalid(
                "The judge needs doubts to rule on. Delegate a task, and it is run for you.",
            ));
        };
        Ok(Self {
            task: plain(&task.text),
            doubts,
            rulings: BTreeMap::new(),
        })
    }

    pub fn list(&self) -> String {
        let mut list = String::new();
        for (doubt, number) in self.doubts.iter().zip(1..) {
            let [kind, text] = ["kind", "text"].map(|name| doubt[name].as_str().unwrap_or(""));
            list += &format!("{number}. `{kind}`\n{}\n\n", text::fenced(text));
        }
        list
    }

    pub fn has_rulings(&self) -> bool {
        !self.rulings.is_empty()
    }

    pub fn rulings(&self) -> String {
        Value::from_iter(self.rulings.values().cloned()).to_string()
    }
}

impl Forms for Docket {
    fn tools(&self) -> Vec<Tool> {
        let (number, reason) = (("number", "integer"), ("reason", "string"));
        vec![
            forms::tool(
                "clear_doubt",
                "Clear a doubt. `quote` is the clause of the task that calls for the change, word for word.",
                &[number, ("quote", "string"), reason],
            ),
            forms::tool(
                "strike_test",
                "Strike an `exam-test` that a correct solution could fail.",
                &[number, reason],
            ),
        ]
    }

    fn fill(&mut self, name: &str, arguments: &Arguments) -> Result<String, Failure> {
        let number = arguments.number("number")?.unwrap_or(0);
        let Some(doubt) = self.doubts.get((number as usize).wrapping_sub(1)) else {
            return Err(invalid("No doubt has that number."));
        };
        let mut ruling = json!({"number": number, "reason": arguments.text("reason")?});
        if name == "clear_doubt" {
            let quote = arguments.text("quote")?;
            if !self.task.contains(&plain(quote)) {
                return Err(invalid(
                    "Those words are not in the task. Quote one clause exactly, or leave the doubt.",
                ));
            }
            ruling["quote"] = quote.into();
        } else if doubt["kind"] != "exam-test" {
            return Err(invalid("Only an `exam-test` can be struck."));
        }
        self.rulings.insert(number, ruling);
        Ok("Recorded.".into())
    }

    fn is_complete(&self) -> bool {
        self.rulings.len() == self.doubts.len()
    }
}
