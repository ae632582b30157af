//! The steps as the model adds them. Each may follow only earlier ones, so no circle can arise.

use glm_crew_sdk::forms::{self, Arguments, Forms};
use glm_crew_sdk::model::Tool;
use glm_crew_sdk::text::{headline, paragraphs, section};
use glm_crew_sdk::{Description, Failure};
use serde_json::{Value, json};

const MOST_STEPS: usize = 30;
const LONGEST_ID: usize = 40;
const INTENTS: [&str; 4] = ["change", "refactor", "tests", "other"];

pub struct Draft {
    members: Vec<String>,
    interfaces: String,
    steps: Vec<Step>,
}

struct Step {
    id: String,
    task: String,
    role: String,
    intent: Option<String>,
    after: Vec<String>,
    files: Vec<String>,
}

fn invalid(message: impl Into<String>) -> Failure {
    Failure::new("INVALID_ARGUMENT", message)
}

impl Draft {
    pub fn new(members: &[Description]) -> Self {
        Self {
            members: members.iter().map(|member| member.name.clone()).collect(),
            interfaces: String::new(),
            steps: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// The extra `steps`. Each task has the interfaces, since its examiner sees nothing else of the plan.
    pub fn to_json(&self) -> String {
        let interfaces = section(
            "Interfaces that all steps keep to, each for its own part",
            &self.interfaces,
        );
        let steps = self.steps.iter().map(|step| {
            json!({
                "id": step.id,
                "task": paragraphs(&[&step.task, &interfaces]),
                "role": step.role,
                "intent": step.intent,
                "after": step.after,
                "files": step.files,
            })
        });
        Value::from_iter(steps).to_string()
    }

    /// The plan for the caller, whose tasks share about so many bytes.
    pub fn outline(&self, room: usize) -> String {
        let mut outline = String::new();
        for step in &self.steps {
            let mut line = format!("- {} ({}", step.id, step.role);
            if !step.after.is_empty() {
                line += &format!(", after {}", step.after.join(", "));
            }
            let lines = step.task.lines().map(str::trim).filter(|it| !it.is_empty());
            line += &format!("): {}", lines.collect::<Vec<_>>().join(" | "));
            let end = line.floor_char_boundary(room / self.steps.len());
            outline += &line[..end];
            outline += if end < line.len() { "…\n" } else { "\n" };
        }
        outline
    }

    fn add(&mut self, arguments: &Arguments) -> Result<(), Failure> {
        let id = arguments.text("id")?.trim().to_lowercase();
        let task = arguments.text("task")?.trim();
        if id.is_empty()
            || id.len() > LONGEST_ID
            || id.contains(char::is_control)
            || task.is_empty()
        {
            return Err(invalid("A step needs a short `id` and a `task`."));
        }
        let position = self.steps.iter().position(|step| step.id == id);
        let earlier = &self.steps[..position.unwrap_or(self.steps.len())];
        if earlier.len() == MOST_STEPS {
            return Err(invalid(format!(
                "A plan has at most {MOST_STEPS} steps. Make them larger."
            )));
        }
        let mut after = forms::texts(arguments, "after");
        after
            .iter_mut()
            .for_each(|name| *name = name.trim().to_lowercase());
        after.retain(|name| !name.is_empty());
        if let Some(name) = after
            .iter()
            .find(|name| earlier.iter().all(|step| step.id != **name))
        {
            let name = headline(name);
            return Err(invalid(format!(
                "No step `{name}` comes before this one. Add it first."
            )));
        }
        let role = arguments.text("role")?.trim();
        let Some(role) = self
            .members
            .iter()
            .find(|name| name.eq_ignore_ascii_case(role))
        else {
            return Err(invalid(format!(
                "`role` is one of: {}.",
                self.members.join(", ")
            )));
        };
        let intent = arguments.optional_text("intent")?.trim().to_lowercase();
        if !intent.is_empty() && !INTENTS.contains(&intent.as_str()) {
            return Err(invalid(format!(
                "`intent` is one of: {}.",
                INTENTS.join(", ")
            )));
        }
        let step = Step {
            id,
            task: task.into(),
            role: role.clone(),
            intent: (!intent.is_empty()).then_some(intent),
            after,
            files: forms::texts(arguments, "files"),
        };
        match position {
            Some(position) => self.steps[position] = step,
            None => self.steps.push(step),
        }
        Ok(())
    }

    fn remove(&mut self, id: &str) -> Result<(), Failure> {
        let id = id.trim().to_lowercase();
        if let Some(later) = self.steps.iter().find(|step| step.after.contains(&id)) {
            return Err(invalid(format!(
                "Step `{}` follows it. Change or remove that first.",
                later.id
            )));
        }
        self.steps.retain(|step| step.id != id);
        Ok(())
    }
}

impl Forms for Draft {
    fn tools(&self) -> Vec<Tool> {
        let id = ("id", "string");
        vec![
            forms::tool(
                "fix_interfaces",
                "State all that the steps must agree on. A later call replaces it.",
                &[("text", "string")],
            ),
            forms::tool_with_options(
                "add_step",
                "Add a step, or replace the one with this `id`, which is a word or two. The first line of \
                 `task` becomes the subject of its commit. `role` is a member of the team, `after` has the \
                 ids of earlier steps, and `files` the few that its worker should read first.",
                &[id, ("task", "string"), ("role", "string")],
                &[("after", "array"), ("files", "array"), ("intent", "string")],
            ),
            forms::tool("remove_step", "Take a step out of the plan.", &[id]),
        ]
    }

    fn fill(&mut self, name: &str, arguments: &Arguments) -> Result<String, Failure> {
        match name {
            "fix_interfaces" => self.interfaces = arguments.text("text")?.trim().into(),
            "add_step" => self.add(arguments)?,
            _ => self.remove(arguments.text("id")?)?,
        }
        let ids: Vec<&str> = self.steps.iter().map(|step| step.id.as_str()).collect();
        Ok(format!("Noted. The steps so far: {}", ids.join(", ")))
    }
}
