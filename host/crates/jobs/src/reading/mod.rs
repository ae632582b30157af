//! Jobs that read the user's project and change nothing: a question, or the review of a diff.

mod desk;
mod git_changes;
mod moves;
mod subject;

pub use desk::Desk;
pub use subject::{Source, Subject};
