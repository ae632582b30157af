//! Write a glm-crew role: implement [`Role`] and call [`export_role!`].
//!
//! A role must be deterministic, because the host replays it after a crash: no clock, randomness or `HashMap` order.

mod answer;
mod checkpoint;
mod conversation;
pub mod delivery;
pub mod diff;
mod edit_loop;
mod message;
pub mod project;
pub mod review;
pub mod text;
mod text_calls;
mod tools;

pub use bindings::glm::crew::types::{Attachment, Description, Failure, Kind, Outcome, Task};
pub use bindings::glm::crew::{crew, model, progress, workspace};

/// A way of working. Three constants make a role that answers text calls and does delegated jobs.
pub trait Role {
    const NAME: &str;
    /// One or two sentences that tell a lead agent when to choose this role.
    const DESCRIPTION: &str;
    /// Who the role is and the standards it works to.
    const PROMPT: &str;
    /// What a reviewer checks the work against.
    const CHECKLIST: &str = include_str!("prompts/checklist.md");
    /// How to lay out the answer to a text call. Delegated jobs edit files instead, and do not use it.
    const FORMAT: &str = include_str!("prompts/format.md");
    const KIND: Kind = Kind::Worker;

    fn run(task: Task) -> Result<Outcome, Failure> {
        Brief {
            prompt: Self::PROMPT,
            checklist: Self::CHECKLIST,
            format: Self::FORMAT,
        }
        .work_on(&task)
    }
}

/// Makes a [`Role`] the component's export. Its version is the crate's.
#[macro_export]
macro_rules! export_role {
    ($role:ty) => {
        const _: () = {
            struct Component;

            impl $crate::bindings::Guest for Component {
                fn describe() -> $crate::Description {
                    $crate::Description {
                        name: <$role as $crate::Role>::NAME.into(),
                        description: <$role as $crate::Role>::DESCRIPTION.into(),
                        version: env!("CARGO_PKG_VERSION").into(),
                        kind: <$role as $crate::Role>::KIND,
                    }
                }

                fn run(
                    task: $crate::Task,
                ) -> ::std::result::Result<$crate::Outcome, $crate::Failure> {
                    ::std::panic::set_hook(Box::new(|panic| {
                        $crate::progress::panicking(&panic.to_string())
                    }));
                    <$role as $crate::Role>::run(task)
                }
            }

    $crate::bindings::export!(Component with_types_in $crate::bindings);
        };
    };
}

/// A role's texts, for a role that chooses them at run time.
#[derive(Clone, Copy)]
pub struct Brief<'a> {
    pub prompt: &'a str,
    pub checklist: &'a str,
    pub format: &'a str,
}

impl Brief<'_> {
    /// Answers a text call, or runs the edit loop of a delegated job.
    pub fn work_on(self, task: &Task) -> Result<Outcome, Failure> {
        if task.delegated {
            edit_loop::run(self, task)
        } else {
            answer::run(self, task)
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

impl Task {
    /// The task's text and its attachments, as the model is given them.
    pub fn with_attachments(&self) -> String {
        let files = self
            .files
            .iter()
            .map(|file| format!("\n\n`{}`\n{}", file.path, text::fenced(&file.content)));
        self.text.clone() + &files.collect::<String>()
    }
}

impl Outcome {
    pub fn from_text(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            state: None,
            extras: Vec::new(),
        }
    }
}

impl Failure {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self {
            code: code.into(),
            message: message.into(),
        }
    }

    /// True when the job cannot go on, whatever the role or the model tries next.
    pub fn is_fatal(&self) -> bool {
        matches!(
            self.code.as_str(),
            "BUDGET_EXCEEDED" | "SANDBOX_UNAVAILABLE" | "VERIFY_UNAVAILABLE" | "CANCELLED"
        )
    }

    /// The code and the message, on one line.
    pub fn explain(&self) -> String {
        format!("{}: {}", self.code, self.message)
    }
}

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({ world: "role", pub_export_macro: true, default_bindings_module: "glm_crew_sdk::bindings" });
}

/// Property tests are seeded, so that a failure repeats.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
