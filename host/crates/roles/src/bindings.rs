//! The WIT's types, as Rust.

wasmtime::component::bindgen!({
    path: "wit",
    imports: { default: async | trappable },
    exports: { default: async },
    additional_derives: [serde::Serialize, serde::Deserialize],
});

pub use self::glm::crew::caller::Note;
pub use self::glm::crew::source::{Definition, Finding, FoundLine, Query, SyntaxError, Trial};
pub use self::glm::crew::types::{Attachment, Kind};
pub use self::glm::crew::workspace::{CommandOutput, Entry, Hit, Verification};

impl Outcome {
    pub fn extra(&self, name: &str) -> Option<&str> {
        let (_, value) = self.extras.iter().find(|(known, _)| known == name)?;
        Some(value)
    }

    /// The id of the last of the caller's notes that the work takes into account.
    pub fn heard(&self) -> u64 {
        self.extra("heard")
            .and_then(|id| id.parse().ok())
            .unwrap_or(0)
    }

    pub fn new(text: String) -> Self {
        Self {
            text,
            state: None,
            extras: Vec::new(),
        }
    }
}

impl Task {
    /// A task for a text answer, with no review.
    pub fn new(text: String) -> Self {
        Self {
            text,
            files: Vec::new(),
            delegated: false,
            review_cycles: 0,
            max_attempts: 0,
            level: "normal".into(),
            standards: String::new(),
            prompt: String::new(),
            state: None,
            extras: Vec::new(),
        }
    }
}
