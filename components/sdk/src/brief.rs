use crate::{Task, text};

/// A role's texts, for a role that chooses them at run time.
#[derive(Clone, Copy)]
pub struct Brief<'a> {
    pub prompt: &'a str,
    pub checklist: &'a str,
    pub format: &'a str,
}

impl<'a> Brief<'a> {
    /// For a role that has no reviews and no text calls.
    pub fn of(prompt: &'a str) -> Self {
        Self {
            prompt,
            checklist: "",
            format: "",
        }
    }

    /// The role's prompt, then `instructions`, then the user's own standards.
    pub fn system_prompt(self, instructions: &str, task: &Task) -> String {
        let standards = text::section(
            "The user's standards, which win over the defaults above",
            &task.standards,
        );
        text::paragraphs(&[self.prompt, instructions, &standards])
    }
}
