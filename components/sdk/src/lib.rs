//! Write a glm-crew role: implement [`Role`] and call [`export_role!`].
//!
//! A role must be deterministic, because the host replays it after a crash. It may not depend on a
//! clock, on randomness or on the order of a `HashMap`.

mod answer;
mod attachments;
#[doc(hidden)]
pub mod bindings;
mod brief;
mod conversation;
pub mod delivery;
pub mod diff;
mod edit_loop;
pub mod extras;
pub mod findings;
pub mod forms;
mod history;
mod map;
mod message;
mod notes;
pub mod project;
pub mod review;
mod role;
pub mod session;
pub mod text;
mod text_calls;
mod tools;
mod types;

pub use bindings::glm::crew::types::{Attachment, Description, Failure, Kind, Outcome, Task};
pub use bindings::glm::crew::{caller, crew, model, progress, source, workspace};
pub use brief::Brief;
pub use role::Role;

/// Property tests are seeded, so that a failure repeats.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
